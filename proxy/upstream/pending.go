package upstream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"spine/proxy/call"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

// pending is a request that waits for its response. The lock of its link
// guards it until done is closed, and from then on the outcome never changes.
type pending struct {
	session *call.Session
	caller  call.Caller
	params  []byte
	token   []byte // the client's progress token
	opening bool   // of the connection: it has no deadline, and is never cancelled
	endless bool   // a subscription: it has no deadline, and keeps nothing busy

	id         int64
	began      time.Time
	deadline   time.Time
	abort      context.CancelFunc // ends its HTTP request, if it has one
	questions  []*question        // to its client; its clock stops while one is open
	progressed bool
	// The questions that are being put, and were put, to the client through it.
	carrying, carried int

	done     chan struct{}
	response wire.Message
	err      error
	ended    time.Time
}

func (p *pending) asked() bool { return len(p.questions) > 0 }

// timeoutError ends a request that got neither a response nor progress.
type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("it gave no answer within %v (timeout_seconds), so the request was cancelled", time.Duration(e))
}

// exchange gives out an id, which is its progress token too, sends it and
// waits. A request that is given up is cancelled at the server.
func (l *link) exchange(ctx context.Context, p *pending, out transport.Outgoing) (wire.Message, error) {
	sending := ctx
	if !l.server.onStdio() {
		sending, p.abort = context.WithCancel(ctx)
		defer p.abort()
	}
	ordered, _ := p.caller.(call.Ordered)
	if ordered != nil {
		ordered.AwaitTurn(l.server.Name)
	}
	if ctx.Err() != nil {
		return wire.Message{}, context.Cause(ctx)
	}
	var err error
	if out.Alone, err = l.register(p); err != nil {
		return wire.Message{}, fmt.Errorf("%w: %w", transport.ErrUnreachable, err)
	}
	if out.ID = strconv.AppendInt(nil, p.id, 10); p.token != nil {
		out.Params = wire.SetMeta(out.Params, "progressToken", out.ID)
	}
	if err := l.sendInTurn(sending, out, ordered); err != nil && sending.Err() == nil && l.fail(p, err) {
		return wire.Message{}, err
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		l.fail(p, context.Cause(ctx))
	}
	l.account(p)
	if p.err != nil && !p.opening {
		l.post(wire.Message{Method: "notifications/cancelled", Params: wire.Marshal(wire.Object{"requestId": p.id, "reason": p.err.Error()})})
	}
	return p.response, p.err
}

// sendInTurn lets the caller's next call go once this one is on its way. Over
// HTTP that is at once, since Send lasts until the response.
func (l *link) sendInTurn(ctx context.Context, out transport.Outgoing, ordered call.Ordered) error {
	if ordered != nil && !l.server.onStdio() {
		ordered.PassTurn()
	} else if ordered != nil {
		defer ordered.PassTurn()
	}
	return l.conn.Send(ctx, out)
}

// account takes the outcome of p into the server's health.
func (l *link) account(p *pending) {
	s := l.server
	_, timedOut := errors.AsType[timeoutError](p.err)
	if p.caller != nil && !p.asked() && (p.err == nil || timedOut) {
		s.observe(p.ended, p.ended.Sub(p.began))
	}
	if timedOut {
		s.failures.Add(1)
		l.timedOut.Store(true)
		s.poke()
	} else if p.err == nil && p.caller != nil && s.failures.Load() != 0 {
		s.failures.Store(0)
	}
}

// register opens p, and reports whether it is the only request that keeps l busy.
func (l *link) register(p *pending) (alone bool, err error) {
	p.done = make(chan struct{})
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return false, context.Cause(l.ctx)
	}
	if alone = !l.busyLocked(); p.endless {
		l.listening++
	}
	l.lastID++
	p.id, p.began, l.pending[l.lastID] = l.lastID, time.Now(), p
	l.extend(p, p.began)
	return alone, nil
}

// fail ends p with err, and reports whether it was still open.
func (l *link) fail(p *pending, err error) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	open := l.pending[p.id] == p
	if open {
		l.finish(p, err)
	}
	return open
}

// finish ends an open request, with an error or with the response that it
// holds. The caller holds the lock.
func (l *link) finish(p *pending, err error) {
	if delete(l.pending, p.id); p.endless {
		l.listening--
	}
	p.err, p.ended = err, time.Now()
	if p.caller != nil && l.server.pool.deps.Clients.Shared() {
		l.departed.note(p)
	}
	if err != nil { // it may be the one that asked, and the others must not wait for that
		for _, q := range p.questions {
			l.restartClocks(q)
		}
	}
	if l.lastUsed = p.ended; l.finished != nil {
		close(l.finished)
		l.finished = nil
	}
	if close(p.done); p.abort != nil {
		p.abort()
	}
}

// nextFinish is closed when a request ends. The caller holds the lock.
func (l *link) nextFinish() <-chan struct{} {
	if l.finished == nil {
		l.finished = make(chan struct{})
	}
	return l.finished
}

// extend gives p a full timeout from now. The caller holds the lock.
func (l *link) extend(p *pending, now time.Time) {
	if p.opening || p.endless {
		return
	}
	timeout := l.server.timeout()
	if l.agreed.Load() != nil && l.server.link.Load() != l && p.caller == nil {
		timeout = max(timeout, minConnectTimeout) // the first lists are part of connecting
	}
	p.deadline = now.Add(timeout)
	l.sweepBy(p.deadline)
}

func (l *link) sweepBy(deadline time.Time) {
	if l.sweepAt.IsZero() || deadline.Before(l.sweepAt) {
		l.sweepAt = deadline
		l.sweeper.Reset(time.Until(deadline))
	}
}

func (l *link) sweep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sweepAt = time.Time{}
	for _, p := range l.pending {
		switch {
		case p.deadline.IsZero() || slices.ContainsFunc(p.questions, func(q *question) bool { return !q.over }):
		case time.Now().Before(p.deadline):
			l.sweepBy(p.deadline)
		default:
			l.finish(p, timeoutError(l.server.timeout()))
		}
	}
}
