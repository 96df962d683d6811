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

const (
	// longSilence is how long a cancelled call must have waited to count as a
	// timeout in the server's health. Sooner, a person has changed their mind.
	longSilence = 30 * time.Second
	// suspensionLag is how late a timer must fire to show that spine was not running.
	suspensionLag = 200 * time.Millisecond
)

// pending is a request that waits for its response. The lock of its conn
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
	accepted   bool // a remote server has taken it, and will answer on the stream of its session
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
func (c *conn) exchange(ctx context.Context, p *pending, out transport.Outgoing) (wire.Message, error) {
	sending := ctx
	if !c.server.onStdio() {
		sending, p.abort = context.WithCancel(ctx)
		defer p.abort()
	}
	if p.caller != nil {
		c.called.Store(true)
		p.caller.AwaitTurn(c.server.Name)
	}
	if ctx.Err() != nil {
		return wire.Message{}, context.Cause(ctx)
	}
	var err error
	out.Alone, err = c.register(p)
	if err != nil {
		return wire.Message{}, fmt.Errorf("%w: %w", transport.ErrUnreachable, err)
	}
	out.ID = strconv.AppendInt(nil, p.id, 10)
	if p.token != nil || p.caller != nil && c.server.callTimeout() > 0 { // only progress can extend the timeout
		out.Params = wire.SetMeta(out.Params, "progressToken", out.ID)
	}
	if err := c.sendInTurn(sending, out, p.caller); err != nil && sending.Err() == nil && c.fail(p, err) {
		return wire.Message{}, err
	}
	if !c.server.onStdio() {
		c.noteAccepted(p)
	}
	select {
	case <-p.done:
	case <-ctx.Done():
		c.fail(p, context.Cause(ctx))
	}
	c.account(p)
	if p.err != nil && !p.opening {
		c.post(wire.Message{Method: "notifications/cancelled", Params: wire.Marshal(wire.Object{"requestId": p.id, "reason": p.err.Error()})})
	}
	return p.response, p.err
}

// sendInTurn lets the caller's next call go once this one is on its way. Over
// HTTP that is at once, since Send lasts until the response.
func (c *conn) sendInTurn(ctx context.Context, out transport.Outgoing, caller call.Caller) error {
	if caller != nil && !c.server.onStdio() {
		caller.PassTurn()
	} else if caller != nil {
		defer caller.PassTurn()
	}
	return c.transport.Send(ctx, out)
}

func (c *conn) noteAccepted(p *pending) {
	c.mu.Lock()
	p.accepted = true
	c.mu.Unlock()
	if errors.Is(context.Cause(c.ctx), transport.ErrSessionExpired) {
		c.failAccepted()
	}
}

// failAccepted ends the requests whose answers were to come in a session that has expired.
func (c *conn) failAccepted() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.pending {
		if p.accepted {
			c.finish(p, errors.New("the call may have run, but the server has forgotten its session"))
		}
	}
}

// account takes the outcome of p into the server's health.
func (c *conn) account(p *pending) {
	s := c.server
	_, timedOut := errors.AsType[timeoutError](p.err)
	waitedForPerson := p.asked() || s.pool.config.Load().Server(s.Name).Sandboxed() && s.pool.deps.AskedSince(s.Name, p.began)
	givenUp := p.caller != nil && errors.Is(p.err, context.Canceled) && !waitedForPerson && !p.progressed && p.ended.Sub(p.began) >= longSilence
	timedOut = timedOut || givenUp
	if p.caller != nil && !waitedForPerson && (p.err == nil || timedOut) {
		s.observe(p.ended, p.ended.Sub(p.began))
	}
	if timedOut {
		s.failures.Add(1)
		c.timedOut.Store(true)
		s.poke()
	} else if p.err == nil && p.caller != nil && s.failures.Load() != 0 {
		s.failures.Store(0)
	}
}

// register opens p, and reports whether it is the only request that keeps c busy.
func (c *conn) register(p *pending) (alone bool, err error) {
	p.done = make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() != nil {
		return false, context.Cause(c.ctx)
	}
	alone = !c.busyLocked()
	if p.endless {
		c.listening++
	}
	c.lastID++
	p.id, p.began, c.pending[c.lastID] = c.lastID, time.Now(), p
	c.extend(p, p.began)
	return alone, nil
}

// fail ends p with err, and reports whether it was still open.
func (c *conn) fail(p *pending, err error) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	open := c.pending[p.id] == p
	if open {
		c.finish(p, err)
	}
	return open
}

// finish ends an open request, with an error or with the response that it
// holds. The caller holds the lock.
func (c *conn) finish(p *pending, err error) {
	delete(c.pending, p.id)
	if p.endless {
		c.listening--
	}
	p.err, p.ended = err, time.Now()
	if p.caller != nil && c.server.pool.deps.Clients.Shared() {
		c.recent.Note(p.session, p.id, err != nil)
	}
	if err != nil { // it may be the one that asked, and the others must not wait for that
		for _, q := range p.questions {
			c.restartClocks(q)
		}
	}
	c.lastUsed = p.ended
	if c.finished != nil {
		close(c.finished)
		c.finished = nil
	}
	close(p.done)
	if p.abort != nil {
		p.abort()
	}
}

// nextFinish is closed when a request ends. The caller holds the lock.
func (c *conn) nextFinish() <-chan struct{} {
	if c.finished == nil {
		c.finished = make(chan struct{})
	}
	return c.finished
}

// extend gives p a full timeout from now. The caller holds the lock.
func (c *conn) extend(p *pending, now time.Time) {
	if p.opening || p.endless || p.caller != nil && c.server.callTimeout() == 0 {
		p.deadline = time.Time{}
		return
	}
	timeout := c.server.timeout()
	if c.agreed.Load() != nil && c.server.conn.Load() != c && p.caller == nil {
		timeout = max(timeout, minConnectTimeout) // the first lists are part of connecting
	}
	p.deadline = now.Add(timeout)
	c.sweepBy(p.deadline)
}

func (c *conn) sweepBy(deadline time.Time) {
	if c.sweepAt.IsZero() || deadline.Before(c.sweepAt) {
		c.sweepAt = deadline
		c.sweeper.Reset(time.Until(deadline))
	}
}

// sweep ends the requests that are past their deadline. After a suspension they
// get their time anew: the answer may be unread, or the server may have slept too.
func (c *conn) sweep() {
	c.mu.Lock()
	defer c.mu.Unlock()
	suspended := !c.sweepAt.IsZero() && time.Since(c.sweepAt) > suspensionLag
	c.sweepAt = time.Time{}
	for _, p := range c.pending {
		switch {
		case p.deadline.IsZero() || slices.ContainsFunc(p.questions, func(q *question) bool { return !q.over }):
		case suspended:
			c.extend(p, time.Now())
		case time.Now().Before(p.deadline):
			c.sweepBy(p.deadline)
		default:
			c.finish(p, timeoutError(c.server.timeout()))
		}
	}
}
