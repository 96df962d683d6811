// Package jail keeps calls away from spine's own files, from files that match
// a denied pattern, and from anything outside allowed_roots.
//
// Servers differ in how they read a path, so the jail judges every candidate in
// Call.Access. It never changes a call, and takes protected content out of
// results. A Stage is safe for concurrent use.
package jail

import (
	"context"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/scan"
	"spine/store/event"
)

const guard = "jail"

// Stage is the jail's step in the chain.
type Stage struct {
	scanner *scan.Scanner
	current atomic.Pointer[settings]
}

type settings struct {
	config *configs.Config
	bounds func() *bounds
	own    func() ownNames
	tools  call.Memo[toolTraits]
}

// New returns a Stage that needs Configure before its first call.
func New(scanner *scan.Scanner) *Stage { return &Stage{scanner: scanner} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) {
	s.current.Store(&settings{
		config: config,
		bounds: sync.OnceValue(func() *bounds { return newBounds(config, s.scanner) }),
		own:    sync.OnceValue(func() ownNames { return newOwnNames(config) }),
	})
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	if refusal := s.Check(c); refusal != nil {
		return refusal
	}
	result := next(ctx, c)
	if result.Outcome != event.OutcomeHeld {
		useUpGrants(c)
	}
	return result
}

// useUpGrants ends the grants for one call that c has run by.
func useUpGrants(c *call.Call) {
	for _, granted := range c.Session.Grants().All() {
		path := filepath.ToSlash(granted.Value)
		touches := func(name string) bool { return localfs.Within(name, path) }
		used := slices.ContainsFunc(c.Access.Reach.Candidates, func(candidate call.Candidate) bool {
			return slices.ContainsFunc(candidate.Aliases, touches) || c.Effect() != call.Read && localfs.Within(path, candidate.Path)
		})
		if granted.Once && used {
			c.Session.Grants().Revoke(granted.Grant)
		}
	}
}

// Check returns the refusal of c, or nil.
func (s *Stage) Check(c *call.Call) *call.Result {
	current, reach := s.current.Load(), &c.Access.Reach
	v := violation{message: reach.Problem}
	if len(reach.Candidates) > 0 {
		server := current.config.Server(c.Tool.Server)
		v = current.bounds().granting(c.Session.Grants().All()).granting(scratchFolders(c)).judge(c, server == nil || server.Jail)
	}
	if v.message == "" && len(c.Access.Searches) > 0 {
		v = current.bounds().granting(c.Session.Grants().All()).unfilterable(c)
	}
	if v.message == "" {
		v = violation{message: current.own().namedIn(c.Args, reach.Inert, filepath.Separator == '\\')}
	}
	if v.message == "" {
		return nil
	}
	return c.Refuse(event.Note{Guard: guard, Event: event.PathViolation, Severity: event.SeverityHigh, Message: v.message + ".",
		Grant: v.grant, Rule: configs.Setting{Key: v.key}})
}

// scratchFolders are where a client keeps its own plans and notes, whatever allowed_roots says.
func scratchFolders(c *call.Call) (grants []configs.Granted) {
	if c.Phase == call.Whole {
		return nil
	}
	client := c.Session.Program
	for _, name := range client.Hooks.Scratch {
		folder := localfs.Real(client.Home.Path(name))
		grants = append(grants, configs.Granted{Grant: configs.Grant{Kind: configs.GrantRoot, Value: folder}})
	}
	return grants
}

// Allows reports whether a path from Call.Access still leads to itself, and is
// still within bounds.
func (s *Stage) Allows(name string) bool {
	b, name := s.current.Load().bounds(), filepath.ToSlash(name)
	return localfs.Real(name) == name && b.protected(name, false) == "" && b.outside(name) == ""
}
