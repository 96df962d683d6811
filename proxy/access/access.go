// Package access reads each call once, before any guard, and says what it does:
// its effect, the local files that it reads and changes, where it sends data and
// what its result is. It goes by the user's rules, the server's profile,
// annotations, and then names and schemas.
//
// It neither changes nor refuses a call. A Stage is safe for concurrent use.
package access

import (
	"context"
	"path/filepath"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
)

// Stage is the step in the chain that fills in Call.Access.
type Stage struct {
	// Windows says that paths are read as Windows reads them.
	Windows bool

	roots   func(server string) []string
	current atomic.Pointer[settings]
}

type settings struct {
	config *configs.Config
	tools  call.Memo[*tool]
}

// New returns a Stage that needs Configure before its first call. roots returns
// the client's roots, as paths or URIs, that a server has been given.
func New(roots func(server string) []string) *Stage {
	return &Stage{roots: roots, Windows: filepath.Separator == '\\'}
}

// Name implements call.Stage.
func (s *Stage) Name() string { return "access" }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) { s.current.Store(&settings{config: config}) }

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	s.Check(c)
	return next(ctx, c)
}

// Check reads c anew, since the disk may have changed while it was held. It returns nil.
func (s *Stage) Check(c *call.Call) *call.Result {
	current := s.current.Load()
	config := c.Session.Config(current.config)
	t := current.tools.Get(c.Tool, func(t *call.Tool) *tool { return newTool(t, newServer(current.config, t.Server)) })
	rule := t.rule
	if config != current.config {
		rule = c.Tool.Rule(config)
	}
	c.Access = call.Access{Effect: c.Tool.Effect, Reason: c.Tool.Reason, Source: c.Tool.Source, Streams: t.streams, Reach: call.Reach{Inert: t.inert}}
	r := reader{Stage: s, tool: t, Access: &c.Access, args: c.Args, mode: t.modeOf(c.Args)}
	if r.mode.effect != "" {
		setEffect(&c.Access, r.mode.effect, r.mode.reason)
	}
	if c.Folder != "" {
		r.folders = []string{filepath.ToSlash(c.Folder)}
	}
	if mentions := t.mentions(c); len(mentions) > 0 {
		r.writes = c.Tool.Effect != call.Read || c.Effect() != call.Read
		r.read(mentions)
	}
	r.readDestinations(c, rule)
	r.readLabels(c, rule)
	return nil
}

// setEffect records what the arguments show, unless a rule of the user's has decided.
func setEffect(a *call.Access, effect call.Effect, reason string) {
	if a.Source != call.SourceRule {
		a.Effect, a.Reason, a.Source = effect, reason, call.SourceArguments
	}
}
