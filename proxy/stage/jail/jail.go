// Package jail keeps calls away from spine's own files, from files that match
// a denied pattern, and from anything outside allowed_roots.
//
// Servers differ in how they read a path, so the jail judges every candidate in
// Call.Access. It never changes a call. A Stage is safe for concurrent use.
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
	current atomic.Pointer[settings]
}

type settings struct {
	config *configs.Config
	bounds func() *bounds
	own    func() ownNames
}

// New returns a Stage that needs Configure before its first call.
func New() *Stage { return &Stage{} }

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

// Check returns the refusal of c, or nil.
func (s *Stage) Check(c *call.Call) *call.Result {
	current, reach := s.current.Load(), &c.Access.Reach
	problem := reach.Problem
	if len(reach.Candidates) > 0 {
		server := current.config.Server(c.Tool.Server)
		problem = current.bounds().judge(c, server == nil || server.Jail)
	}
	if problem == "" {
		problem = current.own().namedIn(c.Args, reach.Inert, filepath.Separator == '\\')
	}
	if problem == "" {
		return nil
	}
	return c.Refuse(event.Note{Guard: "jail", Event: event.PathViolation, Severity: event.SeverityHigh, Message: problem + "."})
}

// Allows reports whether a path from Call.Access still leads to itself, and is
// still within bounds.
func (s *Stage) Allows(name string) bool {
	b, name := s.current.Load().bounds(), filepath.ToSlash(name)
	return localfs.Real(name) == name && b.protected(name, false) == "" && b.outside(name) == ""
}
