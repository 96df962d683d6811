package cockpit

import (
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/configs"
)

func TestALongCallRunsAgainThroughTheGuards(t *testing.T) {
	home, client, term := attached(t, confirmWrites)
	path, long := filepath.Join(home.Files, "long.txt"), strings.Repeat("a line of the file\n", 1000)+"the end"
	await, _ := client.Begin("write_file", harness.Object{"path": path, "content": long})
	term.Await("Approve box/write_file?")
	term.Press("E")
	term.Await("is held", "spine.toml, line 1", "# mine", "To lift")
	term.Press("Escape")
	decide(t, term, "d")
	await()
	term.AwaitGone("Approve box")
	term.Press("2")
	term.Await("■ refused", "Slowest")
	term.Press("R")
	term.Await("in the proxy of tester")
	term.Press("Enter")
	term.Await("Approve box/write_file?", "spine cockpit")
	if len(home.Received("box", "write_file", "tools/call")) > 0 {
		t.Fatal("it ran without approval")
	}
	decide(t, term, "a")
	term.Await("First ■ refused", "Now ✓ ok")
	if harness.Content(path) != long {
		t.Errorf("%d of %d bytes were written", len(harness.Content(path)), len(long))
	}
	if out := home.Run("audit", "client:cockpit", "status:ok"); !strings.Contains(out.Stdout, "write_file") {
		t.Errorf("the trail has %+v", out)
	}

	client.Close()
	term.Await("The proxy went away")
	term.Press("Escape")
	term.AwaitGone("Run again")
	term.Press("G", "R")
	term.Await("no longer known")
}

func TestARefusedCallIsRefusedAgainAndOutlastsItsProxy(t *testing.T) {
	home, client, term := attached(t)
	secret := home.Write(".env", "NAME=value\n")
	client.Call("read_file", harness.Object{"path": secret})
	term.Press("2")
	term.Await("■ refused")
	term.Press("E")
	term.Await("built-in rules", "allow the protected path")
	term.Press("Escape")
	term.AwaitGone("built-in rules")
	term.Press("j", "R", "Enter")
	term.Await("Now ■ refused")
	if len(home.Received("box", "read_file", "tools/call")) > 0 {
		t.Error("it reached the server")
	}

	term.Press("Escape")
	term.AwaitGone("Run again")
	client.Close()
	term.Await("The proxy went away")
	home.Serve().Call("fill", harness.Object{"bytes": 5})
	term.Await("1 proxy · tester", "box/fill", "box/read_file")
}

func TestAServerIsAddedAndTriedWithNoClient(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	entry := home.Mock("box", mock.Script{})
	added, err := configs.Parse(filepath.Join(home.Dir, configs.FileName), []byte(entry))
	if err != nil {
		t.Fatal(err)
	}
	box := added.Servers[0]
	home.Config("[[security.tools]]\npattern = \"echo\"\nrequire_confirmation = true")
	term := home.Terminal(100, 30)
	term.Await("no proxy")
	term.Press("5", "n", "Enter")
	term.Type("box\rno-such-program\rKEY\x13")
	term.Await("It needs KEY")
	term.Type("hunter2\r")
	term.Await("box was not added", "no-such-program")
	term.Press("e", "BTab", "C-u")
	term.Tmux("set-buffer", box.Command+" "+strings.Join(box.Args, " "))
	term.Tmux("paste-buffer", "-p")
	term.Press("C-s")
	term.Await("It needs KEY")
	term.Type("hunter2\r")
	term.Await("○ stopped", "as it last listed them")
	term.AwaitGone("Starting it") // the list may follow the config before the dialog closes
	if config := harness.Content(filepath.Join(home.Dir, configs.FileName)); !strings.Contains(config, "${secret:") || strings.Contains(config, "hunter2") {
		t.Errorf("the config is\n%s", config)
	}

	term.Press("Enter", "/")
	term.Type("echo\rR")
	term.Await("in a proxy of its own")
	term.Press("e", "Right")
	term.Type(`"word": "tried"`)
	term.Await("EDITING", "tried")
	term.Press("Escape")
	term.AwaitGone("EDITING")
	term.Press("Enter")
	term.Await("Approve box/echo?")
	decide(t, term, "a")
	term.Await("Result ✓ ok")
	if len(home.Received("box", "tried", "tools/call")) != 1 {
		t.Error("the server did not get the call once")
	}

	term.Press("R", "Enter")
	term.Await("Approve box/echo?")
	term.Press("Escape")
	term.Await("cancel the call")
	term.Press("Escape")
	term.Await("cancelled", "No proxy is running")
	if len(home.Received("box", "tried", "tools/call")) != 1 {
		t.Error("a cancelled call has run")
	}
}
