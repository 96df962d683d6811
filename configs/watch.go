package configs

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// pollEvery bounds the delay of what raises no event: a symlink that is
	// pointed elsewhere, a file that comes back, a network drive.
	pollEvery = 250 * time.Millisecond
	// New content counts once it has stood for settleTime, or for doubtTime if it
	// looks like a save that is not finished.
	settleTime = 50 * time.Millisecond
	doubtTime  = 600 * time.Millisecond
)

// Watch calls report with the file as it stands, so that no edit since it was
// loaded is missed, and then whenever its content changes, until ctx ends. A
// file that is invalid, missing, emptied or half-written is reported as an error.
// Watch blocks, and calls report on its own goroutine.
func Watch(ctx context.Context, path string, report func(*Config, error)) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return // a pipe can be read only once
	}
	wait, stop := wakeUps(ctx, path)
	defer stop()
	seen, reported, good := look(path, nil), snapshot{}, []byte(nil)
	first, due := true, time.Now().Add(settleTime)
	for wait(due) {
		now := look(path, good)
		switch {
		case !now.same(seen):
			seen, due = now, time.Now().Add(settleTime)
			if _, err := now.config(path, good); err != nil || bytes.HasPrefix(good, now.data) {
				due = time.Now().Add(doubtTime)
			}
		case time.Now().Before(due):
		case first || !now.same(reported):
			cfg, err := now.config(path, good)
			if err == nil {
				good = now.data
			}
			first, reported = false, now
			report(cfg, err)
		}
	}
}

// wakeUps returns a function that waits for a sign of change, or until due if
// that lies ahead. It watches the file and not its folder, in which a store or
// a log would raise an event for every call.
func wakeUps(ctx context.Context, path string) (wait func(due time.Time) bool, stop func()) {
	changed := make(chan struct{}, 1)
	arm, stop := func() {}, func() {}
	if watcher, err := fsnotify.NewWatcher(); err == nil { // otherwise polling does it all
		go forward(watcher, changed)
		arm, stop = func() { _ = watcher.Add(path) }, func() { _ = watcher.Close() }
	}
	return func(due time.Time) bool {
		arm() // a save by rename leaves another file at path
		delay := pollEvery
		if left := time.Until(due); left > 0 {
			delay = min(delay, left)
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(delay):
		}
		return ctx.Err() == nil
	}, stop
}

// forward keeps reading a watcher until it is closed. On Windows, Add waits for that.
func forward(watcher *fsnotify.Watcher, changed chan<- struct{}) {
	for open := true; open; {
		select {
		case _, open = <-watcher.Events:
		case _, open = <-watcher.Errors:
		}
		select {
		case changed <- struct{}{}:
		default:
		}
	}
}

// snapshot is what one look at the file found.
type snapshot struct {
	data []byte
	err  error
}

func look(path string, good []byte) snapshot {
	data, err := read(path)
	if err == nil && !bytes.Equal(data, good) && beingWritten(path) {
		return snapshot{err: fmt.Errorf("%s is half-written: a program still has it open for writing", path)}
	}
	return snapshot{data, err}
}

func (s snapshot) same(other snapshot) bool {
	return bytes.Equal(s.data, other.data) && (s.err == nil) == (other.err == nil)
}

// config parses the snapshot, unless it looks like the remains of good.
func (s snapshot) config(path string, good []byte) (*Config, error) {
	if s.err != nil {
		return nil, s.err
	}
	if hasSettings(good) && !hasSettings(s.data) {
		return nil, &Error{path, 1, "the file is empty"}
	}
	if lost, shorter := bytes.CutPrefix(good, s.data); shorter && len(s.data) > 0 && s.data[len(s.data)-1] != '\n' {
		if cut, later, _ := bytes.Cut(lost, []byte("\n")); hasSettings(cut) && hasSettings(later) {
			return nil, &Error{path, lineAt(s.data, len(s.data)), "the file is half-written: it breaks off in this line"}
		}
	}
	return Parse(path, s.data)
}

func hasSettings(data []byte) bool {
	for line := range bytes.Lines(Text(data)) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && line[0] != '#' {
			return true
		}
	}
	return false
}
