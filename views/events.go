package views

import (
	"encoding/json"
	"slices"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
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

// Receive implements Screen.
func (l *eventList) Receive(news ipc.News) {
	l.feed.receive(news, l.cursor.Following())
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

// loadMore pages back as the cursor nears the end, and catches up when it returns to the top.
func (l *eventList) loadMore() {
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
	moves := followedBy(l.loadMore, l.actions(&l.pager))
	return slices.Concat(moves, []Action{l.env.whyOfRow(e)}, l.env.grantActions(e), clearActions(l.feed.text, l.setFilter), []Action{
		l.env.queryAction(l.feed.text, "server: tool: status: since: -effect:read or any text", l.setFilter),
		l.env.copyAction("the row as JSON", ok, func() string {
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
