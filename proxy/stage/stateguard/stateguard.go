// Package stateguard refuses a write to a file that has changed since the
// session read it or wrote it whole, and tells the model when such a file changes.
//
// Refusals go by the file as it is at the write. Watch events only decide when
// a notice is due, so a lost one costs a notice and never a file. A Stage is safe for
// concurrent use; no session waits while another's file is read.
package stateguard

import (
	"context"
	"path/filepath"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/store/event"
)

const guard = "stateguard"

// Deps is what the stage needs from the proxy.
type Deps struct {
	Store Store
	// Allows reports whether the jail would let the model read a file.
	Allows func(path string) bool
	// Sanitize returns a file's text with its secrets masked, or "" if the text
	// addresses the model. A notice's snippet passes no later stage.
	Sanitize func(text string) string
}

// Stage is the state guard's step in the chain.
type Stage struct {
	deps     Deps
	current  atomic.Pointer[settings]
	manifest manifest
	journal  *journal
}

type settings struct {
	configs.StateGuard
	filtered bool // plugins may filter results, which a snippet would get round
	scope    func() scope
	locks    func() string // the folder of lock files
}

// New returns a Stage that needs Configure before its first call.
func New(deps Deps) *Stage { return &Stage{deps: deps, journal: newJournal(deps.Store)} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies config. What sessions have read is kept.
func (s *Stage) Configure(config *configs.Config) {
	s.manifest.limit.Store(int64(config.StateGuard.MaxTrackedFiles))
	s.current.Store(&settings{
		StateGuard: config.StateGuard,
		filtered:   config.Plugins.Enabled,
		scope:      sync.OnceValue(func() scope { return newScope(config) }),
		locks:      sync.OnceValue(func() string { return filepath.Join(configs.UserDirs().Run, "writing") }),
	})
}

// scope is the files that are tracked.
type scope struct {
	watched []localfs.Folded // nil for anywhere
	ignored localfs.Patterns
}

func newScope(config *configs.Config) scope {
	s := scope{ignored: localfs.Trees(filepath.Dir(config.Path), config.StateGuard.IgnorePatterns...)}
	for _, dir := range config.StateGuard.WatchPaths {
		s.watched = append(s.watched, localfs.Fold(localfs.Real(dir)))
	}
	return s
}

func (s scope) excludes(path string) bool {
	name := localfs.Fold(path)
	return s.watched != nil && !localfs.WithinAny(name, s.watched) || s.ignored.Match(name) != ""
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
	if c.Phase == call.After {
		r := next(ctx, c)
		s.noteBuiltin(c, r)
		return r
	}
	changed := current.tracked(c, call.Op.Changes)
	shown := current.tracked(c, func(op call.Op) bool { return op == call.OpRead })
	var r *call.Result
	switch {
	case len(changed) > 0:
		r = s.write(ctx, c, changed, next)
	case len(shown) > 0:
		r = s.read(ctx, c, shown, next)
	default:
		r = next(ctx, c)
	}
	if s.manifest.changes.Load() > 0 && c.Kind == call.KindTool && r.Body != nil && r.Outcome != event.OutcomeCancelled {
		s.notify(c, r, current)
	}
	return r
}

// Precheck returns the stage that refuses a stale write before a person is asked about it.
func (s *Stage) Precheck() call.Stage {
	return call.NewStage("stateguard.precheck", func(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
		current := s.current.Load()
		if changed := current.tracked(c, call.Op.Changes); current.Enabled && len(changed) > 0 {
			if refusal := s.check(c, changed); refusal != nil {
				return refusal
			}
		}
		return next(ctx, c)
	})
}

// tracked returns c's uses of tracked files whose operation is wanted.
func (s *settings) tracked(c *call.Call, wanted func(call.Op) bool) (files []call.File) {
	everywhere := len(s.WatchPaths)+len(s.IgnorePatterns) == 0
	for _, file := range c.Access.Files {
		if wanted(file.Op) && (everywhere || !s.scope().excludes(file.Path)) {
			files = append(files, file)
		}
	}
	return files
}
