package views

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// Security lists what the guards found, and the state of the audit chain.
type Security struct {
	eventList
	chain     query[store.Verdict]
	checkedAt time.Time
	flow      query[[]event.Event]
}

// NewSecurity returns the screen.
func NewSecurity(env *Env) *Security {
	s := &Security{}
	s.begin(env, onlySecurity, env.unaccepted)
	return s
}

func onlySecurity(f *store.Filter) { f.Security = true }

func (e *Env) changedTools() []ipc.Tool {
	return e.tools(func(t *ipc.Tool) bool { return t.Change != "" })
}

// unaccepted returns a row for each changed definition that waits for a person.
func (e *Env) unaccepted() (rows []event.Event) {
	for _, tool := range e.changedTools() {
		message := dotted("nobody has accepted its new definition", tool.Hidden)
		rows = append(rows, event.Event{Type: event.ToolChanged, Server: tool.Server, Tool: tool.Name, Severity: event.SeverityMedium,
			Message: message, Notes: []event.Note{{Guard: "pins", Message: message, Context: tool.Change}}})
	}
	return rows
}

// Refresh implements Screen. The chain is checked on the first visit.
func (s *Security) Refresh() {
	s.eventList.Refresh()
	if s.checkedAt.IsZero() {
		s.verify()
	}
}

func (s *Security) verify() {
	s.checkedAt = time.Now()
	s.chain.load(s.env, func(ctx context.Context, trail *store.Store) (store.Verdict, error) { return trail.Verify(ctx) })
}

// Actions implements Layer.
func (s *Security) Actions() []Action {
	accept := Action{Name: "accept", Help: "accept a changed definition", Disabled: "no waiting change is selected"}
	e, _ := s.selected()
	for _, tool := range s.env.changedTools() {
		if tool.Server == e.Server && tool.Name == e.Tool && len(e.Notes) > 0 && tool.Change == e.Notes[0].Context {
			accept = s.env.acceptAction(tool)
		}
	}
	verify := Action{Name: "verify", Help: "check the audit chain again", Hint: "verify", Standalone: true,
		Disabled: unless(!s.chain.busy, "it is being checked"), Run: s.verify}
	flow := Action{Name: "flow", Help: "show the session's sources and destinations", Hint: "flow", Standalone: true, Run: func() { s.showFlow(e.Session) }}
	return slices.Concat([]Action{accept}, s.eventList.Actions(), []Action{flow, verify})
}

// Draw implements Layer.
func (s *Security) Draw(width, height int) widget.Block {
	e, _ := s.selected()
	chain := widget.Block{widget.Hanging(themes.Muted, " Audit chain  ").Join(s.chainState())}.Wrap(width)
	chain = chain[:min(len(chain), 3)]
	return widget.Stack(chain, s.drawWith(list{
		box:     widget.Box{Title: s.feed.title("Security events", len(s.rows))},
		columns: alertColumns(),
		row:     func(i int, table widget.Table) widget.Line { return alertRow(s.rows[i], table) },
		empty:   s.feed.empty(noAlerts()),
	}, plain(eventName(e.Type)+" ").Join(toolName(e.Server, e.Tool)), width, height-len(chain)))
}

func (s *Security) chainState() widget.Line {
	switch verdict := s.chain.value; {
	case s.chain.busy || !s.chain.loaded:
		return widget.Text(themes.Accent, "◐ checking…")
	case s.chain.err != nil:
		return widget.Text(themes.Warn, "? cannot be checked: "+firstLine(s.chain.err))
	case verdict.Problem != "":
		return widget.Text(themes.Bad|themes.Strong, "✗ BROKEN: ").Add(themes.Bad, verdict.Problem)
	default:
		checked := widget.Count(verdict.Rows, "row") + " checked at " + widget.Clock(s.checkedAt, time.Now())
		return widget.Text(themes.Good, "✓ intact").Add(themes.Muted, aside(checked))
	}
}

func alertColumns() []widget.Column {
	return []widget.Column{{Title: "TIME", Width: 8}, {Title: "SEVERITY", Width: 8}, {Title: "EVENT", Width: 12},
		{Title: "TOOL", Width: 20, Grow: 1, Spare: 2}, {Title: "MESSAGE", Width: 14, Grow: 6, Spare: 1}}
}

func alertRow(e *event.Event, table widget.Table) widget.Line {
	at := muted(widget.Clock(e.Time, time.Now()))
	if e.Time.IsZero() {
		at = widget.Text(themes.Warn, "waiting")
	}
	return table.Row(at, severity(e.Severity), plain(eventName(e.Type)), toolCell(e.Server, e.Tool, table.Width(3)), muted(e.Message))
}

func eventName(kind string) string {
	short := map[string]string{
		event.Injection:        "injection",
		event.SecretDetected:   "secret",
		event.PathViolation:    "path jail",
		event.SandboxViolation: "sandbox",
		event.FlowDestination:  "destination",
		event.PolicyDeny:       "policy",
		event.ValidationError:  "bad request",
		event.BudgetExceeded:   "over budget",
		event.Latency:          "slow",
	}
	return cmp.Or(short[kind], strings.ReplaceAll(kind, "_", " "))
}
