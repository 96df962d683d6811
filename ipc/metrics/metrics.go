// Package metrics counts events and reports them, with the health of servers,
// to Prometheus. A Metrics is safe for concurrent use.
package metrics

import (
	"net/http"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
)

// Servers choose the names of their tools, so these bound the labels. What
// comes later is counted under other.
const (
	maxServers = 100
	maxTools   = 500
	maxLabel   = 128 // bytes
	other      = "(other)"
)

// Metrics is the http.Handler of /metrics.
type Metrics struct {
	http.Handler
	calls, tokens, saved, added, refusals, security *prometheus.CounterVec
	durations                                       *durations

	series  sync.Map // of *series by callKey
	mu      sync.Mutex
	servers map[string]bool
	tools   map[callKey]bool
}

type callKey struct{ server, tool, outcome string }

// series is where one kind of call is counted.
type series struct {
	calls, tokens prometheus.Counter
	duration      *histogram
}

// New returns metrics with nothing counted. It calls servers at each scrape.
func New(servers func() []ipc.Server) *Metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		vector := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		registry.MustRegister(vector)
		return vector
	}
	m := &Metrics{
		Handler:   promhttp.HandlerFor(registry, promhttp.HandlerOpts{}),
		calls:     counter("spine_calls_total", "Finished calls.", "server", "tool", "outcome"),
		tokens:    counter("spine_tokens_total", "Estimated tokens of calls and their results.", "server"),
		saved:     counter("spine_tokens_saved_total", "Estimated tokens kept from the model.", "source"),
		added:     counter("spine_tokens_added_total", "Estimated tokens that spine's own tools and notices cost.", "source"),
		refusals:  counter("spine_refusals_total", "Calls that a guard refused.", "guard"),
		security:  counter("spine_security_events_total", "Security events.", "event_type", "severity"),
		durations: newDurations(),
		servers:   map[string]bool{},
		tools:     map[callKey]bool{},
	}
	registry.MustRegister(m.durations, newHealth(servers))
	return m
}

// Observe counts e. It does not keep e, and takes no lock for an ordinary call.
func (m *Metrics) Observe(e *event.Event) {
	m.Add(&store.TallyGroup{
		TallyKey: store.TallyKey{Type: e.Type, Server: e.Server, Tool: e.Tool, Outcome: e.Outcome, Severity: e.Severity, Guard: e.Guard},
		Rows:     1, Tokens: int64(e.Tokens), Saved: int64(max(e.Saved, 0)), Added: int64(max(-e.Saved, 0)), Duration: e.Duration,
	})
}

func (m *Metrics) addSaving(source string, g *store.TallyGroup) {
	if g.Saved > 0 {
		m.saved.WithLabelValues(source).Add(float64(g.Saved))
	}
	if g.Added > 0 {
		m.added.WithLabelValues(source).Add(float64(g.Added))
	}
}

// Add counts a group of rows.
func (m *Metrics) Add(g *store.TallyGroup) {
	rows := float64(max(g.Rows, 0))
	if g.Severity != "" {
		m.security.WithLabelValues(label(g.Type), label(g.Severity)).Add(rows)
	}
	if g.Type == event.ToolList {
		m.addSaving("lists", g)
	}
	if row := (event.Event{Type: g.Type, Outcome: g.Outcome}); !row.Finished() {
		return
	}
	s := m.seriesOf(callKey{g.Server, g.Tool, g.Outcome})
	s.calls.Add(rows)
	s.tokens.Add(float64(max(g.Tokens, 0)))
	m.addSaving("results", g)
	switch g.Outcome {
	case event.OutcomeOK, event.OutcomeError, event.OutcomeFailed:
		s.duration.add(g)
	case event.OutcomeRefused:
		m.refusals.WithLabelValues(label(g.Guard)).Add(rows)
	}
}

func (m *Metrics) seriesOf(key callKey) *series {
	if known, ok := m.series.Load(key); ok {
		return known.(*series)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if !admit(m.servers, key.server, maxServers) {
		key.server, key.tool = other, other
	} else if !admit(m.tools, callKey{server: key.server, tool: key.tool}, maxTools) {
		key.tool = other
	}
	if known, ok := m.series.Load(key); ok {
		return known.(*series)
	}
	server := label(key.server)
	s := &series{
		calls:    m.calls.WithLabelValues(server, label(key.tool), label(key.outcome)),
		tokens:   m.tokens.WithLabelValues(server),
		duration: m.durations.of(server),
	}
	m.series.Store(key, s)
	return s
}

// admit adds key to a set if there is room, and reports whether it is in it.
func admit[K comparable](set map[K]bool, key K, room int) bool {
	if len(set) < room {
		set[key] = true
	}
	return set[key]
}

// label makes outside text a valid label value; the library panics on any other.
func label(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxLabel)], "?") }
