package ipc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/fsnotify/fsnotify"

	"spine/ipc/internal/wake"
)

const socketSuffix = ".sock"

// ErrGone says that a proxy no longer runs.
var ErrGone = errors.New("the proxy is gone")

// Dir is the folder of sockets, and so the Source of this machine's proxies.
type Dir string

// Look returns the state of every proxy, oldest first, without attaching. One
// that does not answer has its Problem set.
func (d Dir) Look(ctx context.Context) []State {
	ctx, cancel := context.WithTimeout(ctx, peerTimeout)
	defer cancel()
	ids := d.proxies()
	states := make([]State, len(ids))
	var all sync.WaitGroup
	for i, id := range ids {
		all.Go(func() {
			update, err := d.ask(ctx, id, request{})
			if errors.Is(err, ErrGone) {
				return
			}
			if err != nil {
				update.Error = err.Error()
			}
			states[i].ID = id
			states[i].Apply(update)
		})
	}
	all.Wait()
	states = slices.DeleteFunc(states, func(s State) bool { return s.ID == "" })
	slices.SortFunc(states, ByAge)
	return states
}

// Do gives one proxy a command, and returns its answer.
func (d Dir) Do(ctx context.Context, proxy string, command Command) error {
	ctx, cancel := context.WithTimeout(ctx, CommandTime)
	defer cancel()
	_, err := d.ask(ctx, proxy, request{Command: &command})
	return err
}

// Paused reports whether a pause is on. It outlasts proxies and cockpits.
func (d Dir) Paused() bool {
	_, err := os.Stat(d.pauseMark())
	return err == nil
}

// SetPaused pauses or resumes every proxy, and those that start later.
func (d Dir) SetPaused(ctx context.Context, paused bool, via string) error {
	err := d.Create()
	if paused {
		err = errors.Join(err, os.WriteFile(d.pauseMark(), nil, 0o600))
	} else if failed := os.Remove(d.pauseMark()); !errors.Is(failed, fs.ErrNotExist) {
		err = errors.Join(err, failed)
	}
	command := PauseCommand(paused)
	command.Via = via
	ids := d.proxies()
	errs := make([]error, len(ids))
	var all sync.WaitGroup
	for i, id := range ids {
		all.Go(func() {
			if err := d.Do(ctx, id, command); !errors.Is(err, ErrGone) {
				errs[i] = err
			}
		})
	}
	all.Wait()
	return errors.Join(append(errs, err)...)
}

// Announce tells watchers that a process without a bus has added to the store.
func (d Dir) Announce() {
	_ = os.WriteFile(d.newsMark(), []byte{'\n'}, 0o600) // without the folder, nobody watches
}

func (d Dir) newsMark() string { return filepath.Join(string(d), "news") }

// Watch implements Source.
func (d Dir) Watch(ctx context.Context, role Role, sink Sink) {
	changed, announced := wake.NewSignal(), wake.NewSignal()
	notify, err := fsnotify.NewWatcher()
	if err == nil {
		defer notify.Close()
		go d.forward(notify, changed, announced)
	}
	var all sync.WaitGroup
	defer all.Wait()
	followed, ended := map[string]bool{}, make(chan string)
	for {
		var retry <-chan time.Time
		if notify == nil || d.Create() != nil || notify.Add(string(d)) != nil {
			retry = time.After(time.Second)
		}
		for _, id := range d.proxies() {
			if !followed[id] {
				followed[id] = true
				all.Go(func() {
					d.follow(ctx, id, role, sink)
					select {
					case ended <- id:
					case <-ctx.Done():
					}
				})
			}
		}
		select {
		case <-ctx.Done():
			return
		case id := <-ended:
			delete(followed, id)
		case <-announced:
			sink.Gone("") // whoever announced was never attached; the store has its rows
		case <-changed:
		case <-retry:
		}
	}
}

// forward keeps reading a watcher until it is closed. On Windows, Add waits for that.
func (d Dir) forward(notify *fsnotify.Watcher, changed, announced wake.Signal) {
	for open := true; open; {
		var change fsnotify.Event
		select {
		case change, open = <-notify.Events:
		case _, open = <-notify.Errors:
		}
		if change.Name == d.newsMark() {
			announced.Raise()
		} else {
			changed.Raise()
		}
	}
}

// follow stays with one proxy until it is gone, and attaches again when dropped.
func (d Dir) follow(ctx context.Context, id string, role Role, sink Sink) {
	defer sink.Gone(id)
	for missed, delay := false, updateInterval; ; missed, delay = true, min(2*delay, time.Second) {
		conn, err := d.open(ctx, id, request{Watch: role})
		if errors.Is(err, ErrGone) {
			return
		}
		if err != nil {
			sink.Apply(id, Update{Error: err.Error()})
		} else if receive(conn, func(u Update) {
			u.Missed, missed = u.Missed || missed, false
			sink.Apply(id, u)
		}) {
			delay = updateInterval
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

// receive delivers updates until conn ends, and reports whether the proxy served any.
func receive(conn net.Conn, deliver func(Update)) (served bool) {
	defer conn.Close()
	for in := json.NewDecoder(conn); ; {
		var u Update
		if in.Decode(&u) != nil {
			return served
		}
		served = u.Error == ""
		deliver(u)
		_, _ = conn.Write([]byte{ack})
	}
}

func (d Dir) ask(ctx context.Context, id string, r request) (answer Update, err error) {
	conn, err := d.open(ctx, id, r)
	if err != nil {
		return answer, err
	}
	defer conn.Close()
	if err := json.NewDecoder(conn).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the proxy does not answer: %w", cmp.Or(ctx.Err(), err))
	}
	if answer.Error != "" {
		return answer, errors.New(answer.Error)
	}
	return answer, nil
}

// open sends a request on a connection that ends with ctx. It removes a socket
// that nothing listens on.
func (d Dir) open(ctx context.Context, id string, r request) (net.Conn, error) {
	conn, err := DialSocket(d.socket(id))
	if stale(err) {
		_ = os.Remove(d.socket(id))
	}
	if _, missing := os.Lstat(d.socket(id)); err != nil && missing != nil {
		d.dropClaims(id)
		return nil, ErrGone
	}
	if err != nil {
		return nil, err
	}
	bound := boundConn{conn, context.AfterFunc(ctx, func() { conn.Close() })}
	r.Version = Version
	if err := json.NewEncoder(conn).Encode(r); err != nil {
		bound.Close()
		return nil, err
	}
	return bound, nil
}

// boundConn lets go of its context when it is closed.
type boundConn struct {
	net.Conn
	release func() bool
}

func (c boundConn) Close() error {
	c.release()
	return c.Conn.Close()
}

func (d Dir) proxies() (ids []string) {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		if id, ok := strings.CutSuffix(entry.Name(), socketSuffix); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// Create makes the folder owner-only. It leaves one that is so untouched, since
// a change of mode would wake its watchers.
func (d Dir) Create() error {
	info, err := os.Stat(string(d))
	if err != nil {
		return os.MkdirAll(string(d), 0o700)
	}
	return restrict(string(d), info.Mode())
}

func (d Dir) socket(id string) string { return filepath.Join(string(d), id+socketSuffix) }
func (d Dir) pauseMark() string       { return filepath.Join(string(d), "paused") }
