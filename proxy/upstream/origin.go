package upstream

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/call"
	"spine/proxy/origin"
	"spine/proxy/wire"
)

// A server on stdio cannot say which call a question or a log line comes from.
// Where clients share it, this file works that out, or finds that it cannot.

// candidates returns the open calls that may have caused a message, newest
// first. Only Streamable HTTP can name the one.
func (c *conn) candidates(cause []byte) (candidates []*pending) {
	if cause != nil {
		c.withPending(cause, func(p *pending) { candidates = append(candidates, p) })
		return slices.DeleteFunc(candidates, func(p *pending) bool { return p.caller == nil })
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.pending {
		if p.caller != nil {
			candidates = append(candidates, p)
		}
	}
	slices.SortFunc(candidates, func(a, b *pending) int { return cmp.Compare(b.id, a.id) })
	return candidates
}

func sessions(calls []*pending) int {
	distinct := map[*call.Session]bool{}
	for _, p := range calls {
		distinct[p.session] = true
	}
	return len(distinct)
}

// narrow waits until the candidates that are left belong to one session: a call
// that has been answered was not waiting for this question. It never guesses,
// because a wrong guess shows one client's data to another.
func (c *conn) narrow(ctx context.Context, candidates []*pending) ([]*pending, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unplaced++
	defer func() { c.unplaced-- }()
	for {
		// A call that was given up may well be the one that asked.
		abandoned := slices.ContainsFunc(candidates, func(p *pending) bool { return p.err != nil })
		candidates = slices.DeleteFunc(candidates, func(p *pending) bool { return p.response.IsResponse() })
		switch count := sessions(candidates); {
		case count == 0:
			return nil, origin.ErrNobodyToAsk
		case count == 1:
			if len(candidates) == 1 && c.server.onStdio() && c.server.pool.deps.Clients.Shared() {
				c.server.serializer.learn(candidates)
			}
			return candidates, nil
		case abandoned || c.unplaced >= len(candidates): // all may be waiting for answers
			c.server.serializer.learn(candidates)
			return nil, origin.ErrAmbiguous
		}
		finished := c.nextFinish()
		c.mu.Unlock()
		select {
		case <-finished:
		case <-ctx.Done():
		}
		c.mu.Lock()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
}

// serializer runs the tools that are known to ask questions one at a time, on a
// shared server that cannot say which call a question belongs to.
type serializer struct {
	any   atomic.Bool
	tools sync.Map
	turn  chan struct{} // full while one of them runs
}

func nameIn(params []byte) string { return wire.Text(wire.Get(params, "name")) }

func (t *serializer) learn(calls []*pending) {
	for _, p := range calls {
		if name := nameIn(p.params); name != "" {
			t.tools.Store(name, true)
			t.any.Store(true)
		}
	}
}

// needed reports whether a call with these params must take its turn.
func (t *serializer) needed(params []byte) bool {
	if !t.any.Load() {
		return false
	}
	_, asks := t.tools.Load(nameIn(params))
	return asks
}

func (t *serializer) take(ctx context.Context, caller call.Caller, limit time.Duration) error {
	if caller != nil {
		caller.PassTurn()
	}
	var timeout <-chan time.Time
	if limit > 0 {
		timeout = time.After(limit)
	}
	select {
	case t.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-timeout:
		return fmt.Errorf("its tools that ask questions run one at a time, and another call has taken over %v (timeout_seconds); this one did not run", limit)
	}
}

func (t *serializer) release() { <-t.turn }

// abandonedByAnother reports whether the server may still be working on a call
// that another session has given up.
func (c *conn) abandonedByAnother(s *call.Session) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.recent.AbandonedByAnother(s)
}

// addressee returns the call that a notification is for, or nil if that cannot
// be told: it may also be the last word of another session's call that ran beside it.
func (c *conn) addressee(cause []byte) *pending {
	candidates := c.candidates(cause)
	if sessions(candidates) != 1 {
		return nil
	}
	newest := candidates[0]
	c.mu.Lock()
	defer c.mu.Unlock()
	oldest := candidates[len(candidates)-1]
	if cause == nil && (c.recent.Overlapped(newest.session, oldest.began) || c.recent.AbandonedByAnother(newest.session)) {
		return nil
	}
	return newest
}
