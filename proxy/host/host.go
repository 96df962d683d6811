package host

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"spine/ipc"
	"spine/proxy/origin"
	"spine/proxy/sandbox"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

const (
	// firstWindowWait is how long a host waits for the window that started it.
	firstWindowWait = 10 * time.Second
	// lastWordsWait is how long an ending host waits for a window to read.
	lastWordsWait = 200 * time.Millisecond
)

// host is one server and its windows. One lock guards it all, and nothing waits under it.
type host struct {
	address string
	ctx     context.Context
	end     context.CancelCauseFunc
	started chan struct{} // closed once server is set, or never will be

	mu      sync.Mutex
	first   *join
	server  transport.Conn
	windows []*window // oldest first
	lastID  int64
	open    map[int64]*request // by the id that the server got
	waiting []*request         // that are not sent yet
	retry   *time.Timer        // for those
	recent  origin.Recent[*window]
	callers int // how many windows have ever made a call
	opening
	questions
	subscriptions
	roots
	tasks map[string]*request // by the id of the task that each became
	gate  gateState
}

// window is one proxy.
type window struct {
	join
	conn     net.Conn
	out      *wire.Writer
	requests map[int64]*request // open or waiting, by its own id
	greeted  bool               // it has finished its handshake
	called   bool
	moved    bool
	hosts    []string
	interests
	windowRoots
}

func (w *window) send(m wire.Message) {
	_ = send(w.out, m, len(w.requests) <= len(w.listens)) // a broken connection shows in its reader
}

func (w *window) tell(n note) { sendNote(w.out, n) }

// Run hosts a server at address, until its last window has left or ctx has ended.
func Run(ctx context.Context, address string) error {
	runtime.GOMAXPROCS(1) // a second thread only adds the time that it takes to wake
	listener, err := ipc.ListenSocket(address)
	if err != nil {
		fmt.Println(err)
		return err
	}
	fmt.Print(listening)
	os.Stdout.Close()
	os.Stdout, _ = os.OpenFile(os.DevNull, os.O_WRONLY, 0) // so that no pipe gets its number
	defer listener.Close()
	own, _ := os.Stat(address)

	h := &host{address: address, started: make(chan struct{}), open: map[int64]*request{}, tasks: map[string]*request{}}
	h.ctx, h.end = context.WithCancelCause(context.Background())
	h.retry = time.AfterFunc(time.Hour, h.locked(h.release))
	context.AfterFunc(ctx, func() { h.end(errors.New("its host was asked to stop")) })
	time.AfterFunc(firstWindowWait, h.locked(h.endIfDeserted))
	go h.accept(listener)
	<-h.ctx.Done()
	// Until it has stopped, new windows wait here, so that no second copy starts beside it.
	h.stop()
	if now, err := os.Stat(address); err == nil && os.SameFile(own, now) {
		return os.Remove(address)
	}
	return nil
}

func (h *host) locked(f func()) func() {
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		f()
	}
}

func (h *host) endIfDeserted() {
	if len(h.windows) == 0 {
		h.end(errors.New("its last window has left"))
	}
}

func (h *host) stop() {
	h.mu.Lock()
	windows, starting := slices.Clone(h.windows), h.first != nil
	h.mu.Unlock()
	for _, w := range windows {
		w.tell(note{Ended: context.Cause(h.ctx).Error()})
	}
	if starting {
		<-h.started
	}
	if h.server != nil {
		_ = h.server.Close()
	}
	lastWords, cancel := context.WithTimeout(context.Background(), lastWordsWait)
	defer cancel()
	for _, w := range windows {
		w.out.Close(lastWords, lastWordsWait)
	}
}

func (h *host) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // out of descriptors, for now
			time.Sleep(lastWordsWait)
			continue
		}
		go h.serve(conn)
	}
}

// serve reads one window until it leaves. If the host is ending, the connection
// stays open until the process exits, which the window waits for.
func (h *host) serve(conn net.Conn) {
	limit := lineLimit(0)
	in, out := transport.Lines(conn, func() int { return limit })
	line, _ := in.Next()
	if n, _ := readNote(line); n.Join != nil {
		limit = lineLimit(n.Join.Config.Security.MaxMessageSize)
		w := &window{join: *n.Join, conn: conn, out: out, requests: map[int64]*request{}, interests: interests{uris: map[string]bool{}}}
		if h.admit(w) {
			why := h.read(w, in)
			h.locked(func() { h.remove(w, why) })()
		}
	}
	if h.ctx.Err() == nil {
		out.Close(h.ctx, 0)
		conn.Close()
		return
	}
	defer conn.Close()
	select {}
}

func (h *host) admit(w *window) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ctx.Err() != nil {
		return false
	}
	h.windows = append(h.windows, w)
	if w.Server.Sandboxed() {
		w.hosts = slices.Sorted(slices.Values(w.Server.Sandbox.Hosts))
	}
	if h.first == nil {
		h.first = &w.join
		go h.startServer(w.join)
	}
	if h.gate.status != nil {
		w.tell(note{Started: h.gate.status})
	}
	h.announceRoster()
	return true
}

func (h *host) startServer(first join) {
	defer close(h.started)
	os.Clearenv() // the shell that started the host has added some, and may have dropped others
	for _, entry := range first.Env {
		name, value, _ := strings.Cut(entry, "=")
		_ = os.Setenv(name, value) // each was a variable in the window
	}
	spec, err := sandbox.Spec(h.ctx, sandbox.Request{Config: first.Config, Server: first.Server, Gate: gate{h}})
	h.mu.Lock() // ahead of whatever the server says
	defer h.mu.Unlock()
	if err == nil {
		h.server, err = transport.Spawn(spec, func() int { return first.Config.Security.MaxMessageSize }, h, h.heard)
	}
	if err != nil {
		h.end(err)
	}
	h.announceRoster()
}

func (h *host) announceRoster() {
	local, running := h.server.(transport.Local)
	if !running {
		return
	}
	roster := &Roster{PID: local.PID()}
	for _, w := range h.windows {
		roster.Windows = append(roster.Windows, w.Window)
	}
	for _, w := range h.windows {
		w.tell(note{Roster: roster})
	}
}

func (h *host) read(w *window, in *wire.Reader) Leaving {
	go func() {
		<-w.out.Done() // also when the window has stopped reading for too long
		if h.ctx.Err() == nil {
			w.conn.Close()
		}
	}()
	for {
		line, err := in.Next()
		if oversize, ok := errors.AsType[*wire.OversizeError](err); ok && !oversize.Response {
			_ = w.out.Send(wire.Errorf(wire.CodeInvalidRequest, "%v", oversize).Reply(oversize.ID))
			continue
		}
		if err != nil {
			return Done
		}
		n, isNote := readNote(line)
		if n.Leave != "" {
			return n.Leave
		}
		h.mu.Lock()
		if isNote {
			h.gateNote(w, n)
		} else if m, err := wire.Parse(line); err == nil && h.server != nil {
			h.fromWindow(w, m)
		}
		h.mu.Unlock()
	}
}

// remove ends all that a window has begun.
func (h *host) remove(w *window, why Leaving) {
	h.windows = slices.DeleteFunc(h.windows, func(other *window) bool { return other == w })
	switch {
	case why == Restart:
		h.end(errors.New("it was restarted from another window"))
	case why == Hung && !slices.ContainsFunc(h.calls(), func(r *request) bool { return r.window != w }):
		h.end(errors.New("it has stopped answering"))
	}
	h.endIfDeserted()
	if h.server == nil {
		return
	}
	for _, r := range w.requests {
		h.cancel(r, "its client has gone")
	}
	h.cancelTasks(w)
	h.dropQuestions(w)
	h.dropInterests(w)
	h.dropVerdicts(w)
	h.announceRoster()
	h.release()
}

// sole returns the one window that the server still serves, or nil.
func (h *host) sole() (sole *window) {
	for _, w := range h.windows {
		if !w.moved && sole != nil {
			return nil
		}
		if !w.moved {
			sole = w
		}
	}
	return sole
}

// move sends a window to a copy of its own kind. What it has open is still answered.
func (h *host) move(w *window, kind string) {
	w.moved = true
	w.tell(note{Moved: digest(h.address, kind)})
}

// Lost implements transport.Receiver.
func (h *host) Lost(err error) { h.end(err) }

func (h *host) toServer(m wire.Message) {
	alone := len(h.open) <= 1 || len(h.open) == 2 && h.stream != nil
	_ = h.server.Send(h.ctx, transport.Outgoing{Message: m, Alone: alone}) // a broken server is Lost
}
