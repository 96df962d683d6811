package upstream

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

// pingTimeout is how long a server that keeps timing out has to show that it lives.
const pingTimeout = 3 * time.Second

// link is one connection to a server, with the requests that are open on it.
type link struct {
	server *Server
	hello  *Hello
	conn   transport.Conn
	agreed atomic.Pointer[Offer] // nil until the opening is done

	attached  chan struct{} // closed once conn is set
	ctx       context.Context
	end       context.CancelCauseFunc // no new request should use it
	stale     atomic.Uint32           // the Lists that the server has announced
	announced chan struct{}
	timedOut  atomic.Bool
	heard     atomic.Bool // anything at all, since alive last asked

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
	departed  departures
}

func newLink(s *Server, hello *Hello) *link {
	l := &link{
		server: s, hello: hello, attached: make(chan struct{}), announced: make(chan struct{}, 1),
		pending: map[int64]*pending{}, asks: map[string]context.CancelFunc{}, lastUsed: time.Now(),
	}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	l.sweeper = time.AfterFunc(time.Hour, l.sweep)
	return l
}

func (l *link) attach(conn transport.Conn) {
	l.conn = conn
	close(l.attached)
}

func (l *link) revision() string {
	if offer := l.agreed.Load(); offer != nil {
		return offer.Revision
	}
	return ""
}

func (l *link) modern() bool { return l.revision() == wire.RevisionModern }

func (l *link) outgoing(m wire.Message) transport.Outgoing {
	return transport.Outgoing{Message: m, Revision: l.revision()}
}

// request makes r in the revision of the link.
func (l *link) request(ctx context.Context, r Request) (wire.Message, error) {
	meta := wire.Get(r.Params, "_meta")
	token := wire.Get(meta, "progressToken")
	if l.modern() {
		return l.requestModern(ctx, r, token)
	}
	if meta != nil {
		if level := wire.Get(meta, wire.MetaLogLevel); level != nil {
			l.server.LowerLogLevel(ctx, wire.Text(level))
		}
		r.Params = wire.DeleteMeta(r.Params, wire.MetaVersion, wire.MetaCapabilities, wire.MetaClient, wire.MetaLogLevel)
	}
	if turns := &l.server.turns; r.Caller != nil && turns.needed(r.Params) {
		if err := turns.take(ctx, r.Caller, l.server.timeout()); err != nil {
			return wire.Message{}, err
		}
		defer turns.release()
	}
	return l.send(ctx, r, token)
}

// send makes one request as it is. token is the progress token in its params, if any.
func (l *link) send(ctx context.Context, r Request, token []byte) (wire.Message, error) {
	out := l.outgoing(wire.Message{Method: r.Method, Params: r.Params, Extra: r.Extra})
	if l.modern() && !l.server.onStdio() {
		out.InputSchema = wire.Get(r.Definition, "inputSchema")
	}
	return l.exchange(ctx, &pending{session: r.Session, caller: r.Caller, params: r.Params, token: token}, out)
}

// post sends a notification or a response, without waiting for a remote
// server to take it.
func (l *link) post(m wire.Message) {
	send := func() {
		<-l.attached
		ctx, cancel := context.WithTimeout(context.Background(), l.server.timeout())
		defer cancel()
		_ = l.conn.Send(ctx, l.outgoing(m)) // a broken connection shows in its requests
	}
	if l.server.onStdio() {
		send()
	} else {
		go send()
	}
}

// alive reports whether the server shows any sign of life. One that takes
// calls in turn answers no ping while it works on a long one.
func (l *link) alive() bool {
	l.heard.Store(false)
	ctx, cancel := context.WithTimeout(l.server.ctx, pingTimeout)
	defer cancel()
	method := "ping"
	if l.modern() {
		method = string(eraModern)
	}
	if !l.working() {
		_, _ = l.request(ctx, Request{Method: method}) // any answer is heard
	}
	alive := l.heard.Load() || l.working()
	if alive {
		l.server.failures.Store(0)
	}
	return alive
}

// working reports whether an open call has shown progress, or asked a question.
func (l *link) working() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.pending {
		if p.progressed || p.asked() {
			return true
		}
	}
	return false
}

// rest closes the link to new requests, unless one is open.
func (l *link) rest() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busyLocked() {
		return false
	}
	l.end(errIdle)
	return true
}

func (l *link) busy() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.busyLocked()
}

func (l *link) busyLocked() bool { return len(l.pending) > l.listening }

func (l *link) idleFor() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.busyLocked() {
		return 0
	}
	return time.Since(l.lastUsed)
}

// drain waits until no request is open.
func (l *link) drain(ctx context.Context) {
	for ctx.Err() == nil {
		l.mu.Lock()
		busy, finished := l.busyLocked(), l.nextFinish()
		l.mu.Unlock()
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
// request still hears from the server whether it ran.
func (l *link) Lost(err error) {
	if errors.Is(err, transport.ErrSessionExpired) {
		l.end(err)
	} else {
		l.abandon(err)
	}
}

// abandon fails every open request at once.
func (l *link) abandon(err error) {
	l.end(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lost = true
	l.sweeper.Stop()
	for _, p := range l.pending {
		if p.caller == nil {
			l.finish(p, err)
		} else { // not wrapped, so that nothing takes it for a reason to retry
			l.finish(p, errors.New("the call may have run, but "+l.server.health.explain(err).Error()))
		}
	}
	for _, cancel := range l.asks {
		cancel()
	}
}

func (l *link) close(cause error) {
	l.abandon(cause)
	_ = l.conn.Close()
}
