package upstream

import (
	"context"
	"sync/atomic"
	"time"

	"spine/proxy/call"
	"spine/proxy/origin"
	"spine/proxy/wire"
)

// An older server asks for the client's roots as it starts, and its first call
// must not overtake them. A modern client can be asked only during a call. So
// its next call fetches them, and the server is told that they have changed.

// rootsWait is how long a call waits for servers to be given the roots.
const rootsWait = time.Second

// soleRoots is what is known of the roots of a sole, modern client.
type soleRoots struct {
	missed atomic.Bool // by some server
	asked  atomic.Bool // since then: a client that fails to answer fails only one call
	answer atomic.Pointer[[]byte]
}

// lastRoots answers a server that asks while no call is open.
func (s *Server) lastRoots(id []byte) wire.Message {
	roots := &s.pool.roots
	if answer := roots.answer.Load(); answer != nil {
		s.noteRoots(*answer)
		return wire.Message{ID: id, Result: *answer}
	}
	roots.asked.Store(false)
	roots.missed.Store(true)
	return origin.ErrNobodyToAsk.Reply(id)
}

// ShareRoots holds a call to the named server until the servers that have asked
// for the caller's roots have them.
func (p *Pool) ShareRoots(ctx context.Context, server string, caller call.Caller) {
	s := p.Server(server)
	stopped := s != nil && !s.Running()
	if !stopped && !p.roots.missed.Load() || p.deps.Clients.Shared() || wire.Get(caller.Capabilities(), "roots") == nil {
		return
	}
	started := stopped && s.startFirst(ctx)
	if p.roots.missed.Load() {
		p.fetchRoots(ctx, caller)
		awaitRoots(ctx, p.Servers()...)
		p.roots.missed.Store(false)
	} else if started && (s.wantsRoots.Load() || s.Roots() != nil) {
		awaitRoots(ctx, s)
	}
}

// startFirst waits for a server that rests or has yet to make its first start,
// and reports whether it did.
func (s *Server) startFirst(ctx context.Context) (waited bool) {
	ctx, cancel := context.WithTimeout(ctx, min(firstStartWait, s.timeout()))
	defer cancel()
	s.use()
	var before int
	s.update(func() {
		before, waited = s.attempts, s.attempts == 0 || s.err == nil
		s.demanded = s.demanded || waited
	})
	if waited {
		s.poke()
		s.await(ctx, func() bool { return s.attempts > before || s.Running() })
	}
	return waited
}

func (p *Pool) fetchRoots(ctx context.Context, caller call.Caller) {
	if p.roots.asked.Swap(true) {
		return
	}
	answers, err := caller.Ask(ctx, call.Request{Key: "roots", Method: origin.MethodRoots})
	if err != nil {
		return
	}
	p.roots.answer.Store(&answers[0])
	for _, s := range p.Servers() {
		if s.wantsRoots.Load() {
			s.Notify(wire.Message{Method: origin.RootsChanged})
		}
	}
}

func awaitRoots(ctx context.Context, servers ...*Server) {
	ctx, cancel := context.WithTimeout(ctx, rootsWait)
	defer cancel()
	for _, s := range servers {
		s.await(ctx, func() bool { return !s.wantsRoots.Load() })
	}
	within(ctx, origin.RootsPause, nil)
}

func (s *Server) noteRoots(answer []byte) {
	var roots []string
	for root := range wire.Elements(wire.Get(answer, "roots")) {
		roots = append(roots, wire.Text(wire.Get(root, "uri")))
	}
	s.update(func() {
		s.roots = roots
		s.wantsRoots.Store(false)
	})
}

// Roots returns the URIs of the roots that the server was last given.
func (s *Server) Roots() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roots
}
