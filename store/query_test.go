package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/testdata/wait"

	"spine/store/event"
	"spine/store/quota"
)

// varied returns n rows of the last days, with some values that are rare.
func varied(n int, over time.Duration) []event.Event {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(values ...string) string { return values[random.IntN(len(values))] }
	start := time.Now().Add(-over)
	events := make([]event.Event, n)
	for i := range events {
		e := sampleCall(i)
		e.Time = start.Add(over / time.Duration(n) * time.Duration(i))
		e.Session, e.User = fmt.Sprintf("%08x", uint32(i/400)*2654435761), pick("", "ada", "Émile")
		e.Server, e.Tool = pick("files", "GitHub", "db"), fmt.Sprint(pick("read_file", "readXfile", "list_issues", "query"), random.IntN(5))
		e.Outcome = pick(event.OutcomeOK, event.OutcomeOK, event.OutcomeOK, event.OutcomeOK, event.OutcomeOK, event.OutcomeOK, event.OutcomeCached, event.OutcomeError, event.OutcomeRefused)
		e.Duration, e.Tokens = time.Duration(1+random.IntN(9000))*time.Microsecond, random.IntN(500)
		e.Arguments = pick(`{"path":"C:\\Übung\\a.txt"}`, `{"share":"100%"}`, `{"q":"日本語 text"}`)
		e.Project = []string{"/home/ada/shop", `C:\code\Web App`, "", "/home/shop/api"}[i/150%4]
		if i%50 == 3 {
			e.Effect, e.Guard = "destructive", "approval"
		}
		if i%(n/3) == 7 {
			e = event.Event{Time: e.Time, Type: event.Injection, Session: e.Session, Server: "web", Tool: "fetch", Severity: event.SeverityHigh,
				Notes: []event.Note{{Guard: "injection", Message: `says "obey <me>"`}}}
		}
		events[i] = e
	}
	return events
}

func filterOf(text string) Filter {
	f, _ := ParseFilter(text)
	return f
}

func ids(events []event.Event) (ids []int64) {
	for _, e := range events {
		ids = append(ids, e.ID)
	}
	return ids
}

func testQueriesAgreeWithMatch(t *testing.T, cfg *configs.Config) {
	write(t, cfg, varied(2300, 50*time.Hour)...)
	s := open(t, cfg)
	must(t, s.Index(t.Context()))
	all := allEvents(t, s)
	filters := []Filter{
		{Security: true}, {Tools: []string{"read_file1"}}, {Since: time.Now().Add(-90 * time.Minute)},
		{Types: []string{event.Injection, "none"}, Since: all[1500].Time},
	}
	for _, text := range []string{
		"server:hub status:err tool:2", "tool:fetch", "tool:query1 tool:query2 user:éMILE", "session:" + all[2000].Session[:3] + " status:cached",
		"übung tool:*y3", `\\a.txt status:ref server:db`, "100% client:claude tool:query0", `"語 text" tool:r*x*4`, `"obey <me>"`, "event:inj",
		"project:shop status:err", `project:"web app" tool:query1`, "project:/home/shop/ user:ada tool:3", "-project:shop -project:a* -status:ok -server:hub",
		"effect:dest", "guard:appr -since:1d", "severity:high", "-severity:* since:3h", "since:2h -übung -tool:read_", "-100% -user:* tool:query", "3f9a1c07-150",
	} {
		filters = append(filters, filterOf(text))
	}
	for _, f := range filters {
		want := ids(slices.DeleteFunc(slices.Clone(all), func(e event.Event) bool { return !f.Match(&e) }))
		if len(want) == 0 || len(want) == len(all) {
			t.Fatalf("%+v selects %d rows, which shows nothing", f, len(want))
		}
		var backward, tail []int64
		for before := int64(0); ; before = backward[len(backward)-1] {
			page, err := s.Events(t.Context(), f, before, 40)
			must(t, err)
			backward = append(backward, ids(page)...)
			if len(page) < 40 {
				break
			}
		}
		for e, err := range s.Tail(t.Context(), f, all[len(all)-1].ID, 30) {
			must(t, err)
			tail = append(tail, e.ID)
		}
		slices.Reverse(backward)
		if !slices.Equal(backward, want) || !slices.Equal(tail, want[max(len(want)-30, 0):]) {
			t.Errorf("%+v:\npages %v\ntail %v\nwant %v", f, backward, tail, want)
		}
	}
}

func testOneRowForEachCall(t *testing.T, cfg *configs.Config) {
	row := func(call, kind, outcome string) event.Event {
		return event.Event{Type: kind, Session: "s", Call: call, Outcome: outcome}
	}
	write(t, cfg, row("read", event.ToolCall, event.OutcomeOK), row("write", event.ToolCall, event.OutcomeForwarded), row("crashed", event.ToolCall, event.OutcomeForwarded),
		row("write", event.SecretDetected, ""), row("write", event.ToolResponse, event.OutcomeOK))
	events, err := open(t, cfg).Events(t.Context(), Filter{Calls: true}, 0, 10)
	if got := ids(events); err != nil || !slices.Equal(got, []int64{5, 3, 1}) {
		t.Errorf("got rows %v, %v", got, err)
	}
}

// follow collects the ids that Follow finds, until the test ends.
func follow(t *testing.T, s *Store, f Filter, after int64) <-chan int64 {
	found, done := make(chan int64, 10_000), make(chan struct{})
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	go func() {
		defer close(done)
		defer close(found)
		_, _ = s.Follow(ctx, f, after, func(events []event.Event) error {
			for _, e := range events {
				found <- e.ID
			}
			return nil
		})
	}()
	t.Cleanup(func() { cancel(); <-done })
	return found
}

func testFollow(t *testing.T, cfg *configs.Config) {
	write(t, cfg, sampleCall(0))
	found := follow(t, open(t, cfg), filterOf("tool:read"), 1)
	write(t, cfg, append([]event.Event{{Type: event.Startup}}, sampleCalls("s", pageRows+10, time.Now())...)...)
	for want := int64(3); want < pageRows+13; want++ {
		if got := <-found; got != want {
			t.Fatalf("got row %d, want %d", got, want)
		}
	}
}

func testReportsAgreeWithRows(t *testing.T, cfg *configs.Config) {
	events := varied(600, 30*time.Hour)
	write(t, cfg, events[:250]...)
	write(t, cfg, append(slices.Clone(events[250:]), event.Event{Type: event.ToolList, Tokens: 10, Saved: 90},
		event.Event{Type: event.ToolCall, Outcome: event.OutcomeForwarded})...)
	s := open(t, cfg)
	count := func(keep func(event.Event) bool) (use Use) {
		for _, e := range events {
			if e.Finished() && keep(e) {
				use.Add(UseOf(&e))
			}
		}
		return use
	}
	for _, back := range []time.Duration{20 * time.Minute, 7*time.Hour + 13*time.Minute, 1000 * time.Hour} {
		since := time.Now().Add(-back).Truncate(time.Minute)
		sum, err := s.Summary(t.Context(), since)
		must(t, err)
		if want := count(func(e event.Event) bool { return !e.Time.Before(since) }); sum.Use != want || want.Calls == 0 || sum.ListSaved != 90 {
			t.Errorf("over %v: got %+v, want %+v", back, sum.Use, want)
		}
		for _, g := range sum.Tools {
			if want := count(func(e event.Event) bool { return !e.Time.Before(since) && e.Server == g.Server && e.Tool == g.Tool }); g.Use != want {
				t.Errorf("over %v: got %+v, want %+v", back, g, want)
			}
		}
	}

	sum, _ := s.Summary(t.Context(), time.Time{})
	if sum.Security[event.Injection] != 3 || len(sum.Servers) != 3 || len(sum.Clients) != 3 || sum.Tools[0].Calls < sum.Tools[1].Calls {
		t.Errorf("got %+v", sum)
	}
	used, err := s.MostUsed(t.Context(), time.Time{})
	must(t, err)
	if top := used[0]; top.Calls != count(func(e event.Event) bool {
		return e.Server == top.Server && e.Tool == top.Tool && e.Outcome != event.OutcomeRefused
	}).Calls {
		t.Errorf("the most used is %+v", top)
	}

	days, err := s.ProjectDays(t.Context(), "", 3)
	must(t, err)
	for _, day := range days {
		if want := count(func(e event.Event) bool { return quota.Day(e.Time) == quota.Day(day.Start) }); day.Use != want {
			t.Errorf("got %+v, want %+v", day, want)
		}
	}
	activity, err := s.Activity(t.Context(), time.Now().Add(-2*time.Hour), 7*time.Minute, 20)
	must(t, err)
	for _, b := range activity {
		if want := count(func(e event.Event) bool { return !e.Time.Before(b.Start) && e.Time.Before(b.Start.Add(7*time.Minute)) }); b.Use != want {
			t.Errorf("got %+v, want %+v", b, want)
		}
	}
}

func TestUseTimesOnlyCallsThatReachedAServer(t *testing.T) {
	var u Use
	for outcome, millis := range map[string]time.Duration{
		event.OutcomeOK: 2, event.OutcomeError: 4, event.OutcomeFailed: 9, event.OutcomeCached: 0, event.OutcomeRefused: 1, event.OutcomeHeld: 50_000,
	} {
		u.Add(UseOf(&event.Event{Outcome: outcome, Duration: millis * time.Millisecond, Tokens: 10, Saved: 1}))
	}
	if want := (Use{6, 2, 1, 1, 60, 6, 5 * time.Millisecond, 2 * time.Millisecond, 9 * time.Millisecond, 3, 15 * time.Millisecond}); u != want {
		t.Errorf("got %+v", u)
	}
}

func testSessions(t *testing.T, cfg *configs.Config) {
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	row := func(minutes time.Duration, kind, outcome, severity string) event.Event {
		return event.Event{Time: start.Add(minutes * time.Minute), Type: kind, Session: "old", Client: "claude", ClientVersion: "1", User: "ada", Project: "/code/shop",
			Outcome: outcome, Severity: severity, Tokens: 5}
	}
	write(t, cfg, row(0, event.SessionStart, "", ""), row(1, event.ToolCall, event.OutcomeForwarded, ""))
	write(t, cfg, row(2, event.ToolResponse, event.OutcomeError, ""), row(3, event.PolicyDeny, "", event.SeverityLow), row(4, event.SessionEnd, "", ""),
		event.Event{Type: event.SessionStart, Session: "new"}, event.Event{Type: event.Startup})
	sessions, err := open(t, cfg).Sessions(t.Context(), 10)
	want := Session{"old", "claude", "1", "ada", "/code/shop", start, start.Add(4 * time.Minute), true, 5, 1, 1, 1, 5}
	if err != nil || len(sessions) != 2 || sessions[0].Ended || sessions[1] != want {
		t.Errorf("got %+v, %v", sessions, err)
	}
}

func TestParseFilter(t *testing.T) {
	for text, want := range map[string]Filter{
		"  ":                              {},
		"tool:":                           {},
		"Server:git status:e session:4f":  {Servers: []string{"*git*"}, Statuses: []string{"e*"}, Sessions: []string{"4f*"}},
		`tool:a* tool:"b c"`:              {Tools: []string{"a*", "*b c*"}},
		`"tool:x" http://host "two words`: {Words: []string{"tool:x", "http://host", "two words"}},
		`"path":"a b"`:                    {Words: []string{`"path":"a b"`}},
	} {
		if got := filterOf(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		pattern, value string
		want           bool
	}{
		{"read", "READ", true}, {"read", "reader", false}, {"read_file", "readXfile", false}, {"r*d", "read", true},
		{"a*a", "a", false}, {"*a*b*", "xbxax", false}, {"*", "x", true}, {"*", "", false}, {"", "", false},
	} {
		if got := matchPattern(c.pattern, c.value); got != c.want {
			t.Errorf("%q on %q: got %v", c.pattern, c.value, got)
		}
	}
}

// Any text is a filter that the database takes, and that selects what Match does.
func FuzzFilter(f *testing.F) {
	for _, seed := range []string{"tool:read* x", `"a b" server:"`, "%_\\ \x00 \xff", "status:* Ü", "-% -_ -project:* -tool:!", "-project:*p -project:% since:9w", strings.Repeat("tool:a ", 2000), strings.Repeat("%", 60000)} {
		f.Add(seed)
	}
	cfg := newConfig(f)
	write(f, cfg, varied(30, time.Hour)...)
	s := open(f, cfg)
	all := allEvents(f, s)
	slices.Reverse(all)
	f.Fuzz(func(t *testing.T, text string) {
		filter := filterOf(text)
		got, err := s.Events(t.Context(), filter, 0, 100)
		want := slices.DeleteFunc(slices.Clone(all), func(e event.Event) bool { return !filter.Match(&e) })
		if err != nil || !slices.Equal(ids(got), ids(want)) {
			t.Errorf("got %v, %v; want %v", ids(got), err, ids(want))
		}
	})
}
