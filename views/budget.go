package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/themes"
	"spine/views/widget"
)

const listedSessions = 500

// grouping is one of the tables of the Budget screen.
type grouping int

const (
	byDay grouping = iota
	byServer
	byClient
	byTool
	bySession
	byDefinition
	groupings
)

func (g grouping) String() string {
	return [...]string{"day", "server", "client", "tool", "session", "definition"}[g]
}

// Budget shows the use of tokens by day, server, tool, client and session.
type Budget struct {
	env     *Env
	manager ServerManager
	days    int      // the period, which ends with today
	focused grouping // the table that has the keys, and the filter
	filter  string
	cursors [groupings]widget.Cursor[string]
	usage   query[usage]
	summary query[store.Summary] // apart from usage, since summing each tool's hours takes far longer

	allTime    query[allTime]
	allTimeFor *configs.Config // the idle config that it was read with
	allTimeAt  time.Time
}

type usage struct {
	spending quota.Spending
	days     []store.Bucket
	sessions []store.Session
	lists    []event.Event
}

// use is one row of any of the tables.
type use struct {
	id                    string // what the key for copying gives
	name                  widget.Line
	calls, errors, tokens int64
	expense               expense // of a definition
}

// NewBudget returns the screen.
func NewBudget(env *Env, manager ServerManager) *Budget {
	return &Budget{env: env, manager: manager, days: 7}
}

// Receive implements Screen.
func (*Budget) Receive(ipc.News) {}

// Refresh implements Screen.
func (b *Budget) Refresh() {
	days, project, idle := b.days, b.env.Project, b.env.Config
	filter, _ := b.env.parseFilter("")
	if len(b.env.projectProxies()) > 0 {
		idle = nil // they have the tools
	}
	since := Midnight(time.Now(), days-1)
	b.usage.load(b.env, func(ctx context.Context, trail *store.Store) (u usage, err error) {
		var errs [4]error
		u.spending, errs[0] = trail.Spending(ctx, quota.Day(time.Now()))
		u.days, errs[1] = trail.ProjectDays(ctx, project, days)
		u.sessions, errs[2] = trail.Sessions(ctx, listedSessions)
		u.sessions = slices.DeleteFunc(u.sessions, func(s store.Session) bool {
			return s.LastSeen.Before(since) || project != "" && s.Project != project
		})
		u.lists, errs[3] = latestLists(ctx, trail, filter)
		return u, errors.Join(errs[:]...)
	})
	b.summary.loadThen(b.env, func(ctx context.Context, trail *store.Store) (store.Summary, error) {
		return trail.ProjectSummary(ctx, project, since)
	}, func() { b.refreshAllTime(idle) })
}

// refreshAllTime runs after the period's figures have come, so as not to delay them.
func (b *Budget) refreshAllTime(idle *configs.Config) {
	isFresh := b.allTime.err == nil && idle == b.allTimeFor && time.Since(b.allTimeAt) < time.Minute
	if b.allTime.busy || isFresh {
		return
	}
	b.allTimeFor, b.allTimeAt = idle, time.Now()
	b.allTime.load(b.env, func(ctx context.Context, trail *store.Store) (allTime, error) {
		return loadAllTime(ctx, trail, b.manager, idle)
	})
}

func (b *Budget) definitions() definitions {
	d := definitions{b.usage.value.lists, b.allTime.value}
	for _, server := range b.summary.value.Servers {
		if d.used != nil && server.Calls > server.Refused {
			d.used[server.Server] = true // it may have been since allTime was read
		}
	}
	return d
}

func (b *Budget) nextPeriod() {
	b.days = map[int]int{7: 30, 30: 1, 1: 7}[b.days]
	b.Refresh()
}

// rows returns one of the tables, and gives its cursor the ids.
func (b *Budget) rows(by grouping) (rows []use) {
	u, summary := b.usage.value, b.summary.value
	switch by {
	case byDay:
		for _, day := range slices.Backward(u.days) {
			rows = append(rows, use{day.Start.Format(time.DateOnly), plain(day.Start.Format("Mon Jan 2")), day.Calls, day.Errors, day.Tokens, expense{}})
		}
	case byServer:
		rows = mostTokensFirst(summary.Servers)
	case byClient:
		rows = mostTokensFirst(summary.Clients)
	case byTool:
		rows = mostTokensFirst(summary.Tools)
	case bySession:
		for _, s := range u.sessions {
			rows = append(rows, use{"session:" + s.ID, b.sessionName(s), s.Calls, s.Errors, s.Tokens, expense{}})
		}
	case byDefinition:
		for _, x := range b.definitions().expenses(b.env) {
			rows = append(rows, use{id: x.name.String(), name: x.name, tokens: int64(x.tokens), expense: x})
		}
	}
	if by == b.focused {
		rows = slices.DeleteFunc(rows, func(row use) bool { return !contains(b.filter, row.id, row.name.String()) })
	}
	b.cursors[by].SetRows(idsOf(rows, func(row *use) string { return row.id }))
	return rows
}

func mostTokensFirst(groups []store.Group) (rows []use) {
	for _, g := range groups {
		name := toolName(g.Server, g.Tool).Add(themes.Plain, dotted(g.User, g.Client))
		if len(name) == 0 {
			name = muted("(none)")
		}
		rows = append(rows, use{name.String(), name, g.Calls, g.Errors, g.Tokens, expense{}})
	}
	slices.SortStableFunc(rows, func(x, y use) int { return cmp.Compare(y.tokens, x.tokens) })
	return rows
}

func (b *Budget) sessionName(s store.Session) widget.Line {
	state := muted("○ ")
	if ipc.Connected(b.env.Proxies, s.ID) {
		state = widget.Text(themes.Good, "● ")
	}
	return state.Add(themes.Muted, fmt.Sprintf("%-9s", widget.Clock(s.Started, time.Now()))).
		Add(themes.Plain, dotted(s.User, s.Client)).Add(themes.Muted, " "+s.ID)
}

// Actions implements Layer.
func (b *Budget) Actions() []Action {
	rows, cursor := b.rows(b.focused), &b.cursors[b.focused]
	i, ok := cursor.Index()
	setFilter := func(text string) { b.filter = text }
	next := (b.focused + 1) % groupings
	cut := disabled("first go to the table of definitions, with "+b.env.Keys.Of("open"), b.env.cutAction(expense{}))
	if ok && b.focused == byDefinition {
		cut = []Action{b.env.cutAction(rows[i].expense)}
	}
	return slices.Concat(cut, []Action{
		{Name: "open", Help: "next table", Hint: "by " + next.String(), Run: func() { b.focused, b.filter = next, "" }},
		{Name: "period", Help: "change the period", Hint: "period", Standalone: true, Run: b.nextPeriod},
		b.env.filterAction(b.filter, "a name", setFilter),
		b.env.copyAction("the name", ok, func() string { return rows[i].id }),
	}, clearActions(b.filter, setFilter), moveActions(cursor, ""))
}

// Draw implements Layer. A large terminal shows all tables, and a small one the one that has the keys.
func (b *Budget) Draw(width, height int) widget.Block {
	head := b.head(width, height/3)
	height -= len(head)
	if width < wide || height < 20 {
		return widget.Stack(head, b.table(b.focused, width, height))
	}
	left, right := width/2, width-width/2
	days, tools := min(b.days+3, height/2), height/3
	servers := (height - days) * 3 / 5
	return widget.Stack(head, widget.Beside(
		widget.Stack(b.table(byDay, left, days), b.table(byServer, left, servers), b.table(byClient, left, height-days-servers)),
		widget.Stack(b.table(byTool, right, tools), b.table(bySession, right, height/4), b.table(byDefinition, right, height-tools-height/4))))
}

// head draws today's gauges beside the totals of the period.
func (b *Budget) head(width, maxHeight int) widget.Block {
	u := b.summary.value
	period := "Today"
	if b.days > 1 {
		period = fmt.Sprintf("Last %d days", b.days)
	}
	totals := widget.Stack(
		fact("Used", plain(widget.Count(u.Tokens, "token"))),
		savings(u.Saved+u.ListSaved),
		b.definitions().perTurn(),
		fact("Calls", plain(widget.Number(u.Calls)).
			Add(themes.Muted, aside(widget.Number(u.Cached)+" cached")+aside(widget.Number(u.Refused)+" refused"))))
	if !b.summary.loaded || b.summary.err != nil {
		totals = b.summary.or(nil)
	}
	gauges := func(width, _ int) widget.Block { return b.env.gauges(b.usage.value.spending, width) }
	return across(width, min(max(len(gauges(width, 0)), len(totals))+2, maxHeight),
		pane{title("Budget today"), muted("at the limit: " + b.env.Config.TokenBudget.Action), gauges},
		pane{title(period), nil, func(int, int) widget.Block { return totals }})
}

func savings(tokens int64) widget.Block {
	if tokens < 0 {
		return fact("Added", widget.Text(themes.Warn, widget.Count(-tokens, "token")).Add(themes.Muted, " by spine's own tools and notices"))
	}
	return fact("Saved", widget.Text(themes.Good, widget.Count(tokens, "token")))
}

func (b *Budget) table(by grouping, width, height int) widget.Block {
	rows, filter := b.rows(by), ""
	var most int64 = 1
	for _, row := range rows {
		most = max(most, row.tokens)
	}
	empty := b.usage.or(b.summary.or(notice("No calls in this period", "Press "+b.env.Keys.Of("period")+" for another.")))
	if by == b.focused && b.filter != "" {
		filter, empty = b.filter, b.env.noMatch(b.filter)
	}
	table := list{
		box: widget.Box{Title: filtered("By "+by.String(), filter, widget.Count(len(rows), "match")), Border: focus(by == b.focused)},
		columns: []widget.Column{
			{Title: strings.ToUpper(by.String()), Width: 24, Grow: 3},
			{Title: "CALLS", Width: 6, Right: true},
			{Title: "ERRORS", Width: 6, Right: true, Spare: 2},
			{Title: "TOKENS", Width: 6, Right: true},
			{Width: 8, Grow: 2, Spare: 1},
		},
		row: func(i int, table widget.Table) widget.Line {
			row := rows[i]
			return table.Row(row.name, plain(widget.Number(row.calls)), muted(widget.Number(row.errors)), plain(widget.Number(row.tokens)),
				widget.Gauge(themes.Accent, float64(row.tokens)/float64(most), table.Width(4)))
		},
		empty: empty, passive: by != b.focused,
	}
	if by == byDefinition {
		table.columns = []widget.Column{{Title: "DEFINITIONS", Width: 24, Grow: 3}, {Title: "TOKENS", Width: 6, Right: true}, {Title: "CUT BY", Width: 15}}
		table.row = func(i int, table widget.Table) widget.Line {
			return table.Row(rows[i].name, plain(widget.Number(rows[i].tokens)), muted(rows[i].expense.key))
		}
	}
	return drawList(&b.cursors[by], table, width, height)
}
