package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/views/report"
)

func newDashboard(t testing.TB) *Dashboard {
	t.Setenv("SPINE_HOME", t.TempDir())
	config := configs.Default()
	config.TokenBudget.DailyLimit = 1000
	trail, err := store.Open(config)
	if err != nil {
		t.Fatal(err)
	}
	proxies := ipc.Attach(ipc.Observer, ipc.Dir(filepath.Join(t.TempDir(), "run")))
	d := New(Options{Store: trail, Proxies: proxies}, config)
	t.Cleanup(func() {
		d.Close()
		proxies.Close()
		trail.Close()
	})
	return d
}

func get(d *Dashboard, path string) *httptest.ResponseRecorder {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	w := httptest.NewRecorder()
	d.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
	return w
}

func sampleCall(server, tool, outcome string, age, took time.Duration) event.Event {
	return event.Event{
		Time: time.Now().Add(-age), Type: event.ToolCall, Session: "s1", Client: "tester",
		Server: server, Tool: tool, Outcome: outcome, Duration: took, Tokens: 10, Arguments: `{"path":"` + tool + `.txt"}`,
	}
}

func TestAPI(t *testing.T) {
	d := newDashboard(t)
	for _, e := range []event.Event{
		sampleCall("files", "old", event.OutcomeOK, 72*time.Hour, time.Millisecond),
		{Time: time.Now(), Type: event.SessionStart, Session: "s1", Client: "tester"},
		{Time: time.Now(), Type: event.ToolList, Saved: 700},
		sampleCall("files", "read", event.OutcomeOK, 0, time.Millisecond),
		sampleCall("files", "read", event.OutcomeRefused, 0, 0),
		{Time: time.Now(), Type: event.PathViolation, Severity: event.SeverityHigh},
		sampleCall("browser", "open", event.OutcomeError, 0, time.Minute),
	} {
		if err := d.Store.Commit(e); err != nil {
			t.Fatal(err)
		}
	}
	d.Store.Spend(quota.Day(time.Now()), "files", "", 250)
	if err := d.Store.Flush(); err != nil {
		t.Fatal(err)
	}

	for _, test := range []struct{ path, field, want string }{
		{"overview", "[calls,errors,refused,sessions,list_tokens_saved,security,budget.usage_pct]", `[3,1,1,1,700,{"path_violation":1},0.25]`},
		{"overview", "[tools.#.tool_name,servers.#.name,servers.#.slow]", `[["read","open"],["browser","files"],[true,false]]`},
		{"overview?hours=1", "[calls,activity.#]", `[3,60]`},
		{"overview?hours=168&zone=Nowhere/Known", "calls", `4`},
		{"event?id=4", "tool_name", `"read"`},
		{"events?q=tool:=rea", "#", `0`},
		{"events?q=tool:=READ+-status:=refused", "#.id", `[4]`},
		{"events", "#", `7`},
		{"events?only=calls&limit=2", "#.id", `[7,5]`},
		{"events?only=calls&before=5", "#.id", `[4,1]`},
		{"events?only=security", "#.event_type", `["path_violation"]`},
		{"events?q=status:ok+READ.txt", "#.id", `[4]`},
		{"events?q=%27+OR+1=1+--", "#", `0`},
		{"sessions", "#.[client,calls,connected]", `[["tester",4,false]]`},
		{"status", "[proxies,waiting]", `[0,0]`},
	} {
		if got := gjson.Get(get(d, "/api/"+test.path).Body.String(), test.field).Raw; got != test.want {
			t.Errorf("%s: %s is %s, want %s", test.path, test.field, got, test.want)
		}
	}
	for _, path := range []string{"overview?hours=0", "overview?hours=99999", "events?limit=501", "events?before=x", "events?only=x", "sessions?limit=-1"} {
		if w := get(d, "/api/"+path); w.Code != http.StatusBadRequest || !strings.Contains(w.Body.String(), " must be ") {
			t.Errorf("%s: %d %s", path, w.Code, w.Body)
		}
	}
}

func TestColumnsFollowTheVisitorsClock(t *testing.T) {
	// In the last 30 days of each, the clocks changed: in Santiago at midnight, and on Lord Howe by half an hour.
	for name, day := range map[string]string{"America/Santiago": "2026-09-08", "Australia/Lord_Howe": "2026-04-06", "Europe/Berlin": "2026-10-26"} {
		zone, _ := time.LoadLocation(name)
		now, _ := time.ParseInLocation(time.DateTime, day+" 12:34:56", zone)
		since := report.PeriodStart(now, 720)
		all := edges(since, now)
		if len(all) != 32 || !all[0].Equal(since) {
			t.Fatalf("%s: %d edges from %v", name, len(all), all[0])
		}
		for i, edge := range all[1:31] {
			if at := edge.In(zone); at.Day() == edge.Add(-time.Second).In(zone).Day() || at.Day() == all[i].In(zone).Day() {
				t.Errorf("%s: a day begins at %v", name, at)
			}
		}
	}
}

func TestStatusAndMetricsFollowTheTrail(t *testing.T) {
	d := newDashboard(t)
	for calls := 1; calls <= 2; calls++ {
		seen := gjson.Get(get(d, "/api/status").Body.String(), "version").Str
		if err := d.Store.Commit(sampleCall("files", "read", event.OutcomeOK, 0, time.Millisecond)); err != nil {
			t.Fatal(err)
		}
		if gjson.Get(get(d, "/api/status").Body.String(), "version").Str == seen {
			t.Error("a new row left the version as it was")
		}
		want := fmt.Sprintf(`spine_calls_total{outcome="ok",server="files",tool="read"} %d`, calls)
		if got := get(d, "/metrics").Body.String(); !strings.Contains(got, want) {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
}

func TestMetricsCountALongTrailOnce(t *testing.T) {
	d := newDashboard(t)
	first := sampleCall("files", "write", event.OutcomeRefused, 0, 0)
	first.Guard, first.Tokens, first.Saved = "jail", 7, 5
	d.Store.Append(first)
	d.Store.Append(sampleCall("slow", "read", event.OutcomeOK, 0, 2*time.Second))
	const manyRows = 10_000 // so that a tally is saved
	for range manyRows + 1 {
		d.Store.Append(event.Event{Type: event.PolicyDeny, Severity: event.SeverityLow})
	}
	if err := d.Store.Flush(); err != nil {
		t.Fatal(err)
	}
	got := get(d, "/metrics").Body.String()
	for _, want := range []string{
		`calls_total{outcome="refused",server="files",tool="write"} 1`, `refusals_total{guard="jail"} 1`,
		`tokens_total{server="files"} 7`, `saved_total{source="results"} 5`, `seconds_sum{server="slow"} 2`,
		fmt.Sprint(`events_total{event_type="policy_deny",severity="low"} `, manyRows+1),
	} {
		if !strings.Contains(got, want+"\n") {
			t.Errorf("%s is missing from %s", want, got)
		}
	}
}

func TestAProxyHasTheLastWordOnSlowness(t *testing.T) {
	slow := store.Use{Calls: 1, Avg: time.Minute}
	all := servers([]store.Group{{Server: "recovered", Use: slow}, {Server: "unused", Use: slow}},
		[]ipc.Server{{Name: "recovered", Calls: 9}, {Name: "unused"}, {Name: "new", Calls: 1, Slow: true}}, time.Second)
	var got []string
	for _, s := range all {
		got = append(got, fmt.Sprint(s.Name, " ", s.Slow))
	}
	if want := "new true, recovered false, unused true"; strings.Join(got, ", ") != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func BenchmarkMillionRows(b *testing.B) {
	const rows, span = 1_000_000, 30 * 24 * time.Hour
	d := newDashboard(b)
	for i := range rows {
		e := sampleCall(fmt.Sprint("server", i%8), fmt.Sprint("tool", i%40), event.OutcomeOK, span/rows*time.Duration(rows-i), time.Millisecond)
		e.Session, e.Result = fmt.Sprint("session", i/500), strings.Repeat("a line of an ordinary result ", 8)
		if i%100 == 0 {
			e.Type, e.Outcome, e.Severity = event.PathViolation, "", event.SeverityHigh
		}
		d.Store.Append(e)
	}
	if err := d.Store.Flush(); err != nil {
		b.Fatal(err)
	}
	if err := d.Store.Index(b.Context()); err != nil { // as the proxies do between calls
		b.Fatal(err)
	}
	fetch := func(b *testing.B, d *Dashboard, path string) {
		if w := get(d, path); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
	}
	b.Run("first scrape", func(b *testing.B) {
		for b.Loop() {
			fresh := New(d.Options, d.config.Load())
			fetch(b, fresh, "/metrics")
			fresh.Close()
		}
	})
	fetch(b, d, "/metrics")
	for _, path := range []string{
		"metrics", "api/status", "api/sessions", "api/overview?hours=1", "api/overview", "api/overview?hours=168", "api/overview?hours=720",
		"api/overview?hours=720&zone=Asia/Kolkata", "api/projects", "api/event?id=500000", "api/completions?q=tool:t",
		"api/events?only=calls", "api/events?only=calls&before=500000", "api/events?only=security",
		"api/events?q=session:session1000", "api/events?q=tool:absent", "api/events?q=ordinary", "api/events?q=absent",
	} {
		b.Run(path, func(b *testing.B) {
			for b.Loop() {
				fetch(b, d, "/"+path)
			}
		})
	}
}
