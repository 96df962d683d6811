package upstream

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// A server on stdio cannot say which call a question or a log line comes from.
// Where clients share it, this file works that out, or finds that it cannot.

// aftermath is how long after its end a call may still be the cause of a message.
const aftermath = 30 * time.Second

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
			return nil, errNobodyToAsk
		case count == 1:
			if len(candidates) == 1 && c.server.onStdio() && c.server.pool.deps.Clients.Shared() {
				c.server.serializer.learn(candidates)
			}
			return candidates, nil
		case abandoned || c.unplaced >= len(candidates): // all may be waiting for answers
			c.server.serializer.learn(candidates)
			return nil, errAmbiguous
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

// recentCalls remembers the calls that have ended lately.
type recentCalls struct {
	last      *call.Session
	lastAt    time.Time
	otherAt   time.Time // of the latest session before last
	abandoned map[int64]abandonedCall
}

type abandonedCall struct {
	session *call.Session
	at      time.Time
}

func (d *recentCalls) note(p *pending) {
	now := p.ended
	if p.session != d.last {
		d.last, d.otherAt = p.session, d.lastAt
	}
	d.lastAt = now
	if p.err == nil {
		return
	}
	if d.abandoned == nil {
		d.abandoned = map[int64]abandonedCall{}
	}
	maps.DeleteFunc(d.abandoned, func(_ int64, old abandonedCall) bool { return now.Sub(old.at) > aftermath })
	d.abandoned[p.id] = abandonedCall{p.session, now}
}

// abandonedByAnother reports whether the server may still be working on a call
// that another session has given up.
func (c *conn) abandonedByAnother(s *call.Session) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, d := range c.recent.abandoned {
		if d.session != s && time.Since(d.at) < aftermath {
			return true
		}
	}
	return false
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
	otherAt := c.recent.lastAt
	if c.recent.last == newest.session {
		otherAt = c.recent.otherAt
	}
	c.mu.Unlock()
	overlapped := otherAt.After(candidates[len(candidates)-1].began) && time.Since(otherAt) < aftermath
	if cause == nil && (overlapped || c.abandonedByAnother(newest.session)) {
		return nil
	}
	return newest
}
