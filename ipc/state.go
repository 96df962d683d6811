package ipc

import (
	"cmp"
	"slices"

	"spine/store/event"
)

// State is a watcher's copy of one proxy. Its slices are never modified.
type State struct {
	Proxy
	Servers []Server      `json:"servers"`
	Tools   []Tool        `json:"tools"`
	Holds   []Hold        `json:"holds"`
	Running []event.Event `json:"running"`
	Remote  bool          `json:"remote,omitempty"`  // its files are on another machine
	Problem string        `json:"problem,omitempty"` // why it cannot be watched
}

// Apply takes in the parts that u has.
func (s *State) Apply(u Update) {
	id := s.ID
	replace(&s.Proxy, u.Proxy)
	replace(&s.Servers, u.Servers)
	replace(&s.Tools, u.Tools)
	replace(&s.Holds, u.Holds)
	replace(&s.Running, u.Running)
	s.ID, s.Problem = id, u.Error
	if len(u.Events) > 0 {
		s.Running = stillRunning(s.Running, u.Events)
	}
}

func replace[T any](part, with *T) {
	if with != nil {
		*part = *with
	}
}

// stillRunning returns the calls in flight after events, in the order of their start.
func stillRunning(before, events []event.Event) (running []event.Event) {
	settled := map[string]bool{}
	for i := range events {
		if events[i].Finished() {
			settled[events[i].Call] = true
		}
	}
	for _, list := range [][]event.Event{before, events} {
		for i := range list {
			if e := &list[i]; e.Type == event.ToolCall && !settled[e.Call] {
				settled[e.Call] = true
				running = append(running, *e)
			}
		}
	}
	return slices.Clip(running)
}

// ByAge orders proxies from the oldest.
func ByAge(a, b State) int { return cmp.Or(a.Started.Compare(b.Started), cmp.Compare(a.ID, b.ID)) }
