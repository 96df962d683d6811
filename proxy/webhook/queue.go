package webhook

import (
	"slices"
	"sync"
	"time"

	"spine/store/event"
)

// alertsPerType bounds a queue, since spine has a fixed set of event types.
const alertsPerType = 5

// alert is one message: the first of some events of one type, and their number.
type alert struct {
	event.Event
	count int
	due   time.Time
}

// queue holds the alerts of one hook. It never drops an event: those about one
// tool and budget share an alert, and so do all that come when the type has no room left.
type queue struct {
	pace  pace
	added chan struct{}

	mu     sync.Mutex
	alerts []*alert
	quiet  map[string]time.Time // by type: no new alert is due before this
}

func newQueue(p pace) *queue {
	return &queue{pace: p, added: make(chan struct{}, 1), quiet: map[string]time.Time{}}
}

func (q *queue) add(e *event.Event, now time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ofType := 0
	for _, a := range q.alerts {
		if a.Type != e.Type {
			continue
		}
		ofType++
		if ofType == alertsPerType || a.Server == e.Server && a.Tool == e.Tool && a.Limit == e.Limit {
			a.fold(e)
			return
		}
	}
	due := now.Add(q.pace.gather)
	if quiet := q.quiet[e.Type]; quiet.After(due) {
		due = quiet
	}
	q.alerts = append(q.alerts, &alert{Event: *e, count: 1, due: due})
	select {
	case q.added <- struct{}{}:
	default:
	}
}

// fold counts e in a. The gravest event speaks for all, and only what they
// have in common is named.
func (a *alert) fold(e *event.Event) {
	a.count++
	if rank(e.Severity) > rank(a.Severity) {
		a.Severity, a.Message = e.Severity, e.Message
	}
	if a.Server != e.Server {
		a.Server = ""
	}
	if a.Tool != e.Tool {
		a.Tool = ""
	}
	if a.Project != e.Project {
		a.Project = ""
	}
	if a.Session != e.Session {
		a.Session, a.Client, a.User = "", "", ""
	}
}

func rank(severity string) int {
	return slices.Index([]string{event.SeverityLow, event.SeverityMedium, event.SeverityHigh}, severity)
}

// next returns when the earliest alert is due, if there is one.
func (q *queue) next() (due time.Time, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.alerts) == 0 {
		return due, false
	}
	return slices.MinFunc(q.alerts, byDue).due, true
}

// take removes the earliest alert, due or not. It returns nil if there is none.
func (q *queue) take(now time.Time) *alert {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.alerts) == 0 {
		return nil
	}
	first := slices.MinFunc(q.alerts, byDue)
	q.alerts = slices.DeleteFunc(q.alerts, func(a *alert) bool { return a == first })
	q.quiet[first.Type] = now.Add(q.pace.quiet)
	if first.count > 1 {
		q.quiet[first.Type] = now.Add(q.pace.storm)
	}
	return first
}

func byDue(a, b *alert) int { return a.due.Compare(b.due) }
