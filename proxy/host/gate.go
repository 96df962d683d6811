package host

import (
	"context"
	"slices"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/sandbox"
)

// A sandbox's questions go to the windows whose calls are open, and a grant holds
// only for the window that gave it: windows with different grants take turns.

type gateState struct {
	status   *sandbox.Status
	verdicts map[int64]awaitedVerdict
}

type awaitedVerdict struct {
	window  *window
	allowed chan<- bool
}

// concerned returns the windows that the server is working for, or last was.
func (h *host) concerned() []*window {
	if calls := h.work(); len(calls) > 0 {
		return windowsOf(calls)
	}
	if last, _ := h.recent.Last(); slices.Contains(h.windows, last) {
		return []*window{last}
	}
	return slices.Clone(h.windows[:min(1, len(h.windows))])
}

func (h *host) awaitsGrants(r *request) bool {
	return h.gate.status != nil && slices.ContainsFunc(h.calls(), func(other *request) bool {
		return other.window != r.window && !slices.Equal(other.window.hosts, r.window.hosts)
	})
}

// reviewConnections ends those that the windows now concerned do not allow, before a call can use one.
func (h *host) reviewConnections() {
	if status := h.gate.status; status != nil && status.Review != nil {
		status.Review(h.allowedHosts())
	}
}

func (h *host) gateNote(w *window, n note) {
	if n.Hosts != nil {
		w.hosts = slices.Sorted(slices.Values(*n.Hosts))
		h.reviewConnections()
		h.release()
	}
	if v := n.Verdict; v != nil && h.gate.verdicts[v.ID].window == w {
		h.gate.verdicts[v.ID].allowed <- v.Allowed
		delete(h.gate.verdicts, v.ID)
	}
}

func (h *host) dropVerdicts(w *window) {
	for id, awaited := range h.gate.verdicts {
		if awaited.window == w {
			h.gateNote(w, note{Verdict: &verdict{ID: id}})
		}
	}
}

// gate implements sandbox.Gate with the windows' own.
type gate struct{ *host }

func (g gate) Started(status sandbox.Status) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.gate = gateState{status: &status, verdicts: map[int64]awaitedVerdict{}}
	for _, w := range g.windows {
		w.tell(note{Started: &status})
	}
}

func (g gate) Hosts() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.allowedHosts()
}

// allowedHosts returns what every window concerned allows.
func (h *host) allowedHosts() (hosts []string) {
	for i, w := range h.concerned() {
		if i == 0 {
			hosts = slices.Clone(w.hosts)
		}
		hosts = slices.DeleteFunc(hosts, func(host string) bool { return !slices.Contains(w.hosts, host) })
	}
	return hosts
}

// Ask needs the consent of every window concerned, since it may be any one's call that connects.
func (g gate) Ask(ctx context.Context, host configs.Host) bool {
	g.mu.Lock()
	windows := g.concerned()
	verdicts := make(chan bool, len(windows))
	for _, w := range windows {
		g.lastID++
		g.gate.verdicts[g.lastID] = awaitedVerdict{w, verdicts}
		w.tell(note{Ask: &verdict{ID: g.lastID, Host: host}})
	}
	g.mu.Unlock()
	for range windows {
		select {
		case allowed := <-verdicts:
			if !allowed {
				return false
			}
		case <-ctx.Done():
			return false
		}
	}
	return len(windows) > 0
}

func (g gate) Violated(v sandbox.Violation) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, w := range g.concerned() {
		w.tell(note{Violation: &v})
	}
}

// Carried tells one window, so that nothing is counted twice.
func (g gate) Carried(traffic ipc.Traffic) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if windows := g.concerned(); len(windows) > 0 {
		windows[0].tell(note{Traffic: &traffic})
	}
}
