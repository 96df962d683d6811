package approval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spine/ipc"
	"spine/proxy/call"
	"spine/store/event"
)

// Holds returns the calls that wait for a person or for the assistant, oldest first.
func (s *Stage) Holds() []ipc.Hold {
	s.mu.Lock()
	defer s.mu.Unlock()
	holds := make([]ipc.Hold, 0, len(s.holds))
	for _, h := range s.holds {
		if h.state == denied {
			continue
		}
		c := &h.call
		view := ipc.Hold{
			ID: h.id, Call: c.ID, Session: c.Session.ID, Client: c.Session.Client, User: c.Session.User, Project: c.Session.Project,
			Server: c.Tool.Server, Tool: c.Tool.Name, Arguments: h.shown, Paths: c.Access.Paths(),
			Reasons: h.texts(), Advice: h.advice(), Notes: h.notes(), Tainted: slices.ContainsFunc(h.reasons, isCaution),
			Grants: h.grants(), NotUndoable: h.notUndoable,
			Created: h.created, Expires: h.expires, Approved: h.state == approved,
		}
		if h.isRequest() {
			view.Question = h.why()
		}
		if len(h.waiters) > 0 {
			latest := h.waiters[len(h.waiters)-1]
			view.WaitUntil = latest.until
			if latest.away {
				view.FormIn = cmp.Or(c.Session.Program.Title, c.Session.Client, "the client")
			}
		}
		holds = append(holds, view)
	}
	return holds
}

// Decide carries out an ipc.ActionDecide.
func (s *Stage) Decide(command ipc.Command) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := s.find(command.Hold)
	if h == nil {
		return fmt.Errorf("no call %q is held", command.Hold)
	}
	if !h.takes(command.Decision) {
		return fmt.Errorf("call %s %s", h.id, h.fate)
	}
	return s.decide(h, command)
}

func (s *Stage) decide(h *hold, command ipc.Command) error {
	by := cmp.Or(command.By, "the user")
	fate := "was approved by " + by
	switch command.Decision {
	case ipc.DecisionDeny:
		fate = "was denied by " + by
		if reason := strings.TrimSpace(command.Reason); reason != "" {
			fate += ", who says: " + reason
		}
		s.record(h, event.ApprovalDenied, fate)
		s.settle(h, denied, fate)
		return nil
	case ipc.DecisionApprove:
	case ipc.DecisionSession, ipc.DecisionFolder, ipc.DecisionServer:
		if err := s.allow(h, command.Decision, by); err != nil {
			return err
		}
		fate += ", who allowed such calls for this session"
	case ipc.DecisionClear:
		s.deps.Clear(h.call.Session)
		fate += ", who cleared the caution after an injection"
	default:
		return fmt.Errorf("%q is no decision", command.Decision)
	}
	s.record(h, event.ApprovalGranted, fate)
	s.renew(h)
	s.settle(h, approved, fate)
	if command.Decision != ipc.DecisionApprove {
		s.releaseFree()
	}
	return nil
}

// releaseFree releases the pending calls that have no reason left to wait.
func (s *Stage) releaseFree() {
	for _, h := range s.holds {
		if h.state == pending && len(s.reasonsLeft(h)) == 0 {
			s.release(h)
		}
	}
}

func (s *Stage) reasonsLeft(h *hold) []call.Hold {
	scratch := h.call
	if h.isRequest() {
		return ungranted(&scratch, slices.Clone(h.reasons))
	}
	return s.reasons(&scratch)
}

// Paused reports whether every call that is not read-only is held.
func (s *Stage) Paused() bool { return s.paused.Load() }

// Pause begins or ends a pause in the name of a person. At its end, the calls
// that only the pause held go on.
func (s *Stage) Pause(on bool, by string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.paused.Swap(on) == on {
		return
	}
	message := "paused by " + by
	if !on {
		message = "resumed by " + by
	}
	s.deps.Record(event.Event{Type: event.Pause, Guard: guard, Message: message})
	s.releaseFree()
	s.deps.Changed()
}
