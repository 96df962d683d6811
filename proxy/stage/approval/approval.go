// Package approval holds a call until a person has approved it.
//
// A Stage is safe for concurrent use. One mutex guards all holds, and a call
// that needs no approval does not take it while nothing is held. A call only
// ever runs on its caller's goroutine, so it cannot run without one.
package approval

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

const (
	guard          = "approval"
	guardPause     = "pause"
	guardRequest   = "request"
	guardInjection = "injection" // the Holder whose caution DecisionClear ends
)

// Deps is what the stage needs from the proxy. Only Dispatch may call back
// into the Stage, and only Dispatch, Watched and Notify may block.
type Deps struct {
	Dispatch call.Handler // the whole chain, for spine_confirm
	Record   call.Recorder
	Mask     func(string) string // hides the secrets in arguments that are shown
	Watched  func() bool         // whether a cockpit is attached
	Changed  func()              // Holds or Paused has a new answer
	Clear    func(*call.Session) // ends the caution that an injection began
	// NotUndoable says what of a call could not be undone, or returns "". It may be nil, and may block.
	NotUndoable func(*call.Call) string
	Notify      func(text string) // reaches a person who has no cockpit open; may be nil
}

// Stage is the approval step of the chain.
type Stage struct {
	deps     Deps
	holders  []call.Holder
	checkers []call.Checker
	config   atomic.Pointer[configs.Config]
	tools    func() []*call.Tool
	paused   atomic.Bool
	count    atomic.Int32 // len(holds), for calls that do not take the lock

	mu       sync.Mutex
	holds    []*hold // open ones, oldest first
	ended    []*hold // the latest that have ended, without their arguments
	closed   bool
	notified time.Time
}

// New returns a Stage that needs Configure before its first call.
func New(deps Deps) *Stage {
	s := &Stage{deps: deps}
	s.tools = sync.OnceValue(s.metaTools)
	return s
}

// Consult has s ask the Holders and Checkers among stages. It precedes the first call.
func (s *Stage) Consult(stages []call.Stage) {
	s.holders = call.Implementing[call.Holder](stages)
	s.checkers = call.Implementing[call.Checker](stages)
}

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies config. Calls that are held stay held.
func (s *Stage) Configure(config *configs.Config) { s.config.Store(config) }

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	confirmed, _ := ctx.Value(confirming{}).(*hold)
	reasons := s.reasons(c)
	if len(reasons) == 0 && confirmed == nil && s.count.Load() == 0 {
		return next(ctx, c)
	}
	if refusal := s.admit(ctx, c, reasons, confirmed); refusal != nil {
		return refusal
	}
	return next(ctx, c)
}

// admit returns nil once c may run, or else the answer to give instead.
func (s *Stage) admit(ctx context.Context, c *call.Call, reasons []call.Hold, confirmed *hold) *call.Result {
	for {
		h, refusal := s.holdFor(c, reasons, confirmed)
		if h == nil {
			return refusal
		}
		if refusal := s.await(ctx, c, h); refusal != nil {
			return refusal
		}
		for _, checker := range s.checkers {
			if refusal := checker.Check(c); refusal != nil {
				return refusal
			}
		}
		reasons, confirmed = s.reasons(c), nil
		if h.covers(c, reasons) {
			return nil
		}
		c.Note(event.Note{Guard: guard, Message: "the approval did not cover a reason or a path that came up since"})
	}
}

type toolName struct{ server, name string }

func nameOf(t *call.Tool) toolName { return toolName{t.Server, t.Name} }

// reasons returns why c must wait, as things stand now.
func (s *Stage) reasons(c *call.Call) []call.Hold {
	var reasons []call.Hold
	for _, holder := range s.holders {
		reasons = append(reasons, holder.Holds(c)...)
	}
	if s.paused.Load() && c.Effect() != call.Read {
		reasons = append(reasons, call.Hold{Guard: guardPause, Reason: "the user has paused every call that is not read-only"})
	}
	if len(c.Session.Inherited) > 0 {
		reasons = inherit(reasons, c.Session.Inherited)
	}
	if len(reasons) == 0 {
		return nil
	}
	c.NeedsApproval = true
	return ungranted(c, reasons)
}

// inherit adds the reasons of those guards that have found none of their own.
func inherit(reasons, inherited []call.Hold) []call.Hold {
	own := reasons
	for _, reason := range inherited {
		if !slices.ContainsFunc(own, func(found call.Hold) bool { return found.Guard == reason.Guard }) {
			reasons = append(reasons, reason)
		}
	}
	return reasons
}

func isCaution(reason call.Hold) bool { return reason.Guard == guardInjection }

// Close drops every hold, and refuses the calls that would need one.
func (s *Stage) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for len(s.holds) > 0 {
		s.drop(s.holds[0], "was dropped because spine shut down")
	}
}
