package sandbox

import (
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/ipc"
	"spine/testdata/wait"
)

// rows returns the messages of one type of row in the trail.
func rows(t *testing.T, home *harness.Home, eventType string) (messages string) {
	t.Helper()
	err := home.DB().QueryRow(`SELECT coalesce(group_concat(message, char(10)), '') FROM events WHERE event_type = ?`, eventType).Scan(&messages)
	if err != nil {
		t.Fatal(err)
	}
	return messages
}

func config(home *harness.Home) string {
	return harness.Content(filepath.Join(home.Dir, "spine.toml"))
}

func cockpit(home *harness.Home) *harness.Terminal {
	term := home.Terminal(100, 30)
	term.Await("1 proxy")
	return term
}

func TestWithNobodyThereAHostIsRefusedAndTheModelIsTold(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "landlock")
	listed, unlisted := website(t), website(t)
	client := home.Config(fetcherServer(t, home, `{ hosts = ["`+listed+`"] }`)).Serve()
	refused := strings.Replace(unlisted, "127.0.0.1", "localhost", 1)
	call(t, client, "get", object{"url": "http://" + unlisted}, "the sandbox refused a connection to "+refused)
	if text := call(t, client, "get", object{"url": "http://" + listed}, "High water"); strings.Contains(text, "sandbox") {
		t.Errorf("an allowed call was told %s", text)
	}
	client.Close()
	if got := rows(t, home, "sandbox_violation"); strings.Count(got, refused) != 1 {
		t.Errorf("the security events are %q", got)
	}
	if got := rows(t, home, "server_traffic"); !strings.Contains(got, refused+": 1 refused") || !strings.Contains(got, "1 connection") || !strings.Contains(got, "B received") {
		t.Errorf("the traffic is %q", got)
	}
}

func TestTheCockpitAsksAboutAHost(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "namespaces")
	client := home.Config(fetcherServer(t, home, `{}`)).Serve()
	term := cockpit(home)
	answer := func(site, key, want string) {
		t.Helper()
		await, _ := client.Begin("get", object{"url": "http://" + site})
		term.Await("fetcher wants to reach localhost:")
		term.AwaitArmed()
		term.Press(key)
		if reply := await(); !strings.Contains(reply.Text(), want) {
			t.Fatalf("after %s: %s", key, reply)
		}
		term.AwaitGone("wants to reach localhost:")
	}
	site, other := website(t), website(t)
	answer(site, "a", "High water")
	answer(site, "d", "the sandbox refused") // though the first connection was kept alive
	answer(site, "s", "High water")
	call(t, client, "get", object{"url": "http://" + site + "/again"}, "High water")
	answer(other, "w", "High water")
	wait.Until(t, "the host in the config", func() bool { return strings.Contains(config(home), "hosts") })
	client.Close()

	client = home.Serve()
	call(t, client, "get", object{"url": "http://" + other}, "High water")
	term.Press("q")
	call(t, client, "get", object{"url": "http://" + site}, "the sandbox refused")
}

func TestOneKeyGrantsTheFolderThatACallFailedOn(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "namespaces")
	client := home.Config(mockServer(t, home, `{}`)).Serve()
	term := cockpit(home)
	notes := object{"path": path(home, "work/notes.txt")}
	if text := client.Call("read_file", object{"path": path(home, "work/missing.txt")}).Text(); strings.Contains(text, "sandbox") {
		t.Errorf("a missing file was blamed on the sandbox: %s", text)
	}
	call(t, client, "read_file", notes, "the sandbox does not let it read")
	term.Press("4")
	term.Await("sandbox.read", "s session", "w always")
	readable := func() bool { return !client.Call("read_file", notes).Failed() }
	term.Press("s")
	wait.Until(t, "the folder to be readable", readable)
	bus := ipc.Dir(filepath.Join(home.Dir, "run"))
	proxy := bus.Look(t.Context())[0]
	revoke := ipc.Command{Action: ipc.ActionRevoke, Session: proxy.Sessions[0].ID, Grant: proxy.Sessions[0].Grants[0].Grant}
	if err := bus.Do(t.Context(), proxy.ID, revoke); err != nil || readable() {
		t.Fatalf("the folder is still open (%v), and the config is:\n%s", err, config(home))
	}
	term.Press("G", "w")
	wait.Until(t, "the folder to be readable again", readable)
	call(t, client, "write_file", object{"path": path(home, "work/new.txt"), "content": "x"}, "which is not in sandbox.write")
	if text := config(home); !strings.Contains(text, `read = ["`+path(home, "work")+`"]`) {
		t.Errorf("the config is now:\n%s", text)
	}
}
