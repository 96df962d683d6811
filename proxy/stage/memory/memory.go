// Package memory keeps each session's recent results for spine_recall, and
// gives large ones as an outline and pages. Keeping a result copies and reads nothing; the
// work is done on recall. A Stage is safe for concurrent use.
package memory

import (
	"context"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
)

// Stage is memory's step in the chain.
type Stage struct {
	visible func(*call.Session, *call.Tool) bool
	recall  *call.Tool
	config  atomic.Pointer[configs.Config]
}

// New returns a Stage that needs Configure before its first call. A result is
// recalled only while visible says that the session may still use its tool.
func New(visible func(*call.Session, *call.Tool) bool) *Stage {
	s := &Stage{visible: visible}
	s.recall = call.MetaTool(recallDefinition, s.runRecall)
	return s
}

// Name implements call.Stage.
func (*Stage) Name() string { return "memory" }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) { s.config.Store(config) }

// Tools returns spine_recall.
func (s *Stage) Tools() []*call.Tool { return []*call.Tool{s.recall} }

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	result, config := next(ctx, c), c.Session.Config(s.config.Load())
	if c.Kind != call.KindTool || result.Body == nil {
		return result
	}
	cost := sizeFor(c.Session, config).passedBy(c, result.Body)
	large := cost > 0 && !needsWhole(c, result.Body)
	if !large && (!result.OK() || config.Memory.MaxEntries == 0 || c.Session.Anonymous) {
		return result
	}
	kept := entry{tool: c.Tool, params: c.Params, body: result.Body, notices: result.Notices, at: c.Started}
	if large {
		kept.unread = &unread{}
	}
	h := call.State[history](c.Session)
	kept.id = h.add(kept, config.Memory, c.Session.Anonymous)
	if large {
		shorten(result, kept, h.open(kept), cost, config)
	}
	return result
}
