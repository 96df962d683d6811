package host

import (
	"bytes"
	"fmt"
	"time"

	"spine/proxy/origin"
	"spine/proxy/wire"
)

// A server with a handshake keeps the roots that it is given. So once it has asked
// for them, it serves only the windows that name the same roots in the same project.

// rootsWait is how long a window has to name its roots.
const rootsWait = 3 * time.Second

type roots struct {
	usesRoots bool
	place     string       // that of the windows which it serves; empty until one has answered
	answer    wire.Message // of those windows
	settledBy time.Time
}

type windowRoots struct {
	place    string // stands for its project and its roots; empty while those are not known
	rootsID  []byte // of the host's open question
	rootsDue time.Time
	// refusal counts only once a call comes, since a modern client can be asked no sooner.
	refusal []byte
}

// knowsRoots reports whether the last answer will do. A window that is alone is asked again, as it would be without spine.
func (h *host) knowsRoots() bool {
	return h.place != "" && (h.sole() == nil || time.Now().Before(h.settledBy))
}

// rootsFor returns what the server gets of a window's answer to its own question.
func (h *host) rootsFor(w *window, m wire.Message) wire.Message {
	w.refusal = m.Error
	if !h.usesRoots || m.Error != nil {
		return m
	}
	h.settle(w, m)
	if w.moved {
		return wire.Errorf(wire.CodeInternal, "the roots have changed; ask again").Reply(m.ID)
	}
	return m
}

func (h *host) askForRoots(w *window) {
	h.lastID++
	w.rootsID, w.rootsDue = fmt.Appendf(nil, `"spine-roots-%d"`, h.lastID), time.Now().Add(rootsWait)
	w.send(wire.Message{ID: w.rootsID, Method: origin.MethodRoots})
}

// rootsFrom takes a window's answer to askForRoots.
func (h *host) rootsFrom(w *window, m wire.Message) {
	if w.rootsID == nil || !bytes.Equal(m.ID, w.rootsID) {
		return
	}
	w.rootsID, w.refusal = nil, m.Error
	if m.Error != nil {
		return
	}
	if changed := h.settle(w, m); changed {
		h.toServer(wire.Message{Method: origin.RootsChanged})
	}
}

// settle places a window by its answer, and reports whether the server's roots are now others.
func (h *host) settle(w *window, answer wire.Message) (changed bool) {
	w.place = digest(w.Checkout, string(wire.Get(answer.Result, "roots")))
	switch {
	case w.place == h.place:
		return false
	case h.place != "" && (h.sole() != w || answer.Error != nil || !w.called && h.callers > 0):
		h.move(w, w.place)
		return false
	}
	h.place, h.answer, h.settledBy = w.place, answer, time.Now().Add(origin.RootsPause)
	for _, other := range h.windows {
		if other != w && other.greeted && !other.moved {
			h.askForRoots(other)
		}
	}
	return true
}

func (h *host) rootsChanged(w *window, m wire.Message) {
	if !h.usesRoots {
		h.toServer(m)
		return
	}
	w.place = ""
	h.askForRoots(w)
}

// awaitsRoots reports whether r must wait until its window is known to have the server's roots.
func (h *host) awaitsRoots(r *request) bool {
	w := r.window
	if !h.usesRoots || !w.greeted {
		return false
	}
	if w.rootsID != nil && !h.releaseAt(w.rootsDue) {
		w.refusal = wire.Errorf(wire.CodeInternal, "the client did not name its roots").Reply(nil).Error
		w.rootsID = nil
	}
	switch {
	case w.rootsID != nil || w.place != "" || !r.runs():
	case w.refusal != nil:
		h.settle(w, wire.Message{Error: w.refusal})
	default:
		h.askForRoots(w)
		h.releaseAt(w.rootsDue)
	}
	return w.rootsID != nil || r.runs() && h.releaseAt(h.settledBy)
}
