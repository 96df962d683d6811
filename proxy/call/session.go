package call

import (
	"context"
	"sync/atomic"

	"spine/configs"
	"spine/configs/clients"
	"spine/store/event"
)

// Session is one client's conversation. Its fields never change.
type Session struct {
	ID            string
	Client        string // the program, as it names itself
	ClientVersion string
	User          string // the name from [[clients]], if any
	Project       string // the path of its folder, if any
	// Program is what is known of the client. Its ID is what --client says, if that is given.
	Program clients.Client
	// Scope says which servers and rules are for it.
	Scope configs.Scope
	// Anonymous is set if it may stand for several conversations. One may then
	// reach what another has left only by a random id that it was given.
	Anonymous bool
	// Manual is set if a person makes its one call, in a cockpit.
	Manual bool
	// Inherited are reasons to hold that call which lie in what another session has seen.
	Inherited []Hold
	// Context ends when the session does.
	Context context.Context

	state atomic.Pointer[stateEntry]
}

// stateEntry is one of the few values that stages keep, newest first.
type stateEntry struct {
	value any
	next  *stateEntry
}

// Event starts a row about s.
func (s *Session) Event(eventType string) event.Event {
	return event.Event{Type: eventType, Session: s.ID, Client: s.Client, ClientVersion: s.ClientVersion, User: s.User, Project: s.Project}
}

// State returns the session's one value of type T, which starts as the zero
// value. A stage keeps what it knows of a session in a type of its own, and
// does its own locking.
func State[T any](s *Session) *T {
	for {
		first := s.state.Load()
		for entry := first; entry != nil; entry = entry.next {
			if value, ok := entry.value.(*T); ok {
				return value
			}
		}
		s.state.CompareAndSwap(first, &stateEntry{new(T), first})
	}
}
