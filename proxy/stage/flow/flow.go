// Package flow keeps a session that has had both untrusted and private results
// from sending anything to a destination that is not trusted. It judges where
// data goes, and never what the data or the wording is.
//
// A Stage is safe for concurrent use. Each session's history has its own lock.
package flow

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

const guard = "flow"

// Deps is what the stage needs from the proxy.
type Deps struct {
	Store Store
	// Chat names the chat that a session goes on with, as far as that is known without a hook.
	Chat func(*call.Session) Chat
}

// Chat is a name under which a history outlives its proxy.
type Chat struct {
	Name string
	// Recalls is how far back a session takes up what earlier ones left there.
	Recalls time.Duration
	// Until, if set, leaves out what came later: that belongs to sessions which run beside it.
	Until time.Time
}

// Stage is the rule's step in the chain.
type Stage struct {
	deps    Deps
	journal *journal
	config  atomic.Pointer[configs.Config]
}

// New returns a Stage that needs Configure before its first call.
func New(deps Deps) *Stage { return &Stage{deps: deps, journal: newJournal(deps.Store)} }

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies [flow].
func (s *Stage) Configure(config *configs.Config) { s.config.Store(config) }

// Close saves what has not been saved.
func (s *Stage) Close() { s.journal.close() }

// lock returns a session's history, which the caller unlocks.
func (s *Stage) lock(session *call.Session) *history {
	h := call.State[history](session)
	h.Lock()
	if h.facts == nil {
		h.facts, h.unsaved = map[fact]source{}, map[string][]byte{}
		h.renewed = time.Now()
		s.journal.open(h, s.deps.Chat(session))
		if session.Manual { // a person's call is judged by what the chat has seen, and adds nothing to that
			h.chats = nil
		}
	}
	return h
}

// Join has a session go on with the chat that a hook names.
func (s *Stage) Join(session *call.Session, chat string) {
	if s.config.Load().Flow.Action == "off" {
		return
	}
	h := s.lock(session)
	defer h.Unlock()
	s.journal.open(h, Chat{Name: chat, Recalls: KeepFor})
}

// KeepGrants saves a session's destinations with its chat. It is for a session that ends with one hook.
func (s *Stage) KeepGrants(session *call.Session) {
	for _, granted := range session.Grants().All() {
		if granted.Kind == configs.GrantDestination {
			h := s.lock(session)
			h.learn(fact{factGranted, granted.Value}, source{Time: time.Now()})
			s.journal.saveSoon(h)
			h.Unlock()
		}
	}
}

// ReadPrompt implements call.PromptReader.
func (s *Stage) ReadPrompt(session *call.Session, prompt string) {
	if s.config.Load().Flow.Action == "off" {
		return
	}
	h := s.lock(session)
	defer h.Unlock()
	h.readPrompt(prompt)
	s.journal.saveSoon(h)
}

// Holds implements call.Holder.
func (s *Stage) Holds(c *call.Call) (holds []call.Hold) {
	config := s.config.Load()
	if config.Flow.Action != "hold" || c.Access.Local() {
		return nil
	}
	h := s.lock(c.Session)
	defer h.Unlock()
	for _, v := range h.judge(c, config) {
		if v.trust == "" {
			holds = append(holds, call.Hold{Guard: guard, Reason: h.explain(c, v, len(holds) == 0), Advice: advice(v), Grant: v.grant(), Rule: rule()})
		}
	}
	return holds
}

func rule() configs.Setting { return configs.Setting{Key: "flow.action"} }

// Handle notes where a call goes, and what its result is. The approval stage, further in, holds it.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	config := s.config.Load()
	if config.Flow.Action == "off" {
		return next(ctx, c)
	}
	h := s.lock(c.Session)
	early := h.labels&call.Untrusted == 0
	verdicts := h.judge(c, config)
	if c.Phase != call.After {
		for i, v := range verdicts {
			if v.trust == "" {
				verdicts[i].reason = h.explain(c, v, true)
			}
		}
		h.readArguments(c)
		h.learnScratchFiles(c)
	}
	h.Unlock()

	remotes := sync.OnceValue(func() []string { return remotesOf(c.Session) })
	if early && c.Access.Returns&call.Untrusted != 0 && c.Phase != call.Before {
		go remotes() // git answers while the server does
	}
	result := next(ctx, c)

	h.Lock()
	before := h.urgent
	ran := result.Guard == "" && result.Outcome != event.OutcomeCancelled
	for _, v := range verdicts {
		h.noteDestination(c, v, ran, config.Flow.Action == "hold")
		if ran {
			useOnce(c.Session, v)
		}
	}
	if ran && c.Phase != call.Before {
		if early {
			h.trustEarly(c)
		}
		h.noteSource(c, h.readResult(c, result, remotes))
	}
	var urgent batch
	if h.urgent != before { // a crash must not clear a label
		urgent = h.takeUnsaved()
	}
	s.journal.saveSoon(h)
	h.Unlock()
	s.journal.saveNow(urgent)
	return result
}

// useOnce ends a grant that was for one call.
func useOnce(session *call.Session, v verdict) {
	if granted, ok := session.Grants().Find(v.grant()); ok && granted.Once {
		session.Grants().Revoke(granted.Grant)
	}
}

// noteDestination raises an event for each call that is not trusted, and notes the first that reaches a place.
func (h *history) noteDestination(c *call.Call, v verdict, ran, holding bool) {
	alert := event.Note{Guard: guard, Event: event.FlowDestination, Severity: event.SeverityMedium, Grant: v.grant(), Rule: rule()}
	switch {
	case v.reason != "" && !holding:
		alert.Message = "not held, since flow.action is log: " + v.reason
		c.Note(alert)
	case v.reason != "" && !ran:
		alert.Message = "held: " + v.reason
		c.Note(alert)
	case !ran || c.Phase == call.Before:
	case v.trust == "" && holding:
		c.Note(event.Note{Guard: guard, Message: "sent to " + v.Name + ", with the user's approval"})
	case v.trust != "" && !v.Fetch && h.learn(fact{factShown, "to " + v.Name}, source{Time: c.Started}):
		c.Note(event.Note{Guard: guard, Message: "sent to " + v.Name + ": " + v.trust})
	}
}

// noteSource notes the first result from each place.
func (h *history) noteSource(c *call.Call, d *digest) {
	const maxFiles = 256
	if d.Labels != 0 && (h.shownCount < maxFiles || d.Labels&call.Untrusted != 0) && h.learn(fact{factShown, d.Where}, source{Time: d.Time}) {
		c.Note(event.Note{Guard: guard, Message: d.Labels.String() + ": " + d.Where})
	}
}
