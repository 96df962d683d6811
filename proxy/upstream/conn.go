package upstream

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/host"
	"spine/proxy/origin"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

// pingTimeout is how long a server that keeps timing out has to show that it lives.
const pingTimeout = 3 * time.Second

// conn is one connection to a server, with the requests that are open on it.
type conn struct {
	server    *Server
	hello     *Hello
	transport transport.Conn
	agreed    atomic.Pointer[Catalog] // nil until the opening is done

	attached  chan struct{} // closed once transport is set
	ctx       context.Context
	end       context.CancelCauseFunc // no new request should use it
	stale     atomic.Uint32           // the Lists that the server has announced
	announced chan struct{}
	timedOut  atomic.Bool
	tasks     followers
	heard     atomic.Bool // anything at all, since alive last asked
	called    atomic.Bool // a client has had it do something
	moved     atomic.Bool // its host has sent it to another copy
	share     string      // a value of the setting
	firstEver bool        // the server had never been listed before

	mu        sync.Mutex
	lastID    int64
	pending   map[int64]*pending
	listening int           // those of them that are endless
	lost      bool          // no answer can come any more
	finished  chan struct{} // if not nil, closed when the next request ends
	sweeper   *time.Timer   // one timer serves every deadline
	sweepAt   time.Time
	lastUsed  time.Time
	asks      map[string]context.CancelFunc // the server's open requests, by raw id
	unplaced  int                           // those of them whose client is not known yet
	recent    origin.Recent[*call.Session]
}

func newConn(s *Server, hello *Hello) *conn {
	c := &conn{
		server: s, hello: hello, attached: make(chan struct{}), announced: make(chan struct{}, 1),
		pending: map[int64]*pending{}, asks: map[string]context.CancelFunc{}, lastUsed: time.Now(),
		firstEver: s.Catalog() == nil, share: configs.ShareNone,
	}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	c.sweeper = time.AfterFunc(time.Hour, c.sweep)
	return c
}

func (c *conn) attach(dialed transport.Conn) {
	c.transport = dialed
	close(c.attached)
}

func (c *conn) revision() string {
	if catalog := c.agreed.Load(); catalog != nil {
		return catalog.Revision
	}
	return ""
}

func (c *conn) modern() bool { return c.revision() == wire.RevisionModern }

// hasSession reports whether c is in use, and a remote server keeps a session for it.
func (c *conn) hasSession() bool {
	remote, ok := c.transport.(transport.Sessional)
	return ok && remote.HasSession() && c.ctx.Err() == nil
}

func (c *conn) outgoing(m wire.Message) transport.Outgoing {
	return transport.Outgoing{Message: m, Revision: c.revision()}
}

// request makes r in the revision of the conn.
func (c *conn) request(ctx context.Context, r Request) (wire.Message, error) {
	meta := wire.Get(r.Params, "_meta")
	token := wire.Get(meta, "progressToken")
	if c.modern() {
		return c.requestModern(ctx, r, token)
	}
	if meta != nil {
		if level := wire.Get(meta, wire.MetaLogLevel); level != nil {
			c.server.LowerLogLevel(ctx, wire.Text(level))
		}
		r.Params = wire.DeleteMeta(r.Params, wire.MetaVersion, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel)
	}
	if serializer := &c.server.serializer; r.Caller != nil && serializer.needed(r.Params) {
		if err := serializer.take(ctx, r.Caller, c.server.callTimeout()); err != nil {
			return wire.Message{}, err
		}
		defer serializer.release()
	}
	return c.send(ctx, r, token)
}

// send makes one request as it is. token is the progress token in its params, if any.
func (c *conn) send(ctx context.Context, r Request, token []byte) (wire.Message, error) {
	out := c.outgoing(wire.Message{Method: r.Method, Params: r.Params, Extra: r.Extra})
	if c.modern() && !c.server.onStdio() {
		out.InputSchema = wire.Get(r.Definition, "inputSchema")
	}
	return c.exchange(ctx, &pending{session: r.Session, caller: r.Caller, params: r.Params, token: token}, out)
}

// post sends a notification or a response, without waiting for a remote
// server to take it.
func (c *conn) post(m wire.Message) {
	send := func() {
		<-c.attached
		ctx, cancel := context.WithTimeout(context.Background(), c.server.timeout())
		defer cancel()
		_ = c.transport.Send(ctx, c.outgoing(m)) // a broken connection shows in its requests
	}
	if c.server.onStdio() {
		send()
	} else {
		go send()
	}
}

// alive reports whether the server shows any sign of life. One that takes
// calls in turn answers no ping while it works on a long one.
func (c *conn) alive() bool {
	c.heard.Store(false)
	ctx, cancel := context.WithTimeout(c.server.ctx, pingTimeout)
	defer cancel()
	method := "ping"
	if c.modern() {
		method = string(eraModern)
	}
	if !c.working() {
		_, _ = c.request(ctx, Request{Method: method}) // any answer is heard
	}
	alive := c.heard.Load() || c.working()
	if alive {
		c.server.failures.Store(0)
	}
	return alive
}

// working reports whether an open call has shown progress, or asked a question.
func (c *conn) working() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.pending {
		if p.progressed || p.asked() {
			return true
		}
	}
	return false
}

// rest closes the conn to new requests, unless one is open.
func (c *conn) rest() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busyLocked() {
		return false
	}
	c.end(errIdle)
	return true
}

func (c *conn) busy() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.busyLocked()
}

func (c *conn) busyLocked() bool { return len(c.pending) > c.listening }

func (c *conn) idleFor() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busyLocked() {
		return 0
	}
	return time.Since(c.lastUsed)
}

// drain waits until no request is open.
func (c *conn) drain(ctx context.Context) {
	for ctx.Err() == nil {
		c.mu.Lock()
		busy, finished := c.busyLocked(), c.nextFinish()
		c.mu.Unlock()
		if !busy {
			return
		}
		select {
		case <-finished:
		case <-ctx.Done():
		}
	}
}

// Lost implements transport.Receiver. When a session has expired, each open
// POST still hears from the server whether it ran.
func (c *conn) Lost(err error) {
	if errors.Is(err, transport.ErrSessionExpired) {
		c.end(err)
		c.failAccepted()
	} else {
		c.abandon(err)
	}
}

// abandon fails every open request at once.
func (c *conn) abandon(err error) {
	c.end(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lost = true
	c.sweeper.Stop()
	for _, p := range c.pending {
		if p.caller == nil {
			c.finish(p, err)
		} else { // not wrapped, so that nothing takes it for a reason to retry
			c.finish(p, errors.New("the call may have run, but "+c.server.health.explain(err).Error()))
		}
	}
	for _, cancel := range c.asks {
		cancel()
	}
}

func (c *conn) close(cause error) {
	c.abandon(cause)
	if link, ok := c.transport.(*host.Link); ok {
		link.Leave(leaving(cause))
		return
	}
	_ = c.transport.Close()
}
