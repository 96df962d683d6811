package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/configs"
	"spine/testdata/need"
)

// profiled returns two servers that a profile knows. The second cannot start in a sandbox.
func profiled(t *testing.T, home *harness.Home) (fit, unfit string) {
	node := need.Program(t, "node")
	home.Write(filepath.Join(home.Dir, "profiles/ours.toml"), "programs = ['fit', 'unfit']\n[sandbox]\nproject = true\nsuggests = ['localhost']\nheadless = '--headless'\n")
	for name, first := range map[string]string{"fit": "", "unfit": fmt.Sprintf("require('fs').readFileSync(%q);", path(home, "diary.txt"))} {
		if err := os.Chmod(home.Write("bin/"+name, "#!"+node+"\n"+first+fetcher), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return path(home, "bin/fit"), path(home, "bin/unfit")
}

// sandboxes lists the servers that have one.
func sandboxes(t *testing.T, home *harness.Home) string {
	t.Helper()
	cfg, err := configs.Load(filepath.Join(home.Dir, "spine.toml"))
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, server := range cfg.Servers {
		if server.Sandboxed() {
			names = append(names, fmt.Sprint(server.Name, " required=", server.Sandbox.Required))
		}
	}
	return strings.Join(names, ", ")
}

func run(t *testing.T, home *harness.Home, want string, args ...string) {
	t.Helper()
	if output := home.Run(args...); output.Code != 0 || !strings.Contains(output.Stdout, want) {
		t.Fatalf("spine %s gave no %q: %+v", args, want, output)
	}
}

func TestAddSandboxesWhatPassesInside(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "namespaces")
	fit, unfit := profiled(t, home)
	home.Config("").Write("script.json", "{}")
	run(t, home, "in a sandbox (namespaces)", "add", "a", "--", fit)
	run(t, home, "High water", "call", "get", `{"url": "http://`+website(t)+`"}`)
	run(t, home, "does not start in one", "add", "b", "--", unfit)
	run(t, home, "1 tool", "add", "c", "--sandbox=false", "--", fit)
	run(t, home, "--sandbox gives it one", "add", "d", "--", harness.MockBinary(t), path(home, "script.json"))
	run(t, home, "in a sandbox", "add", "e", "--sandbox", "--", harness.MockBinary(t), path(home, "script.json"))
	if output := home.Run("add", "f", "--sandbox", "--", unfit); output.Code == 0 || !strings.Contains(output.Stdout, "was tried in a sandbox") {
		t.Errorf("a server that must have a sandbox ran without: %+v", output)
	}
	home.Env = append(home.Env, "DISPLAY=:none")
	run(t, home, "could not open its window", "add", "g", "--", fit)
	run(t, home, "in a sandbox (namespaces)", "add", "h", "--", fit, "--headless")
	if got := sandboxes(t, home); got != "a required=true, e required=true, h required=true" {
		t.Errorf("these have one: %s", got)
	}
	if output := home.Run("doctor").Stdout; !strings.Contains(output, "holds at the level namespaces") || !strings.Contains(output, "run as you: b, c, d") {
		t.Errorf("doctor says:\n%s", output)
	}
}

func TestSetupSandboxesNewServersAsFarAsTheMachineCan(t *testing.T) {
	t.Parallel()
	for level, want := range map[string]string{"namespaces": "fit required=true", "landlock": "fit required=false", "none": ""} {
		home := newHome(t)
		needLevel(t, home, "namespaces")
		home.Env = append(home.Env, "SPINE_SANDBOX="+level)
		fit, unfit := profiled(t, home)
		home.Config(harness.Server("old", fit, "old"))
		home.Write(".cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {"fit": {"command": %q}, "unfit": {"command": %q}}}`, fit, unfit))
		run(t, home, "now starts spine", "setup", "--quick", "--client", "cursor")
		if got := sandboxes(t, home); got != want || !strings.Contains(config(home), "unfit") {
			t.Errorf("at the level %s:\n%s", level, config(home))
		}
	}
}

func TestAMemoryGoesWithItsServerIntoTheSandbox(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "namespaces")
	home.Write(".npm/_npx/0123/node_modules/@modelcontextprotocol/server-memory/dist/memory.jsonl",
		`{"type":"entity","name":"Ada","entityType":"person","observations":["likes tea"]}`)
	home.Config(harness.Server("memory", need.Peer(t, "node/node_modules/.bin/mcp-server-memory")), "sandbox = {}")
	call(t, home.Serve(), "read_graph", object{}, "likes tea")
}
