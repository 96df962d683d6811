package guards

import (
	"fmt"
	"path/filepath"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
)

// command gives the one proxy a command, as the cockpit does.
func command(t *testing.T, h *harness.Home, c ipc.Command) {
	t.Helper()
	if err := proxies(h).Do(t.Context(), proxies(h).Look(t.Context())[0].ID, c); err != nil {
		t.Fatal(err)
	}
}

func TestSessionGrantsReachAsFarAsTheySay(t *testing.T) {
	t.Parallel()
	for decision, want := range map[string]string{
		ipc.DecisionApprove: "held held held held",
		ipc.DecisionFolder:  "ran ran held held",
		ipc.DecisionSession: "ran held ran held",
		ipc.DecisionServer:  "ran held ran ran",
	} {
		h := harness.NewHome(t)
		h.Config(h.Mock("m", mock.Script{}), h.Mock("n", mock.Script{}),
			"[[security.tools]]\npattern = 'write_file'\nrequire_confirmation = true\n[[security.tools]]\npattern = 'echo'\nrequire_confirmation = true")
		client := h.Serve()
		write := func(tool, name string) harness.Reply {
			return client.Call(tool, object{"path": h.Write(name, "old"), "content": "new"})
		}
		command(t, h, ipc.Command{Action: ipc.ActionDecide, Hold: heldID(t, write("m__write_file", "src/a")), Decision: decision})
		var got []any
		for _, reply := range []harness.Reply{
			write("m__write_file", "src/deep/b"), write("n__write_file", "src/c"), write("m__write_file", "src2/d"), client.Call("m__echo", nil),
		} {
			got = append(got, map[bool]string{true: "held", false: "ran"}[reply.Failed()])
		}
		if got := fmt.Sprintf("%s %s %s %s", got...); got != want {
			t.Errorf("after %q: got %s, want %s", decision, got, want)
		}
		for _, granted := range proxies(h).Look(t.Context())[0].Sessions[0].Grants {
			command(t, h, ipc.Command{Action: ipc.ActionRevoke, Session: proxies(h).Look(t.Context())[0].Sessions[0].ID, Grant: granted.Grant})
			recorded(t, h, "grant_revoked", granted.String())
		}
		heldID(t, write("m__write_file", "src/e"))
	}
}

func TestRulesWithPaths(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	root := filepath.Dir(h.Write("a", "old"))
	h.Config(fileServer(t, root), fmt.Sprintf(`
[approvals]
confirm_destructive = true
[[security.tools]]
pattern = "*"
paths = ["vendor"]
action = "deny"
[[security.tools]]
pattern = "*_file"
paths = [%q]
require_confirmation = false
[[security.tools]]
pattern = "move_file"
action = "deny"`, filepath.Join(root, "docs")))
	client := h.Serve()
	write := func(name string) harness.Reply {
		return client.Call("write_file", object{"path": h.Write(name, "old"), "content": "new"})
	}
	succeeds(t, write("docs/a"))
	heldID(t, write("src/a"))
	heldID(t, client.Call("write_file", object{"path": root + "/docs/../src/a", "content": "newer"}))
	fails(t, write("docs/vendor/a"), "denies write_file")
	succeeds(t, client.Call("move_file", object{"source": root + "/docs/a", "destination": root + "/docs/b"}))
	fails(t, client.Call("move_file", object{"source": root + "/docs/b", "destination": root + "/src/b"}), "denies move_file")
}
