package views

import (
	"context"
	"slices"
	"time"

	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Approvals is the queue of held calls, and below them the grants in force.
type Approvals struct {
	browser[holdID]
	env     *Env
	request *Request
	holds   []Held // of the project that is shown; the prompt asks about the others too
	grants  []grantRow
	written []grantRow // those of them that are in the config
}

// NewApprovals returns the screen.
func NewApprovals(env *Env, request *Request) *Approvals {
	return &Approvals{env: env, request: request}
}

// Receive implements Screen.
func (a *Approvals) Receive(ipc.News) {
	a.holds = where(a.env.Holds, func(h Held) bool { return a.env.inProject(h.Project) })
	a.grants = append(a.env.sessionGrants(), a.written...)
	a.cursor.SetRows(append(idsOf(a.holds, (*Held).id), idsOf(a.grants, (*grantRow).id)...))
}

// Refresh implements Screen.
func (a *Approvals) Refresh() {
	config := a.env.Config.Path
	a.env.Go(func(context.Context) func() {
		written := writtenGrants(config)
		return func() {
			a.written = written
			a.Receive(ipc.News{})
		}
	})
}

// Selected returns the hold under the cursor, or nil.
func (a *Approvals) Selected() *Held {
	if i, ok := a.cursor.Index(); ok && i < len(a.holds) {
		return &a.holds[i]
	}
	return nil
}

func (a *Approvals) selectedGrant() *grantRow {
	if i, ok := a.cursor.Index(); ok && i >= len(a.holds) {
		return &a.grants[i-len(a.holds)]
	}
	return nil
}

// Actions implements Layer. Paging, and moving in a queue of one, scroll the request.
func (a *Approvals) Actions() []Action {
	if grant := a.selectedGrant(); grant != nil {
		return slices.Concat([]Action{a.env.revokeAction(*grant)}, a.actions(&a.pager), a.request.actions())
	}
	scroll := moveActions(&a.request.pager, "")
	if len(a.holds)+len(a.grants) > 1 {
		scroll = slices.DeleteFunc(scroll, func(action Action) bool { return action.Name != "page_down" && action.Name != "page_up" })
	}
	return slices.Concat(a.request.actions(), scroll, a.actions(&a.request.pager), disabled("no grant is selected", a.env.revokeAction(grantRow{})))
}

// Draw implements Layer.
func (a *Approvals) Draw(width, height int) widget.Block {
	queue := list{
		box: widget.Box{Title: title("Approvals")},
		columns: []widget.Column{{Title: "LEFT", Width: 7}, {Title: "TOOL", Width: 22, Grow: 1},
			{Title: "CLIENT", Width: 18, Spare: 1}, {Title: "REASON", Width: 12, Grow: 2, Spare: 2}},
		row: a.row,
		empty: notice("Nothing waits for you",
			"To have a tool's calls held, select it on the Servers screen and press "+a.env.Keys.Of("hold_tool")+"."),
	}
	if len(a.env.Proxies) == 0 {
		queue.empty = a.env.disconnected()
	}
	if others := len(a.env.Holds) - len(a.holds); others > 0 {
		queue.box.Note = widget.Text(themes.Warn, widget.Number(others)+" held in other projects")
	}
	detail := func(width, height int) widget.Block { return a.request.draw(focus(a.open), width, height) }
	rows := min(len(a.holds)+len(a.grants), height/5)
	if grant := a.selectedGrant(); grant != nil {
		detail, rows = a.paged(grant.id(), plain("Grant"), grant.describe(a.env.Config.Path)), len(a.holds)+len(a.grants)
	}
	return a.draw(queue, 0.46, rows, detail, width, height)
}

func (a *Approvals) row(i int, table widget.Table) widget.Line {
	if i >= len(a.holds) {
		grant := &a.grants[i-len(a.holds)]
		return table.Row(widget.Text(themes.Good, grant.span()), plain(grant.String()), plain(sessionName(grant.session.Client, grant.session.Project)), muted(dotted("granted", grant.By)))
	}
	h := a.holds[i]
	left := muted("◇ " + widget.Countdown(time.Until(h.Expires)))
	if h.Approved {
		left = widget.Text(themes.Good, "✓ "+widget.Countdown(time.Until(h.Expires)))
	} else if !h.WaitUntil.IsZero() && h.FormIn == "" {
		left = widget.Text(themes.Warn, "◆ "+widget.Countdown(time.Until(h.WaitUntil)))
	}
	return table.Row(left, toolCell(h.Server, h.Tool, table.Width(1)), plain(sessionName(h.Client, h.Project)), muted(dotted(h.Reasons...)))
}
