// Package plugins runs the user's hooks: Starlark in process, and Python in a
// child for each file. It fails closed: while plugins load, calls wait, and
// while one is broken, they are refused.
//
// A Stage is safe for concurrent use. The plugins of one look at the folder
// form a set, which a reload replaces whole.
package plugins

import (
	"context"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

const (
	// The folder is polled: unlike a watch, that also follows symlinked files
	// and a folder that does not exist yet, or is replaced.
	pollEvery = 200 * time.Millisecond
	settle    = 50 * time.Millisecond // for an editor to finish saving

	firstRetry    = 5 * time.Second // of a set that failed to load; it doubles
	lastRetry     = 5 * time.Minute
	shutdownGrace = 150 * time.Millisecond
)

// Stage runs the call hooks, and gives the stage of the response hooks.
type Stage struct {
	set     atomic.Pointer[set]          // nil without plugins
	catalog atomic.Pointer[[]*call.Tool] // as Filter last saw it
	record  call.Recorder
	changed func()

	ctx   context.Context // ends when what still runs must be killed
	abort context.CancelFunc
	work  sync.WaitGroup

	mu       sync.Mutex
	config   *configs.Config
	folder   folder
	reporter *reporter
	poller   *time.Timer
	backoff  time.Duration
	closed   bool
}

// New returns a stage without plugins. It calls changed, on a goroutine of its
// own, whenever the plugins have changed and before any call passes the new
// ones. changed drops cached results, and has the catalog filtered again.
func New(record call.Recorder, changed func()) *Stage {
	s := &Stage{record: record, changed: changed}
	s.ctx, s.abort = context.WithCancel(context.Background())
	return s
}

// Name implements call.Stage.
func (*Stage) Name() string { return "plugins" }

// Configure applies a config. Plugins load in the background.
func (s *Stage) Configure(config *configs.Config) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	previous := s.config
	s.config = config
	if previous == nil || !reflect.DeepEqual(previous.Plugins, config.Plugins) {
		s.reload(readFolder(config.Plugins))
	}
	if config.Plugins.Enabled && s.poller == nil {
		s.poller = time.AfterFunc(pollEvery, s.poll)
	}
}

func (s *Stage) poll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || !s.config.Plugins.Enabled {
		s.poller = nil
		return
	}
	if now := readFolder(s.config.Plugins); !now.equal(s.folder) {
		time.Sleep(settle)
		if now.equal(readFolder(s.config.Plugins)) {
			s.reload(now)
		}
	} else if s.set.Load().brokenFor(s.backoff) {
		s.backoff = min(2*s.backoff, lastRetry)
		s.replace()
	}
	s.poller.Reset(pollEvery)
}

func (s *Stage) reload(f folder) {
	s.folder, s.backoff, s.reporter = f, firstRetry, &reporter{record: s.record}
	s.replace()
}

// replace makes calls wait for a new set. The old plugins shut down before the
// new ones start.
func (s *Stage) replace() {
	f := s.folder
	var next *set
	if f.missing {
		s.reporter.warn("the plugins folder %s does not exist, so no plugin runs", s.config.Plugins.Directory)
	} else if f.err != nil || len(f.plugins()) > 0 {
		next = newSet(s.config, s.reporter)
	}
	old := s.set.Swap(next)
	if old == nil && next == nil {
		return
	}
	s.work.Go(func() {
		old.retire()
		if next == nil {
			s.changed()
			return
		}
		defer close(next.open)
		next.load(s.ctx, f)
		s.changed()
		next.catchUp(s.ctx, s.catalog.Load())
	})
}

// acquire returns the current set, held against retirement, once ready lets it
// be used. The set is nil without plugins.
func (s *Stage) acquire(ctx context.Context, ready func(*set) <-chan struct{}) (*set, error) {
	for {
		current := s.set.Load()
		if current == nil {
			return nil, nil
		}
		select {
		case <-ready(current):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if current.users.TryRLock() {
			return current, nil
		}
	}
}

// Check loads the plugins of a config, shuts them down again, and returns those
// that loaded. Its error is why a proxy would refuse calls.
func Check(ctx context.Context, config *configs.Config) (loaded []string, err error) {
	set := newSet(config, &reporter{record: func(event.Event) {}})
	set.load(ctx, readFolder(config.Plugins))
	set.retire()
	for _, p := range set.plugins {
		loaded = append(loaded, p.String())
	}
	return loaded, set.broken
}

// Close runs the shutdown hooks, and kills what is left after 150 ms. Later
// calls are refused.
func (s *Stage) Close() {
	s.mu.Lock()
	s.closed = true
	if s.set.Load() != nil {
		old := s.set.Swap(closedSet())
		s.work.Go(old.retire)
	}
	s.mu.Unlock()
	defer time.AfterFunc(shutdownGrace, s.abort).Stop()
	s.work.Wait()
}
