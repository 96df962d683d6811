package approval

import (
	"context"
	"fmt"
	"slices"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// ungranted returns the reasons that no grant of c's session waives, and notes the others.
func ungranted(c *call.Call, reasons []call.Hold) []call.Hold {
	return slices.DeleteFunc(reasons, func(reason call.Hold) bool {
		granted, ok := c.Session.Grants().Find(reason.Grant)
		note := event.Note{Guard: guard, Message: fmt.Sprintf("%s is allowed for this session by %s", granted.Grant, granted.By)}
		if ok && !slices.Contains(c.Notes, note) {
			c.Note(note)
		}
		return ok
	})
}

// Grant gives a session a grant in the name of a person. The calls that waited only for it go on.
func (s *Stage) Grant(session *call.Session, granted configs.Granted) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grant(session, granted)
	s.releaseFree()
}

// grant needs s.mu.
func (s *Stage) grant(session *call.Session, granted configs.Granted) {
	session.Grants().Add(granted)
	span := "for this session"
	if granted.Once {
		span = "once"
	}
	s.recordGrant(session, event.GrantGiven, fmt.Sprintf("%s allowed %s %s", granted.By, granted.Grant, span))
}

// Revoke ends a session's grant in the name of a person.
func (s *Stage) Revoke(session *call.Session, grant configs.Grant, by string) error {
	if !session.Grants().Revoke(grant) {
		return fmt.Errorf("%s is no longer allowed", grant)
	}
	s.recordGrant(session, event.GrantRevoked, fmt.Sprintf("%s revoked %s", by, grant))
	return nil
}

func (s *Stage) recordGrant(session *call.Session, eventType, message string) {
	e := session.Event(eventType)
	e.Guard, e.Message = guard, message
	s.deps.Record(e)
	s.deps.Changed()
}

// Request asks for a grant outside any call, such as a server's connection to a
// host. It reports whether the session has the grant, or a person at a cockpit
// allows it in time. Equal requests that wait together share one answer.
func (s *Stage) Request(ctx context.Context, session *call.Session, needed configs.Grant, question string) bool {
	if _, granted := session.Grants().Find(needed); granted {
		return true
	}
	if !s.deps.Watched() {
		return false
	}
	name := string(needed.Kind)
	c := &call.Call{
		Kind: call.KindTool, Session: session, Args: wire.Set(nil, name, wire.Quote(needed.Value)),
		Tool: &call.Tool{Server: needed.Server, Name: name, Listed: name},
	}
	h, _ := s.holdFor(c, []call.Hold{{Guard: guardRequest, Reason: question, Grant: needed}}, nil)
	if h == nil {
		return false
	}
	w := &waiter{ctx: ctx, until: time.Now().Add(s.config.Load().Approvals.Wait.Duration())}
	s.mu.Lock()
	h.waiters = append(h.waiters, w)
	s.deps.Changed()
	s.mu.Unlock()
	s.ask(w, c, h, false, false)

	s.mu.Lock()
	defer s.mu.Unlock()
	allowed := h.state == approved
	h.waiters = slices.DeleteFunc(h.waiters, func(other *waiter) bool { return other == w })
	switch {
	case len(h.waiters) > 0 || h.state == ended:
	case allowed:
		s.end(h, h.fate)
	default:
		s.drop(h, "got no answer")
	}
	return allowed
}

// isRequest reports whether h comes from Request, and so holds no call.
func (h *hold) isRequest() bool { return len(h.reasons) > 0 && h.reasons[0].Guard == guardRequest }

// grants returns the narrowest grants that would waive every reason for h. If a
// reason concerns this one call, only destinations are left, so that none is asked about twice.
func (h *hold) grants() (grants []configs.Grant) {
	once := slices.ContainsFunc(h.reasons, func(reason call.Hold) bool { return reason.Grant.Kind == "" })
	for _, reason := range h.reasons {
		if (!once || reason.Grant.Kind == configs.GrantDestination) && !slices.Contains(grants, reason.Grant) {
			grants = append(grants, reason.Grant)
		}
	}
	return grants
}

// allow gives h's session the grants that a decision chooses. It needs s.mu.
func (s *Stage) allow(h *hold, decision, by string) error {
	grants := ipc.Hold{Grants: h.grants()}.SessionGrants(decision)
	if len(grants) == 0 {
		return fmt.Errorf("call %s can only be approved once: the next such call would be held all the same", h.id)
	}
	for _, grant := range grants {
		s.grant(h.call.Session, configs.Granted{Grant: grant, By: by})
	}
	return nil
}
