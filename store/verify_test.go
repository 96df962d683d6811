package store

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"spine/configs"

	"spine/store/event"
)

// threeWriters leaves rows 1-5 and 6-10 of two proxies that have ended, and
// 11-15 of one that still runs.
func threeWriters(t *testing.T, cfg *configs.Config) *Store {
	write(t, cfg, sampleCalls("first", 5, time.Now())...)
	write(t, cfg, sampleCalls("second", 5, time.Now())...)
	s := open(t, cfg)
	for _, e := range sampleCalls("third", 5, time.Now()) {
		must(t, s.Commit(e))
	}
	must(t, s.Deliver(t.Context()))
	return s
}

// undoable returns a function that puts the trail back as it is now.
func undoable(t *testing.T, s *Store) (undo func()) {
	var save, restore []string
	for _, table := range []string{"trail", "writers", "events", "blocks", "sessions", "projects", "text_index"} {
		save = append(save, fmt.Sprintf("CREATE TABLE saved_%s AS SELECT * FROM %[1]s", table))
		restore = append(restore, fmt.Sprintf("DELETE FROM %s; INSERT INTO %[1]s SELECT * FROM saved_%[1]s", table))
	}
	sqlOn(t, s, strings.Join(save, ";"))
	return func() { sqlOn(t, s, strings.Join(restore, ";")) }
}

func swap(a, b int) string {
	return fmt.Sprintf("UPDATE events SET id = -1 WHERE id = %d; UPDATE events SET id = %[1]d WHERE id = %d; UPDATE events SET id = %[2]d WHERE id = -1", a, b)
}

func testTamperingIsNamed(t *testing.T, cfg *configs.Config) {
	s := threeWriters(t, cfg)
	undo := undoable(t, s)
	const lastWriterGone = "DELETE FROM events WHERE writer = 3; DELETE FROM sessions WHERE session_id = 'third'; DELETE FROM writers WHERE writer = 3"
	tamperings := map[string]int64{ // → the row to name, give or take one
		"DELETE FROM events WHERE id = 3":                                  3,
		"DELETE FROM events WHERE id = 1":                                  1,
		"DELETE FROM events WHERE id = 5":                                  5,
		"DELETE FROM events WHERE id > 13":                                 14,
		"DELETE FROM events":                                               1,
		swap(2, 3):                                                         2,
		swap(5, 6):                                                         5, // between writers
		"UPDATE events SET id = 99 WHERE id = 15":                          99,
		"DELETE FROM events WHERE session_id = 'third'":                    11,
		lastWriterGone:                                                     11,
		lastWriterGone + "; UPDATE trail SET writers = 2":                  11,
		"DELETE FROM writers WHERE writer = 2":                             6,
		"DELETE FROM sessions WHERE session_id = 'second'":                 6,
		"DELETE FROM projects WHERE session_id = 'second'":                 6,
		"UPDATE projects SET project = '/other' WHERE writer = 2":          6,
		"INSERT INTO projects VALUES ('second', 2, 9, '')":                 9,
		"DELETE FROM blocks WHERE field = 'project'":                       1,
		"INSERT INTO text_index VALUES (0, '@')":                           1,
		"INSERT INTO blocks VALUES ('filled in calls', 'user_name', 0, 0)": 1,
		"DELETE FROM blocks WHERE value = 'read_file'":                     1,
		"UPDATE writers SET seq = 4, mac = (SELECT mac FROM events WHERE id = 14) WHERE writer = 3; DELETE FROM events WHERE id = 15":             15,
		"UPDATE writers SET pruned_seq = 2, pruned_mac = (SELECT mac FROM events WHERE id = 2) WHERE writer = 1; DELETE FROM events WHERE id < 3": 3,
		"UPDATE writers SET pruned_seq = seq, pruned_mac = mac, pruned_seal = seal WHERE writer = 3; DELETE FROM events WHERE writer = 3":         11,
	}
	for _, column := range append([]string{"mac"}, columnNames[:textColumns]...) {
		tamperings[fmt.Sprintf("UPDATE events SET %s = %[1]s || 'x' WHERE id = 7", column)] = 7
	}
	for _, column := range []string{"duration_us", "tokens", "tokens_saved", "writer", "seq"} {
		tamperings[fmt.Sprintf("UPDATE events SET %s = %[1]s + 1 WHERE id = 7", column)] = 7
	}
	if !s.Shared() {
		tamperings["UPDATE events SET tokens = 'many' WHERE id = 7"] = 7
		tamperings["UPDATE events SET tool_name = CAST(tool_name AS BLOB) WHERE id = 7"] = 7
	}
	must(t, os.RemoveAll(s.anchors)) // as on another machine
	for statements, row := range tamperings {
		sqlOn(t, s, statements)
		v, err := s.Verify(t.Context())
		if err != nil || v.Row != row && v.Row != row+1 || !strings.Contains(v.Problem, fmt.Sprint("row ", v.Row)) {
			t.Errorf("%s: got %+v, %v; want row %d", statements, v, err, row)
		}
		undo()
	}
	wantIntact(t, s, 15)

	// Neither a later proxy nor pruning may make it whole again.
	for _, statements := range []string{lastWriterGone + "; UPDATE trail SET writers = 2", "DELETE FROM events WHERE id > 13"} {
		sqlOn(t, s, statements)
		must(t, os.RemoveAll(s.anchors))
		write(t, cfg, sampleCall(1))
		_, err := s.Prune(t.Context(), time.Now())
		wantError(t, err, "nothing was pruned")
		undo()
	}
}

func testAnotherKey(t *testing.T, cfg *configs.Config) {
	write(t, cfg, sampleCall(1))
	right := os.Getenv(KeyVariable)
	t.Setenv(KeyVariable, "another")
	s := open(t, cfg)
	_, err := s.Verify(t.Context())
	wantError(t, err, "is not the one that sealed it")
	s.Append(sampleCall(2))
	wantError(t, s.Deliver(t.Context()), "is not the one that sealed it")
	t.Setenv(KeyVariable, right)
	if v, err := open(t, cfg).Verify(t.Context()); err != nil || v.Problem != "" {
		t.Errorf("the wrong key has spoilt the trail: %+v, %v", v, err)
	}
}

func testPrune(t *testing.T, cfg *configs.Config) {
	old, cutoff := time.Now().AddDate(0, 0, -40), time.Now().AddDate(0, 0, -30)
	write(t, cfg, sampleCalls("gone", pruneRows+5, old)...)
	running := open(t, cfg)
	for _, e := range append(sampleCalls("stays", 3, old), sampleCalls("stays", 2, time.Now())...) {
		running.Append(e)
	}
	must(t, running.Deliver(t.Context()))

	s := open(t, cfg)
	for _, want := range []int64{pruneRows + 8, 0} {
		if rows, err := s.Prune(t.Context(), cutoff); err != nil || rows != want {
			t.Fatalf("pruned %d rows (%v), want %d", rows, err, want)
		}
		must(t, s.Deliver(t.Context()))
		wantIntact(t, s, 3)
	}
	sessions, _ := s.Sessions(t.Context(), 10)
	if sum, _ := s.Summary(t.Context(), time.Time{}); sum.Calls != 2 || sum.Counts[event.Pruned] != 1 || len(sessions) != 1 {
		t.Errorf("left are %+v and %+v", sum, sessions)
	}

	_, err := s.Prune(t.Context(), time.Now())
	must(t, err)
	running.Append(sampleCall(1))
	must(t, running.Deliver(t.Context()))
	must(t, s.Deliver(t.Context()))
	wantIntact(t, s, 2)
}

func testPruneAfterClockJump(t *testing.T, cfg *configs.Config) {
	now := time.Now()
	write(t, cfg, event.Event{Type: "future", Time: now.AddDate(70, 0, 0)})
	write(t, cfg, event.Event{Type: "old", Time: now.AddDate(-1, 0, 0)}, event.Event{Type: "today", Time: now}, event.Event{Type: "reset", Time: time.Unix(-5, 0)})
	s := open(t, cfg)
	wantIntact(t, s, 4)
	if rows, err := s.Prune(t.Context(), now.AddDate(0, 0, -1)); rows != 1 || err != nil {
		t.Fatalf("pruned %d rows (%v), want only the old one", rows, err)
	}
	must(t, s.Deliver(t.Context()))
	wantIntact(t, s, 4)
}

// A commit may put off its session's sums, and its proxy be killed before them.
func TestPruningAnIdleSessionRaisesNoAlarm(t *testing.T) {
	for _, idle := range []time.Duration{0, 48 * time.Hour} {
		cfg := newConfig(t)
		running, s := open(t, cfg), open(t, cfg)
		must(t, running.Commit(sampleCalls("idle", 1, time.Now().Add(-idle))[0]))
		_, err := s.Prune(t.Context(), time.Now().Add(time.Second))
		must(t, err)
		must(t, running.Flush())
		must(t, running.queue.sink.writeBatch(batch{Events: sampleCalls("idle", 1, time.Now()), urgent: true}))
		wantIntact(t, s, 2)
	}
}

func testVerifyWhileBusy(t *testing.T, cfg *configs.Config) {
	write(t, cfg, sampleCalls("first", pageRows+100, time.Now())...)
	s, done := open(t, cfg), make(chan struct{})
	var verifying sync.WaitGroup
	defer verifying.Wait()
	defer close(done)
	verifying.Go(func() {
		for {
			if v, err := s.Verify(t.Context()); err != nil || v.Problem != "" {
				t.Errorf("got %+v, %v", v, err)
			}
			select {
			case <-done:
				return
			default:
			}
		}
	})
	for i := range 6 {
		write(t, cfg, sampleCalls(fmt.Sprint(i), 50, time.Now())...)
		if i%3 == 2 {
			_, err := s.Prune(t.Context(), time.Now())
			must(t, err)
		}
	}
}

func TestOlderCopyIsFoundOut(t *testing.T) {
	cfg := newConfig(t)
	write(t, cfg, sampleCall(1))
	older, err := os.ReadFile(cfg.Spine.AuditDB)
	must(t, err)
	write(t, cfg, sampleCall(2))

	// Elsewhere it is a backup, and other stores share the key.
	backup := elsewhere(t, cfg)
	must(t, os.WriteFile(backup.Spine.AuditDB, older, 0o600))
	wantIntact(t, open(t, backup), 1)
	other := elsewhere(t, cfg)
	write(t, other, sampleCalls("s", 9, time.Now())...)
	wantIntact(t, open(t, other), 9)

	must(t, os.WriteFile(cfg.Spine.AuditDB, older, 0o600))
	for range 2 {
		if v, err := open(t, cfg).Verify(t.Context()); err != nil || v.Problem == "" {
			t.Fatalf("got %+v, %v", v, err)
		}
		write(t, cfg, sampleCall(3))
	}
}

func TestDeletedStoreIsFoundOut(t *testing.T) {
	cfg := newConfig(t)
	write(t, cfg, sampleCall(1))
	must(t, os.Remove(cfg.Spine.AuditDB))
	write(t, cfg, sampleCall(2))
	s := open(t, cfg)
	v, _ := s.Verify(t.Context())
	_, earlier, _ := strings.Cut(v.Problem, "if you removed it yourself, delete ")
	must(t, os.Remove(earlier))
	wantIntact(t, s, 1)
}

func TestLostKeyIsNotReplaced(t *testing.T) {
	cfg := newConfig(t)
	write(t, cfg, sampleCall(1))
	s := open(t, cfg)
	must(t, os.Remove(s.key.file))
	wantError(t, s.Commit(sampleCall(2)), "needs its key")
	_, err := s.Verify(t.Context())
	wantError(t, err, "audit.key")
	if len(allEvents(t, s)) != 1 {
		t.Error("the trail cannot be read without its key")
	}
}

// Moving text from one column to its neighbour must change the MAC.
func TestSealTellsColumnsApart(t *testing.T) {
	s := newSealer([]byte("key"), "trail")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringN(1, 300, -1).Draw(t, "text")
		i := rapid.IntRange(0, len(text)-1).Draw(t, "i")
		j := rapid.IntRange(i+1, len(text)).Draw(t, "j")
		if s.seal("row", nil, text[:i], text[i:]) == s.seal("row", nil, text[:j], text[j:]) {
			t.Fatal("the seals are the same")
		}
	})
}
