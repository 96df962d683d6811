package plugins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
)

// set is the plugins of one look at the folder.
type set struct {
	config *configs.Config
	*reporter

	loaded chan struct{} // closed once the fields below are final
	open   chan struct{} // closed once calls may pass
	users  sync.RWMutex  // read-held while hooks run; retire takes it for good
	hidden atomic.Pointer[map[toolKey]string]

	programs []program
	plugins  []*plugin // in the order that they run
	broken   error
	brokenAt time.Time
	blind    bool // a broken file may have meant to hide tools
}

func newSet(config *configs.Config, r *reporter) *set {
	return &set{config: config, reporter: r, loaded: make(chan struct{}), open: make(chan struct{})}
}

func closedSet() *set {
	s := newSet(nil, nil)
	s.broken, s.blind = errors.New("spine is shutting down"), true
	close(s.loaded)
	close(s.open)
	return s
}

func whenLoaded(s *set) <-chan struct{} { return s.loaded }
func whenOpen(s *set) <-chan struct{}   { return s.open }

// candidate is a file on its way into a set.
type candidate struct {
	file
	source  []byte
	program program
	names   []string // as far as they show without running it
	plugins []*plugin
	err     error
}

func (s *set) load(ctx context.Context, f folder) {
	defer close(s.loaded)
	if f.err != nil {
		s.fail(f.err, true)
		return
	}
	lists := lists{allow: s.config.Plugins.AllowList, deny: s.config.Plugins.DenyList}
	var candidates []*candidate
	var group sync.WaitGroup
	for _, file := range f.plugins() {
		c := &candidate{file: file}
		candidates = append(candidates, c)
		if !mentions(lists.deny, c.file) {
			group.Go(func() { c.read(ctx, s.config, !lists.empty()) })
		}
	}
	group.Wait()

	unmatched := lists.unmatched(candidates)
	config := configJSON(s.config)
	for _, c := range candidates {
		selected := func(name string) bool { return lists.selects(c.file, name) }
		switch {
		case lists.undecided(c, unmatched):
			if c.err == nil {
				c.err = &fault{file: c.name(), cause: "its name is not a plain string, so allow_list and deny_list cannot be applied: make it one, or list the file's name"}
			}
		case !slices.ContainsFunc(c.knownNames(), selected):
			c.err = nil
			if c.program != nil {
				_ = c.program.close()
			}
			s.inform("%s is not loaded: allow_list or deny_list excludes it", c.name())
			continue
		case c.err == nil:
			c.plugins, c.err = c.program.load(selected, config)
		}
		s.admit(c)
	}
	for _, entry := range unmatched {
		s.warn("allow_list or deny_list names %q, which is no plugin in %s", entry, s.config.Plugins.Directory)
	}
}

func (c *candidate) read(ctx context.Context, config *configs.Config, needNames bool) {
	raw, err := os.ReadFile(c.path)
	source := configs.Text(raw)
	if err == nil && len(bytes.TrimSpace(source)) == 0 {
		err = errors.New("the file is empty")
	}
	if err != nil {
		c.err = &fault{file: c.name(), cause: err.Error()}
		return
	}
	c.source = source
	if c.kind() == ".py" {
		c.program = newPython(ctx, c.file, c.source, config)
	} else {
		c.program = newStarlark(ctx, c.file, c.source, config)
	}
	if needNames {
		c.names, c.err = c.program.names()
	}
}

// knownNames has a "" where the file shows no name at all.
func (c *candidate) knownNames() []string {
	if len(c.names) == 0 {
		return []string{""}
	}
	return c.names
}

func (s *set) admit(c *candidate) {
	if c.program != nil {
		s.programs = append(s.programs, c.program)
	}
	switch {
	case c.err != nil:
		s.fail(c.err, c.source == nil || bytes.Contains(c.source, []byte(onList)))
	case len(c.plugins) == 0:
		s.warn("%s defines no plugin", c.name())
	}
	for _, p := range c.plugins {
		s.plugins = append(s.plugins, p)
		s.inform("loaded %s", p)
	}
}

func (s *set) fail(err error, blind bool) {
	if s.broken == nil {
		s.broken = fmt.Errorf("a plugin failed to load: %w", err)
	}
	s.blind, s.brokenAt = s.blind || blind, time.Now()
	s.alarm("a plugin failed to load, so calls are refused: %v", err)
}

// brokenFor reports whether s failed to load at least this long ago.
func (s *set) brokenFor(wait time.Duration) bool {
	if s == nil {
		return false
	}
	select {
	case <-s.loaded:
		return s.broken != nil && time.Since(s.brokenAt) >= wait
	default:
		return false
	}
}

// retire waits for the hooks that are running, and shuts the plugins down.
func (s *set) retire() {
	if s == nil {
		return
	}
	<-s.loaded
	s.users.Lock()
	var group sync.WaitGroup
	for _, program := range s.programs {
		group.Go(func() {
			if err := program.close(); err != nil {
				s.warn("%s failed: %v", onShutdown, err)
			}
		})
	}
	group.Wait()
}
