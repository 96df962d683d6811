package host

import (
	"slices"
	"time"

	"spine/proxy/origin"
	"spine/proxy/wire"
)

// A server with a handshake does not say which call its question comes from. The
// host never guesses. It keeps the case rare, by letting calls that may ask take turns.

const (
	// headStart is how long a call to an untried tool has the server to itself, to ask in.
	headStart    = 250 * time.Millisecond
	maxQuestions = 1024
)

type questions struct {
	put      map[string]*question // by their raw ids
	unplaced []*question
	asks     map[string]bool // for each tool that has been tried, whether it has asked
}

// question is a request of the server's.
type question struct {
	wire.Message
	candidates []*request // the calls that it may come from
	window     *window
}

func (r *request) toolName() string {
	if r.tool == "" {
		r.tool = r.Method + " " + wire.Text(wire.Get(r.Params, "name"))
	}
	return r.tool
}

func (q *questions) learn(r *request, asks bool) {
	if q.asks == nil {
		q.asks = map[string]bool{}
	}
	q.asks[r.toolName()] = q.asks[r.toolName()] || asks
}

// learnFrom takes a call that has been answered.
func (h *host) learnFrom(r *request) {
	if !r.asked && h.hello != nil {
		h.learn(r, false)
	}
}

// awaitsTurn reports whether a call must wait for one of another window.
func (h *host) awaitsTurn(r *request) bool {
	if len(h.open) == 0 || len(h.windows) == 1 || !h.greetedWith("elicitation") && !h.greetedWith("sampling") {
		return false
	}
	for _, other := range h.open {
		if other.window == r.window || !other.isCall() {
			continue
		}
		asks, tried := h.asks[other.toolName()]
		if asks && h.asks[r.toolName()] || !tried && !other.asked && h.releaseAt(other.began.Add(headStart)) {
			return true
		}
	}
	return false
}

func (h *host) asked(m wire.Message) {
	q := &question{Message: m, candidates: h.calls()}
	h.usesRoots = h.usesRoots || m.Method == origin.MethodRoots && h.greetedWith("roots")
	switch task := h.taskOf(m.Params); {
	case m.Method == "ping":
		h.toServer(wire.Message{ID: m.ID, Result: []byte("{}")})
	case h.put[string(m.ID)] != nil || len(h.put)+len(h.unplaced) >= maxQuestions:
		h.toServer(wire.Errorf(wire.CodeInvalidRequest, "the id is in use, or more than %d requests are open", maxQuestions).Reply(m.ID))
	case m.Method == origin.MethodRoots && h.knowsRoots():
		h.toServer(wire.Message{ID: m.ID, Result: h.answer.Result, Error: h.answer.Error})
	case task != nil:
		h.putTo(task.window, q)
	case wire.Get(m.Params, "_meta", wire.MetaRelatedTask) != nil:
		h.toServer(origin.ErrNobodyToAsk.Reply(m.ID))
	default:
		h.unplaced = append(h.unplaced, q)
		h.placeQuestions()
		h.release()
	}
}

// placeQuestions puts each question whose calls have come down to one window's:
// a call that has been answered was not waiting for it.
func (h *host) placeQuestions() {
	unplaced := len(h.unplaced)
	h.unplaced = slices.DeleteFunc(h.unplaced, func(q *question) bool {
		abandoned := slices.ContainsFunc(q.candidates, func(r *request) bool { return r.state == stateAbandoned })
		q.candidates = slices.DeleteFunc(q.candidates, func(r *request) bool { return r.state == stateAnswered })
		windows := windowsOf(q.candidates)
		if len(windows) > 1 && !abandoned && unplaced < len(q.candidates) {
			return false
		}
		for _, r := range q.candidates {
			r.asked = q.Method != origin.MethodRoots
			if r.asked && (len(q.candidates) == 1 || len(windows) > 1) {
				h.learn(r, true)
			}
		}
		if len(windows) == 0 {
			windows = h.standIn(q)
		}
		switch {
		case len(windows) == 0 || !slices.Contains(h.windows, windows[0]):
			h.toServer(origin.ErrNobodyToAsk.Reply(q.ID))
		case len(windows) > 1 || q.Method != origin.MethodRoots && h.recent.AbandonedByAnother(windows[0]):
			h.toServer(origin.ErrAmbiguous.Reply(q.ID))
		default:
			h.putTo(windows[0], q)
		}
		return true
	})
}

// standIn returns who takes a question that comes outside any call, if anyone.
func (h *host) standIn(q *question) []*window {
	if q.Method == origin.MethodRoots { // any one that has greeted it will do, since those with other roots then move
		i := slices.IndexFunc(h.windows, func(w *window) bool { return w.greeted && !w.moved })
		return h.windows[max(i, 0) : i+1]
	}
	if audience := h.audience(true); len(audience) == 1 {
		return audience
	}
	return nil
}

func (h *host) putTo(w *window, q *question) {
	if h.put == nil {
		h.put = map[string]*question{}
	}
	q.window, h.put[string(q.ID)] = w, q
	w.send(q.Message)
}

// answerFrom takes a window's response.
func (h *host) answerFrom(w *window, m wire.Message) {
	q := h.put[string(m.ID)]
	if q == nil || q.window != w {
		h.rootsFrom(w, m)
		return
	}
	delete(h.put, string(m.ID))
	if q.Method == origin.MethodRoots {
		m = h.rootsFor(w, m)
	}
	h.toServer(m)
}

// withdrawn takes the server's cancellation of a question.
func (h *host) withdrawn(m wire.Message) {
	id := string(wire.Get(m.Params, "requestId"))
	h.unplaced = slices.DeleteFunc(h.unplaced, func(q *question) bool { return string(q.ID) == id })
	if q := h.put[id]; q != nil {
		delete(h.put, id)
		q.window.send(m)
	}
}

func (h *host) dropQuestions(w *window) {
	for id, q := range h.put {
		if q.window == w {
			delete(h.put, id)
			h.toServer(origin.ErrNobodyToAsk.Reply(q.ID))
		}
	}
}
