package sandbox

import (
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/ipc"
	"spine/testdata/wait"
)

func TestASharedServerAsksTheWindowThatCalls(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "namespaces")
	home.Config(fetcherServer(t, home, `{}`), `share = "all"`)
	page, bus := object{"url": "http://" + website(t)}, ipc.Dir(filepath.Join(home.Dir, "run"))
	cockpit := home.Terminal(100, 30)
	// fetch has a person decide the question that the call must raise in its own window.
	fetch := func(client *harness.Client, decision, want string) {
		t.Helper()
		await, _ := client.Begin("get", page)
		wait.Until(t, "a question", func() bool {
			for _, proxy := range bus.Look(t.Context()) {
				if len(proxy.Holds) > 0 && proxy.PID != client.Process.Pid {
					t.Fatalf("another window was asked: %+v", proxy.Holds)
				}
				if len(proxy.Holds) > 0 {
					return bus.Do(t.Context(), proxy.ID, ipc.Command{Action: ipc.ActionDecide, Hold: proxy.Holds[0].ID, Decision: decision}) == nil
				}
			}
			return false
		})
		if reply := await(); !strings.Contains(reply.String(), want) {
			t.Fatalf("no %q in %s", want, reply)
		}
	}
	a, b := home.Serve(), home.Serve()
	cockpit.Await("2 proxies")
	fetch(a, ipc.DecisionSession, "High water")
	fetch(b, ipc.DecisionDeny, "sandbox")
	call(t, a, "get", page, "High water")
	fetch(b, ipc.DecisionApprove, "High water")
	fetch(b, ipc.DecisionDeny, "sandbox")
	for _, proxy := range bus.Look(t.Context()) {
		if s := proxy.Servers[0]; len(s.Windows) != 2 || s.Sandbox.Level != "namespaces" {
			t.Errorf("its status: %+v", s)
		}
	}
}
