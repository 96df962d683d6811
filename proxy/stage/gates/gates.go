// Package gates is where sandboxed servers meet the person and the model. It asks
// about an unlisted host, sums connections, and says when a sandbox is why a call
// has failed. Everything exported is safe for concurrent use.
package gates

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/sandbox"
	"spine/store/event"
)

const guard = "sandbox"

// Deps is what the stage needs from the proxy.
type Deps struct {
	// Request asks a person for a grant, and may block.
	Request func(ctx context.Context, session *call.Session, needed configs.Grant, question string) bool
	// Sole returns the session of the proxy's one client, or nil.
	Sole    func() *call.Session
	Record  call.Recorder
	Changed func() // Status has a new answer
}

// Stage holds a Gate for each sandboxed server.
type Stage struct {
	deps   Deps
	config atomic.Pointer[configs.Config]
	gates  sync.Map // by the server's name; they outlast restarts
	closed atomic.Bool
}

// New returns a Stage that needs Configure before its first call.
func New(deps Deps) *Stage { return &Stage{deps: deps} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies config to open connections too.
func (s *Stage) Configure(config *configs.Config) { s.config.Store(config) }

// Of returns a server's gate.
func (s *Stage) Of(server string) *Gate {
	gate, found := s.gates.Load(server)
	if !found {
		gate, _ = s.gates.LoadOrStore(server, &Gate{stage: s, server: server, questions: map[string]*question{}})
	}
	return gate.(*Gate)
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	if !s.config.Load().Server(c.Tool.Server).Sandboxed() {
		return next(ctx, c)
	}
	gate, v := s.Of(c.Tool.Server), &visit{session: c.Session, call: c.ID, tool: c.Tool.Name}
	gate.enter(v)
	result := func() *call.Result {
		defer gate.leave(v)
		return next(ctx, c)
	}()
	gate.explainViolations(c, v, result)
	gate.explainPaths(c, result)
	return result
}

// Status describes a server's sandbox, or returns nil if it has none.
func (s *Stage) Status(server string) *ipc.Sandbox {
	settings := s.config.Load().Server(server)
	if !settings.Sandboxed() {
		return nil
	}
	gate := s.Of(server)
	status := gate.started.Load()
	if status == nil {
		status = new(sandbox.Expected(s.config.Load(), settings))
	}
	return &ipc.Sandbox{Level: string(status.Level), Why: status.Why, Gaps: status.Gaps,
		Hosts: slices.Concat(status.Hosts, settings.Sandbox.Hosts), Traffic: gate.traffic()}
}

// Close records the traffic so far, and whatever follows at once.
func (s *Stage) Close() {
	s.closed.Store(true)
	for _, gate := range s.gates.Range {
		gate.(*Gate).recordTraffic()
	}
}

func (s *Stage) record(server string, v *visit, note event.Note) {
	e := v.session.Event(note.Event)
	e.Server, e.Call, e.Tool = server, v.call, v.tool
	e.Guard, e.Severity, e.Message, e.Notes = guard, note.Severity, note.Message, []event.Note{note}
	s.deps.Record(e)
}
