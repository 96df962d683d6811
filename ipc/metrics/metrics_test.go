package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"spine/ipc"
	"spine/store/event"
)

func scrape(t *testing.T, m *Metrics, lines ...string) string {
	t.Helper()
	w := httptest.NewRecorder()
	m.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	for _, line := range lines {
		if !strings.Contains(w.Body.String(), "\n"+line+"\n") {
			t.Errorf("missing: %s", line)
		}
	}
	return w.Body.String()
}

func noServers() []ipc.Server { return nil }

func TestEachCallCountsOnce(t *testing.T) {
	m := New(func() []ipc.Server {
		return []ipc.Server{{Name: "files", State: ipc.ServerReady, Slow: true}, {Name: "git", State: ipc.ServerDown, Restarts: 3, BreakerOpen: true}}
	})
	for _, e := range []event.Event{
		{Type: event.ToolCall, Tool: "write", Outcome: event.OutcomeRunning},
		{Type: event.ToolCall, Tool: "write", Outcome: event.OutcomeForwarded},
		{Type: event.ToolResponse, Tool: "write", Outcome: event.OutcomeOK, Duration: 2 * time.Second, Tokens: 10},
		{Type: event.ToolCall, Tool: "read", Outcome: event.OutcomeOK, Duration: time.Millisecond, Tokens: 5, Saved: 7},
		{Type: event.ToolCall, Tool: "read", Outcome: event.OutcomeRefused, Guard: "jail"},
		{Type: event.PathViolation, Tool: "read", Guard: "jail", Severity: event.SeverityHigh},
		{Type: event.ToolList, Tokens: 1000, Saved: 400},
	} {
		e.Server = "files"
		m.Observe(&e)
	}
	scrape(t, m,
		`spine_calls_total{outcome="ok",server="files",tool="write"} 1`,
		`spine_calls_total{outcome="refused",server="files",tool="read"} 1`,
		`spine_call_duration_seconds_bucket{server="files",le="1"} 1`,
		`spine_call_duration_seconds_count{server="files"} 2`,
		`spine_tokens_total{server="files"} 15`,
		`spine_tokens_saved_total{source="lists"} 400`,
		`spine_tokens_saved_total{source="results"} 7`,
		`spine_refusals_total{guard="jail"} 1`,
		`spine_security_events_total{event_type="path_violation",severity="high"} 1`,
		`spine_server_state{server="git",state="down"} 1`,
		`spine_server_state{server="git",state="ready"} 0`,
		`spine_server_up{server="files"} 1`,
		`spine_server_up{server="git"} 0`,
		`spine_server_slow{server="files"} 1`,
		`spine_server_breaker_open{server="git"} 1`,
		`spine_server_restarts_total{server="git"} 3`,
	)
}

func TestLabelsAreBoundedAndStayText(t *testing.T) {
	m := New(noServers)
	observe := func(server, tool string) {
		m.Observe(&event.Event{Type: event.ToolCall, Outcome: event.OutcomeOK, Server: server, Tool: tool})
	}
	observe("s0", "a\"} 1\n\xff")
	for i := range 2000 {
		observe("s0", fmt.Sprint("tool", i))
	}
	for i := range 2000 {
		observe(fmt.Sprint("s", i), "tool0")
	}
	text := scrape(t, m,
		`spine_calls_total{outcome="ok",server="s0",tool="a\"} 1\n?"} 1`,
		`spine_calls_total{outcome="ok",server="s0",tool="(other)"} 1501`,
		`spine_calls_total{outcome="ok",server="(other)",tool="(other)"} 1900`,
	)
	if n := strings.Count(text, "\nspine_calls_total"); n != maxTools+maxServers+1 {
		t.Errorf("%d series", n)
	}
}

func BenchmarkObserve(b *testing.B) {
	m, e := New(noServers), event.Event{Type: event.ToolCall, Outcome: event.OutcomeOK, Server: "files", Tool: "read", Tokens: 9}
	b.ReportAllocs()
	for b.Loop() {
		m.Observe(&e)
	}
}
