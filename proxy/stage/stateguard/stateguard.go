// Package stateguard refuses a write to a file that has changed since the
// session read it or wrote it whole, and tells the model when such a file changes.
//
// Refusals go by the file as it is at the write. Watch events only decide when
// a pin is due, so a lost one costs a pin and never a file. A Stage is safe for
// concurrent use; no session waits while another's file is read.
package stateguard

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/store"
)

const guard = "stateguard"

// Deps is what the stage needs from the proxy.
type Deps struct {
	Store Store
	// Allows reports whether the jail would let the model read a file.
	Allows func(path string) bool
	// Screen returns a file's text with its secrets masked, or "" if the text
	// addresses the model. A pin's snippet passes no later stage.
	Screen func(text string) string
}

// Stage is the state guard's step in the chain.
type Stage struct {
	deps     Deps
	current  atomic.Pointer[settings]
	manifest manifest
	journal  *journal
	uses     call.Memo[use]
}

type settings struct {
	configs.StateGuard
	filtered bool // plugins may filter results, which a snippet would get round
	tracks   func() func(path string) bool
}

// New returns a Stage that needs Configure before its first call.
func New(deps Deps) *Stage { return &Stage{deps: deps, journal: newJournal(deps.Store)} }

// Configure applies config. What sessions have read is kept.
func (s *Stage) Configure(config *configs.Config) {
	s.current.Store(&settings{config.StateGuard, config.Plugins.Enabled, sync.OnceValue(func() func(string) bool {
		var watched []localfs.Folded
		for _, dir := range config.StateGuard.WatchPaths {
			watched = append(watched, localfs.Fold(localfs.Real(dir)))
		}
		ignored := localfs.Trees(filepath.Dir(config.Path), config.StateGuard.IgnorePatterns...)
		return func(path string) bool {
			name := localfs.Fold(path)
			return (watched == nil || localfs.WithinAny(name, watched)) && ignored.Match(name) == ""
		}
	})})
}

// Close saves what sessions have read, and stops watching.
func (s *Stage) Close() {
	s.journal.close()
	s.manifest.close()
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	current := s.current.Load()
	if !current.Enabled {
		return next(ctx, c)
	}
	var r *call.Result
	switch paths := current.tracked(c.Paths); {
	case len(paths) > 0 && s.useOf(c) == reads:
		r = s.read(ctx, c, paths, next)
	case len(paths) > 0 && s.useOf(c) == writes:
		r = s.write(ctx, c, paths, next)
	default:
		r = next(ctx, c)
	}
	if s.manifest.changes.Load() > 0 && c.Kind == call.KindTool && r.Body != nil && r.Outcome != store.OutcomeCancelled {
		s.pin(c, r, current)
	}
	return r
}

func (s *settings) tracked(paths []string) []string {
	if len(paths) == 0 || len(s.WatchPaths)+len(s.IgnorePatterns) == 0 {
		return paths
	}
	return slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !s.tracks()(path) })
}

// read takes each file's state before the server reads it, so that a change
// which comes after the server's read never passes as seen.
func (s *Stage) read(ctx context.Context, c *call.Call, paths []string, next call.Handler) *call.Result {
	began, limit := viewOf(c.Session).mark(), s.current.Load().MaxTrackedFiles
	before := make([]version, len(paths))
	for i, path := range paths {
		before[i] = s.manifest.look(path, limit, false)
	}
	r := next(ctx, c)
	for i, path := range paths {
		seen := before[i]
		if seen.Exists && (!r.OK() || !seen.IsFile()) {
			continue
		}
		if after, _ := localfs.StampOf(path); after != seen.Stamp && r.OK() {
			seen.Snapshot = localfs.Snapshot{Exists: true, Sum: localfs.Sum{0: 1}} // what the server saw is anyone's guess
		}
		s.remember(c, path, seen, began)
	}
	return r
}

func (s *Stage) write(ctx context.Context, c *call.Call, paths []string, next call.Handler) *call.Result {
	view, limit := viewOf(c.Session), s.current.Load().MaxTrackedFiles
	view.inherit.Do(func() { view.adopt(s.journal.load(c.Session, limit), limit) })
	known := view.known(paths)
	for _, file := range known {
		if now := s.manifest.look(file.path, limit, true); view.isStale(file, now) {
			return s.refuse(c, file.path, now)
		}
	}
	view.writing(known, +1)
	defer view.writing(known, -1)
	folders := slices.DeleteFunc(slices.Clone(paths), func(path string) bool {
		stamp, _ := localfs.StampOf(path)
		return !stamp.Mode.IsDir()
	})
	r := next(ctx, c)
	if r.Outcome != store.OutcomeOK && r.Outcome != store.OutcomeError {
		return r // it may still be running, so what it did is not known
	}
	view.afterWrite.Lock()
	defer view.afterWrite.Unlock()
	for _, file := range known {
		now := s.manifest.look(file.path, limit, true)
		if !now.Exists {
			s.follow(c, file.path, paths)
		}
		s.remember(c, file.path, now, own)
	}
	if len(paths) == 1 && len(known) == 0 && r.OK() {
		if sum, ok := contentSum(c); ok && s.manifest.look(paths[0], limit, true).Sum == sum {
			view.authored(paths[0], sum, limit)
		}
	}
	// What the session moved or removed with a folder is its own doing too.
	for _, path := range view.inside(folders) {
		if _, exists := localfs.StampOf(path); !exists {
			s.follow(c, path, paths)
			s.remember(c, path, version{}, own)
		}
	}
	return r
}

// follow carries what the session has read of a file that is gone to its new
// name, if the call moved it, or its folder, from one of two paths to the other.
func (s *Stage) follow(c *call.Call, gone string, paths []string) {
	if len(paths) != 2 || !call.AnyAmong(call.Words(c.Tool.Name), moveWords) {
		return
	}
	from, to := paths[0], paths[1]
	if !localfs.Within(filepath.ToSlash(gone), filepath.ToSlash(from)) {
		from, to = to, from
	}
	moved := to + strings.TrimPrefix(gone, from)
	if s.manifest.look(moved, s.current.Load().MaxTrackedFiles, true).IsFile() {
		s.remember(c, moved, version{Snapshot: localfs.Snapshot{Sum: viewOf(c.Session).sumOf(gone)}}, own)
	}
}

// remember records that c's session knows this version of a file.
func (s *Stage) remember(c *call.Call, path string, v version, began uint64) {
	if viewOf(c.Session).record(path, v, began, s.current.Load().MaxTrackedFiles) {
		s.journal.note(c.Session, path, v.Sum)
	}
}

func (s *Stage) refuse(c *call.Call, path string, now version) *call.Result {
	message := fmt.Sprintf("%s has changed since you read it or wrote it, and this call could undo that change. Read the file again, then retry.", path)
	if !now.IsFile() { // it cannot be read again, so being told once has to do
		s.remember(c, path, now, own)
		message = fmt.Sprintf("%s has been removed since you read it. Repeat the call if it should exist again.", path)
	}
	return c.Refuse(store.Note{Guard: guard, Event: store.EventStaleWrite, Message: message})
}
