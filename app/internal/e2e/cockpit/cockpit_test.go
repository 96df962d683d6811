// Package cockpit tests the cockpit of the built binary in a real terminal.
package cockpit

import (
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

const confirmWrites = "[[security.tools]]\npattern = \"write_file\" # mine\nrequire_confirmation = true"

// attached returns a client of a proxy, and a cockpit that is attached to it.
func attached(t *testing.T, config ...string) (*harness.Home, *harness.Client, *harness.Terminal) {
	t.Parallel()
	home := harness.NewHome(t)
	client := home.Config(append(config, home.Mock("box", mock.Script{}))...).Serve()
	term := home.Terminal(100, 30)
	term.Await("1 proxy · tester")
	return home, client, term
}

func decide(t *testing.T, term *harness.Terminal, key string) {
	t.Helper()
	term.AwaitArmed()
	term.Press(key)
}

// TestDecisions takes one cockpit through each kind of decision.
func TestDecisions(t *testing.T) {
	home, client, term := attached(t, confirmWrites)
	for _, step := range []func(*testing.T, *harness.Home, *harness.Client, *harness.Terminal){deny, approve, alwaysAllow} {
		step(t, home, client, term)
	}
	term.Press("q")
	awaitCleanExit(t, term)
}

func approve(t *testing.T, home *harness.Home, client *harness.Client, term *harness.Terminal) {
	path := home.Write("plan.md", "ship on Friday\n")
	await, _ := client.Begin("write_file", harness.Object{"path": path, "content": "ship on Monday\n"})
	term.Await("Approve box/write_file?", "- ship on Friday", "+ ship on Monday")
	wait.Until(t, "the title and the bell", func() bool {
		return strings.Contains(term.Show("pane_title"), "approval waiting") && term.Show("window_bell_flag") == "1"
	})
	term.Tmux("set-buffer", "a")
	term.Tmux("paste-buffer", "-p")
	term.Press("?")
	term.Await("Everywhere")
	if harness.Content(path) != "ship on Friday\n" {
		t.Fatal("it was written without approval")
	}
	term.Press("q")
	decide(t, term, "a")
	if reply := await(); reply.Failed() || harness.Content(path) != "ship on Monday\n" {
		t.Fatalf("got %s", reply)
	}
	term.AwaitGone("Approve box")
	term.Press("2")
	term.Await("✓ ok", "Guards", "in the cockpit")
	term.Press("y")
	wait.Until(t, "the clipboard", func() bool { return strings.Contains(term.Tmux("show-buffer"), `"tool_name": "write_file"`) })
}

func deny(t *testing.T, home *harness.Home, client *harness.Client, term *harness.Terminal) {
	path := filepath.Join(home.Files, "new.md")
	await, _ := client.Begin("write_file", harness.Object{"path": path, "content": "x"})
	decide(t, term, "D")
	term.Await("Denying write_file")
	term.Type("ask me tomorrow")
	term.Press("Enter")
	if reply := await(); !reply.Failed() || !strings.Contains(reply.Text(), "ask me tomorrow") {
		t.Errorf("got %s", reply)
	}
	term.AwaitGone("Approve box")
	await, _ = client.Begin("write_file", harness.Object{"path": path, "content": "y"})
	decide(t, term, "d")
	if reply := await(); !reply.Failed() || len(home.Received("box", "write_file", "tools/call")) > 0 {
		t.Errorf("got %s", reply)
	}
	term.AwaitGone("Approve box")
}

func alwaysAllow(t *testing.T, home *harness.Home, client *harness.Client, term *harness.Terminal) {
	path := filepath.Join(home.Files, "new.md")
	await, _ := client.Begin("write_file", harness.Object{"path": path, "content": "for good"})
	decide(t, term, "w")
	await()
	term.Press("7")
	term.Await("require_confirmation = false", "# mine", "reloaded at")
	if reply := client.Call("write_file", harness.Object{"path": path, "content": "y"}); reply.Failed() {
		t.Errorf("got %s", reply)
	}
}

func TestEditAndReload(t *testing.T) {
	home, client, term := attached(t, "# first line")
	term.Press("7", "i")
	term.Await("EDITING")
	term.Type("[[security.tools]]\rpattern = \"echo\"\raction = \"den\"\r")
	term.Await("✗ 1 error", "line 3:")
	term.Press("Left", "Left", "y")
	term.Await("✓ Valid", "Unsaved changes")
	term.Press("C-s")
	term.Await("reloaded at")
	if reply := client.Call("echo", harness.Object{}); !reply.Failed() || !strings.Contains(harness.Content(filepath.Join(home.Dir, "spine.toml")), "# first line") {
		t.Errorf("got %s", reply)
	}
	home.Config("[securty]")
	term.Await("[securty]", "✗ 1 error")
	term.Press("Escape")
	term.AwaitGone("EDITING")
	term.Press("Enter")
	term.Await("kept its old config")
}

func TestPauseHoldsWritesOfEveryProxy(t *testing.T) {
	home, first, term := attached(t)
	term.Press("p")
	term.Await("PAUSED", "‖ tester")
	second := home.Serve()
	term.Await("2 proxies")
	path := home.Write("a.txt", "a")
	if reply := first.Call("read_file", harness.Object{"path": path}); reply.Failed() {
		t.Errorf("a read gave %s", reply)
	}
	var waits []func() harness.Reply
	for name, client := range map[string]*harness.Client{"b.txt": first, "c.txt": second} {
		await, _ := client.Begin("write_file", harness.Object{"path": filepath.Join(home.Files, name), "content": "b"})
		waits = append(waits, await)
	}
	term.Await("Approvals(2)")
	term.Press("p")
	for _, await := range waits {
		if reply := await(); reply.Failed() {
			t.Errorf("after the pause: %s", reply)
		}
	}
}

func TestStartsAProxyOfItsOwn(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	term := home.Config(home.Mock("box", mock.Script{})).Terminal(120, 40)
	term.Await("No proxy is running")
	term.Press("S")
	term.Await("Connect a client", "1 proxy")
	var shown []string
	wait.Until(t, "the URL and the token", func() bool {
		shown = regexp.MustCompile(`URL +(http://127\.0\.0\.1:\S+)[^T]*Token +(\S+) +│[^{]*For your client`).FindStringSubmatch(term.Screen())
		return shown != nil
	})
	request, _ := http.NewRequest(http.MethodPost, shown[1], strings.NewReader(
		`{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"visitor","version":"1"}}}`))
	request.Header = http.Header{"Authorization": {"Bearer " + shown[2]}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	response, err := (&http.Client{Timeout: wait.Patience}).Do(request)
	if err != nil {
		t.Fatal(err)
	}
	response.Body.Close()
	term.Await("1 proxy · visitor")
	term.Press("q", "q", "Enter")
	wait.Until(t, "the proxy to end with the cockpit", func() bool { return strings.Contains(home.Run().Stdout, "none running") })
}

func TestWithoutAConfigItOffersTheDemoAndTakesARunningProxys(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	term := home.Terminal(80, 24)
	term.Await("Run the setup wizard", "See the demo")
	term.Press("d")
	term.Await("demo assistant")
	term.Press("q")
	term.Await("See the demo")
	config := home.Write("elsewhere/work.toml", home.Mock("box", mock.Script{}))
	harness.Connect(t, home.Command("serve", "--config", config)).Initialize("2025-11-25", harness.Object{})
	term.Await("~/elsewhere/work.toml", "1 proxy · tester")
}

func TestNoColorAndEditorAreTakenFromTheEnvironment(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t).Config("# before")
	home.Env = append(home.Env, "NO_COLOR=1", "VISUAL=", "EDITOR=echo '# from outside' >>")
	term := home.Terminal(80, 24)
	term.Await("[1 Overview]")
	term.Press("7", "e")
	term.Await("# from outside")
	screen := term.Tmux("capture-pane", "-p", "-e")
	if regexp.MustCompile(`[\[;][349][0-8][;m]`).MatchString(screen) || !regexp.MustCompile(`[\[;]2m`).MatchString(screen) {
		t.Errorf("there is colour, or nothing is faint, in %q", screen)
	}
}

func TestWithoutATerminalItPrintsAStatus(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	if out := home.Run(); out.Code != 0 || !strings.Contains(out.Stdout, "spine setup") {
		t.Errorf("with no config: %+v", out)
	}
	home.Config(confirmWrites, home.Mock("box", mock.Script{})).Serve().Call("write_file", harness.Object{"path": filepath.Join(home.Files, "a"), "content": ""})
	out := home.Run("dashboard")
	for _, want := range []string{"spine.toml", "tester", "box is ready", "1 waiting"} {
		if !strings.Contains(out.Stdout, want) || strings.Contains(out.Stdout, "\x1b") {
			t.Errorf("want %q in %+v", want, out)
		}
	}
	if out := home.Config("[securty]").Run(); out.Code != 1 || !strings.Contains(out.Stdout, "securty") {
		t.Errorf("with a broken config: %+v", out)
	}
}

func awaitCleanExit(t *testing.T, term *harness.Terminal) {
	t.Helper()
	wait.Until(t, "a clean exit", func() bool {
		// tmux can miss a child's exit until another one ends. So start another,
		// and do not wait for it: its exit may be missed too.
		term.Tmux("run-shell", "-b", "true")
		return term.Show("pane_dead_status") == "0"
	})
}
