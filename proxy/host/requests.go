package host

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"spine/proxy/call"
	"spine/proxy/origin"
	"spine/proxy/wire"
)

// request is a window's request, or with no window the host's own.
type request struct {
	wire.Message // as the window sent it
	window       *window
	id           int64 // that the server got; 0 while it waits
	token        []byte
	tool         string
	began        time.Time
	asked        bool // a question may have been its doing
	state        state
	done         func(response wire.Message) // if set, it sees the response first
}

type state int

const (
	stateOpen state = iota
	stateAnswered
	stateAbandoned
)

// isCall reports whether a client waits for r, so that a question or a log line may be about it.
func (r *request) isCall() bool { return r.runs() || r.Method == "completion/complete" }

// runs reports whether r has the server act.
func (r *request) runs() bool {
	kind := call.Kind(r.Method)
	return kind == call.KindTool || kind == call.KindResource || kind == call.KindPrompt
}

func (h *host) fromWindow(w *window, m wire.Message) {
	switch {
	case m.IsResponse():
		h.answerFrom(w, m)
	case m.IsRequest():
		r := &request{Message: m, window: w}
		w.requests[wire.Number(m.ID)] = r
		h.waiting = append(h.waiting, r)
	case m.Method == "notifications/cancelled":
		if r := w.requests[wire.Number(wire.Get(m.Params, "requestId"))]; r != nil {
			h.cancel(r, wire.Text(wire.Get(m.Params, "reason")))
		}
	case m.Method == "notifications/initialized":
		h.initialized(w, m)
	case m.Method == origin.RootsChanged:
		h.rootsChanged(w, m)
	case m.Method == "notifications/progress", h.sole() == w: // no window speaks for all
		h.toServer(m)
	}
	h.release()
}

// release sends the waiting requests that may go, in the order they came.
func (h *host) release() {
	h.waiting = slices.DeleteFunc(h.waiting, func(r *request) bool {
		if strings.HasPrefix(r.Method, "tasks/") {
			h.followTask(r)
			return true
		}
		if !r.window.moved && h.mustWait(r) {
			return false
		}
		h.dispatch(r)
		return true
	})
}

func (h *host) mustWait(r *request) bool {
	return h.awaitsOpening(r) || h.awaitsRoots(r) || r.isCall() && (h.awaitsTurn(r) || h.awaitsGrants(r))
}

func (h *host) dispatch(r *request) {
	if r.window.moved {
		h.turnAway(r)
		return
	}
	switch r.Method {
	case methodInitialize:
		h.initialize(r)
	case methodDiscover:
		h.discover(r)
	case methodListen:
		h.startListening(r)
	case "resources/subscribe":
		h.subscribe(r)
	case "resources/unsubscribe":
		h.unsubscribe(r)
	case "logging/setLevel":
		h.setLevel(r)
	default:
		h.forward(r)
	}
}

// releaseAt reports whether t is still to come, and then has release run again by it.
func (h *host) releaseAt(t time.Time) bool {
	const soonest = 50 * time.Millisecond // one timer serves all, and an earlier time may be due
	left := time.Until(t)
	if left > 0 {
		h.retry.Reset(min(left, soonest))
	}
	return left > 0
}

func (h *host) turnAway(r *request) {
	delete(r.window.requests, wire.Number(r.ID))
	r.window.tell(note{Unsent: wire.Number(r.ID)})
}

// forward sends r under an id of the host's, which is its progress token too.
func (h *host) forward(r *request) {
	h.lastID++
	r.id, r.began, h.open[h.lastID] = h.lastID, time.Now(), r
	m := r.Message
	m.ID = strconv.AppendInt(nil, r.id, 10)
	r.token = wire.Get(m.Params, "_meta", "progressToken")
	if r.token != nil {
		m.Params = wire.SetMeta(m.Params, "progressToken", m.ID)
	}
	if r.isCall() {
		h.noteCaller(r.window)
	}
	h.toServer(m)
}

func (h *host) noteCaller(w *window) {
	if !w.called {
		w.called = true
		h.callers++
	}
	if last, _ := h.recent.Last(); last != nil && !slices.Equal(last.hosts, w.hosts) {
		h.reviewConnections()
	}
}

// own makes a request of the host's own, whose response nobody needs.
func (h *host) own(method string, params []byte) *request {
	r := &request{Message: wire.Message{Method: method, Params: params}}
	h.forward(r)
	return r
}

// reply gives r's window a response.
func (r *request) reply(m wire.Message) {
	if w := r.window; w != nil {
		m.ID = r.ID
		delete(w.requests, wire.Number(r.ID))
		w.send(m)
	}
}

func (h *host) answered(m wire.Message) {
	id := wire.Number(m.ID)
	r := h.open[id]
	if r == nil {
		h.recent.Answered(id)
		return
	}
	h.finish(r, stateAnswered)
	if r.done != nil {
		r.done(m)
	}
	r.reply(m)
	if r.isCall() {
		h.noteTask(r, m.Result)
		h.learnFrom(r)
	}
	h.placeQuestions()
	h.release()
}

func (h *host) finish(r *request, how state) {
	delete(h.open, r.id)
	r.state = how
	if r.isCall() {
		h.recent.Note(r.window, r.id, how == stateAbandoned)
	}
}

// cancel ends a window's request with no response.
func (h *host) cancel(r *request, reason string) {
	delete(r.window.requests, wire.Number(r.ID))
	switch {
	case slices.Contains(h.waiting, r):
		h.waiting = slices.DeleteFunc(h.waiting, func(other *request) bool { return other == r })
	case r.Method == methodListen:
		h.stopListening(r)
	case r.Method == methodInitialize: // the next window needs its answer
		r.window = nil
	default:
		h.abandon(r, reason)
		h.placeQuestions()
	}
}

func (h *host) abandon(r *request, reason string) {
	h.finish(r, stateAbandoned)
	h.toServer(wire.Message{Method: "notifications/cancelled", Params: wire.Marshal(wire.Object{"requestId": r.id, "reason": reason})})
}

// calls returns the open requests that a client waits for.
func (h *host) calls() (calls []*request) {
	for _, r := range h.open {
		if r.isCall() {
			calls = append(calls, r)
		}
	}
	return calls
}

// work returns the open calls, and those that live on as tasks.
func (h *host) work() []*request { return slices.AppendSeq(h.calls(), maps.Values(h.tasks)) }

// windowsOf returns the windows that some requests come from.
func windowsOf(requests []*request) (windows []*window) {
	for _, r := range requests {
		if !slices.Contains(windows, r.window) {
			windows = append(windows, r.window)
		}
	}
	return windows
}
