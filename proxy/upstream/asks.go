package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

const (
	// askTimeout is how long a person has to answer a server's question.
	askTimeout = 10 * time.Minute
	maxAsks    = 256
)

var (
	errNobodyToAsk = wire.Errorf(wire.CodeInternal, "no client is waiting for this server, so there is nobody to ask")
	errAmbiguous   = wire.Errorf(wire.CodeInternal,
		"several clients are waiting for this server, and spine cannot tell which of them the request is for; try the call again")
)

// asked relays a server's request to the client whose call caused it.
func (l *link) asked(m wire.Message, cause []byte) {
	if m.Method == "ping" {
		l.post(wire.Message{ID: m.ID, Result: []byte("{}")})
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	l.mu.Lock()
	_, repeated := l.asks[string(m.ID)]
	refused := repeated || len(l.asks) >= maxAsks || l.lost != nil
	if !refused {
		l.asks[string(m.ID)] = cancel
	}
	l.mu.Unlock()
	if refused {
		cancel()
		l.post(wire.Errorf(wire.CodeInvalidRequest, "the id is in use, or more than %d requests are open", maxAsks).Reply(m.ID))
		return
	}
	suspects := l.suspects(cause)
	go func() {
		defer cancel()
		result, err := l.relay(ctx, m, suspects)
		withdrawn := errors.Is(ctx.Err(), context.Canceled)
		l.withdrawn(m.ID)
		var refusal *wire.Error
		switch {
		case withdrawn:
		case err == nil:
			l.post(wire.Message{ID: m.ID, Result: result})
		case errors.As(err, &refusal):
			l.post(refusal.Reply(m.ID))
		default:
			l.post(wire.Errorf(wire.CodeInternal, "the client did not answer: %v", err).Reply(m.ID))
		}
	}()
}

func (l *link) withdrawn(id []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.asks[string(id)]; cancel != nil {
		delete(l.asks, string(id))
		cancel()
	}
}

func (l *link) relay(ctx context.Context, m wire.Message, suspects []*pending) ([]byte, error) {
	caller := l.server.pool.deps.Clients.Sole()
	if caller == nil {
		var err error
		if suspects, err = l.narrow(ctx, suspects); err != nil {
			return nil, err
		}
		caller = suspects[0].caller
	}
	if capability, _, _ := strings.Cut(m.Method, "/"); wire.Get(caller.Capabilities(), capability) == nil {
		return nil, wire.Errorf(wire.CodeMethodNotFound, "the client does not support %s", m.Method)
	}
	defer l.stopClocks(suspects)()
	results, err := l.server.ask(ctx, caller, call.Request{
		Key: "request", Method: m.Method, Params: m.Params,
		Progress: func(params []byte) { l.post(wire.Message{Method: "notifications/progress", Params: params}) },
	})
	if err != nil {
		return nil, err
	}
	return results[0], nil
}

// ask puts questions to a client, and notes the roots that it names.
func (s *Server) ask(ctx context.Context, caller call.Caller, questions ...call.Request) ([][]byte, error) {
	answers, err := caller.Ask(ctx, questions...)
	for i, answer := range answers {
		if questions[i].Method != "roots/list" {
			continue
		}
		var roots []string
		for root := range wire.Elements(wire.Get(answer, "roots")) {
			roots = append(roots, wire.Text(wire.Get(root, "uri")))
		}
		s.update(func() { s.roots = roots })
	}
	return answers, err
}

// Roots returns the URIs of the roots that the server was last given.
func (s *Server) Roots() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.roots
}

// stopClocks keeps calls from timing out while their client is being asked.
func (l *link) stopClocks(calls []*pending) (restart func()) {
	step := func(by int) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, p := range calls {
			p.asking, p.asked = p.asking+by, true
			l.extend(p, time.Now())
		}
	}
	step(1)
	return func() { step(-1) }
}

// suspects returns the open calls that may have caused a message, newest
// first. Only Streamable HTTP can name the one.
func (l *link) suspects(cause []byte) (suspects []*pending) {
	if cause != nil {
		l.withPending(cause, func(p *pending) { suspects = append(suspects, p) })
		return slices.DeleteFunc(suspects, func(p *pending) bool { return p.caller == nil })
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.pending {
		if p.caller != nil && !p.response.IsResponse() {
			suspects = append(suspects, p)
		}
	}
	slices.SortFunc(suspects, func(a, b *pending) int { return cmp.Compare(b.id, a.id) })
	return suspects
}

func sessions(calls []*pending) int {
	distinct := map[*call.Session]bool{}
	for _, p := range calls {
		distinct[p.session] = true
	}
	return len(distinct)
}

func oneSession(calls []*pending) bool { return sessions(calls) == 1 }

// narrow waits until the suspects that are left belong to one session: a call
// that has been answered was not waiting for this question. It never guesses,
// because a wrong guess shows one client's data to another.
func (l *link) narrow(ctx context.Context, suspects []*pending) ([]*pending, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unplaced++
	defer func() { l.unplaced-- }()
	for {
		// A call that was given up may well be the one that asked.
		abandoned := slices.ContainsFunc(suspects, func(p *pending) bool { return l.pending[p.id] == nil && !p.response.IsResponse() })
		suspects = slices.DeleteFunc(suspects, func(p *pending) bool { return p.response.IsResponse() })
		switch count := sessions(suspects); {
		case count == 0:
			return nil, errNobodyToAsk
		case count == 1:
			if len(suspects) == 1 && l.server.settings.Load().Command != "" {
				l.server.turns.learn(suspects)
			}
			return suspects, nil
		case abandoned || l.unplaced >= len(suspects): // all may be waiting for answers
			l.server.turns.learn(suspects)
			return nil, errAmbiguous
		}
		finished := l.nextFinish()
		l.mu.Unlock()
		select {
		case <-finished:
		case <-ctx.Done():
		}
		if l.mu.Lock(); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// turns runs the tools that are known to ask questions one at a time, on a
// shared server that cannot say which call a question belongs to.
type turns struct {
	any   atomic.Bool
	tools sync.Map
	once  sync.Once
	turn  chan struct{}
}

func (t *turns) learn(calls []*pending) {
	t.once.Do(func() { t.turn = make(chan struct{}, 1) })
	for _, p := range calls {
		if p.tool != "" {
			t.tools.Store(p.tool, true)
			t.any.Store(true)
		}
	}
}

func (t *turns) needed() bool { return t.any.Load() }

func (t *turns) take(ctx context.Context, tool string) (release func(), err error) {
	if _, asks := t.tools.Load(tool); !asks {
		return func() {}, nil
	}
	select {
	case t.turn <- struct{}{}:
		return func() { <-t.turn }, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
