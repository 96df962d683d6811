package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"spine/ipc"
	"spine/store"
	"spine/themes"
	"spine/views/widget"
)

const listedSessions = 500

// Budget shows the use of tokens by day, server, tool, client and session.
type Budget struct {
	env    *Env
	period int // an index of the periods in days
	group  int // the table that has the keys
	filter string
	cursor [5]widget.Cursor[string]
	usage  report[usage]
}

type usage struct {
	store.Summary
	spending store.Spending
	days     []store.Bucket
	sessions []store.Session
}

// use is one row of any of the tables.
type use struct {
	id                    string // what the key for copying gives
	name                  widget.Line
	calls, errors, tokens int64
}

// NewBudget returns the screen.
func NewBudget(env *Env) *Budget { return &Budget{env: env} }

func (b *Budget) days() int { return []int{7, 30, 1}[b.period%3] }

// Hear implements Screen.
func (*Budget) Hear(ipc.News) {}

// Refresh implements Screen.
func (b *Budget) Refresh() {
	days := b.days()
	b.usage.load(b.env, func(ctx context.Context, trail *store.Store) (u usage, err error) {
		var errs [4]error
		since := Midnight(time.Now(), days-1)
		u.Summary, errs[0] = trail.Summary(ctx, since)
		u.spending, errs[1] = trail.Spending(ctx, store.Day(time.Now()))
		u.days, errs[2] = trail.Days(ctx, days)
		u.sessions, errs[3] = trail.Sessions(ctx, listedSessions)
		u.sessions = slices.DeleteFunc(u.sessions, func(s store.Session) bool { return s.LastSeen.Before(since) })
		return u, errors.Join(errs[:]...)
	})
}

func groupNames() []string { return []string{"Day", "Server", "Client", "Tool", "Session"} }

// rows returns one of the tables, and gives its cursor the ids.
func (b *Budget) rows(group int) (rows []use) {
	u := b.usage.value
	switch name := groupNames()[group]; name {
	case "Day":
		for _, day := range slices.Backward(u.days) {
			rows = append(rows, use{day.Start.Format(time.DateOnly), plain(day.Start.Format("Mon Jan 2")), day.Calls, day.Errors, day.Tokens})
		}
	case "Session":
		for _, s := range u.sessions {
			rows = append(rows, use{"session:" + s.ID, b.sessionName(s), s.Calls, s.Errors, s.Tokens})
		}
	default:
		for _, g := range map[string][]store.Group{"Server": u.Servers, "Tool": u.Tools, "Client": u.Clients}[name] {
			label := toolName(g.Server, g.Tool).Add(themes.Plain, dotted(g.User, g.Client))
			if len(label) == 0 {
				label = muted("(none)")
			}
			rows = append(rows, use{label.String(), label, g.Calls, g.Errors, g.Tokens})
		}
		slices.SortStableFunc(rows, func(x, y use) int { return cmp.Compare(y.tokens, x.tokens) })
	}
	if group == b.group {
		rows = slices.DeleteFunc(rows, func(row use) bool { return !contains(b.filter, row.id, row.name.String()) })
	}
	b.cursor[group].SetRows(idsOf(rows, func(row *use) string { return row.id }))
	return rows
}

func (b *Budget) sessionName(s store.Session) widget.Line {
	state := muted("○ ")
	if slices.ContainsFunc(b.env.Proxies, func(p ipc.State) bool {
		return slices.ContainsFunc(p.Sessions, func(open ipc.Session) bool { return open.ID == s.ID })
	}) {
		state = widget.Text(themes.Good, "● ")
	}
	return state.Add(themes.Muted, fmt.Sprintf("%-9s", widget.Clock(s.Started, time.Now()))).Add(themes.Plain, dotted(s.User, s.Client)).Add(themes.Muted, " "+s.ID)
}

// Actions implements Layer.
func (b *Budget) Actions() []Action {
	rows, cursor := b.rows(b.group), &b.cursor[b.group]
	i, ok := cursor.Index()
	setFilter := func(text string) { b.filter = text }
	next := (b.group + 1) % len(b.cursor)
	return slices.Concat([]Action{
		{Name: "open", Help: "next table", Hint: "by " + strings.ToLower(groupNames()[next]), Run: func() { b.group, b.filter = next, "" }},
		{Name: "period", Help: "change the period", Hint: "period", Run: func() { b.period++; b.Refresh() }},
		b.env.filtering(b.filter, "a name", setFilter),
		b.env.copying("the name", ok, func() string { return rows[i].id }),
	}, clearing(b.filter, setFilter), moving(cursor, ""))
}

// Draw implements Layer. A large terminal shows all tables, and a small one the one that has the keys.
func (b *Budget) Draw(width, height int) widget.Block {
	u := b.usage.value
	period := "Today"
	if b.days() > 1 {
		period = fmt.Sprintf("Last %d days", b.days())
	}
	totals := widget.Stack(
		fact("Used", plain(widget.Count(u.Tokens, "token"))), fact("Saved", widget.Text(themes.Good, widget.Count(u.Saved+u.ListSaved, "token"))), b.env.listing(),
		fact("Calls", plain(widget.Number(u.Calls)).Add(themes.Muted, aside(fmt.Sprintf("%s cached · %s refused", widget.Number(u.Cached), widget.Number(u.Refused))))))
	gauges := func(width, _ int) widget.Block { return b.env.gauges(u.spending, width) }
	top := min(max(len(gauges(width, 0)), len(totals))+2, height/3)
	head := across(width, top, pane{title("Budget today"), muted("at the limit: " + b.env.Config.TokenBudget.Action), gauges},
		pane{title(period), nil, func(int, int) widget.Block { return totals }})
	if height -= top; width < wide || height < 20 {
		return widget.Stack(head, b.table(b.group, width, height))
	}
	left, right, days, half := width/2, width-width/2, min(b.days()+3, height/2), height*3/5
	servers := (height - days) * 3 / 5
	return widget.Stack(head, widget.Beside(
		widget.Stack(b.table(0, left, days), b.table(1, left, servers), b.table(2, left, height-days-servers)),
		widget.Stack(b.table(3, right, half), b.table(4, right, height-half))))
}

func (b *Budget) table(group, width, height int) widget.Block {
	rows, name, filter := b.rows(group), groupNames()[group], ""
	var most int64 = 1
	for _, row := range rows {
		most = max(most, row.tokens)
	}
	empty := b.usage.or(notice("No calls in this period", "Press "+b.env.Keys.Of("period")+" for another."))
	if group == b.group && b.filter != "" {
		filter, empty = b.filter, b.env.noMatch(b.filter)
	}
	return drawList(&b.cursor[group], list{
		box: widget.Box{Title: filtered("By "+strings.ToLower(name), filter, matches(len(rows))), Border: focus(group == b.group)},
		columns: []widget.Column{{Title: strings.ToUpper(name), Width: 24, Grow: 3}, {Title: "CALLS", Width: 6, Right: true},
			{Title: "ERRORS", Width: 6, Right: true, Spare: 2}, {Title: "TOKENS", Width: 6, Right: true}, {Width: 8, Grow: 2, Spare: 1}},
		row: func(i int, table widget.Table) widget.Line {
			row := rows[i]
			return table.Row(row.name, plain(widget.Number(row.calls)), muted(widget.Number(row.errors)), plain(widget.Number(row.tokens)),
				widget.Gauge(themes.Accent, float64(row.tokens)/float64(most), table.Width(4)))
		},
		empty: empty, passive: group != b.group,
	}, width, height)
}
