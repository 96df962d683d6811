package webhook

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"spine/configs"
	"spine/store/event"
	"spine/testdata/wait"
)

type delivery struct {
	header http.Header
	body   map[string]any
	at     time.Time
}

// receiver answers as answer says, or with 200.
func receiver(t *testing.T, answer func(w http.ResponseWriter, r *http.Request, nth int32)) (string, chan delivery) {
	got := make(chan delivery, 100)
	var count atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d := delivery{header: r.Header, at: time.Now()}
		raw, err := io.ReadAll(r.Body)
		if err != nil {
			return // the attempt timed out
		}
		if err := json.Unmarshal(raw, &d.body); err != nil {
			t.Error(err)
		}
		got <- d
		if answer != nil {
			answer(w, r, count.Add(1))
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + "/private-path", got
}

func hookTo(url string, events ...string) configs.Hook {
	return configs.Hook{URL: url, Events: events, Format: "json", Timeout: 30}
}

func withHooks(hooks ...configs.Hook) *configs.Config {
	return &configs.Config{Webhooks: configs.Webhooks{Enabled: true, Hooks: hooks}}
}

// notifier gathers events for as long as gather says: with an hour, until it is closed.
func notifier(t *testing.T, gather time.Duration, hooks ...configs.Hook) *Notifier {
	n := New()
	n.pace = pace{gather: gather, backoff: time.Millisecond, flush: time.Minute}
	n.Configure(withHooks(hooks...))
	t.Cleanup(n.Close)
	return n
}

func all(got chan delivery, key string) (values []string) {
	for len(got) > 0 {
		values = append(values, fmt.Sprint((<-got).body[key]))
	}
	slices.Sort(values)
	return values
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) { l <- string(line); return len(line), nil }

func captureLog(t *testing.T) logLines {
	lines, previous := make(logLines, 100), slog.Default()
	slog.SetDefault(slog.New(slog.NewTextHandler(lines, nil)))
	t.Cleanup(func() { slog.SetDefault(previous) })
	return lines
}

var denied = event.Event{Type: event.PolicyDeny, Severity: event.SeverityMedium, Server: "files", Tool: "delete", Message: "rule 1"}

func TestEventsSelectWhatIsSent(t *testing.T) {
	events := []event.Event{
		{Type: event.ToolCall}, {Type: event.Startup}, {Type: event.Plugin},
		{Type: event.BudgetWarn}, {Type: event.BudgetExceeded}, {Type: event.ApprovalPending}, {Type: event.Latency},
		{Type: event.PolicyDeny, Severity: "medium"}, {Type: event.ToolBlocked, Severity: "medium"},
		{Type: event.RateLimited, Severity: "low"}, {Type: event.Injection, Severity: "high"},
	}
	for wanted, want := range map[string]string{
		"security":             "injection_detected policy_deny rate_limited tool_blocked",
		"security policy_deny": "injection_detected policy_deny rate_limited tool_blocked",
		"budget_warn latency":  "budget_warn latency",
		"budget_exceeded":      "budget_exceeded",
		"approval_pending":     "approval_pending",
		"tool_blocked":         "tool_blocked",
		"rate_limited":         "rate_limited",
		"all":                  "approval_pending budget_exceeded budget_warn injection_detected latency policy_deny rate_limited tool_blocked",
	} {
		url, got := receiver(t, nil)
		n := notifier(t, time.Hour, hookTo(url, strings.Fields(wanted)...))
		for _, e := range events {
			n.Notify(&e)
		}
		n.Close()
		if sent := strings.Join(all(got, "event_type"), " "); sent != want {
			t.Errorf("events = %s: sent %s, want %s", wanted, sent, want)
		}
	}
}

func TestPlainBodyAndHeaders(t *testing.T) {
	url, got := receiver(t, nil)
	t.Setenv("HOOK_URL", url)
	t.Setenv("HOOK_KEY", "key")
	hook := hookTo("${HOOK_URL}", "all")
	hook.Headers = map[string]string{"Authorization": "Bearer ${HOOK_KEY}"}
	notifier(t, 0, hook).Notify(&event.Event{
		Type: event.BudgetWarn, Tool: "read", Message: "80% is spent", Used: 800, Limit: 1000, Project: "/code/shop",
		Time: time.Unix(0, 0), Arguments: "not for webhooks", Result: "not for webhooks",
	})
	d := wait.Next(t, got)
	body, _ := json.Marshal(d.body)
	want := `{"count":1,"detail":"80% is spent","event":"budget_warn","event_type":"budget_warn","project":"/code/shop",` +
		`"reason":"80% is spent","source":"spine",` +
		`"timestamp":"1970-01-01T00:00:00Z","title":"Token budget nearly spent","tokens_limit":1000,"tokens_used":800,"tool_name":"read","usage_pct":0.8}`
	if string(body) != want {
		t.Errorf("got  %s\nwant %s", body, want)
	}
	if d.header.Get("Authorization") != "Bearer key" || d.header.Get("Content-Type") != "application/json" {
		t.Errorf("headers: %v", d.header)
	}
}

func TestChatBodiesFitAndMentionNobody(t *testing.T) {
	pieces := []string{"@everyone", "@here", "<!channel>", "<@U1>", "<@everyone", "&", "<", "```", "`", "😀", "\n", "\x1b", "\xff", " ", "a"}
	text := rapid.Custom(func(t *rapid.T) string {
		unit := strings.Join(rapid.SliceOf(rapid.SampledFrom(pieces)).Draw(t, "pieces"), "")
		return strings.Repeat(unit, rapid.SampledFrom([]int{1, 700}).Draw(t, "times"))
	})
	size := func(s string) int { return len(utf16.Encode([]rune(s))) }
	rapid.Check(t, func(t *rapid.T) {
		name := text.Draw(t, "name")
		a := alert{count: 3, Event: event.Event{Type: event.Injection, Severity: "high", Used: 1, Limit: 2,
			Message: text.Draw(t, "message"), Tool: name, Server: name, Client: name, User: name, Project: name}}
		for _, format := range []string{"json", "slack", "discord"} {
			for _, mention := range []string{"@everyone", "@here", "<!", "<@"} {
				if strings.Contains(string(a.body(format)), mention) {
					t.Fatalf("%s holds %s", format, mention)
				}
			}
		}

		type object struct{ Type, Text string }
		var slack struct {
			Blocks []struct {
				Text   object
				Fields []object
			}
		}
		_ = json.Unmarshal(a.body("slack"), &slack)
		check := func(o object, limit int) {
			bare := strings.NewReplacer("&amp;", "", "&lt;", "", "&gt;", "").Replace(o.Text)
			if o.Type != "plain_text" || o.Text == "" || size(o.Text) > limit || strings.ContainsAny(bare, "&<>") {
				t.Fatalf("Slack would refuse or interpret %+v", o)
			}
		}
		check(slack.Blocks[0].Text, 150)
		check(slack.Blocks[1].Text, 3000)
		for _, field := range slack.Blocks[1].Fields {
			check(field, 2000)
		}

		var discord struct {
			Mentions struct{ Parse []string } `json:"allowed_mentions"`
			Embeds   []struct {
				Title, Description string
				Fields             []struct{ Name, Value string }
			}
		}
		_ = json.Unmarshal(a.body("discord"), &discord)
		embed := discord.Embeds[0]
		total := size(embed.Title) + size(embed.Description) + len(source)
		for _, field := range embed.Fields {
			total += size(field.Name + field.Value)
			if size(field.Value) > 1024 || strings.Count(field.Value, "`") != 2 {
				t.Fatalf("Discord would refuse or interpret %+v", field)
			}
		}
		if total > 6000 || size(embed.Description) > 4096 || strings.Count(embed.Description, "`") != 6 ||
			discord.Mentions.Parse == nil || len(discord.Mentions.Parse) > 0 {
			t.Fatalf("Discord would refuse or interpret %+v", discord)
		}
	})
}

func TestStormIsFolded(t *testing.T) {
	url, got := receiver(t, nil)
	n := notifier(t, time.Hour, hookTo(url, "security"))
	for range 10_000 {
		n.Notify(&denied)
	}
	n.Notify(&event.Event{Type: denied.Type, Server: denied.Server, Tool: denied.Tool, Severity: event.SeverityHigh, Message: "the worst"})
	n.Close()
	if len(got) != 1 {
		t.Fatalf("%d messages", len(got))
	}
	if b := (<-got).body; b["count"] != 10_001.0 || b["title"] != "Call denied by policy (10001 times)" || b["reason"] != "the worst" || b["tool_name"] != "delete" {
		t.Errorf("got %v", b)
	}
}

func TestTwoBudgetsThatOneCallSpendsAreBothSent(t *testing.T) {
	url, got := receiver(t, nil)
	n := notifier(t, time.Hour, hookTo(url, "all"))
	for _, limit := range []int64{100, 120} {
		n.Notify(&event.Event{Type: event.BudgetWarn, Server: "files", Tool: "read", Used: 99, Limit: limit})
	}
	n.Close()
	if limits := all(got, "tokens_limit"); !slices.Equal(limits, []string{"100", "120"}) {
		t.Errorf("got %v", limits)
	}
}

func TestQueueIsBoundedAndLosesNoCount(t *testing.T) {
	q, now := newQueue(pace{gather: time.Second, quiet: 2 * time.Second, storm: time.Minute}), time.Now()
	for i := range 1000 {
		q.add(&event.Event{Type: event.PolicyDeny, Tool: fmt.Sprint("tool", i)}, now)
	}
	var got []string
	for a := q.take(now); a != nil; a = q.take(now) {
		got = append(got, fmt.Sprint(a.Tool, ":", a.count))
	}
	if want := []string{"tool0:1", "tool1:1", "tool2:1", "tool3:1", ":996"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}

	q.add(&denied, now)
	q.add(&event.Event{Type: event.ApprovalPending}, now)
	if a := q.take(now); a.Type != event.ApprovalPending {
		t.Errorf("a storm of %s delays other types", a.Type)
	}
	if due, _ := q.next(); due.Sub(now) != time.Minute {
		t.Errorf("the storm's next message is due after %v", due.Sub(now))
	}
}

func TestRetries(t *testing.T) {
	for status, want := range map[int]int{500: attempts, 429: attempts, 408: attempts, 400: 1, 404: 1, 204: 1} {
		url, got := receiver(t, func(w http.ResponseWriter, _ *http.Request, _ int32) { w.WriteHeader(status) })
		n := notifier(t, 0, hookTo(url, "all"))
		n.Notify(&denied)
		n.Close()
		if len(got) != want {
			t.Errorf("status %d: %d attempts, want %d", status, len(got), want)
		}
	}
}

func TestRetryAfterIsRespected(t *testing.T) {
	url, got := receiver(t, func(w http.ResponseWriter, _ *http.Request, nth int32) {
		if nth == 1 {
			w.Header().Set("Retry-After", "0.3")
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	notifier(t, 0, hookTo(url, "all")).Notify(&denied)
	if first, second := wait.Next(t, got), wait.Next(t, got); second.at.Before(first.at.Add(300 * time.Millisecond)) {
		t.Error("the retry came before the receiver allowed it")
	}

	now := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Thu, 01 Jan 2026 00:01:00 GMT": time.Minute, "1e30": maxRetryAfter, "": 0, "soon": 0, "NaN": 0, "-1": 0,
	} {
		if wait := retryAfter(header, now).Sub(now); wait != want {
			t.Errorf("Retry-After: %s gives %v, want %v", header, wait, want)
		}
	}
}

func hang(_ http.ResponseWriter, r *http.Request, _ int32) { <-r.Context().Done() }

func TestTimeoutEndsAnAttempt(t *testing.T) {
	url, _ := receiver(t, hang)
	log, hook := captureLog(t), hookTo(url, "all")
	hook.Timeout = 0.02
	notifier(t, 0, hook).Notify(&denied)
	if line := wait.Next(t, log); !strings.Contains(line, "deadline exceeded") && !strings.Contains(line, "timeout") {
		t.Error(line)
	}
}

func TestAHungReceiverDelaysNothingElse(t *testing.T) {
	hung, reached := receiver(t, hang)
	url, got := receiver(t, nil)
	stuck := hookTo(hung, "all")
	stuck.Timeout = 3600
	n := New()
	defer n.Close()
	n.Configure(withHooks(stuck, hookTo(url, "all")))
	n.Notify(&denied)
	wait.Next(t, reached)
	wait.Next(t, got)
}

func TestFailuresAreLoggedWithoutTheURL(t *testing.T) {
	elsewhere, followed := receiver(t, nil)
	redirecting, _ := receiver(t, func(w http.ResponseWriter, r *http.Request, _ int32) {
		http.Redirect(w, r, elsewhere, http.StatusTemporaryRedirect)
	})
	dropping, _ := receiver(t, func(http.ResponseWriter, *http.Request, int32) { panic(http.ErrAbortHandler) })
	for url, cause := range map[string]string{
		redirecting:                   "307",
		dropping:                      "not delivered",
		"${UNSET_HOOK}/private-path":  "UNSET_HOOK",
		"http://[127.0/private-path%": "not a valid address",
	} {
		log := captureLog(t)
		n := notifier(t, 0, hookTo(url, "all"))
		n.Notify(&denied)
		n.Close()
		if line := wait.Next(t, log); !strings.Contains(line, cause) || !strings.Contains(line, "hook=1") ||
			strings.Contains(line, "private-path") || strings.Contains(line, "127.0") {
			t.Errorf("want %q and no address: %s", cause, line)
		}
	}
	if len(followed) > 0 {
		t.Error("a redirect was followed")
	}
}

func TestReload(t *testing.T) {
	kept, gotKept := receiver(t, nil)
	removed, gotRemoved := receiver(t, nil)
	n := notifier(t, time.Hour, hookTo(removed, "all"), hookTo(kept, "all"))
	n.Notify(&denied)
	n.Configure(withHooks(hookTo(kept, "all")))
	n.Notify(&denied)
	disabled := withHooks(hookTo(kept, "all"))
	disabled.Webhooks.Enabled = false
	n.Configure(disabled)
	n.Notify(&denied)
	n.Close()
	if k, r := all(gotKept, "count"), all(gotRemoved, "count"); !slices.Equal(k, []string{"2"}) || !slices.Equal(r, []string{"1"}) {
		t.Errorf("the kept hook got counts %v, the removed one %v", k, r)
	}
}

func BenchmarkNotifyUnwanted(b *testing.B) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	n := New()
	defer n.Close()
	n.Configure(withHooks(hookTo(server.URL, "all")))
	b.ReportAllocs()
	for e := (event.Event{Type: event.ToolCall}); b.Loop(); {
		n.Notify(&e)
	}
}
