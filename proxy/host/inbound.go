package host

import (
	"slices"
	"strings"
	"time"

	"spine/proxy/origin"
	"spine/proxy/wire"
)

// Receive implements transport.Receiver.
func (h *host) Receive(line, _ []byte) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for part := range wire.Batch(line) {
		switch m, err := wire.Parse(part); {
		case err != nil && wire.MeansToRespond(part) && h.open[wire.Number(m.ID)] != nil:
			h.answered(wire.Errorf(err.Code, "the server's answer is not valid JSON-RPC: %v", err).Reply(m.ID))
		case err != nil:
			h.tellStderr("stdout: " + string(part[:min(len(part), 4096)]))
		case m.IsResponse():
			h.answered(m)
		case m.IsRequest():
			h.asked(m)
		default:
			h.notified(m)
		}
	}
}

// Dropped implements transport.Receiver.
func (h *host) Dropped(err *wire.OversizeError) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if err.Response {
		h.answered(wire.Errorf(wire.CodeInternal, "the server gave no result: %v", err).Reply(err.ID))
	} else if err.ID != nil {
		h.toServer(wire.Errorf(wire.CodeInvalidRequest, "%v", err).Reply(err.ID))
	}
}

func (h *host) notified(m wire.Message) {
	switch task := h.taskOf(m.Params); {
	case m.Method == "notifications/progress":
		h.progressed(m)
	case m.Method == "notifications/cancelled":
		h.withdrawn(m)
	case m.Method == "notifications/subscriptions/acknowledged":
		h.acknowledged(m)
	case m.Method == "notifications/resources/updated":
		h.updated(m)
	case strings.HasSuffix(m.Method, "/list_changed"):
		sendToEach(h.windows, m)
	case task != nil:
		task.window.send(m)
	case wire.TaskID(m.Params) != nil: // of a task that is over
	default:
		sendToEach(h.audience(m.Method == "notifications/message"), m)
	}
}

func sendToEach(windows []*window, m wire.Message) {
	for _, w := range windows {
		w.send(m)
	}
}

func (h *host) progressed(m wire.Message) {
	id := wire.Number(wire.Get(m.Params, "progressToken"))
	r := h.open[id]
	if r == nil {
		r = h.taskFrom(id)
	}
	if r != nil && r.token != nil && r.window != nil {
		m.Params = wire.Set(m.Params, "progressToken", r.token)
		r.window.send(m)
	}
}

// audience returns the windows that may hear what names no call: nobody, if it
// may be about the call of one window or of another. A log line may be about a
// call however late it comes.
func (h *host) audience(log bool) []*window {
	calls := h.work()
	last, ended := h.recent.Last()
	since := time.Now().Add(-origin.Aftermath)
	switch callers := windowsOf(calls); {
	case len(callers) > 1:
		return nil
	case len(callers) == 1:
		last, since = callers[0], slices.MinFunc(calls, func(a, b *request) int { return a.began.Compare(b.began) }).began
	case last == nil, !log && ended.Before(since):
		return h.windows
	case ended.Before(since) && h.callers > 1:
		return nil
	}
	if h.recent.Overlapped(last, since) || h.recent.AbandonedByAnother(last) {
		return nil
	}
	return []*window{last}
}

// heard takes a line of the server's stderr.
func (h *host) heard(line string) { h.locked(func() { h.tellStderr(line) })() }

func (h *host) tellStderr(line string) {
	audience := h.audience(true)
	for _, w := range h.windows {
		w.tell(note{Stderr: &Stderr{Line: line, Foreign: !slices.Contains(audience, w)}})
	}
}
