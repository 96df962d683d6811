package setup

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
)

// TestMainJob is also what .ci/platforms asks of each program that is released.
// A secret is masked, a key is refused, a write waits for a person and is undone,
// all of it is in the trail, and the client gets its own config back.
func TestMainJob(t *testing.T) {
	u, program := newUser(t), harness.Binary(t)
	command := func(args ...string) *exec.Cmd {
		command := exec.Command(program, args...)
		command.Env, command.Dir = u.Env, u.Files
		return command
	}
	spine := func(args ...string) string { return u.finish(command(args...), 0) }
	original := u.has(map[string]entry{"a": u.mock()})
	spine("setup", "--quick")
	if started := gjson.Get(u.read(u.desktop), "mcpServers.spine.command").Str; started != program {
		u.t.Fatalf("the client would start %q", started)
	}
	u.Write(u.configPath(), u.read(u.configPath())+"\n[[security.tools]]\npattern = 'write_file'\nrequire_confirmation = true\n")

	const token = "ghp_" + "Zk3vQ8sLm2Xc7RtY9bNw" + "4HdJ6fGa1PeU5oKi"
	const old = "state: old\r\ntoken: " + token + "\r\n"
	client, note := u.connect(u.read(u.desktop)), u.Write(filepath.Join("My Notes (Größe)", "note.txt"), old)
	seen := client.Call("read_file", harness.Object{"path": note}).Get("result.content.0.text").Str
	u.holds(seen, "state: old\r\ntoken: SPINE_SECRET_")
	u.holds(client.Call("read_file", harness.Object{"path": u.Write(".ssh/id_rsa", "key")}).Text(), "refused")

	write := harness.Object{"path": note, "content": strings.Replace(seen, "old", "new", 1)}
	u.holds(client.Call("write_file", write).Text()+u.read(note), "confirmation_id", old)
	person := harness.NewConsole(u.t, command("approve", gjson.Get(spine("approvals", "--json"), "0.id").String()))
	person.Await("Approve?")
	person.Type("y\r")
	person.Await("Approved.")
	person.Close()
	u.holds(client.Call("write_file", write).Text()+u.read(note), "written", "state: new\r\ntoken: "+token)
	client.Close()

	u.holds(spine("changes", "1"), "-state: old", "+state: new")
	spine("undo", "1")
	u.holds(u.read(note), old)
	trail := spine("audit", "--json", "--last", "100")
	u.holds(trail, "secret_detected", "path_violation", "approval_granted", `"undo"`)
	if strings.Contains(trail, token) {
		u.t.Error("the trail holds the secret")
	}
	spine("audit", "--verify")
	spine("setup", "--undo")
	u.holds(u.read(u.desktop), original)
}
