package store

import (
	"context"
	"strings"
	"testing"
	"time"

	"spine/configs"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

var teamTests = map[string]func(*testing.T, *configs.Config, *pg.Server){
	"rows wait out an outage":         testOutage,
	"a batch never arrives twice":     testNoBatchTwice,
	"a slow deliverer skips no batch": testNoBatchSkipped,
	"follow finds a row that is late": testFollowFindsLateRow,
	"board":                           testPubSub,
}

func testOutage(t *testing.T, cfg *configs.Config, server *pg.Server) {
	const day = "2031-05-06"
	staying, other := open(t, cfg), open(t, elsewhere(t, cfg))
	must(t, staying.Commit(sampleCall(0)))
	must(t, staying.Deliver(t.Context()))
	other.Used(day, "", "")

	server.Crash()
	leavingConfig := elsewhere(t, cfg)
	leaving := open(t, leavingConfig)
	for i := range 10 {
		must(t, staying.Commit(sampleCall(i)))
		must(t, leaving.Commit(sampleCall(i)))
		staying.Spend(day, "files", "", 1)
		leaving.Spend(day, "files", "", 100)
	}
	if used := leaving.Used(day, "files", ""); used.Total != 1000 {
		t.Errorf("meanwhile the budget shows %+v", used)
	}
	must(t, leaving.Close())
	server.Resume()

	open(t, leavingConfig)
	wait.Until(t, "the budget", func() bool { return other.Used(day, "", "").Total == 1010 })
	wantIntact(t, other, 21)
}

// The deliverer dies between the team's commit and its own note of that.
func testNoBatchTwice(t *testing.T, cfg *configs.Config, _ *pg.Server) {
	s := open(t, cfg)
	s.outbox.delivering.Lock()
	must(t, s.Commit(sampleCall(1)))
	_, err := s.local.pool.Exec("CREATE TABLE kept AS SELECT * FROM outbox")
	s.outbox.delivering.Unlock()
	must(t, err)
	must(t, s.Deliver(t.Context()))
	_, err = s.local.pool.Exec("INSERT INTO outbox SELECT * FROM kept")
	must(t, err)
	must(t, s.Commit(sampleCall(2)))
	must(t, open(t, cfg).Deliver(t.Context()))
	wantIntact(t, s, 2)

	// One that read the position before another moved it must fail as a whole.
	var stale script
	stale.add(advanceDelivery, s.outbox.process, 2, 1)
	wantError(t, run(t.Context(), s.trail, stale), "not-null")
}

// While one deliverer waits for the network, another empties the outbox, and
// the id that the first has seen goes to a later batch.
func testNoBatchSkipped(t *testing.T, cfg *configs.Config, _ *pg.Server) {
	s := open(t, cfg)
	must(t, s.Commit(sampleCall(0)))
	must(t, s.Deliver(t.Context()))
	s.outbox.delivering.Lock()
	for i := range 5 {
		must(t, s.Commit(sampleCall(i)))
	}
	_, err := s.outbox.deliverSome(t.Context(), s.outbox.process, 3)
	s.outbox.delivering.Unlock()
	must(t, err)
	must(t, s.Deliver(t.Context()))
	wantIntact(t, s, 6)
}

func testFollowFindsLateRow(t *testing.T, cfg *configs.Config, _ *pg.Server) {
	write(t, cfg, sampleCalls("s", 3, time.Now())...)
	s := open(t, cfg)
	sqlOn(t, s, "CREATE TABLE late AS SELECT * FROM events WHERE id = 2; DELETE FROM events WHERE id = 2")
	found := follow(t, s, Filter{}, 0)
	first, second := <-found, <-found
	sqlOn(t, s, "INSERT INTO events SELECT * FROM late")
	third := <-found
	write(t, cfg, sampleCall(4))
	if got := [...]int64{first, second, third, <-found}; got != [...]int64{1, 3, 2, 4} {
		t.Errorf("got rows %v", got)
	}
}

func testPubSub(t *testing.T, cfg *configs.Config, server *pg.Server) {
	s := open(t, cfg)
	join := func() *PubSub {
		b, err := s.PubSub("news")
		must(t, err)
		t.Cleanup(b.Close)
		<-b.Up()
		return b
	}
	poster, reader := join(), join()
	shows := func(want string) {
		t.Helper()
		wait.Until(t, "the post to be "+want, func() bool {
			posts, err := reader.Read(t.Context(), "news", nil)
			return err == nil && posts["a"].Body == want
		})
	}
	must(t, poster.Post(t.Context(), "news", "a", "true"))
	shows("true")
	sqlOn(t, s, "UPDATE board SET body = 'forged'")
	shows("")
	server.Crash()
	server.Resume()
	shows("true")
	poster.Close()
	shows("")
}

func TestTeamMistakesAreNamedWithoutThePassword(t *testing.T) {
	password := "hunter" + "2"
	_, err := Open(teamConfig(t, "postgres://ada:"+password+"%zz@127.0.0.1/db"))
	wantError(t, err, "not a valid PostgreSQL URL")
	if strings.Contains(err.Error(), password) {
		t.Errorf("it shows the password: %v", err)
	}
	_, err = Open(teamConfig(t, "${SPINE_TEST_UNSET}"))
	wantError(t, err, "SPINE_TEST_UNSET")

	cfg := teamConfig(t, "postgres://ada:"+password+"@/db?host="+t.TempDir()) // a folder with no socket
	t.Setenv(KeyVariable, "")
	s := open(t, cfg)
	_, err = s.PubSub("news")
	wantError(t, err, KeyVariable)
	_, err = s.LastID(context.Background())
	wantError(t, err, s.Name())
	if strings.Contains(err.Error(), password) {
		t.Errorf("it shows the password: %v", err)
	}
}
