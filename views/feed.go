package views

import (
	"context"
	"slices"
	"time"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

const (
	pageRows   = 200  // read from the store at a time
	recentRows = 500  // kept while the list follows the newest
	mostRows   = 5000 // kept while a person looks through it
)

// StoreDelay is how long a row that the bus has carried may take to reach the store.
const StoreDelay = 100 * time.Millisecond

// feed is a bounded window on the trail, newest first. It joins what the bus
// brings with pages from the store.
type feed struct {
	env    *Env
	narrow func(*store.Filter) // to the kind of rows that it lists
	loaded func()              // called when a page has come

	project string // that the rows are of
	text    string
	filter  store.Filter
	mistake error          // in text
	recent  []*event.Event // from the bus, whatever the filter; oldest first
	rows    []*event.Event
	byID    map[eventID]*event.Event

	oldest    *event.Event // where paging goes on; nil for the start
	answered  bool         // a page has come
	exhausted bool         // the last page has come
	behind    bool         // newer rows were left out
	missedAt  time.Time    // when the bus last skipped rows, until they are read from the store
	err       error
	cancel    context.CancelFunc // of the page that is being read
}

// eventID is the same for an event from the bus and from the store, and for all rows of a call.
type eventID struct {
	session, call, kind, message string
	time                         int64
}

func idOfEvent(e *event.Event) eventID {
	if e.Call != "" && (e.Type == event.ToolCall || e.Type == event.ToolResponse) {
		return eventID{session: e.Session, call: e.Call}
	}
	return eventID{e.Session, e.Call, e.Type, e.Message, e.Time.UnixMicro()}
}

func newFeed(env *Env, narrow func(*store.Filter), loaded func()) *feed {
	f := &feed{env: env, narrow: narrow, loaded: loaded}
	f.restart("")
	return f
}

// restart begins again at the newest row, with this filter.
func (f *feed) restart(text string) {
	f.rewind()
	*f = feed{env: f.env, narrow: f.narrow, loaded: f.loaded, recent: f.recent, missedAt: f.missedAt,
		project: f.env.Project, text: text, byID: map[eventID]*event.Event{}}
	f.filter, f.mistake = f.env.parseFilter(text)
	f.narrow(&f.filter)
	f.merge(f.recent)
}

// rewind has paging begin again at the newest row. The rows stay meanwhile.
func (f *feed) rewind() {
	if f.cancel != nil {
		f.cancel()
	}
	f.cancel, f.oldest, f.exhausted = nil, nil, false
}

// receive takes news. Rows stay put under a person who is not following.
func (f *feed) receive(news ipc.News, following bool) {
	if f.project != f.env.Project {
		f.restart(f.text)
	}
	var kind store.Filter
	f.narrow(&kind)
	var fresh []*event.Event
	for i := len(news.Events) - 1; i >= 0 && len(fresh) <= recentRows; i-- {
		if e := &news.Events[i]; (e.Finished() || e.Type != event.ToolCall) && kind.Match(e) {
			fresh = append(fresh, new(*e)) // a copy, or it would keep all of news alive
		}
	}
	if news.Missed || len(fresh) > recentRows {
		f.missedAt = time.Now()
	}
	if len(fresh) == 0 {
		return
	}
	slices.Reverse(fresh)
	f.recent = append(f.recent, fresh...)
	f.recent = slices.Delete(f.recent, 0, max(len(f.recent)-recentRows, 0))
	if !following && len(f.rows) >= mostRows {
		f.behind = true
		return
	}
	f.merge(fresh)
	if following && len(f.rows) > recentRows {
		f.drop(recentRows, len(f.rows))
		f.oldest, f.exhausted = nil, false
	}
}

// merge adds those of events, given oldest first, that match. The row that ends a call replaces the one that began it.
func (f *feed) merge(events []*event.Event) {
	var added []*event.Event
	for _, e := range slices.Backward(events) {
		switch known := f.byID[idOfEvent(e)]; {
		case !f.filter.Match(e):
		case known == nil:
			f.byID[idOfEvent(e)], added = e, append(added, e)
		case e.Finished() && !known.Finished():
			*known = *e
		}
	}
	f.rows = append(added, f.rows...)
	slices.SortStableFunc(f.rows, func(a, b *event.Event) int { return b.Time.Compare(a.Time) })
}

func (f *feed) newest(n int) []*event.Event { return f.rows[:min(n, len(f.rows))] }

func (f *feed) drop(from, to int) {
	for _, e := range f.rows[from:to] {
		delete(f.byID, idOfEvent(e))
	}
	f.rows = slices.Delete(f.rows, from, to)
}

// refresh fills the top of the list from the store, unless the bus has kept it complete.
func (f *feed) refresh(following bool) {
	switch {
	case following && (f.behind || f.err != nil):
		f.restart(f.text)
	case following && !f.missedAt.IsZero():
		f.rewind()
		if time.Since(f.missedAt) >= StoreDelay {
			f.missedAt = time.Time{}
		}
	case len(f.rows) >= recentRows:
		return
	}
	f.reach(0)
}

// reach reads older rows if the row at index is near the end of those that were read.
func (f *feed) reach(index int) {
	if f.exhausted || f.cancel != nil || f.err != nil {
		return
	}
	var before int64
	if f.oldest != nil {
		if index+pageRows/4 < slices.Index(f.rows, f.byID[idOfEvent(f.oldest)]) {
			return
		}
		before = f.oldest.ID
	}
	ctx, cancel := context.WithCancel(context.Background())
	f.cancel = cancel
	env, filter := f.env, f.filter
	env.Go(func(loop context.Context) func() {
		defer context.AfterFunc(loop, cancel)()
		page, err := ask(ctx, env, func(ctx context.Context, trail *store.Store) ([]event.Event, error) {
			return trail.Events(ctx, filter, before, pageRows)
		})
		return func() {
			if ctx.Err() == nil {
				cancel()
				f.take(page, err)
			}
		}
	})
}

func (f *feed) take(page []event.Event, err error) {
	f.cancel, f.err = nil, err
	f.answered, f.exhausted = true, err == nil && len(page) < pageRows
	events := make([]*event.Event, len(page))
	for i := range page {
		events[len(page)-1-i] = new(page[i])
	}
	if len(page) > 0 {
		f.oldest = new(page[len(page)-1])
	}
	f.merge(events)
	if extra := len(f.rows) - mostRows - pageRows; extra > 0 {
		f.drop(0, extra)
		f.behind = true
	}
	f.loaded()
}

// title names the list, with the filter and the count of its matches so far.
func (f *feed) title(name string, rows int) widget.Line {
	count := widget.Count(rows, "match")
	if !f.exhausted {
		count += " so far"
	}
	return filtered(name, f.text, count)
}

// status says whether the list follows the newest row.
func (f *feed) status(following bool) widget.Line {
	switch {
	case f.err != nil:
		return widget.Text(themes.Bad, "✗ no history: "+firstLine(f.err))
	case f.mistake != nil && f.env.Input == nil:
		return filterMistake()
	case !following:
		return muted(f.env.Keys.Of("top") + " follows the newest")
	case len(f.env.Proxies) == 0:
		return muted("○ history")
	}
	return widget.Text(themes.Good, "● live")
}

// empty says why there are no rows.
func (f *feed) empty(nothingYet widget.Block) widget.Block {
	switch {
	case f.err != nil:
		return unreadable(f.err)
	case f.mistake != nil && f.env.Input == nil: // until then the field names it
		return widget.Lines(themes.Warn, f.mistake.Error())
	case !f.answered:
		return loading()
	case f.text != "":
		return f.env.noMatch(f.text)
	case f.project != "":
		return f.env.nothingInProject()
	}
	return nothingYet
}
