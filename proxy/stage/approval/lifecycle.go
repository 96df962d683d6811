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

// Limits on what is held at once. One call of any size always fits.
const (
	maxPerSession = 256
	maxHolds      = 2048
	maxBytes      = 64 << 20
	maxEnded      = 256
	excerptLength = 1024
)

// holdFor returns the hold that c joins or opens, or a refusal, or neither if
// c may go on. confirmed is the hold that spine_confirm named, if any.
func (s *Stage) holdFor(c *call.Call, reasons []call.Hold, confirmed *hold) (*hold, *call.Result) {
	if confirmed != nil {
		return confirmed, nil
	}
	// In an anonymous session the same call may be another window's, so only spine_confirm leads back to a hold.
	joins := !c.Session.Anonymous || c.Kind != call.KindTool || len(s.Tools()) == 0
	alike := func(h *hold) bool {
		return joins && h.call.Session == c.Session && nameOf(h.call.Tool) == nameOf(c.Tool)
	}
	if len(reasons) == 0 {
		s.mu.Lock()
		found := slices.ContainsFunc(s.holds, alike)
		s.mu.Unlock()
		if !found {
			return nil, nil
		}
	}
	fresh := s.newHold(c, reasons)

	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.holds, func(h *hold) bool { return h.key == fresh.key && alike(h) }); i >= 0 {
		h := s.holds[i]
		if h.state == pending && len(reasons) == 0 {
			s.release(h)
		}
		if !s.lapse(h) {
			return h, nil
		}
	}
	if len(reasons) == 0 {
		return nil, nil
	}
	if problem := s.noRoom(fresh); problem != "" {
		return nil, c.Refuse(event.Note{Guard: guard, Message: "it needs the user's approval, but " + problem})
	}
	s.open(fresh)
	return fresh, nil
}

// The methods below need s.mu.

func (s *Stage) noRoom(fresh *hold) (problem string) {
	own, size := 0, len(fresh.call.Args)
	for _, h := range s.holds {
		size += len(h.call.Args)
		if h.call.Session == fresh.call.Session {
			own++
		}
	}
	switch {
	case s.closed:
		return "spine is shutting down."
	case own >= maxPerSession || len(s.holds) >= maxHolds || size > maxBytes && len(s.holds) > 0:
		return "too many calls are held already. Ask the user to decide on them in `spine`."
	}
	return ""
}

func (s *Stage) open(h *hold) {
	s.holds = append(s.holds, h)
	s.count.Add(1)
	s.renew(h)
	h.unwatch = context.AfterFunc(h.call.Session.Context, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.drop(h, "was dropped because its session ended")
	})
	s.record(h, event.ApprovalPending, "waits for approval: "+h.why())
	s.deps.Changed()
}

// renew gives h the full time before it expires.
func (s *Stage) renew(h *hold) {
	life := s.config.Load().Approvals.Expire.Duration()
	h.expires = time.Now().Add(life)
	if h.timer != nil {
		h.timer.Stop()
	}
	h.timer = time.AfterFunc(life, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.lapse(h)
	})
}

// lapse drops h if its time is up, and reports whether it has ended. It also
// reads the wall clock, because timers stand still while a laptop sleeps.
func (s *Stage) lapse(h *hold) bool {
	if now := time.Now(); !now.Before(h.expires) || !now.Round(0).Before(h.expires) {
		s.drop(h, "expired")
	}
	return h.state == ended
}

// settle moves h on, and wakes its callers.
func (s *Stage) settle(h *hold, to state, fate string) {
	if h.state == pending {
		close(h.decided)
	}
	h.state, h.fate = to, fate
	s.deps.Changed()
}

// release lets a pending call go on whose reasons have all gone. Nobody has
// approved it, so any reason that comes back holds it again.
func (s *Stage) release(h *hold) {
	s.record(h, event.ApprovalDropped, "no longer needs approval")
	h.reasons = nil
	s.settle(h, approved, "no longer needs approval")
}

// drop ends h without running it.
func (s *Stage) drop(h *hold, fate string) {
	switch h.state {
	case pending, approved:
		s.record(h, event.ApprovalDropped, fate)
		s.end(h, fate)
	case denied:
		s.end(h, h.fate)
	}
}

// end frees h, and remembers only what became of it.
func (s *Stage) end(h *hold, fate string) {
	s.holds = slices.DeleteFunc(s.holds, func(other *hold) bool { return other == h })
	s.count.Add(-1)
	s.ended = append(s.ended[max(0, len(s.ended)+1-maxEnded):], h)
	h.timer.Stop()
	h.unwatch()
	h.call.Args, h.sent, h.shown = nil, nil, ""
	s.settle(h, ended, fate)
}

// find returns the hold with this id, open or lately ended, or nil.
func (s *Stage) find(id string) *hold {
	for _, h := range slices.Concat(s.holds, s.ended) {
		if h.id == id {
			s.lapse(h)
			return h
		}
	}
	return nil
}

func (s *Stage) record(h *hold, eventType, fate string) {
	e := h.call.Event(eventType)
	e.Guard, e.Message = guard, fmt.Sprintf("call %s %s", h.id, fate)
	e.Arguments = strings.ToValidUTF8(strings.Clone(h.shown[:min(len(h.shown), excerptLength)]), "")
	if eventType == event.ApprovalPending || eventType == event.ApprovalDenied {
		e.Notes = h.notes()
	}
	s.deps.Record(e)
}
