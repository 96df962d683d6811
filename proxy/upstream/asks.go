package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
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
	suspects, doubtful := l.suspects(cause), cause == nil
	if clients := l.server.pool.deps.Clients; m.Method == methodRoots && len(suspects) == 0 && !clients.Shared() {
		if l.server.wantsRoots.Store(true); clients.Sole() == nil {
			l.post(l.server.lastRoots(m.ID))
			return
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	l.mu.Lock()
	_, repeated := l.asks[string(m.ID)]
	refused := repeated || len(l.asks) >= maxAsks || l.lost
	if !refused {
		l.asks[string(m.ID)] = cancel
	}
	l.mu.Unlock()
	if refused {
		cancel()
		l.post(wire.Errorf(wire.CodeInvalidRequest, "the id is in use, or more than %d requests are open", maxAsks).Reply(m.ID))
		return
	}
	go func() {
		defer cancel()
		result, err := l.relay(ctx, m, suspects, doubtful)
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

// relay puts a server's request to the client that the suspects belong to.
// doubtful says that the transport did not name the call.
func (l *link) relay(ctx context.Context, m wire.Message, suspects []*pending, doubtful bool) (_ []byte, err error) {
	if sole := l.server.pool.deps.Clients.Sole(); sole != nil {
		defer l.stopClocks(suspects)()
		return l.put(ctx, m, sole)
	}
	if suspects, err = l.narrow(ctx, suspects); err != nil {
		return nil, err
	}
	if doubtful && l.abandonedByAnother(suspects[0].session) {
		return nil, errAmbiguous
	}
	defer l.stopClocks(suspects)()
	for left := slices.Clone(suspects); ; { // any of them can carry the question, unless it ends first
		p, done := l.carrier(left)
		result, err := l.put(ctx, m, p.caller)
		done()
		left = slices.DeleteFunc(left, func(other *pending) bool { return other == p })
		if _, refused := errors.AsType[*wire.Error](err); err == nil || refused || ctx.Err() != nil || len(left) == 0 {
			return result, err
		}
	}
}

// carrier picks the first of the calls that have carried the fewest questions.
// A modern client answers one at a time for each call, and gives up after about ten.
func (l *link) carrier(calls []*pending) (p *pending, done func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	p = slices.MinFunc(calls, func(a, b *pending) int { return cmp.Or(a.carrying-b.carrying, a.carried-b.carried) })
	p.carrying++
	return p, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		p.carrying--
		p.carried++
	}
}

func (l *link) put(ctx context.Context, m wire.Message, caller call.Caller) ([]byte, error) {
	if capability, _, _ := strings.Cut(m.Method, "/"); wire.Get(caller.Capabilities(), capability) == nil {
		return nil, wire.Errorf(wire.CodeMethodNotFound, "the client does not support %s", m.Method)
	}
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
	s.asks.Add(1)
	answers, err := caller.Ask(ctx, questions...)
	for i, answer := range answers {
		if questions[i].Method == methodRoots {
			s.noteRoots(answer)
		}
	}
	return answers, err
}

// Asks counts the questions that the server has put to clients.
func (s *Server) Asks() int64 { return s.asks.Load() }

// question is a server's request that a client is answering.
type question struct {
	calls []*pending // that may be waiting for it
	over  bool
}

// stopClocks keeps calls from timing out while their client is being asked.
func (l *link) stopClocks(calls []*pending) (restart func()) {
	q := &question{calls: calls}
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range calls {
		if l.pending[p.id] == p {
			p.questions = append(slices.DeleteFunc(p.questions, func(q *question) bool { return q.over }), q)
		}
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.restartClocks(q)
	}
}

// restartClocks needs the lock.
func (l *link) restartClocks(q *question) {
	if !q.over {
		q.over = true
		for _, p := range q.calls {
			l.extend(p, time.Now())
		}
	}
}
