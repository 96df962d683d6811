package budget

import (
	"fmt"
	"sync"

	"spine/proxy/call"
	"spine/store/event"
)

// alert is one budget at one level. It is raised once by each proxy, and reported
// once to each session.
type alert struct {
	day, kind, name, event string
	limit                  int64
}

// notified holds the alerts that a session knows of.
type notified struct{ sync.Map }

func (s *Stage) warn(c *call.Call, r *call.Result, b budget) {
	a := alert{s.day(c.Started), b.kind, b.name, event.BudgetWarn, b.limit}
	if b.used >= b.limit {
		a.event = event.BudgetExceeded
	}
	if _, known := call.State[notified](c.Session).LoadOrStore(a, nil); known {
		return
	}
	message := fmt.Sprintf("%d%% of %s is used (%d of %d tokens).", b.used*100/b.limit, b, b.used, b.limit)
	if b.blocks {
		message += " From 100% on, calls are refused until local midnight."
	}
	r.Notice("spine: %s", message)
	c.Note(event.Note{Guard: guard, Message: message})
	// One large result may pass both levels, and those who listen for the
	// warning must still get it.
	for _, event := range [...]string{event.BudgetWarn, a.event} {
		a.event = event
		if _, known := s.raised.LoadOrStore(a, nil); !known {
			s.raise(c, event, b, message)
		}
	}
}

func (s *Stage) raise(c *call.Call, event string, b budget, message string) {
	e := c.Event(event)
	e.Guard, e.Message, e.Used, e.Limit = guard, message, b.used, b.limit
	s.record(e)
}
