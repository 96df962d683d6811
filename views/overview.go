package views

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/themes"
	"spine/views/widget"
)

// Overview shows all that matters at a glance.
type Overview struct {
	env                       *Env
	calls, security, warnings *feed
	seconds                   callsBySecond
	secondsOf                 string      // a project, or empty for all
	period                    chartPeriod // the person's choice
	today                     query[today]
}

type today struct {
	store.Summary
	spending  quota.Spending
	hour, day []store.Bucket
}

// NewOverview returns the screen.
func NewOverview(env *Env) *Overview {
	feedOf := func(narrow func(*store.Filter)) *feed { return newFeed(env, narrow, func() {}) }
	return &Overview{env: env, calls: feedOf(onlyCalls), security: feedOf(onlySecurity), warnings: feedOf(onlyWarnings)}
}

// onlyWarnings selects the alerts that need not be security events.
func onlyWarnings(f *store.Filter) {
	f.Types = []string{event.BudgetWarn, event.BudgetExceeded, event.Latency, event.StaleWrite, event.RowsLost}
}

func (o *Overview) feeds() []*feed { return []*feed{o.calls, o.security, o.warnings} }

// Receive implements Screen.
func (o *Overview) Receive(news ipc.News) {
	for _, f := range o.feeds() {
		f.receive(news, true)
	}
	if o.secondsOf != o.env.Project {
		o.seconds, o.secondsOf = callsBySecond{}, o.env.Project
	}
	for i := range news.Events {
		if e := &news.Events[i]; e.Finished() && o.env.inProject(e.Project) {
			o.seconds.add(e)
		}
	}
}

// Refresh implements Screen.
func (o *Overview) Refresh() {
	for _, f := range o.feeds() {
		f.refresh(true)
	}
	project := o.env.Project
	o.today.load(o.env, func(ctx context.Context, trail *store.Store) (t today, err error) {
		var errs [4]error
		now := time.Now()
		t.Summary, errs[0] = trail.ProjectSummary(ctx, project, Midnight(now, 0))
		t.spending, errs[1] = trail.Spending(ctx, quota.Day(now))
		t.hour, errs[2] = trail.ProjectActivity(ctx, project, now.Add(-59*time.Minute), time.Minute, 60)
		t.day, errs[3] = trail.ProjectActivity(ctx, project, now.Truncate(time.Hour).Add(-23*time.Hour), time.Hour, 24)
		return t, errors.Join(errs[:]...)
	})
}

// Actions implements Layer.
func (o *Overview) Actions() []Action {
	next := func() { o.period = o.shownPeriod()%lastDay + 1 }
	return []Action{{Name: "period", Help: "change the period of the charts", Hint: "period", Standalone: true, Run: next}}
}

// Draw implements Layer.
func (o *Overview) Draw(width, height int) widget.Block {
	calls, latency := o.charts()
	servers := pane{title("Servers"), muted("p95"), o.servers}
	tokens := pane{title("Tokens today"), nil, o.tokens}
	tools := pane{title("Top tools today"), nil, o.topTools}
	latest := pane{title("Latest calls"), nil, o.latestCalls}
	alerts := pane{title("Alerts"), nil, o.latestAlerts}
	proxies := pane{title("Proxies"), nil, o.proxies}
	if saved := o.today.value.Saved + o.today.value.ListSaved; saved > 0 {
		tokens.note = widget.Text(themes.Good, widget.Number(saved)+" saved")
	}
	if o.env.Project != "" {
		tokens.title, tokens.note = title("Budgets"), muted("of all projects")
	}
	if height < 16 { // too low for eight panes to have a line each
		return widget.Stack(across(width, height/2, servers), across(width, height-height/2, latest))
	}
	charts := (height + 2) / 5
	if width < wide {
		upper, lower := (height+3)/4, (height+4)/5
		return widget.Stack(
			across(width, charts, calls, latency),
			across(width, upper, servers, tokens),
			across(width, height-charts-upper-lower, latest, alerts),
			across(width, lower, tools, proxies))
	}
	upper, lower, left := min(max(len(o.env.Servers)+2, 7), height/3), min(height/4, 9), width*2/3
	return widget.Stack(
		across(width, charts, calls, latency),
		across(width, upper, servers, tokens, tools),
		across(width, height-charts-upper-lower, latest),
		widget.Beside(across(left, lower, alerts), across(width-left, lower, proxies)))
}

// servers lists those that need a look first.
func (o *Overview) servers(width, height int) (b widget.Block) {
	table := widget.NewTable(width, []widget.Column{
		{Width: 10, Grow: 1}, {Width: 10}, {Width: 9, Right: true, Spare: 2}, {Width: 6, Right: true, Spare: 1}, {Width: 4},
	}...)
	var fine widget.Block
	for _, s := range o.env.Servers {
		row := table.Row(plain(s.Name), serverState(s), muted(widget.Count(s.Tools, "tool")), latency(s, s.P95), speed(s))
		if s.Slow || s.State == ipc.ServerDown || s.State == ipc.ServerLogin {
			b = append(b, row)
		} else {
			fine = append(fine, row)
		}
	}
	return orNotice(append(b, fine...), o.env.noServers(), width, height)
}

func (o *Overview) tokens(width, height int) widget.Block {
	if !o.today.loaded || o.today.err != nil {
		return o.today.or(nil).Centre(width, height)
	}
	gauges := o.env.gauges(o.today.value.spending, width)
	if listing := o.env.toolsCost(); len(gauges) < height {
		return widget.Stack(gauges.Fit(width, height-1), listing)
	}
	return gauges
}

func (o *Overview) topTools(width, height int) (b widget.Block) {
	tools := o.today.value.Tools
	table := widget.NewTable(width, []widget.Column{{Width: 20, Grow: 1}, {Width: 5, Grow: 1, Spare: 1}, {Width: 6, Right: true}}...)
	for _, tool := range tools[:min(len(tools), height)] {
		b = append(b, table.Row(toolCell(tool.Server, tool.Tool, table.Width(0)),
			widget.Gauge(themes.Accent, float64(tool.Calls)/float64(tools[0].Calls), table.Width(1)), plain(widget.Number(tool.Calls))))
	}
	return orNotice(b, o.today.or(notice("No calls today", "Ask your assistant to use a tool.")), width, height)
}

func (o *Overview) proxies(width, height int) (b widget.Block) {
	for _, p := range o.env.projectProxies() {
		state := widget.Text(themes.Good, "● ")
		if p.Problem != "" {
			state = widget.Text(themes.Bad, "✗ ")
		} else if p.Paused {
			state = widget.Text(themes.Warn, "‖ ")
		}
		b = append(b, state.Add(themes.Plain, cmp.Or(Clients(p), "no client yet")).Add(themes.Muted,
			aside(dotted(ProxyName(p), p.Problem, p.Address, "since "+widget.Clock(p.Started, time.Now())))))
	}
	return orNotice(b, o.env.disconnected(), width, height)
}

func (o *Overview) latestCalls(width, height int) (b widget.Block) {
	table := widget.NewTable(width, callColumns()...)
	if len(o.calls.rows) > 0 && height > 8 {
		b = append(b, table.Header())
	}
	running := o.env.inFlight()
	for i := range min(len(running), height-len(b)) {
		b = append(b, callRow(&running[i], table))
	}
	for _, e := range o.calls.newest(height - len(b)) {
		if !slices.ContainsFunc(running, func(call event.Event) bool { return call.Call == e.Call }) {
			b = append(b, callRow(e, table))
		}
	}
	return orNotice(b, o.calls.empty(o.env.noCalls()), width, height)
}

func (o *Overview) latestAlerts(width, height int) (b widget.Block) {
	var alerts []event.Event
	for _, e := range o.security.newest(height) {
		alerts = append(alerts, *e)
	}
	for _, e := range o.warnings.newest(height) {
		if e.Severity == "" {
			alerts = append(alerts, *e)
		}
	}
	slices.SortStableFunc(alerts, func(a, b event.Event) int { return b.Time.Compare(a.Time) })
	alerts = append(o.env.unaccepted(), alerts...)
	table := widget.NewTable(width, alertColumns()...)
	for i := range min(len(alerts), height) {
		b = append(b, alertRow(&alerts[i], table))
	}
	return orNotice(b, o.security.empty(noAlerts()), width, height)
}
