package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/sandbox"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

const (
	// leavePatience is a little more than a server gets to stop.
	leavePatience = 5 * time.Second
	// grantsInterval is how soon a host hears of a grant that was revoked between calls.
	grantsInterval = 500 * time.Millisecond
	// maxJoins is how often a window tries a host that is just ending.
	maxJoins = 5
)

var errHostGone = errors.New("the process that hosts it for several windows has ended")

// Receiver takes what a shared server says, and what its host does.
type Receiver interface {
	transport.Receiver
	Stderr(Stderr)
	// Moved says that the window needs a copy other than this one: Request.Place.
	// Its open requests are still answered.
	Moved(place string)
	// Unsent reports a request that the server never got, since the window has moved.
	Unsent(id int64)
	// Joined is told who uses the server, at first and at each change.
	Joined(Roster)
}

// Link is a window's connection to a shared server. It implements transport.Conn.
type Link struct {
	conn     net.Conn
	out      *wire.Writer
	receiver Receiver
	gate     sandbox.Gate // nil without a sandbox
	roster   atomic.Pointer[Roster]
	joined   chan struct{}
	ctx      context.Context
	end      context.CancelCauseFunc

	mu    sync.Mutex
	hosts []string // as the host was last told
}

// Dial joins the host of a server, and returns once the server runs. gate may be nil.
func Dial(ctx context.Context, r Request, gate sandbox.Gate, receiver Receiver) (*Link, error) {
	if !r.Server.Sandboxed() {
		gate = nil
	}
	for joins := 1; ; joins++ {
		conn, err := reach(ctx, r.address(), r.environment())
		if err != nil {
			return nil, err
		}
		l := &Link{conn: conn, receiver: receiver, gate: gate, hosts: r.configuredHosts(), joined: make(chan struct{})}
		l.ctx, l.end = context.WithCancelCause(context.Background())
		err = l.join(ctx, r)
		if err == nil {
			return l, nil
		}
		conn.Close()
		if !errors.Is(err, errHostGone) || joins == maxJoins {
			return nil, err
		}
	}
}

func (r Request) configuredHosts() []string {
	if r.Server.Sandbox == nil {
		return nil
	}
	return r.Server.Sandbox.Hosts
}

func (l *Link) join(ctx context.Context, r Request) error {
	var in *wire.Reader
	in, l.out = transport.Lines(l.conn, func() int { return lineLimit(r.Config.Security.MaxMessageSize) })
	config := *r.Config
	config.Servers = nil
	sendNote(l.out, note{Join: &join{Window: r.Window, Checkout: r.checkout(), Kind: r.Kind, Env: r.environment(), Server: r.Server, Config: &config}})
	go l.read(in)
	select {
	case <-l.joined:
	case <-l.ctx.Done():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if l.roster.Load() == nil {
		return context.Cause(l.ctx)
	}
	if l.gate != nil {
		go l.followGrants()
	}
	return nil
}

func (l *Link) read(in *wire.Reader) {
	defer l.out.Close(l.ctx, 0)
	for l.ctx.Err() == nil {
		line, err := in.Next()
		if err != nil {
			l.end(errHostGone)
		} else if n, ok := readNote(line); ok {
			l.take(n)
		} else {
			l.receiver.Receive(line, nil)
		}
	}
	if l.roster.Load() != nil {
		l.receiver.Lost(context.Cause(l.ctx))
	}
}

func (l *Link) take(n note) {
	switch {
	case n.Roster != nil:
		l.receiver.Joined(*n.Roster)
		if l.roster.Swap(n.Roster) == nil {
			close(l.joined)
		}
	case n.Stderr != nil:
		l.receiver.Stderr(*n.Stderr)
	case n.Moved != "":
		l.receiver.Moved(n.Moved)
	case n.Unsent != 0:
		l.receiver.Unsent(n.Unsent)
	case n.Ended != "":
		l.end(errors.New(n.Ended))
	case n.Ask != nil:
		go l.decide(*n.Ask)
	case l.gate == nil:
	case n.Started != nil:
		n.Started.Review = func([]string) { l.tellGrants() }
		l.gate.Started(*n.Started)
	case n.Violation != nil:
		l.gate.Violated(*n.Violation)
	case n.Traffic != nil:
		l.gate.Carried(*n.Traffic)
	}
}

func (l *Link) decide(v verdict) {
	v.Allowed = l.gate != nil && l.gate.Ask(l.ctx, v.Host)
	l.tellGrants()
	sendNote(l.out, note{Verdict: &v})
}

// tellGrants tells the host where this window lets the server connect, if that is news.
func (l *Link) tellGrants() {
	if l.gate == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if hosts := l.gate.Hosts(); !slices.Equal(hosts, l.hosts) {
		l.hosts = append([]string{}, hosts...)
		sendNote(l.out, note{Hosts: &l.hosts})
	}
}

func (l *Link) followGrants() {
	for ticks := time.Tick(grantsInterval); ; {
		select {
		case <-ticks:
			l.tellGrants()
		case <-l.ctx.Done():
			return
		}
	}
}

// Send implements transport.Conn.
func (l *Link) Send(_ context.Context, m transport.Outgoing) error {
	l.tellGrants()
	if err := send(l.out, m.Message, m.Alone); err != nil {
		return fmt.Errorf("%w: %w", transport.ErrUnreachable, err)
	}
	return nil
}

func send(out *wire.Writer, m wire.Message, alone bool) error {
	if alone {
		return out.SendAlone(m)
	}
	return out.Send(m)
}

// PID implements transport.Local.
func (l *Link) PID() int { return l.Roster().PID }

// Roster returns who uses the server now.
func (l *Link) Roster() Roster { return *l.roster.Load() }

// Leave ends the link. If the server ends with it, it returns once that has stopped.
func (l *Link) Leave(why Leaving) {
	sendNote(l.out, note{Leave: why})
	select {
	case <-l.ctx.Done():
	case <-time.After(leavePatience):
	}
	l.conn.Close()
}

// Close implements transport.Conn.
func (l *Link) Close() error {
	l.Leave(Done)
	return nil
}
