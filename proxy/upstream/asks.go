package upstream

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"spine/proxy/call"
	"spine/proxy/origin"
	"spine/proxy/wire"
)

const (
	// askTimeout is how long a person has to answer a server's question.
	askTimeout = 10 * time.Minute
	maxAsks    = 256
)

// asked relays a server's request to the client whose call caused it.
func (c *conn) asked(m wire.Message, cause []byte) {
	if m.Method == "ping" {
		c.post(wire.Message{ID: m.ID, Result: []byte("{}")})
		return
	}
	candidates, doubtful := c.candidates(cause), cause == nil
	if clients := c.server.pool.deps.Clients; m.Method == origin.MethodRoots && len(candidates) == 0 && !clients.Shared() {
		c.server.wantsRoots.Store(true)
		if clients.Sole() == nil {
			c.post(c.server.lastRoots(m.ID))
			return
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	c.mu.Lock()
	_, repeated := c.asks[string(m.ID)]
	refused := repeated || len(c.asks) >= maxAsks || c.lost
	if !refused {
		c.asks[string(m.ID)] = cancel
	}
	c.mu.Unlock()
	if refused {
		cancel()
		c.post(wire.Errorf(wire.CodeInvalidRequest, "the id is in use, or more than %d requests are open", maxAsks).Reply(m.ID))
		return
	}
	go func() {
		defer cancel()
		result, err := c.relay(ctx, m, candidates, doubtful)
		withdrawn := errors.Is(ctx.Err(), context.Canceled)
		c.withdrawn(m.ID)
		var refusal *wire.Error
		switch {
		case withdrawn:
		case err == nil:
			c.post(wire.Message{ID: m.ID, Result: result})
		case errors.As(err, &refusal):
			c.post(refusal.Reply(m.ID))
		default:
			c.post(wire.Errorf(wire.CodeInternal, "the client did not answer: %v", err).Reply(m.ID))
		}
	}()
}

func (c *conn) withdrawn(id []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if cancel := c.asks[string(id)]; cancel != nil {
		delete(c.asks, string(id))
		cancel()
	}
}

// relay puts a server's request to the client that the candidates belong to.
// doubtful says that the transport did not name the call.
func (c *conn) relay(ctx context.Context, m wire.Message, candidates []*pending, doubtful bool) (_ []byte, err error) {
	if f := c.tasks.of(m.Params); f != nil {
		return c.relayForTask(ctx, m, f, candidates)
	}
	if sole := c.server.pool.deps.Clients.Sole(); sole != nil {
		defer c.stopClocks(candidates)()
		return c.put(ctx, m, sole)
	}
	candidates, err = c.narrow(ctx, candidates)
	if err != nil {
		return nil, err
	}
	if doubtful && c.abandonedByAnother(candidates[0].session) {
		return nil, origin.ErrAmbiguous
	}
	defer c.stopClocks(candidates)()
	for left := slices.Clone(candidates); ; { // any of them can carry the question, unless it ends first
		p, done := c.carrier(left)
		result, err := c.put(ctx, m, p.caller)
		done()
		left = slices.DeleteFunc(left, func(other *pending) bool { return other == p })
		if _, refused := errors.AsType[*wire.Error](err); err == nil || refused || ctx.Err() != nil || len(left) == 0 {
			return result, err
		}
	}
}

// carrier picks the first of the calls that have carried the fewest questions.
// A modern client answers one at a time for each call, and gives up after about ten.
func (c *conn) carrier(calls []*pending) (p *pending, done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	p = slices.MinFunc(calls, func(a, b *pending) int { return cmp.Or(a.carrying-b.carrying, a.carried-b.carried) })
	p.carrying++
	return p, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		p.carrying--
		p.carried++
	}
}

func (c *conn) put(ctx context.Context, m wire.Message, caller call.Caller) ([]byte, error) {
	if capability, _, _ := strings.Cut(m.Method, "/"); wire.Get(caller.Capabilities(), capability) == nil {
		return nil, wire.Errorf(wire.CodeMethodNotFound, "the client does not support %s", m.Method)
	}
	results, err := c.server.ask(ctx, caller, call.Request{
		Key: "request", Method: m.Method, Params: m.Params,
		Progress: func(params []byte) { c.post(wire.Message{Method: "notifications/progress", Params: params}) },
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
		if questions[i].Method == origin.MethodRoots {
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
func (c *conn) stopClocks(calls []*pending) (restart func()) {
	q := &question{calls: calls}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range calls {
		if c.pending[p.id] == p {
			p.questions = append(slices.DeleteFunc(p.questions, func(q *question) bool { return q.over }), q)
		}
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.restartClocks(q)
	}
}

// restartClocks needs the lock.
func (c *conn) restartClocks(q *question) {
	if !q.over {
		q.over = true
		for _, p := range q.calls {
			c.extend(p, time.Now())
		}
	}
}
