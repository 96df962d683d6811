// Package trail tests the audit trail, the budget and the reports through the binary.
package trail

import (
	"bufio"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/configs"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/testdata/wait"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// seed puts rows into a home's store, as a proxy would have, and returns its path.
func seed(t testing.TB, h *harness.Home, events ...event.Event) string {
	t.Setenv("SPINE_HOME", h.Dir)
	t.Setenv(store.KeyVariable, "")
	s, err := store.Open(configs.Default())
	must(t, err)
	for _, e := range events {
		s.Append(e)
		s.Spend(quota.Day(e.Time), e.Server, e.User, int64(e.Tokens))
	}
	must(t, s.Flush())
	must(t, s.Index(t.Context())) // as the proxies do between calls
	must(t, s.Close())
	return s.Name()
}

func called(ago time.Duration, session, tool string, millis time.Duration) event.Event {
	return event.Event{
		Time: time.Now().Add(-ago), Type: event.ToolCall, Session: session, Client: "claude", Server: "files", Tool: tool,
		Outcome: event.OutcomeOK, Duration: millis * time.Millisecond, Tokens: 100, Arguments: `{"path":"a.txt"}`,
	}
}

const hostileTool = "=cmd|'/c calc'!A1\x1b[2J"

// history has rows 1 to 7.
func history() []event.Event {
	return []event.Event{
		called(72*time.Hour, "old-session", "read_file", 50),
		called(150*time.Minute, "aaaa-1111", "read_file", 2),
		called(0, "aaaa-1111", "read_file", 4),
		called(0, "bbbb-2222", "read_file_lines", 9),
		{Type: event.PolicyDeny, Session: "bbbb-2222", Server: " @web", Tool: hostileTool, Severity: event.SeverityMedium, Message: "denied,\n\"really\""},
		{Type: event.ApprovalGranted, Session: "bbbb-2222"},
		{Type: event.ToolList, Saved: 700},
	}
}

// succeed runs spine, and returns its standard output.
func succeed(t testing.TB, h *harness.Home, args ...string) string {
	t.Helper()
	out := h.Run(args...)
	if out.Code != 0 {
		t.Fatalf("spine %v: %+v", args, out)
	}
	return out.Stdout
}

func wantJSON(t *testing.T, text string, values map[string]string) {
	t.Helper()
	for path, want := range values {
		if got := gjson.Get(text, path+"|@ugly").Raw; got != want || !json.Valid([]byte(text)) {
			t.Errorf("%s is %s, want %s, in %s", path, got, want, text)
		}
	}
}

func openDB(t *testing.T, path string) *sql.DB {
	db, err := sql.Open("sqlite", path+"?_busy_timeout=10000")
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}

func tamper(t *testing.T, path, statements string) {
	_, err := openDB(t, path).Exec(statements)
	must(t, err)
}

func TestAuditFlags(t *testing.T) {
	h := harness.NewHome(t)
	path := seed(t, h, history()...)
	for flags, ids := range map[string]string{
		"-n 2": "[6,7]", "--last 0": "[]", "-e tool_call -n 3": "[2,3,4]", "--event policy_deny,tool_list": "[5,7]", "-t read_file": "[1,2,3]",
		"--tool read_*s": "[4]", "--security-only": "[5]", "-s bbbb": "[4,5,6]", "--session aaaa-1111 -t none": "[]",
	} {
		wantJSON(t, succeed(t, h, append([]string{"audit", "--json"}, strings.Fields(flags)...)...), map[string]string{"#.id": ids})
	}
	wantJSON(t, succeed(t, h, "audit", "--sessions", "--json", "-n", "2"), map[string]string{"#.session_id": `["aaaa-1111","bbbb-2222"]`, "#.calls": "[2,1]"})

	table := succeed(t, harness.NewHome(t), "audit", "--db", path)
	if strings.Count(table, "\n") != 8 || strings.Contains(table, "\x1b") || !strings.Contains(table, `calc'!A1\x1b[2J`) {
		t.Errorf("got\n%s", table)
	}
	if sessions := succeed(t, h, "audit", "--sessions"); !strings.Contains(sessions, "old-session") {
		t.Errorf("got\n%s", sessions)
	}
}

func TestMistakesInAReportCommand(t *testing.T) {
	h := harness.NewHome(t)
	path := seed(t, h, history()...)
	for command, code := range map[string]int{
		"audit -n -1": 2, "audit --prune 1 -t read_file": 2, "audit --verify --prune 1": 2, "analytics --hours 0": 2, "export -f xml": 2,
		"audit --db typo.db": 1, "export --db " + h.Write("notes.txt", "not a store at all"): 1, "export -o " + path: 1,
	} {
		if out := h.Run(strings.Fields(command)...); out.Code != code || out.Stdout != "" || out.Stderr == "" {
			t.Errorf("%s: %+v", command, out)
		}
	}
	succeed(t, h, "audit", "--verify")
}

func TestReportsOfNoRowsAreValid(t *testing.T) {
	h := harness.NewHome(t)
	for _, command := range []string{"audit --json", "audit --sessions --json", "export -f json"} {
		wantJSON(t, succeed(t, h, strings.Fields(command)...), map[string]string{"@this": "[]"})
	}
	wantJSON(t, succeed(t, h, "analytics", "--json-output"), map[string]string{"total_calls": "0", "tools": "[]", "security_events": "[]", "hourly_activity": "[]"})
	if header := succeed(t, h, "export"); !strings.HasPrefix(header, "timestamp,event_type,tool_name,server_name,details,session_id,created_at,") {
		t.Errorf("got %q", header)
	}
	succeed(t, h, "analytics")
	succeed(t, h, "audit", "--verify")
}

func TestAnalytics(t *testing.T) {
	h := harness.NewHome(t).Config("[token_budget]\ndaily_limit = 1000")
	seed(t, h, history()...)
	figures := succeed(t, h, "analytics", "--json-output")
	used := gjson.Get(figures, "token_budget.tokens_used").Int() // row 2 may be of yesterday
	wantJSON(t, figures, map[string]string{
		"period_hours": "24", "total_calls": "3", "avg_latency_ms": "5", "tokens_saved": "700", "hitl": `{"confirmed":1,"denied":0}`,
		"tools.0.[tool_name,calls,avg_ms,min_ms,max_ms]": `["read_file",2,3,2,4]`, "security_events": `[{"event_type":"policy_deny","cnt":1}]`,
		"hourly_activity": `[{"hour_offset":21,"calls":1},{"hour_offset":23,"calls":2}]`,
		"token_budget.[daily_limit,tokens_remaining,usage_pct]": fmt.Sprintf("[1000,%d,0.%d]", 1000-used, used/100),
	})
	for hours, calls := range map[string]string{"1": "2", "100": "4", "999999999": "4"} {
		wantJSON(t, succeed(t, h, "analytics", "--json-output", "--hours", hours), map[string]string{"total_calls": calls})
		charts := succeed(t, h, "analytics", "--hours", hours)
		for _, text := range []string{calls + " calls in the last", "Use", "Latency", "Tokens", "Savings", "Budget", "━", "files/read_file", "of 1,000"} {
			if !strings.Contains(charts, text) {
				t.Errorf("no %q in\n%s", text, charts)
			}
		}
	}
}

func TestExport(t *testing.T) {
	h := harness.NewHome(t)
	events := history()
	seed(t, h, events...)
	rows, err := csv.NewReader(strings.NewReader(succeed(t, h, "export"))).ReadAll()
	must(t, err)
	if denied := rows[4]; len(rows) != 7 || denied[2] != `'=cmd|'/c calc'!A1\x1b[2J` || denied[3] != "' @web" ||
		gjson.Get(denied[4], "message").String() != events[4].Message {
		t.Errorf("got %q", rows)
	}

	if out := succeed(t, h, "export", "-f", "JSON", "--hours", "100", "-e", "tool_call", "-o", "calls.json"); out != "" {
		t.Errorf("it printed %q", out)
	}
	data, err := os.ReadFile(filepath.Join(h.Files, "calls.json"))
	must(t, err)
	wantJSON(t, string(data), map[string]string{"#.id": "[1,2,3,4]", "0.created_at": events[0].Time.UTC().Format(`"2006-01-02 15:04:05"`)})
	keys := gjson.GetBytes(data, "0.@keys").Array()
	if gjson.GetBytes(data, "0.timestamp").Int() != events[0].Time.Unix() ||
		!slices.EqualFunc(keys, rows[0], func(key gjson.Result, column string) bool { return key.String() == column }) {
		t.Errorf("got %s", data)
	}
}

func TestExportSparesTheStoreAndItsKey(t *testing.T) {
	h := harness.NewHome(t)
	path := seed(t, h, history()...)
	for _, own := range []string{path, filepath.Join(filepath.Dir(path), "audit.key")} {
		if out := h.Run("export", "-o", own); out.Code != 1 || !strings.Contains(out.Stderr, "spine's own files") {
			t.Errorf("got %+v", out)
		}
	}
	succeed(t, h, "audit", "--verify")
}

func TestVerifyAndPrune(t *testing.T) {
	h := harness.NewHome(t)
	path := seed(t, h, history()...)
	if out := succeed(t, h, "audit", "--prune", "2"); !strings.Contains(out, "Pruned 1 row ") {
		t.Errorf("got %q", out)
	}
	wantJSON(t, succeed(t, h, "audit", "--verify", "--json"), map[string]string{"rows": "7", "pruned": "1"})
	tamper(t, path, "UPDATE events SET tool_name = 'harmless' WHERE id = 5")
	if out := h.Run("audit", "--verify"); out.Code != 1 || !strings.Contains(out.Stdout, "row 5 was changed") {
		t.Errorf("got %+v", out)
	}
}

func TestFollow(t *testing.T) {
	h := harness.NewHome(t)
	seed(t, h, history()...)
	command := h.Command("audit", "--follow", "--json", "-n", "1", "-t", "read_file")
	stdout, _ := command.StdoutPipe()
	must(t, command.Start())
	limit := time.AfterFunc(wait.Patience, func() { _ = command.Process.Kill() })
	defer func() { limit.Reset(0); _ = command.Wait() }()
	lines := bufio.NewScanner(stdout)
	for _, id := range []string{"3", "9"} {
		lines.Scan()
		wantJSON(t, lines.Text(), map[string]string{"id": id})
		seed(t, h, called(0, "s", "other", 1), called(0, "s", "read_file", 1))
	}
}

// BenchmarkReports times the commands on a million rows, all of the last day.
func BenchmarkReports(b *testing.B) {
	h := harness.NewHome(b)
	events := make([]event.Event, 1_000_000)
	for i := range events {
		events[i] = called(time.Duration(len(events)-i)*80*time.Millisecond, fmt.Sprintf("%06d", i/500), fmt.Sprint("tool_", i*7919%101), time.Duration(i%90))
		events[i].Result = strings.Repeat("some text of a result ", 11)
	}
	seed(b, h, events...)
	harness.Binary(b)
	for _, command := range []string{
		"audit", "audit -t tool_7", "audit -s 000003", "audit --security-only", "audit --sessions", "audit nowhere", "analytics", "analytics --hours 48",
		"analytics --hours 720", "export --hours 1", "export", "export -f json", "audit --verify",
	} {
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				run := h.Command(strings.Fields(command)...)
				run.Stdout = io.Discard
				must(b, run.Run())
			}
		})
	}
}
