package store

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"spine/configs"
)

// newConfig gives a test a home and a store of its own.
func newConfig(t testing.TB) *configs.Config {
	t.Setenv("SPINE_HOME", t.TempDir())
	t.Setenv(KeyVariable, "")
	return configs.Default()
}

func open(t testing.TB, cfg *configs.Config) *Store {
	t.Helper()
	s, err := Open(cfg)
	must(t, err)
	t.Cleanup(func() { s.Close() })
	return s
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sampleCall(i int) Event {
	return Event{
		Time: time.Now(), Type: EventToolCall, Session: "3f9a1c07e2b4", Client: "claude-ai", ClientVersion: "0.1.0",
		Call: fmt.Sprintf("3f9a1c07-%d", i), Server: "files", Tool: "read_file", Effect: "read", Outcome: OutcomeOK,
		Duration: 1500 * time.Microsecond, Tokens: 120, Arguments: `{"path":"/home/ada/notes/today.md"}`,
		Result: strings.Repeat("some text of a result ", 9),
	}
}

func TestRowsComeBack(t *testing.T) {
	cfg := newConfig(t)
	s := open(t, cfg)
	for i := range 3000 {
		s.Append(sampleCall(i))
	}
	must(t, s.Commit(sampleCall(0)))
	must(t, s.Put("b", "k", []byte("v")))
	must(t, s.Close())
	s = open(t, cfg)
	v, err := s.Verify(t.Context())
	must(t, err)
	sum, err := s.Summary(t.Context(), time.Now().Add(-24*time.Hour))
	must(t, err)
	events, err := s.Events(t.Context(), ParseFilter("tool:READ today"), 0, 5)
	must(t, err)
	days, err := s.Days(t.Context(), 2)
	must(t, err)
	sessions, err := s.Sessions(t.Context(), 2)
	must(t, err)
	value, _ := s.Get("b", "k")
	if v.Problem != "" || v.Rows != 3001 || sum.Calls != 3001 || len(events) != 5 || days[1].Calls != 3001 || sessions[0].Calls != 3001 || string(value) != "v" {
		t.Fatal(v, sum, events, days, sessions)
	}
	_, err = os.Stat(cfg.Spine.AuditDB)
	must(t, err)
}
