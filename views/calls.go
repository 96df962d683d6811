package views

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// outcomeWaiting is shown for a running call that waits for a person.
const outcomeWaiting = "waiting"

// Calls lists calls as they happen, and pages back through history.
type Calls struct {
	eventList
	detail query[ipc.CallDetail]
	asked  string // the call whose detail was last asked for
}

// NewCalls returns the screen.
func NewCalls(env *Env) *Calls {
	c := &Calls{}
	c.begin(env, onlyCalls, env.inFlight)
	c.more, c.pageCame = c.describe, c.loadDetail
	return c
}

// Refresh implements Screen.
func (c *Calls) Refresh() {
	c.eventList.Refresh()
	c.asked = c.detail.value.ID // one that was just ending may be known by now
	c.loadDetail()
}

// loadDetail asks the proxy of the selected call for its stages.
func (c *Calls) loadDetail() {
	e, _ := c.selected()
	proxy, ok := c.env.proxyOfCall(e.Call)
	if ok && e.Finished() && e.Call != c.asked {
		c.asked = e.Call
		call := e.Call
		c.detail.run(c.env, func(ctx context.Context) (ipc.CallDetail, error) { return c.env.Caller.Recall(ctx, proxy, call, false) }, func() {})
	}
}

// proxyOfCall returns the id of the proxy that made a call, if that still runs on this machine.
func (e *Env) proxyOfCall(call string) (proxy string, ok bool) {
	proxy, _, _ = strings.Cut(call, "-")
	return proxy, slices.ContainsFunc(e.Proxies, func(p ipc.State) bool { return p.ID == proxy && !p.Remote })
}

func (c *Calls) describe(e *event.Event) (facts, last widget.Block) {
	if id := changes.Of(e); id != 0 {
		facts = fact("Change", plain(id.String()).Add(themes.Muted, aside(c.env.Keys.Of("show_change")+" shows its diff, to undo it")))
	}
	switch stages := c.detail.value.Stages; {
	case c.detail.value.ID == e.Call && len(stages) > 0:
		return append(facts, slowestOf(stages)...), describeStages(stages)
	case e.Finished() && !c.detail.busy && e.Server != configs.BuiltinServer:
		return facts, section("Stages", widget.Block{muted("Not known: a proxy times them while a cockpit is open, and keeps the latest. " +
			c.env.Keys.Of("run_again") + " runs the call again.")})
	}
	return facts, nil
}

// Actions implements Layer.
func (c *Calls) Actions() []Action {
	e, _ := c.selected()
	id := changes.Of(e)
	show := Action{Name: "show_change", Help: "show what a call changed", Hint: "change", Run: func() { c.env.ShowChange(id) }}
	return slices.Insert(followedBy(c.loadDetail, c.eventList.Actions()), 1, c.env.repeatAction(*e), show.onlyIf(id != 0, "no file was kept for this call"))
}

func onlyCalls(f *store.Filter) { f.Calls = true }

// inFlight returns the calls that have not ended, newest first.
func (e *Env) inFlight() (calls []event.Event) {
	for _, proxy := range e.Proxies {
		held := map[string]bool{}
		for _, hold := range proxy.Holds {
			held[hold.Call] = !hold.Approved || hold.FormIn != ""
		}
		for _, call := range proxy.Running {
			call.Outcome = event.OutcomeRunning
			if held[call.Call] {
				call.Outcome = outcomeWaiting
			}
			if e.inProject(call.Project) {
				calls = append(calls, call)
			}
		}
	}
	slices.SortStableFunc(calls, func(a, b event.Event) int { return b.Time.Compare(a.Time) })
	return calls
}

// Draw implements Layer.
func (c *Calls) Draw(width, height int) widget.Block {
	e, _ := c.selected()
	return c.drawWith(list{
		box:     widget.Box{Title: c.feed.title("Calls", len(c.rows))},
		columns: callColumns(),
		row:     func(i int, table widget.Table) widget.Line { return callRow(c.rows[i], table) },
		empty:   c.feed.empty(c.env.noCalls()),
	}, toolName(e.Server, e.Tool), width, height)
}

func callColumns() []widget.Column {
	return []widget.Column{{Title: "TIME", Width: 8, Spare: 1}, {Title: "STATUS", Width: 11}, {Title: "TOOL", Width: 23, Grow: 1},
		{Title: "TOOK", Width: 6, Right: true, Spare: 2}, {Title: "TOKENS", Width: 6, Right: true, Spare: 3},
		{Title: "CLIENT", Width: 21, Spare: 5}, {Title: "DETAIL", Width: 10, Grow: 3, Spare: 4}}
}

func callRow(e *event.Event, table widget.Table) widget.Line {
	var count, detail widget.Line
	if e.Tokens > 0 {
		count = plain(widget.Number(e.Tokens))
	}
	guard := e.Guard
	for _, note := range e.Notes {
		if note.Severity != "" {
			guard = cmp.Or(guard, note.Guard)
		}
	}
	status := outcome(e.Outcome)
	if guard != "" {
		detail = widget.Text(themes.Warn, guard+" ")
		if e.Guard == "" {
			status = status.Add(themes.Warn, " ▲")
		}
	}
	return table.Row(muted(widget.Clock(e.Time, time.Now())), status, toolCell(e.Server, e.Tool, table.Width(2)),
		plain(took(e)), count, muted(sessionName(cmp.Or(e.User, e.Client), e.Project)), detail.Add(themes.Muted, gist(e.Arguments)))
}

// gist returns the first few arguments in short: texts without their names, and paths by their ends.
func gist(arguments string) string {
	var values []string
	for name, value := range gjson.Parse(arguments).ForEach {
		text := Tilde(strings.Join(strings.Fields(cmp.Or(value.Str, value.Raw)), " "))
		if folder, file := filepath.Split(text); value.Type != gjson.String {
			text = name.Str + "=" + text
		} else if len(folder) > 20 && filepath.IsAbs(value.Str) {
			text = filepath.Join("…", filepath.Base(folder), file)
		}
		values = append(values, text)
		if len(values) == 3 {
			break
		}
	}
	return dotted(values...)
}
