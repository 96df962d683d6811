package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"spine/proxy/call"
	"spine/store/event"
)

const (
	// answerMargin is how long before a client's own timeout the wait ends, so
	// that the model gets the confirmation id.
	answerMargin = 10 * time.Second
	// hookMargin is the same for the deadline of a hook.
	hookMargin = 4 * time.Second
	// watchInterval is how often a waiting call checks that its cockpit is still there.
	watchInterval = 250 * time.Millisecond
)

// waiter is a caller that waits for a decision.
type waiter struct {
	ctx   context.Context
	until time.Time
	away  bool // its client shows a form that cannot be withdrawn
}

// await waits for a decision on h while an approver is present. It returns nil
// if c has taken the approval, and then c has the approved arguments.
func (s *Stage) await(ctx context.Context, c *call.Call, h *hold) *call.Result {
	settings := s.config.Load().Approvals
	wait := settings.Wait.Duration()
	if timeout := c.Session.Program.CallTimeout; timeout > 0 {
		wait = min(wait, timeout-answerMargin)
	}
	if deadline, ok := ctx.Deadline(); ok && c.Phase == call.Before {
		wait = min(wait, time.Until(deadline)-hookMargin)
	}
	if c.Session.Manual { // no model could come back for it
		wait = settings.Expire.Duration()
	}
	w := &waiter{ctx: ctx, until: time.Now().Add(wait)}
	hasForm := wait > 0 && settings.Ask != "cockpit" && canElicit(c.Caller)
	present := hasForm || s.deps.Watched()

	s.mu.Lock()
	defer s.mu.Unlock()
	c.Notes = append(c.Notes, h.notes()...)
	if h.state == pending && present {
		h.waiters = append(h.waiters, w)
		s.deps.Changed()
		s.mu.Unlock()
		c.StepAside()
		began := time.Now()
		s.ask(w, c, h, hasForm, settings.Ask == "client")
		c.Waited += time.Since(began)
		s.mu.Lock()
	}
	return s.leave(w, c, h)
}

// ask asks in one place at a time, and returns once h is decided, the wait is
// over, or nobody is left to ask.
func (s *Stage) ask(w *waiter, c *call.Call, h *hold, hasForm, formFirst bool) {
	ctx, cancel := context.WithDeadline(w.ctx, w.until)
	defer cancel()
	go func() {
		select {
		case <-h.decided:
			cancel()
		case <-ctx.Done():
		}
	}()
	if !formFirst {
		s.awaitCockpit(ctx)
	}
	if hasForm && ctx.Err() == nil {
		s.elicit(ctx, w, c, h)
	}
	s.awaitCockpit(ctx)
}

// awaitCockpit returns when ctx ends, or no cockpit is attached.
func (s *Stage) awaitCockpit(ctx context.Context) {
	for ctx.Err() == nil && s.deps.Watched() {
		select {
		case <-ctx.Done():
		case <-time.After(watchInterval):
		}
	}
}

// leave ends a caller's wait, with s.mu held. Of several identical callers the
// latest takes the approval, since a client that retries has given up on the others.
func (s *Stage) leave(w *waiter, c *call.Call, h *hold) *call.Result {
	var later []*waiter
	if i := slices.Index(h.waiters, w); i >= 0 {
		h.waiters = slices.Delete(h.waiters, i, i+1)
		later = h.waiters[i:]
		s.deps.Changed()
	}
	s.lapse(h)
	switch {
	case w.ctx.Err() != nil || c.Session.Context.Err() != nil:
		if len(h.waiters) == 0 {
			s.drop(h, "was cancelled by the client")
		}
		return c.Fail(event.OutcomeCancelled, "The call was cancelled while it waited for approval. It did not run.")
	case h.state != approved:
		return s.explain(c, h)
	case slices.ContainsFunc(later, func(other *waiter) bool { return other.ctx.Err() == nil }):
		return c.Refuse(event.Note{Guard: guard, Message: "an identical call has taken the approval, and runs in its place. Do not repeat it."})
	}
	c.NeedsApproval = true
	if c.Phase == call.Whole { // no plugin rewrites a client's own call
		c.Args = h.call.Args
	}
	c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("call %s %s", h.id, h.fate)})
	s.end(h, "has used its approval already, which is good for one run")
	return nil
}

// explain tells the model where a hold stands that is not approved. It needs s.mu.
func (s *Stage) explain(c *call.Call, h *hold) *call.Result {
	switch h.state {
	case denied:
		s.end(h, h.fate)
	case pending:
		go s.notify(h.id)
		then := "repeat this exact call"
		if h.call.Kind == call.KindTool && h.call.Phase == call.Whole && len(s.Tools()) > 0 {
			then = "call spine_confirm with this id, or spine_deny to withdraw it"
		}
		c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("call %s is held: %s", h.id, h.why())})
		r := c.Fail(event.OutcomeHeld, "%s has not run. It waits for the user's approval: %s.\nconfirmation_id: %s\n"+
			"Only the user can decide, in `spine` or with `spine approve %[3]s`. Tell them so. Once they have approved, %s.%s",
			h.call.Tool.Listed, h.why(), h.id, then, strings.TrimRight("\n"+h.advice(), "\n"))
		r.Guard = guard
		return r
	}
	return c.Refuse(event.Note{Guard: guard, Message: fmt.Sprintf("call %s %s. Do not repeat it unless the user asks you to.", h.id, h.fate)})
}
