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

// pending is a request that waits for its response.
type pending struct {
	session *call.Session
	caller  call.Caller
	tool    string
	token   []byte // the client's progress token
	opening bool   // of the connection: it has no deadline, and is never cancelled
	endless bool   // a subscription: it has no deadline, and keeps nothing busy

	id         int64
	deadline   time.Time
	began      time.Time
	questions  []*question // to its client; its clock stops while one is open
	alone      bool
	progressed bool
	asked      bool // so its duration is not the server's alone
	response   wire.Message
	finish     context.CancelCauseFunc
}

var errAnswered = errors.New("answered")

// timeoutError ends a request that got neither a response nor progress.
type timeoutError time.Duration

func (e timeoutError) Error() string {
	return fmt.Sprintf("it gave no answer within %v (timeout_seconds), so the request was cancelled", time.Duration(e))
}

// exchange gives out an id, which is its progress token too, sends it and
// waits. A request that is given up is cancelled at the server.
func (l *link) exchange(ctx context.Context, p *pending, out transport.Outgoing) (wire.Message, error) {
	ctx, p.finish = context.WithCancelCause(ctx)
	defer p.finish(nil)
	ordered, _ := p.caller.(call.Ordered)
	if ordered != nil {
		ordered.AwaitTurn(l.server.Name)
	}
	began := time.Now()
	if err := l.register(p, began); err != nil {
		return wire.Message{}, fmt.Errorf("%w: %w", transport.ErrUnreachable, err)
	}
	if out.ID = strconv.AppendInt(nil, p.id, 10); p.token != nil {
		out.Params = wire.SetMeta(out.Params, "progressToken", out.ID)
	}
	out.Alone = p.alone
	sendErr := l.sendInTurn(ctx, out, ordered)
	if sendErr == nil {
		<-ctx.Done()
	}
	ended := time.Now()
	response, asked := l.unregister(p, ended)
	cause := context.Cause(ctx)
	_, timedOut := errors.AsType[timeoutError](cause)
	timedOut = timedOut && !response.IsResponse()
	if p.caller != nil && !asked && (response.IsResponse() || timedOut) {
		l.server.observe(ended, ended.Sub(began))
	}
	switch {
	case response.IsResponse():
		if p.caller != nil && l.server.failures.Load() != 0 {
			l.server.failures.Store(0)
		}
		return response, nil
	case cause == nil:
		return response, sendErr
	case timedOut:
		l.server.failures.Add(1)
		l.timedOut.Store(true)
		l.server.poke()
	}
	if !p.opening {
		l.post(wire.Message{Method: "notifications/cancelled", Params: wire.Marshal(wire.Object{"requestId": p.id, "reason": cause.Error()})})
	}
	return response, cause
}

// sendInTurn lets the caller's next call go once this one is on its way. Over
// HTTP that is at once, since Send lasts until the response.
func (l *link) sendInTurn(ctx context.Context, out transport.Outgoing, ordered call.Ordered) error {
	if ordered != nil && !l.server.onStdio() {
		ordered.PassTurn()
	} else if ordered != nil {
		defer ordered.PassTurn()
	}
	if ctx.Err() != nil {
		return nil
	}
	return l.conn.Send(ctx, out)
}

func (l *link) register(p *pending, now time.Time) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		return context.Cause(l.ctx)
	}
	l.lastID++
	p.began, p.alone = now, len(l.pending) == 0
	p.id, l.pending[l.lastID] = l.lastID, p
	l.extend(p, now)
	return nil
}

func (l *link) unregister(p *pending, now time.Time) (response wire.Message, asked bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.pending, p.id)
	if p.caller != nil && l.server.pool.deps.Clients.Shared() {
		l.departed.note(p, now)
	}
	if !p.response.IsResponse() { // it may be the one that asked, and the others must not wait for that
		for _, q := range p.questions {
			l.restartClocks(q)
		}
	}
	if l.lastUsed = now; l.finished != nil {
		close(l.finished)
		l.finished = nil
	}
	return p.response, p.asked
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
	timeout := l.server.settings.Load().Timeout.Duration()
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
			p.finish(timeoutError(l.server.settings.Load().Timeout.Duration()))
		}
	}
}
