package views

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// eventList is what Calls and Security share: a feed to look through, below
// rows for what is going on now.
type eventList struct {
	browser[eventID]
	env      *Env
	feed     *feed
	current  func() []event.Event
	more     func(*event.Event) (facts, last widget.Block) // if set, it adds to the detail of a row
	pageCame func()                                        // may be nil
	rows     []*event.Event
	pinned   int // how many of rows are current ones
}

func (l *eventList) begin(env *Env, narrow func(*store.Filter), current func() []event.Event) {
	l.env, l.current = env, current
	l.feed = newFeed(env, narrow, func() {
		l.arrange()
		if i, _ := l.cursor.Index(); !l.cursor.Following() {
			l.feed.reach(i - l.pinned)
		}
		if l.pageCame != nil {
			l.pageCame()
		}
	})
}

// Hear implements Screen.
func (l *eventList) Hear(news ipc.News) {
	l.feed.hear(news, l.cursor.Following())
	l.arrange()
}

// Refresh implements Screen.
func (l *eventList) Refresh() {
	l.feed.refresh(l.cursor.Following())
	l.arrange()
}

func (l *eventList) arrange() {
	l.rows = l.rows[:0]
	shown := map[eventID]bool{}
	current := l.current()
	for i := range current {
		if e := &current[i]; l.feed.filter.Match(e) {
			l.rows, shown[idOfEvent(e)] = append(l.rows, e), true
		}
	}
	l.pinned = len(l.rows)
	for _, e := range l.feed.rows {
		if e.Outcome != event.OutcomeForwarded || !shown[idOfEvent(e)] {
			l.rows = append(l.rows, e)
		}
	}
	l.cursor.SetRows(idsOf(l.rows, func(e **event.Event) eventID { return idOfEvent(*e) }))
}

// readOn pages back as the cursor nears the end, and catches up when it returns to the top.
func (l *eventList) readOn() {
	if i, _ := l.cursor.Index(); l.cursor.Following() || i == 0 && l.feed.behind && !l.open {
		l.cursor.Top()
		l.Refresh()
	} else {
		l.feed.reach(i - l.pinned)
	}
}

func (l *eventList) setFilter(text string) {
	if text != l.feed.text {
		l.open = false
		l.cursor.Top()
		l.feed.restart(text)
		l.feed.reach(0)
		l.arrange()
	}
}

func (l *eventList) selected() (*event.Event, bool) {
	if i, ok := l.cursor.Index(); ok {
		return l.rows[i], true
	}
	return &event.Event{}, false
}

// Actions implements Layer.
func (l *eventList) Actions() []Action {
	e, ok := l.selected()
	moves := l.actions(&l.pager)
	for i, move := range moves {
		moves[i].Run = func() { move.Run(); l.readOn() }
	}
	return slices.Concat(moves, []Action{l.env.explainingRow(e)}, l.env.excepting(e), clearing(l.feed.text, l.setFilter), []Action{
		l.env.querying(l.feed.text, "server: tool: status: since: -effect:read or any text", l.setFilter),
		l.env.copying("the row as JSON", ok, func() string {
			text, _ := json.MarshalIndent(e, "", "  ")
			return string(text)
		}),
	})
}

func (l *eventList) drawWith(table list, name widget.Line, width, height int) widget.Block {
	e, _ := l.selected()
	table.box.Note = l.feed.status(l.cursor.Following())
	var facts, last widget.Block
	if l.more != nil {
		facts, last = l.more(e)
	}
	return l.draw(table, 0.58, max(len(l.rows), 3), l.paged(idOfEvent(e), name, widget.Stack(describeEvent(e, facts), last)), width, height)
}

// describeEvent puts more between the facts of a row and its texts.
func describeEvent(e *event.Event, more widget.Block) widget.Block {
	var text widget.Block
	if e.Severity != "" {
		text = fact("Severity", severity(e.Severity).Add(themes.Muted, aside(e.Type)))
	} else if e.Outcome != "" {
		text = fact("Status", outcome(e.Outcome).Add(themes.Plain, aside(dotted(took(e), tokens(e)))).Add(themes.Muted, aside(e.Effect)))
	}
	if e.Outcome == event.OutcomeForwarded {
		text = append(text, fact("Outcome", widget.Text(themes.Warn, "unknown: it went to the server, and no answer was recorded"))...)
	}
	if !slices.ContainsFunc(e.Notes, func(n event.Note) bool { return n.Message == e.Message }) {
		text = append(text, fact("Message", plain(e.Message))...)
	}
	if !e.Time.IsZero() {
		text = append(text, fact("Time", plain(e.Time.In(time.Now().Location()).Format("2006-01-02 15:04:05.000")))...)
	}
	if e.Session != "" {
		who := dotted(sessionName(e.Client, e.Project), e.User)
		text = append(text, fact("Client", plain(who).Add(themes.Muted, aside(e.ClientVersion)+" session:"+e.Session))...)
	}
	if grants := exceptionsIn(e.Notes); len(grants) > 0 {
		text = widget.Stack(text, fact("To lift", plain("allow "+configs.JoinGrants(grants))), settingsOf(grants...))
	}
	return widget.Stack(text, more, section("Guards", describeNotes(e.Notes)),
		section("Arguments", widget.JSON(e.Arguments)), section("Result", widget.JSON(e.Result)))
}

func describeNotes(notes []event.Note) (text widget.Block) {
	for _, note := range notes {
		role := themes.Key
		if note.Severity != "" {
			role = themes.Warn
		}
		text = append(text, widget.Hanging(role, note.Guard+": ").Add(themes.Plain, note.Message))
		switch {
		case note.Context == "":
		case note.Match == "" && (strings.HasPrefix(note.Context, "--- ") || strings.HasPrefix(note.Context, "@@")):
			text = append(text, widget.Unified(note.Context)...)
		default:
			for _, line := range widget.Marked(note.Context, note.Match) {
				text = append(text, widget.Hanging(themes.Rule, "│ ").Join(line))
			}
		}
	}
	return text
}

// took says how long a call ran, or has been running.
func took(e *event.Event) string {
	switch e.Outcome {
	case event.OutcomeForwarded:
		return ""
	case event.OutcomeRunning, outcomeWaiting:
		return widget.Countdown(time.Since(e.Time).Truncate(time.Second))
	}
	return widget.Duration(e.Duration)
}

func tokens(e *event.Event) string {
	switch {
	case e.Tokens == 0:
		return ""
	case e.Saved > 0:
		return widget.Count(e.Tokens, "token") + ", " + widget.Number(e.Saved) + " saved"
	}
	return widget.Count(e.Tokens, "token")
}
