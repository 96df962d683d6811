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
		if p.caller != nil {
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
		abandoned := slices.ContainsFunc(suspects, func(p *pending) bool { return p.err != nil })
		suspects = slices.DeleteFunc(suspects, func(p *pending) bool { return p.response.IsResponse() })
		switch count := sessions(suspects); {
		case count == 0:
			return nil, errNobodyToAsk
		case count == 1:
			if len(suspects) == 1 && l.server.onStdio() && l.server.pool.deps.Clients.Shared() {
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
	turn  chan struct{} // full while one of them runs
}

func nameIn(params []byte) string { return wire.Text(wire.Get(params, "name")) }

func (t *turns) learn(calls []*pending) {
	for _, p := range calls {
		if name := nameIn(p.params); name != "" {
			t.tools.Store(name, true)
			t.any.Store(true)
		}
	}
}

// needed reports whether a call with these params must take its turn.
func (t *turns) needed(params []byte) bool {
	if !t.any.Load() {
		return false
	}
	_, asks := t.tools.Load(nameIn(params))
	return asks
}

func (t *turns) take(ctx context.Context, caller call.Caller, limit time.Duration) error {
	if ordered, ok := caller.(call.Ordered); ok {
		ordered.PassTurn()
	}
	select {
	case t.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(limit):
		return fmt.Errorf("its tools that ask questions run one at a time, and another call has taken over %v (timeout_seconds); this one did not run", limit)
	}
}

func (t *turns) release() { <-t.turn }

// departures remembers the calls that have ended lately.
type departures struct {
	last      *call.Session
	lastAt    time.Time
	otherAt   time.Time // of the latest session before last
	abandoned map[int64]departure
}

type departure struct {
	session *call.Session
	at      time.Time
}

func (d *departures) note(p *pending) {
	now := p.ended
	if p.session != d.last {
		d.last, d.otherAt = p.session, d.lastAt
	}
	if d.lastAt = now; p.err == nil {
		return
	}
	if d.abandoned == nil {
		d.abandoned = map[int64]departure{}
	}
	maps.DeleteFunc(d.abandoned, func(_ int64, old departure) bool { return now.Sub(old.at) > aftermath })
	d.abandoned[p.id] = departure{p.session, now}
}

// abandonedByAnother reports whether the server may still be working on a call
// that another session has given up.
func (l *link) abandonedByAnother(s *call.Session) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, d := range l.departed.abandoned {
		if d.session != s && time.Since(d.at) < aftermath {
			return true
		}
	}
	return false
}

// addressee returns the call that a notification is for, or nil if that cannot
// be told: it may also be the last word of another session's call that ran beside it.
func (l *link) addressee(cause []byte) *pending {
	suspects := l.suspects(cause)
	if sessions(suspects) != 1 {
		return nil
	}
	newest := suspects[0]
	l.mu.Lock()
	otherAt := l.departed.lastAt
	if l.departed.last == newest.session {
		otherAt = l.departed.otherAt
	}
	l.mu.Unlock()
	overlapped := otherAt.After(suspects[len(suspects)-1].began) && time.Since(otherAt) < aftermath
	if cause == nil && (overlapped || l.abandonedByAnother(newest.session)) {
		return nil
	}
	return newest
}
