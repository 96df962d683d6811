package upstream

import (
	"context"
	"sync/atomic"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// An older server asks for the client's roots as it starts, and a modern client
// can be asked only during a call. So its next call fetches them, and the server
// is told that they have changed.

const (
	methodRoots = "roots/list"
	// How long that call waits for the servers to ask again, and then to take the answer in.
	rootsWait  = time.Second
	rootsPause = 50 * time.Millisecond
)

// soleRoots is what is known of the roots of a sole, modern client.
type soleRoots struct {
	missed atomic.Bool // by some server
	answer atomic.Pointer[[]byte]
}

// lastRoots answers a server that asks while no call is open.
func (s *Server) lastRoots(id []byte) wire.Message {
	if answer := s.pool.roots.answer.Load(); answer != nil {
		s.noteRoots(*answer)
		return wire.Message{ID: id, Result: *answer}
	}
	s.missedRoots.Store(true)
	s.pool.roots.missed.Store(true)
	return errNobodyToAsk.Reply(id)
}

// ShareRoots asks caller for its roots, if a server has asked for them in vain.
func (p *Pool) ShareRoots(ctx context.Context, caller call.Caller) {
	if !p.roots.missed.Load() || wire.Get(caller.Capabilities(), "roots") == nil {
		return
	}
	answers, err := caller.Ask(ctx, call.Request{Key: "roots", Method: methodRoots})
	if err != nil {
		return
	}
	p.roots.answer.Store(&answers[0])
	defer p.roots.missed.Store(false)
	ctx, cancel := context.WithTimeout(ctx, rootsWait)
	defer cancel()
	for _, s := range p.Servers() {
		if s.missedRoots.Load() {
			s.Notify(wire.Message{Method: "notifications/roots/list_changed"})
		}
	}
	for _, s := range p.Servers() {
		s.await(ctx, func() bool { return !s.missedRoots.Load() })
	}
	within(ctx, rootsPause, nil)
}

func (s *Server) noteRoots(answer []byte) {
	var roots []string
	for root := range wire.Elements(wire.Get(answer, "roots")) {
		roots = append(roots, wire.Text(wire.Get(root, "uri")))
	}
	s.missedRoots.Store(false)
	s.update(func() { s.roots = roots })
}

// Roots returns the URIs of the roots that the server was last given.
func (s *Server) Roots() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roots
}
