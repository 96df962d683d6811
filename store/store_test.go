package store

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spine/configs"
	"spine/testdata/pg"
	"spine/testdata/wait"

	"spine/store/event"
	"spine/store/quota"
)

// engineTests run on both engines, each on a new store.
var engineTests = map[string]func(*testing.T, *configs.Config){
	"rows come back as written":        testRowsComeBack,
	"rows that differ in one column":   testRowsThatDifferInOneColumn,
	"proxies start together":           testProxiesStartTogether,
	"queries agree with Match":         testQueriesAgreeWithMatch,
	"one row for each call":            testOneRowForEachCall,
	"follow":                           testFollow,
	"reports agree with the rows":      testReportsAgreeWithRows,
	"sessions":                         testSessions,
	"budgets are summed":               testBudgetsAreSummed,
	"budgets are exact on one machine": testBudgetsAreExactOnOneMachine,
	"arguments are stored once":        testArgumentsAreStoredOnce,
	"indexes narrow a search":          testIndexesNarrowASearch,
	"completions":                      testCompletions,
	"tampering is named":               testTamperingIsNamed,
	"another key":                      testAnotherKey,
	"prune":                            testPrune,
	"prune with a clock that jumped":   testPruneAfterClockJump,
	"verify while writing and pruning": testVerifyWhileBusy,
}

func TestSQLite(t *testing.T) {
	for name, test := range engineTests {
		t.Run(name, func(t *testing.T) { test(t, newConfig(t)) })
	}
}

func TestPostgreSQL(t *testing.T) {
	server := pg.Start(t)
	for name, test := range engineTests {
		t.Run(name, func(t *testing.T) { test(t, teamConfig(t, server.Database(t))) })
	}
	t.Run("batches of schema 1", func(t *testing.T) { testBatchesOfSchema1AreDelivered(t, teamConfig(t, server.Database(t))) })
	for name, test := range teamTests {
		t.Run(name, func(t *testing.T) { test(t, teamConfig(t, server.Database(t)), server) })
	}
}

// newConfig gives a test a home and a store of its own.
func newConfig(t testing.TB) *configs.Config {
	t.Setenv("SPINE_HOME", t.TempDir())
	t.Setenv(KeyVariable, "")
	return configs.Default()
}

func teamConfig(t testing.TB, url string) *configs.Config {
	cfg := newConfig(t)
	t.Setenv(KeyVariable, "the key of the test team")
	cfg.Store.URL = url
	return cfg
}

// elsewhere is cfg with another local file.
func elsewhere(t testing.TB, cfg *configs.Config) *configs.Config {
	other := *cfg
	other.Spine.AuditDB = filepath.Join(t.TempDir(), "other.db")
	return &other
}

func open(t testing.TB, cfg *configs.Config) *Store {
	t.Helper()
	s, err := Open(cfg)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

// write stores events as one proxy would, from its start to its end.
func write(t testing.TB, cfg *configs.Config, events ...event.Event) {
	t.Helper()
	s := open(t, cfg)
	for _, e := range events {
		s.Append(e)
	}
	must(t, s.Deliver(t.Context()))
	must(t, s.Close())
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// sqlOn runs statements on the trail, as someone with sqlite3 or psql would.
func sqlOn(t testing.TB, s *Store, statements string) {
	t.Helper()
	var all script
	for statement := range strings.SplitSeq(statements, ";") {
		all.add(statement)
	}
	must(t, run(t.Context(), s.trail, all))
}

func allEvents(t testing.TB, s *Store) (events []event.Event) {
	t.Helper()
	for e, err := range s.Forward(t.Context(), Filter{}, 0) {
		must(t, err)
		events = append(events, e)
	}
	return events
}

func wantIntact(t testing.TB, s *Store, rows int) {
	t.Helper()
	v, err := s.Verify(t.Context())
	if err != nil || v.Problem != "" || v.Rows != int64(rows) {
		t.Fatalf("got %+v, %v; want %d sound rows", v, err, rows)
	}
}

func sampleCall(i int) event.Event {
	return event.Event{
		Time: time.Now(), Type: event.ToolCall, Session: "3f9a1c07e2b4", Client: "claude-ai", ClientVersion: "0.1.0", Project: "/home/ada/notes",
		Call: fmt.Sprintf("3f9a1c07-%d", i), Server: "files", Tool: "read_file", Effect: "read", Outcome: event.OutcomeOK,
		Duration: 1500 * time.Microsecond, Tokens: 120, Arguments: `{"path":"/home/ada/notes/today.md"}`,
		Result: strings.Repeat("some text of a result ", 9),
	}
}

func sampleCalls(session string, n int, at time.Time) []event.Event {
	events := make([]event.Event, n)
	for i := range events {
		events[i] = sampleCall(i)
		events[i].Session, events[i].Time = session, at
	}
	return events
}

func testRowsComeBack(t *testing.T, cfg *configs.Config) {
	full := sampleCall(1)
	full.Time = time.Now().Truncate(time.Microsecond)
	full.User, full.Saved, full.Guard, full.Severity, full.Message = "ada", 7, "jail", event.SeverityHigh, "'); DROP TABLE events; -- ? 日本語"
	full.Notes = []event.Note{{Guard: "injection", Message: "found <b>", Context: "a\nb", Match: "b"}}
	awkward := event.Event{Type: event.Plugin, Tool: strings.Repeat("é", 9000), Result: "a\x00b\xffc"}
	write(t, cfg, full, awkward)

	s := open(t, cfg)
	got := allEvents(t, s)
	full.ID = 1
	if fmt.Sprintf("%+v", got[0]) != fmt.Sprintf("%+v", full) {
		t.Errorf("got  %+v\nwant %+v", got[0], full)
	}
	if e := got[1]; e.Result != "a\uFFFDb\uFFFDc" || e.Tool != strings.Repeat("é", maxName/2) || e.Time.Before(full.Time) {
		t.Errorf("got %+v", e)
	}
	wantIntact(t, s, 2)
}

// Rows of one statement share the values that they have in common, and no others.
func testRowsThatDifferInOneColumn(t *testing.T, cfg *configs.Config) {
	s := open(t, cfg)
	var want []event.Event
	for column := colType; column < allColumns; column++ {
		events := sampleCalls("3f9a1c07e2b4", rowsAtOnce+1, time.Now().Truncate(time.Microsecond))
		if odd := &events[column]; column == colNotes {
			odd.Notes = []event.Note{{Guard: "odd"}}
		} else {
			*textsOf(odd)[column] = "odd"
		}
		must(t, s.queue.sink.writeBatch(batch{Events: events}))
		must(t, s.Deliver(t.Context()))
		want = append(want, events...)
	}
	wantIntact(t, s, len(want))
	for i, got := range allEvents(t, s) {
		got.ID = 0
		if fmt.Sprintf("%+v", got) != fmt.Sprintf("%+v", want[i]) {
			t.Fatalf("got  %+v\nwant %+v", got, want[i])
		}
	}
}

// They race to create the store and the key, and mix commits with batches.
func testProxiesStartTogether(t *testing.T, cfg *configs.Config) {
	const proxies, callers, calls = 4, 3, 40
	var all sync.WaitGroup
	for p := range proxies {
		all.Go(func() {
			s, err := Open(cfg)
			if err != nil {
				t.Error(err)
				return
			}
			var calling sync.WaitGroup
			for c := range callers {
				calling.Go(func() {
					for i := range calls {
						e := event.Event{Type: event.ToolCall, Session: fmt.Sprint(p, "-", c), Outcome: event.OutcomeOK, Tokens: i}
						if i%3 > 0 {
							s.Append(e)
						} else if err := s.Commit(e); err != nil {
							t.Error(err)
						}
					}
				})
			}
			calling.Wait()
			if err := s.Close(); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	s := open(t, cfg)
	wait.Until(t, "all to be delivered", func() bool { return s.Deliver(t.Context()) == nil })
	wantIntact(t, s, proxies*callers*calls)
	next := map[string]int{}
	for _, e := range allEvents(t, s) {
		if e.Tokens != next[e.Session] {
			t.Fatalf("caller %s: row %d came in place of %d", e.Session, e.Tokens, next[e.Session])
		}
		next[e.Session]++
	}
	if sum, err := s.Summary(t.Context(), time.Time{}); err != nil || sum.Calls != proxies*callers*calls {
		t.Errorf("the totals have %d calls (%v)", sum.Calls, err)
	}
}

func testBudgetsAreSummed(t *testing.T, cfg *configs.Config) {
	const day = "2031-05-06"
	a, b := open(t, cfg), open(t, cfg)
	if used := b.Used(day, "files", "ada"); used != (quota.Used{}) {
		t.Fatalf("a new store has used %+v", used)
	}
	a.Spend(day, "files", "ada", 660)
	a.Spend("2031-05-05", "files", "ada", 9999)
	b.Spend(day, "git", "", 660)
	want := quota.Used{Total: 1320, Server: 660, User: 660}
	wait.Until(t, "both to agree", func() bool { return a.Used(day, "files", "ada") == want && b.Used(day, "files", "ada") == want })
	must(t, a.Close())
	must(t, b.Close())

	c := open(t, cfg)
	if used := c.Used(day, "files", "ada"); used != want {
		t.Errorf("after a restart: %+v", used)
	}
	c.Spend(day, "git", "", 1)
	if used := c.Used("2031-05-07", "git", ""); used != (quota.Used{}) {
		t.Errorf("the next day begins with %+v", used)
	}
	if spending, err := c.Spending(t.Context(), day); err != nil || spending.Total != 1321 || spending.Servers["git"] != 661 {
		t.Errorf("with the clock put back: %+v, %v", spending, err)
	}
}

// Two proxies take turns, with no time between for the database to be written.
func testBudgetsAreExactOnOneMachine(t *testing.T, cfg *configs.Config) {
	const day = "2031-05-06"
	proxies := []*Store{open(t, cfg), open(t, cfg)}
	for turn := range int64(200) {
		if turn == 100 {
			proxies[0] = open(t, cfg)
		}
		s := proxies[turn%2]
		if used := s.Used(day, "files", "ada"); used != (quota.Used{Total: turn, Server: turn, User: turn}) {
			t.Fatalf("after %d tokens: %+v", turn, used)
		}
		s.Spend(day, "files", "ada", 1)
	}
}

func TestCommittedRowIsVisibleAtOnceAndAppendedOnesSoon(t *testing.T) {
	cfg := newConfig(t)
	writer, reader := open(t, cfg), open(t, cfg)
	for i := range 3 { // the first also begins the session
		must(t, writer.Commit(sampleCall(i)))
		wantIntact(t, reader, i+1)
	}
	writer.Append(sampleCall(3))
	wait.Until(t, "the batch", func() bool {
		sum, _ := reader.Summary(t.Context(), time.Time{})
		return sum.Calls == 4
	})
}

func TestKeyValue(t *testing.T) {
	cfg := newConfig(t)
	s := open(t, cfg)
	must(t, s.PutAll("a", map[string][]byte{"1": []byte("one"), "2": {0, 255}, "3": {}}))
	must(t, s.Put("b", "1", []byte("other")))
	must(t, s.Delete("a", "1"))
	if value, err := s.Get("a", "1"); value != nil || err != nil {
		t.Errorf("a deleted value is %q, %v", value, err)
	}
	if all, err := s.All("a"); err != nil || len(all) != 2 || !slices.Equal(all["2"], []byte{0, 255}) {
		t.Errorf("got %q, %v", all, err)
	}

	var all sync.WaitGroup
	for _, s := range []*Store{s, open(t, cfg), open(t, cfg)} {
		all.Go(func() {
			for range 20 {
				if err := s.Update("a", "count", func(old []byte) ([]byte, error) { return append(old, 'x'), nil }); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	if value, _ := s.Get("a", "count"); len(value) != 60 {
		t.Errorf("%d of 60 updates took effect", len(value))
	}
}

func TestFilesAreOwnerOnly(t *testing.T) {
	cfg := newConfig(t)
	cfg.Spine.AuditDB = filepath.Join(configs.UserDirs().Data, "odd #1 100%?", "é.db")
	if filepath.Separator != '/' {
		t.Skip("needs Unix file modes")
	}
	s := open(t, cfg)
	must(t, s.Commit(sampleCall(1)))
	s.local.log.maintain()
	var names []string
	must(t, filepath.Walk(configs.UserDirs().Data, func(path string, info os.FileInfo, err error) error {
		names = append(names, info.Name())
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
	for _, name := range []string{"é.db-wal", "audit.key", "audit.anchors"} {
		if !slices.Contains(names, name) {
			t.Errorf("no %s among %q", name, names)
		}
	}
}
