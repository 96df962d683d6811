// Package jail keeps calls away from spine's own files, from files that match
// a denied pattern, and from anything outside allowed_roots. It also tells the
// later stages which local files a call names.
//
// Servers differ in how they read a path, so the jail judges every reading that
// one of them might take. It never changes a call. A Stage is safe for concurrent use.
package jail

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

// Stage is the jail's step in the chain.
type Stage struct {
	roots   func(server string) []string
	windows bool
	current atomic.Pointer[settings]
}

type settings struct {
	config   *configs.Config
	bounds   func() *bounds
	own      func() ownNames
	profiles call.Memo[*profile]
}

// New returns a Stage that needs Configure before its first call. roots returns
// the client's roots, as paths or URIs, that a server has been given.
func New(roots func(server string) []string) *Stage {
	return &Stage{roots: roots, windows: filepath.Separator == '\\'}
}

// Name implements call.Stage.
func (*Stage) Name() string { return "jail" }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) {
	s.current.Store(&settings{
		config: config,
		bounds: sync.OnceValue(func() *bounds { return newBounds(config) }),
		own:    sync.OnceValue(func() ownNames { return newOwnNames(config) }),
	})
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	if refusal := s.Check(c); refusal != nil {
		return refusal
	}
	return next(ctx, c)
}

// Check returns the refusal of c, or else sets c.Paths and returns nil.
func (s *Stage) Check(c *call.Call) *call.Result {
	current := s.current.Load()
	p := current.profiles.Get(c.Tool, func(t *call.Tool) *profile { return newProfile(t, newServer(current.config, t.Server)) })
	c.Paths = nil
	var problem string
	if mentions := p.mentions(c); len(mentions) > 0 {
		in := inspection{Stage: s, bounds: current.bounds(), profile: p, call: c}
		problem = in.run(mentions)
		if problem == "" {
			c.Paths = in.paths()
		}
	}
	if problem == "" {
		problem = current.own().namedIn(c.Args, p, s.windows)
	}
	if problem == "" {
		return nil
	}
	return c.Refuse(event.Note{Guard: "jail", Event: event.PathViolation, Severity: event.SeverityHigh, Message: problem + "."})
}

// Allows reports whether a path from Call.Paths still leads to itself, and is
// still within bounds.
func (s *Stage) Allows(name string) bool {
	b, name := s.current.Load().bounds(), filepath.ToSlash(name)
	return localfs.Real(name) == name && b.protected(name, false) == "" && b.outside(name) == ""
}
