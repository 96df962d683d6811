package ipc

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"spine/store/event"
)

// Bus is a proxy's end of the connection. A nil Bus has no watchers.
type Bus struct {
	backend  Backend
	listener net.Listener
	path     string
	closing  chan struct{}
	serving  sync.WaitGroup

	mu       sync.Mutex                 // orders changes of watchers, and Close
	watchers atomic.Pointer[[]*watcher] // nil when there are none
}

// Listen opens the socket of the proxy with this id in dir, which it makes
// owner-only. If a pause is on, it first gives the backend ActionPause.
func Listen(dir, id string, backend Backend) (*Bus, error) {
	d := Dir(dir)
	if err := d.Create(); err != nil {
		return nil, err
	}
	path := d.socket(id)
	if _, err := os.Lstat(path); err == nil {
		if conn, err := DialSocket(path); err == nil {
			conn.Close()
			return nil, fmt.Errorf("another proxy listens on %s", path)
		}
	}
	listener, err := ListenSocket(path)
	// The pause is read after the socket appears, so that one that begins just
	// now arrives either way, and it holds even if there is no socket.
	if d.Paused() {
		err = errors.Join(err, backend.Do(Command{Action: ActionPause, By: "a pause that was already on"}))
	}
	if listener == nil {
		return nil, fmt.Errorf("open the cockpit's socket: %w", err)
	}
	b := &Bus{backend: backend, listener: listener, path: path, closing: make(chan struct{})}
	if err != nil {
		return nil, errors.Join(err, b.Close())
	}
	go b.accept()
	return b, nil
}

// Attached reports whether anything watches. If not, events need not be built.
func (b *Bus) Attached() bool { return b != nil && b.watchers.Load() != nil }

// Watched reports whether a cockpit that can approve is attached. One that is
// frozen stops counting a few seconds after the first update that it ignores.
func (b *Bus) Watched() bool {
	return slices.ContainsFunc(b.current(), func(w *watcher) bool { return w.role == Approver })
}

// Changed says that these parts of the state are new. The backend is asked for
// them later, once for any number of changes.
func (b *Bus) Changed(topics Topic) {
	for _, w := range b.current() {
		w.change(topics)
	}
}

// Publish queues an event for every watcher. A call must have left the
// backend's TopicRunning before the event that finishes it is published.
func (b *Bus) Publish(event event.Event) {
	for _, w := range b.current() {
		w.queue(&event)
	}
}

// Close removes the socket, and gives watchers a moment to take what is queued.
func (b *Bus) Close() error {
	if b == nil || !b.beginClose() {
		return nil
	}
	_ = os.Remove(b.path)
	Dir(filepath.Dir(b.path)).dropClaims(strings.TrimSuffix(filepath.Base(b.path), socketSuffix))
	err := b.listener.Close()
	flushed := make(chan struct{})
	go func() { b.serving.Wait(); close(flushed) }()
	select {
	case <-flushed:
	case <-time.After(5 * updateInterval):
	}
	for _, w := range b.current() {
		w.conn.Close()
	}
	return err
}

func (b *Bus) beginClose() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed() {
		return false
	}
	close(b.closing)
	return true
}

func (b *Bus) closed() bool {
	select {
	case <-b.closing:
		return true
	default:
		return false
	}
}

func (b *Bus) current() []*watcher {
	if b != nil {
		if watchers := b.watchers.Load(); watchers != nil {
			return *watchers
		}
	}
	return nil
}

func (b *Bus) accept() {
	for !b.closed() {
		if conn, err := b.listener.Accept(); err == nil {
			go b.serve(conn)
		} else {
			time.Sleep(10 * updateInterval) // out of descriptors, for instance
		}
	}
}

func (b *Bus) serve(conn net.Conn) {
	defer conn.Close()
	var r request
	_ = conn.SetReadDeadline(time.Now().Add(peerTimeout))
	if json.NewDecoder(io.LimitReader(conn, maxRequest)).Decode(&r) != nil {
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	var answer Update
	err := CheckVersion(r.Version)
	switch {
	case err != nil:
	case r.Command != nil:
		err = b.do(conn, *r.Command)
	case r.Hook != nil:
		answer.Verdict, err = b.hook(conn, *r.Hook)
	case r.Trial != nil || r.Call != "":
		answer.Call, err = b.call(conn, r)
	case r.Watch != "":
		b.watch(conn, r.Watch)
		return
	default:
		answer = b.backend.State(TopicAll)
	}
	if err != nil {
		answer.Error = err.Error()
	}
	_ = conn.SetWriteDeadline(time.Now().Add(CommandTime))
	_ = json.NewEncoder(conn).Encode(answer)
}

func (b *Bus) do(conn net.Conn, command Command) error {
	account, err := peerAccount(conn)
	if err != nil {
		return fmt.Errorf("cannot tell who sent the command: %w", err)
	}
	return b.backend.Do(command.From(account))
}

// watch subscribes before the snapshot is taken, so nothing falls between them.
func (b *Bus) watch(conn net.Conn, role Role) {
	w := newWatcher(conn, role)
	if b.add(w) {
		defer b.remove(w)
		w.run(b.backend, b.closing)
	}
}

func (b *Bus) add(w *watcher) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed() {
		return false
	}
	b.serving.Add(1)
	b.watchers.Store(new(append(slices.Clone(b.current()), w)))
	return true
}

func (b *Bus) remove(w *watcher) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.serving.Done()
	if rest := slices.DeleteFunc(slices.Clone(b.current()), func(other *watcher) bool { return other == w }); len(rest) > 0 {
		b.watchers.Store(&rest)
	} else {
		b.watchers.Store(nil)
	}
}
