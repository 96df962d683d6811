package views

import (
	"slices"
	"time"

	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Approvals is the queue of held calls.
type Approvals struct {
	browser[holdID]
	env     *Env
	request *Request
}

// NewApprovals returns the screen.
func NewApprovals(env *Env, request *Request) *Approvals {
	return &Approvals{env: env, request: request}
}

// Hear implements Screen.
func (a *Approvals) Hear(ipc.News) { a.cursor.SetRows(idsOf(a.env.Holds, (*Held).id)) }

// Refresh implements Screen.
func (*Approvals) Refresh() {}

// Selected returns the hold under the cursor, or nil.
func (a *Approvals) Selected() *Held {
	if i, ok := a.cursor.Index(); ok {
		return &a.env.Holds[i]
	}
	return nil
}

// Actions implements Layer. Paging, and moving in a queue of one, scroll the request.
func (a *Approvals) Actions() []Action {
	scroll := moving(&a.request.pager, "")
	if len(a.env.Holds) > 1 {
		scroll = slices.DeleteFunc(scroll, func(action Action) bool { return action.Name != "page_down" && action.Name != "page_up" })
	}
	return slices.Concat(a.request.actions(), scroll, a.actions(&a.request.pager))
}

// Draw implements Layer.
func (a *Approvals) Draw(width, height int) widget.Block {
	queue := list{
		box: widget.Box{Title: title("Approvals")},
		columns: []widget.Column{{Title: "LEFT", Width: 7}, {Title: "TOOL", Width: 22, Grow: 1},
			{Title: "CLIENT", Width: 11, Spare: 1}, {Title: "REASON", Width: 12, Grow: 2, Spare: 2}},
		row: a.row,
		empty: notice("Nothing waits for you",
			"To have a tool's calls held, select it on the Servers screen and press "+a.env.Keys.Of("hold_tool")+"."),
	}
	if len(a.env.Proxies) == 0 {
		queue.empty = a.env.disconnected()
	}
	detail := func(width, height int) widget.Block { return a.request.draw(focus(a.open), width, height) }
	return a.draw(queue, 0.46, min(len(a.env.Holds), height/5), detail, width, height)
}

func (a *Approvals) row(i int, table widget.Table) widget.Line {
	h := a.env.Holds[i]
	left := muted("◇ " + widget.Countdown(time.Until(h.Expires)))
	if h.Approved {
		left = widget.Text(themes.Good, "✓ "+widget.Countdown(time.Until(h.Expires)))
	} else if !h.WaitUntil.IsZero() && h.FormIn == "" {
		left = widget.Text(themes.Warn, "◆ "+widget.Countdown(time.Until(h.WaitUntil)))
	}
	return table.Row(left, toolCell(h.Server, h.Tool, table.Width(1)), plain(sessionName(h.Client, h.Project)), muted(dotted(h.Reasons...)))
}
