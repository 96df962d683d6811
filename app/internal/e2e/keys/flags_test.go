package keys

import (
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
)

func TestEachCommandReadsTheConfigThatIsNamed(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t).Config("")
	broken := h.Write("broken.toml", "\n[nonsense]")
	for _, command := range []string{"", "dashboard", "serve", "verify", "doctor", "tools", "call echo", "login a", "audit", "analytics", "export", "web -p 0", "setup -q"} {
		if out := h.Run(append(strings.Fields(command), "--config", broken)...); out.Code != 1 || !strings.Contains(out.Stdout+out.Stderr, "broken.toml:2") {
			t.Errorf("spine %s: %+v", command, out)
		}
	}
	if out := h.Run("init", "--config", "new.toml"); !strings.Contains(out.Stdout, filepath.Join(h.Files, "new.toml")) {
		t.Errorf("spine init: %+v", out)
	}
	h.Env = append(h.Env, "SPINE_CONFIG="+broken)
	if out := h.Run("verify"); !strings.Contains(out.Stderr, "broken.toml:2") {
		t.Errorf("with SPINE_CONFIG: %+v", out)
	}
}

func TestEachReportReadsTheStoreThatIsNamed(t *testing.T) {
	t.Parallel()
	used, fresh := harness.NewHome(t), harness.NewHome(t)
	used.Config(used.Mock("one", mock.Script{})).Run("call", "echo")
	for _, report := range []string{"audit", "analytics", "export"} {
		without, with := fresh.Run(report), fresh.Run(report, "--db", filepath.Join(used.Dir, "state", "spine.db"))
		if strings.Contains(without.Stdout, "echo") || !strings.Contains(with.Stdout, "echo") {
			t.Errorf("%s gives %+v, and with --db %+v", report, without, with)
		}
	}
}

func TestATerminalGetsPlainPromptsOnRequest(t *testing.T) {
	t.Parallel()
	const plainPrompt = "A number ticks or unticks"
	for _, command := range []string{"setup", "init"} {
		h := harness.NewHome(t)
		h.Env = append(h.Env, "ACCESSIBLE=")
		h.Terminal(100, 30, command).Await("enter submit")
		h.Terminal(100, 30, command, "--accessible").Await(plainPrompt)
		h.Env = append(h.Env, "ACCESSIBLE=1")
		h.Terminal(100, 30, command).Await(plainPrompt)
		h.Terminal(100, 30, command, "--quick", "--path", "quick.toml").Await("Without --config")
	}
}

func TestAMisusedFlagExitsWithTwo(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t).Config("")
	for _, command := range []string{"serve --no-auth", "serve --http=", "tools --search=", "web --port 99999", "verify --nonsense"} {
		if out := h.Run(strings.Fields(command)...); out.Code != 2 || !strings.Contains(out.Stderr, "--help") {
			t.Errorf("spine %s: %+v", command, out)
		}
	}
}
