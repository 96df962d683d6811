package store

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"spine/configs"
	"spine/testdata/wait"

	"spine/store/event"
)

// pragma sets a limit on the connection that writes.
func pragma(t *testing.T, s *Store, setting string) {
	s.local.mu.Lock()
	defer s.local.mu.Unlock()
	must(t, s.local.exec("PRAGMA "+setting))
}

func TestUnwritableStoreRefusesAndRecovers(t *testing.T) {
	for advice, settings := range map[string][2]string{
		"full disk": {"max_page_count = 1", "max_page_count = 1000000"},
		"read-only": {"query_only = 1", "query_only = 0"},
	} {
		t.Run(advice, func(t *testing.T) {
			s := open(t, newConfig(t))
			must(t, s.Commit(sampleCall(0)))
			must(t, s.Flush())
			pragma(t, s, settings[0])
			refused := event.Event{Type: event.ToolCall, Outcome: event.OutcomeForwarded, Arguments: string(bytes.Repeat([]byte("x"), 9000))}
			wantError(t, s.Commit(refused), advice)
			for range 20 {
				s.Append(event.Event{Type: event.Plugin, Message: refused.Arguments})
			}
			s.Spend("2031-05-06", "files", "", 5)
			wantError(t, s.Flush(), advice)
			wantError(t, s.Err(), advice)
			wantIntact(t, s, 1)

			pragma(t, s, settings[1])
			wait.Until(t, "the retry", func() bool { return s.Err() == nil })
			wantIntact(t, s, 21)
			var tokens int
			must(t, one(t.Context(), s.trail, "SELECT tokens FROM budget", nil, &tokens))
			if tokens != 5 {
				t.Errorf("the budget has %d tokens", tokens)
			}
		})
	}
}

func TestRowsThatFindNoRoomAreCounted(t *testing.T) {
	s := open(t, newConfig(t))
	pragma(t, s, "query_only = 1")
	wantError(t, s.Commit(sampleCall(0)), "read-only")
	for range queueRows + 100 {
		s.Append(event.Event{Type: event.Plugin})
	}
	pragma(t, s, "query_only = 0")
	must(t, s.Flush())
	sum, _ := s.Summary(t.Context(), time.Time{})
	reports, _ := s.Events(t.Context(), Filter{Security: true}, 0, 100)
	lost := 0
	for _, e := range reports {
		var rows int
		_, err := fmt.Sscanf(e.Message, "%d rows were lost", &rows)
		must(t, err)
		lost += rows
	}
	if sum.Counts[event.Plugin] != queueRows || lost != 100 {
		t.Errorf("%d rows were stored, and %d are said to be lost", sum.Counts[event.Plugin], lost)
	}
}

func TestCloseOnALockedStoreSaysWhatIsLost(t *testing.T) {
	cfg := newConfig(t)
	s := open(t, cfg)
	lock, err := open(t, cfg).local.pool.Begin()
	must(t, err)
	defer lock.Rollback() //nolint:errcheck // it changed nothing
	s.Append(sampleCall(1))
	err = s.Close()
	wantError(t, err, "1 rows were not written")
	wantError(t, err, "locked by another program")
	wantError(t, s.Commit(sampleCall(2)), "closed")
}

func TestCorruptStoreIsNamedAndLeftAlone(t *testing.T) {
	cfg := newConfig(t)
	write(t, cfg, sampleCalls("s", 300, time.Now())...)
	data, err := os.ReadFile(cfg.Spine.AuditDB)
	must(t, err)

	copy(data[len(data)/2/4096*4096:], bytes.Repeat([]byte{0xaa}, 4096))
	must(t, os.WriteFile(cfg.Spine.AuditDB, data, 0o600))
	s := open(t, cfg)
	v, err := s.Verify(t.Context())
	wantError(t, fmt.Errorf("%s%w", v.Problem, err), "is corrupt")
	must(t, s.Close())

	copy(data, "not a database")
	must(t, os.WriteFile(cfg.Spine.AuditDB, data, 0o600))
	_, err = Open(cfg)
	wantError(t, err, cfg.Spine.AuditDB+" is corrupt")
	if after, _ := os.ReadFile(cfg.Spine.AuditDB); !bytes.Equal(after, data) {
		t.Error("the file was changed")
	}
}

func TestStoreMovedAsideUnderAProxy(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not move a file that is open")
	}
	cfg := newConfig(t)
	aside, running := elsewhere(t, cfg), open(t, cfg)
	must(t, running.Commit(sampleCall(0)))
	must(t, os.Rename(cfg.Spine.AuditDB, aside.Spine.AuditDB))
	stored := 1
	wait.Until(t, "a refusal", func() bool {
		err := running.Commit(sampleCall(1))
		if err == nil {
			stored++
		}
		return errors.Is(err, errMoved)
	})

	next := open(t, cfg)
	must(t, next.Commit(sampleCall(2)))
	wantError(t, running.Commit(sampleCall(3)), "restart spine")
	_ = running.Close() // the sums of its last rows may have had no time
	must(t, next.Commit(sampleCall(4)))
	if now, before := len(allEvents(t, open(t, cfg))), len(allEvents(t, open(t, aside))); now != 2 || before != stored {
		t.Errorf("the new store has %d rows, and the old one %d of %d", now, before, stored)
	}
}

func TestNewerSchemaIsRefused(t *testing.T) {
	cfg := newConfig(t)
	sqlOn(t, open(t, cfg), "UPDATE trail SET version = 99")
	_, err := Open(cfg)
	wantError(t, err, "upgrade spine")
}

func TestLogStaysShortUnderConstantWrites(t *testing.T) {
	s := open(t, newConfig(t))
	var first [24]byte // the log's header, whose salt changes when it starts over
	header := func() (h [24]byte) {
		file, err := os.Open(s.local.path + "-wal")
		must(t, err)
		defer file.Close()
		_, _ = file.Read(h[:])
		return h
	}
	must(t, s.Put("b", "k", []byte("v")))
	first = header()
	value := make([]byte, 100<<10)
	for deadline := time.Now().Add(wait.Patience); header() == first; value[0]++ {
		must(t, s.Put("b", "k", value))
		if time.Now().After(deadline) {
			t.Fatal("the log never started over")
		}
	}
}

var makeFixture = flag.Bool("fixture", false, "add the fixture store of the newest schema to testdata")

// Every schema that was ever released must open, migrate, verify and take rows.
func TestFixtureStores(t *testing.T) {
	fixture := func(version int) string { return fmt.Sprintf("../testdata/store/v%d.db", version) }
	setUp := func() *configs.Config {
		cfg := newConfig(t)
		t.Setenv(KeyVariable, "the fixture's key")
		return cfg
	}
	if *makeFixture {
		cfg := setUp()
		cfg.Spine.AuditDB = fixture(len(migrations))
		events := varied(30, time.Hour)
		write(t, cfg, append([]event.Event{{Type: event.Startup, Time: time.Unix(1, 0)}}, events[:10]...)...)
		write(t, cfg, events[10:]...)
		s := open(t, cfg)
		_, err := s.Prune(t.Context(), time.Unix(2, 0))
		must(t, err)
		s.Spend("2027-01-02", "files", "ada", 660)
		must(t, s.Put("bucket", "key", []byte("value")))
		must(t, s.Flush())
		sqlOn(t, s, "UPDATE writers SET host = 'fixture'")
		_, err = s.local.pool.Exec("VACUUM")
		must(t, err)
		must(t, s.Close())
	}
	for version := 1; version <= len(migrations); version++ {
		cfg := setUp()
		cfg = elsewhere(t, cfg)
		data, err := os.ReadFile(fixture(version))
		must(t, err)
		must(t, os.WriteFile(cfg.Spine.AuditDB, data, 0o600))
		write(t, cfg, sampleCall(1))
		s := open(t, cfg)
		wantIntact(t, s, 32)
		sum, _ := s.Summary(t.Context(), time.Time{})
		value, _ := s.Get("bucket", "key")
		if used := s.Used("2027-01-02", "files", "ada"); sum.Calls != 28 || string(value) != "value" || used.User != 660 {
			t.Errorf("version %d: %d calls, value %q, used %+v", version, sum.Calls, value, used)
		}
	}
}
