package host

import (
	"bytes"
	"fmt"
	"time"

	"spine/proxy/wire"
)

// A server with a handshake keeps the roots that it is given. So once it has asked
// for them, it serves only the windows that name the same roots in the same project.

const (
	methodRoots = "roots/list"
	// rootsWait is how long a window has to name its roots.
	rootsWait = 3 * time.Second
	// rootsPause is how long a server gets to take them in.
	rootsPause = 50 * time.Millisecond
)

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
	decisive bool // a call waits for it, so that no answer means no roots
}

// recallRoots answers the server's question, and reports whether it could.
func (h *host) recallRoots(m wire.Message) bool {
	if h.greeting == nil || wire.Get(h.greeting.Params, "capabilities", "roots") == nil {
		return false
	}
	h.usesRoots = true
	if h.place == "" || h.sole() != nil && !time.Now().Before(h.settledBy) {
		return false
	}
	answer := h.answer
	answer.ID = m.ID
	h.toServer(answer)
	return true
}

// rootsFor returns what the server gets of a window's answer to its own question.
func (h *host) rootsFor(w *window, m wire.Message) wire.Message {
	if !h.usesRoots || m.Error != nil { // a modern client can be asked only during a call
		return m
	}
	h.settle(w, m)
	if w.moved {
		return wire.Errorf(wire.CodeInternal, "the roots have changed; ask again").Reply(m.ID)
	}
	return m
}

func (h *host) askForRoots(w *window, decisive bool) {
	h.lastID++
	w.rootsID, w.rootsDue, w.decisive = fmt.Appendf(nil, `"spine-roots-%d"`, h.lastID), time.Now().Add(rootsWait), decisive
	w.send(wire.Message{ID: w.rootsID, Method: methodRoots})
}

// rootsFrom takes a window's answer to askForRoots.
func (h *host) rootsFrom(w *window, m wire.Message) {
	if w.rootsID == nil || !bytes.Equal(m.ID, w.rootsID) {
		return
	}
	w.rootsID = nil
	if (m.Error == nil || w.decisive) && h.settle(w, m) && m.Error == nil {
		h.toServer(wire.Message{Method: "notifications/roots/list_changed"})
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
	h.place, h.answer, h.settledBy = w.place, answer, time.Now().Add(rootsPause)
	for _, other := range h.windows {
		if other != w && other.greeted && !other.moved {
			h.askForRoots(other, false)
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
	h.askForRoots(w, false)
}

// awaitsRoots reports whether r must wait until its window is known to have the server's roots.
func (h *host) awaitsRoots(r *request) bool {
	w := r.window
	if !h.usesRoots || !w.greeted {
		return false
	}
	if w.rootsID == nil && w.place == "" && r.runs() {
		h.askForRoots(w, true)
	}
	if w.rootsID != nil && !h.releaseAt(w.rootsDue) {
		h.rootsFrom(w, wire.Errorf(wire.CodeInternal, "the client did not name its roots").Reply(w.rootsID))
		h.retry.Reset(0)
		return true
	}
	return w.rootsID != nil || r.runs() && h.releaseAt(h.settledBy)
}
