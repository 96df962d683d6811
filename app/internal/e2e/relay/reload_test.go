package relay

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

func awaitRow(t *testing.T, h *harness.Home, event, text string) {
	t.Helper()
	wait.Until(t, event+" with "+text, func() bool {
		return strings.Contains(h.Run("audit", "--db", filepath.Join(h.Dir, "state", "spine.db"), "--json", "-e", event).Stdout, text)
	})
}

func TestAReloadTouchesOnlyWhatChanged(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	kept := h.Mock("kept", mock.Script{Tools: mock.Tools("wait", "release")})
	changed, removed := h.Mock("changed", mock.Script{Tools: mock.Tools("process")}), h.Mock("removed", mock.Script{Tools: mock.Tools("progress")})
	c := h.Config(kept, changed, removed).Serve()
	c.Tools()
	waiting, _ := c.Begin("wait", object{"key": "k"})
	finishing, _ := c.Begin("progress", object{"steps": 20, "every_ms": 100})
	wait.Until(t, "the calls", func() bool { return len(h.Received("kept", `"key":"k"`))+len(h.Received("removed", "steps")) == 2 })

	h.Config(kept, "timeout_seconds = 99", changed, `env = { FRESH = "1" }`, h.Mock("added", mock.Script{Tools: mock.Tools("echo")}))
	c.Await("notifications/tools/list_changed")
	wantEqual(t, fmt.Sprint(serverTools(c)), "[wait release process echo]")
	harness.WantIn(t, processOf(c, "process"), "FRESH=1")
	c.Call("release", object{"key": "k"})
	wantEqual(t, waiting().Failed() || finishing().Failed(), false)
	wantEqual(t, len(h.Received("kept", "start")), 1)
	awaitRow(t, h, "config_reload", "added")
}

func TestABadConfigChangesNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	server, deny := h.Mock("one", mock.Script{}), "[[security.tools]]\npattern = \"echo\"\naction = \"deny\""
	c := h.Config(server, deny).Serve()
	c.Tools()
	h.Config(server, strings.Replace(deny, "tools", "tool", 1))
	awaitRow(t, h, "config_error", "security.tool")
	harness.WantIn(t, c.Call("echo", nil).Text(), "denies")

	h.Config(server)
	wait.Until(t, "the mended config", func() bool { return !c.Call("echo", nil).Failed() })
}

func TestLogLevelAndFile(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	rest := h.Mock("one", mock.Script{}) + "[[security.tools]]\npattern = \"fail\"\naction = \"deny\""
	for level, lines := range map[string][]string{"debug": {"the last line", "connected", "SECURITY"}, "info": {"connected", "SECURITY"}, "security": {"SECURITY"}} {
		c := h.Config(fmt.Sprintf("[spine]\nlog_level = %q\nlog_file = \"logs/%s.log\"", level, level), rest).Serve()
		c.Call("stderr", nil)
		c.Call("fail", nil)
		c.Close()
		file, _ := os.ReadFile(filepath.Join(h.Dir, "logs", level+".log"))
		harness.WantIn(t, string(file), lines...)
		harness.WantIn(t, c.Stderr(), lines...)
		wantEqual(t, strings.Contains(string(file), "connected"), level != "security")
		wantEqual(t, strings.Contains(string(file), "the last line"), level == "debug")
	}
}

func TestACallWaitsForTheServerThatReplacesItsOwn(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	gate := h.Write("gate", "")
	h.Config(h.Mock("one", mock.Script{Gate: gate})).Run("tools")
	os.Remove(gate)
	c := h.Serve()
	call, _ := c.Begin("echo", nil)
	wait.Until(t, "the stuck server", func() bool { return len(h.Received("one", "start")) == 2 })
	h.Config(h.Mock("one", mock.Script{}, "mended"))
	wantEqual(t, call().Failed(), false)
}
