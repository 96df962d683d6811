package team

import (
	"errors"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

// replica is a proxy with one held call.
type replica struct {
	mu       sync.Mutex
	member   *Member
	commands []string
}

func (r *replica) State(ipc.Topic) ipc.Update {
	r.mu.Lock()
	defer r.mu.Unlock()
	holds := []ipc.Hold{{ID: "h1", Approved: len(r.commands) > 0}}
	return ipc.Update{Proxy: &ipc.Proxy{ID: "replica"}, Holds: &holds}
}

func (r *replica) Do(c ipc.Command) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = append(r.commands, c.By)
	if len(r.commands) > 1 {
		return errors.New("already decided")
	}
	r.member.Changed(ipc.TopicHolds)
	return nil
}

func TestTeamSeesAndDecidesAHold(t *testing.T) {
	url := pg.Start(t).Database(t)
	machine := func(key string) *store.Store {
		t.Setenv("SPINE_HOME", t.TempDir())
		t.Setenv(store.KeyVariable, key)
		cfg := configs.Default()
		cfg.Store.URL = url
		s, err := store.Open(cfg)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { s.Close() })
		return s
	}
	r := &replica{}
	member, err := Join(machine("the key"), "replica", r)
	if err != nil || member.Watched() {
		t.Fatalf("watched at once, or %v", err)
	}
	r.mu.Lock()
	r.member = member
	r.mu.Unlock()

	team := Source{Store: machine("the key")}
	cockpit := ipc.Attach(ipc.Approver, ipc.Dir(t.TempDir()), team)
	defer cockpit.Close()
	shows := func(approved bool) func() bool {
		return func() bool {
			proxies := cockpit.Take().Proxies
			return len(proxies) == 1 && proxies[0].Remote && len(proxies[0].Holds) == 1 && proxies[0].Holds[0].Approved == approved
		}
	}
	wait.Until(t, "the hold", shows(false))
	wait.Until(t, "the approver", member.Watched)

	// Whoever can write to the database can neither forge a command nor play
	// a true one again.
	conn, err := pgx.Connect(t.Context(), url)
	if err == nil {
		defer conn.Close(t.Context())
		_, err = conn.Exec(t.Context(), `INSERT INTO board SELECT 'commands replica', 'forged', '{"version":1,"command":{"by":"eve"}}', seal, owner FROM board LIMIT 1;
			CREATE TABLE copies (LIKE board);
			CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO copies SELECT NEW.*; RETURN NULL; END';
			CREATE TRIGGER keep AFTER INSERT ON board FOR EACH ROW WHEN (NEW.topic = 'commands replica') EXECUTE FUNCTION keep()`)
	}
	err = errors.Join(err, cockpit.Do(t.Context(), "replica", ipc.Command{Via: "ada"}))
	if err != nil {
		t.Fatal(err)
	}
	wait.Until(t, "the approval", shows(true))
	if _, err := conn.Exec(t.Context(), `INSERT INTO board SELECT DISTINCT topic, name, body, seal, (SELECT owner FROM board WHERE name = 'forged') FROM copies
		ON CONFLICT (topic, name) DO UPDATE SET owner = excluded.owner`); err != nil {
		t.Fatal(err)
	}
	if err := team.Do(t.Context(), "replica", ipc.Command{Via: "bob"}); err == nil || err.Error() != "already decided" {
		t.Errorf("a second decision gave %v", err)
	}
	if states, _ := (Source{Store: machine("another key")}).Look(t.Context()); len(states) > 0 {
		t.Errorf("with another key: %+v", states)
	}

	member.Close()
	wait.Until(t, "the proxy to go", func() bool { return len(cockpit.Take().Proxies) == 0 })
	if err := team.Do(t.Context(), "replica", ipc.Command{}); !errors.Is(err, ipc.ErrGone) {
		t.Errorf("a command to a proxy that is gone gave %v", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.commands) != 2 {
		t.Errorf("it took commands from %q", r.commands)
	}
}
