package relay

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/wait"
)

func processOf(c *harness.Client, tool string) gjson.Result {
	return gjson.Parse(c.Call(tool, nil).Text())
}

// awaitServer waits until the first server's health, as a cockpit sees it, meets condition.
func awaitServer(t *testing.T, h *harness.Home, what string, condition func(ipc.Server) bool) (server ipc.Server) {
	t.Helper()
	wait.Until(t, what, func() bool {
		for _, proxy := range ipc.Dir(filepath.Join(h.Dir, "run")).Look(t.Context()) {
			if len(proxy.Servers) > 0 {
				server = proxy.Servers[0]
				return condition(server)
			}
		}
		return false
	})
	return server
}

func TestNoisyServers(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{Banner: "Welcome to the mock!\n{\"level\":\"info\"}\n[1, 2"})
	wantEqual(t, c.Call("stderr", object{"bytes": 256 << 10}).Failed(), false)
	awaitServer(t, h, "the tail of stderr", func(s ipc.Server) bool { return len(s.Stderr) > 0 && s.Stderr[len(s.Stderr)-1] == "the last line" })
	var log strings.Builder
	for id := range 20 { // one of these is the id of the call that prints them
		fmt.Fprintf(&log, `{"msg":"hi","id":%d}`+"\n"+`{"id":%[1]d,"error":"retrying"}`+"\n", id)
	}
	wantEqual(t, c.Call("print", object{"line": log.String()}).Failed(), false)
	c.Close()
	harness.WantIn(t, c.Stderr(), "Welcome to the mock!")
	wantEqual(t, len(c.Heard("")), 0)
}

func TestATimeoutFailsOneCallAndCancelsIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("one", mock.Script{}), "timeout_seconds = 2\ncircuit_breaker_threshold = 1").Serve()
	c.Tools()
	harness.WantIn(t, c.Call("wait", object{"key": "never"}), `"isError":true`, "timeout_seconds")
	wait.Until(t, "the cancellation, and a check of the server", func() bool {
		return len(h.Received("one", "notifications/cancelled")) == 1 && len(h.Received("one", `"ping"`)) == 1
	})
	wantEqual(t, c.Call("echo", nil).Failed(), false)
	wantEqual(t, len(h.Received("one", "start")), 1)
}

func TestProgressExtendsTheTimeout(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{}, "timeout_seconds = 2")
	c.Tools()
	long := c.Do("tools/call", object{"name": "progress", "arguments": object{"steps": 30, "every_ms": 100}, "_meta": object{"progressToken": 1}})
	wantEqual(t, long.Failed(), false)
}

func TestBrokenServersCostTheOthersNothing(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(
		harness.Server("dies", harness.MockBinary(t), "no-such-script.json"),
		harness.Server("missing", "no-such-program"),
		harness.Server("unset", harness.MockBinary(t), "${NO_SUCH_VARIABLE}"),
		harness.Server("shell", "bash", "-c", "true"),
		harness.Server("piped", "cat | tee"),
		h.Mock("off", mock.Script{Tools: mock.Tools("off")}), "enabled = false",
		h.Mock("good", mock.Script{Tools: mock.Tools("echo")}),
	)
	c := h.Serve()
	wantEqual(t, fmt.Sprint(serverTools(c)), "[echo]")
	wantEqual(t, c.Call("echo", nil).Failed(), false)
	tools := h.Run("tools")
	wantEqual(t, tools.Code, 1)
	harness.WantIn(t, tools.Stderr, "exit status 1", "open no-such-script.json", `"no-such-program" was not found in`, "NO_SUCH_VARIABLE", "is a shell", "shell character")
	wantEqual(t, len(h.Received("off")), 0)
}

func TestAllowedCommands(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	server := h.Mock("one", mock.Script{})
	harness.WantIn(t, h.Config(server, "[security]\nallowed_commands = [\"npx\"]").Run("tools").Stderr, "not in security.allowed_commands")
	wantEqual(t, len(h.Received("one")), 0)
	wantEqual(t, h.Config(server, "[security]\nallowed_commands = [\"npx\", \"mock\"]").Run("tools").Code, 0)
}

func install(t *testing.T, h *harness.Home, path string) string {
	program, err := os.ReadFile(harness.MockBinary(t))
	if err != nil {
		t.Fatal(err)
	}
	path = h.Write(path+filepath.Ext(harness.MockBinary(t)), string(program))
	if err := os.Chmod(path, 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestWhatAServerIsStartedWith(t *testing.T) {
	h := harness.NewHome(t)
	h.Env = append(h.Env, "INHERITED=yes", "OVERLAID=old", "SPINE_PRIVATE=no")
	program := install(t, h, "Program Files (x86)/my server")
	args := []string{"a b", "$HOME;`id`|*", `"quoted"`, ""}
	c := h.Config(harness.Server("one", program, append([]string{h.Write("script.json", "{}")}, args...)...),
		fmt.Sprintf("cwd = %q\nenv = { OVERLAID = \"${INHERITED}!\" }", h.Files)).Serve()
	process := processOf(c, "process")
	wantEqual(t, fmt.Sprint(process.Get("args").Value()), fmt.Sprint(args))
	wantEqual(t, process.Get("dir").Str, h.Files)
	harness.WantIn(t, process.Get("env").Raw, `"INHERITED=yes"`, `"OVERLAID=yes!"`)
	wantEqual(t, strings.Contains(process.Get("env").Raw, `"SPINE_`), false)
}

func TestProgramsAreFoundWithTheBarePathOfADesktopApp(t *testing.T) {
	h := harness.NewHome(t)
	h.Env = append(h.Env, "PATH=/usr/bin:/bin")
	folder := filepath.Dir(install(t, h, ".local/bin/launcher"))
	c := h.Config(harness.Server("one", "launcher", h.Write("script.json", "{}"))).Serve()
	harness.WantIn(t, processOf(c, "process").Get("env").Value(), "PATH="+folder)
}

func TestACrashFailsItsCallsAndTheServerReturns(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{})
	c.Call("spawn", nil) // which keeps the pipes open
	waiting, _ := c.Begin("wait", object{"key": "k"})
	wait.Until(t, "the call", func() bool { return len(h.Received("one", `"key":"k"`)) == 1 })
	harness.WantIn(t, c.Call("crash", nil), `"isError":true`, "exit status 3", "may have run")
	wantEqual(t, waiting().Failed(), true)
	wantEqual(t, c.Call("echo", nil).Failed(), false)
	wantEqual(t, len(h.Received("one", `"name":"crash"`)), 1)
	wantEqual(t, awaitServer(t, h, "health", func(s ipc.Server) bool { return s.State == ipc.ServerReady }).Restarts, 1)
}

func TestTheBreakerOpensAndAGoodRestartClosesIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	script := h.Write("script.json", "{}")
	c := h.Config(harness.Server("one", harness.MockBinary(t), script), "circuit_breaker_threshold = 2").Serve()
	c.Call("echo", nil)
	h.Write(script, "broken")
	c.Call("crash", nil)
	awaitServer(t, h, "an open breaker", func(s ipc.Server) bool { return s.BreakerOpen })
	wait.Until(t, "a quick refusal", func() bool { return strings.Contains(c.Call("echo", nil).Text(), "circuit breaker is open") })

	h.Write(script, "{}")
	awaitServer(t, h, "a closed breaker", func(s ipc.Server) bool { return !s.BreakerOpen && s.State == ipc.ServerReady })
	wantEqual(t, c.Call("echo", nil).Failed(), false)
}

func TestARestartEndsAStartThatHangs(t *testing.T) {
	t.Parallel()
	for _, share := range []string{"none", "all"} {
		h := harness.NewHome(t)
		h.Config(h.Mock("one", mock.Script{Gate: filepath.Join(h.Files, "never")}), fmt.Sprintf("timeout_seconds = 3600\nshare = %q", share)).Serve()
		wait.Until(t, "the first start", func() bool { return len(h.Received("one", "start")) == 1 })
		h.Mock("one", mock.Script{})
		bus := ipc.Dir(filepath.Join(h.Dir, "run"))
		awaitServer(t, h, "a start", func(s ipc.Server) bool { return s.State == ipc.ServerStarting })
		if err := bus.Do(t.Context(), bus.Look(t.Context())[0].ID, ipc.Command{Action: ipc.ActionRestart, Server: "one"}); err != nil {
			t.Fatal(err)
		}
		awaitServer(t, h, "the second start", func(s ipc.Server) bool { return s.State == ipc.ServerReady })
	}
}

func TestMaxRetriesBoundsTheStartsThatACallWaitsFor(t *testing.T) {
	t.Parallel()
	for retries, starts := range []int{1, 2, 3} {
		h := harness.NewHome(t)
		h.Config(h.Mock("one", mock.Script{}), fmt.Sprintf("lazy = true\nmax_retries = %d\ncircuit_breaker_threshold = 9", retries)).Run("tools")
		h.Mock("one", mock.Script{FailToStart: true})
		before := len(h.Received("one", "start"))
		wantEqual(t, h.Run("call", "echo").Code, 1)
		wantEqual(t, len(h.Received("one", "start"))-before, starts)
	}
}

func TestTheCatalogIsCompleteBeforeItsServerHasStarted(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	gate := h.Write("gate", "")
	h.Config(h.Mock("one", mock.Script{Gate: gate, Tools: mock.Tools("echo"), Instructions: "Mind the gap."})).Run("tools")
	os.Remove(gate)

	c := h.Serve()
	harness.WantIn(t, c.Hello, "Mind the gap.")
	wantEqual(t, fmt.Sprint(serverTools(c)), "[echo]")
	call, _ := c.Begin("echo", nil)
	h.Write(gate, "")
	wantEqual(t, call().Failed(), false)
	wantEqual(t, len(c.Heard("list_changed")), 0)
}

func TestAToolThatIsNewerThanTheCacheCanBeCalledAtOnce(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{Tools: mock.Tools("older")})).Run("tools")
	h.Mock("one", mock.Script{Tools: mock.Tools("newer")})
	harness.WantIn(t, h.Serve().Call("newer", nil), "structuredContent")
}

func TestAFirstStartDoesNotWaitForEverForASlowServer(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	gate := filepath.Join(h.Files, "gate")
	c := h.Config(h.Mock("slow", mock.Script{Gate: gate, Tools: mock.Tools("late")}), h.Mock("quick", mock.Script{Tools: mock.Tools("early")})).Serve()
	wait.Until(t, "the quick server", func() bool { return fmt.Sprint(serverTools(c)) == "[early]" })
	harness.WantIn(t, c.Call("late", nil), "Unknown tool", "slow has listed no tools (starting)")
	h.Write(gate, "")
	c.Await("notifications/tools/list_changed")
	wantEqual(t, fmt.Sprint(serverTools(c)), "[late early]")
}

func TestACallDoesNotWaitForAnotherServersFirstStart(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	slow, slower := filepath.Join(h.Files, "slow"), filepath.Join(h.Files, "slower")
	c := h.Config(h.Mock("slower", mock.Script{Gate: slower, Tools: mock.Tools("late"), Instructions: "Mind the gap."}), h.Mock("slow", mock.Script{Gate: slow})).Serve()
	c.WriteLine(`{"jsonrpc":"2.0","id":"call","method":"tools/call","params":{"name":"echo"}}`)
	c.WriteLine(`{"jsonrpc":"2.0","id":"list","method":"tools/list"}`)
	c.Do("ping", nil)
	h.Write(slow, "")
	harness.WantIn(t, c.Await(`"id":"call"`), "structuredContent")
	h.Write(slower, "")
	harness.WantIn(t, c.Await(`"id":"list"`), `"late"`) // so the call ended while the list still waited
	wait.Until(t, "word of the instructions", func() bool { return strings.Contains(c.Stderr(), "instructions came too late") })
}

func TestALazyServerRunsOnlyWhileItIsUsed(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{}), "lazy = true\nidle_seconds = 0.2").Run("tools")
	c := h.Serve()
	harness.WantIn(t, c.Tools(), "process")
	idle := func(s ipc.Server) bool { return s.State == ipc.ServerIdle }
	awaitServer(t, h, "rest", idle)
	wantEqual(t, len(h.Received("one", "start")), 1)

	first := processOf(c, "process").Get("pid").Int()
	awaitServer(t, h, "rest again", idle)
	if second := processOf(c, "process").Get("pid").Int(); first == 0 || second == 0 || first == second {
		t.Errorf("served by processes %d and %d", first, second)
	}
}

func TestSlowServersAreReported(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{}, "[latency]\nwarn_seconds = 0.001")
	c.Call("progress", object{"steps": 1, "every_ms": 5})
	wantEqual(t, awaitServer(t, h, "SLOW", func(s ipc.Server) bool { return s.Slow }).Calls, 1)
	c.Close()
	harness.WantIn(t, h.Run("audit", "-e", "latency").Stdout, "latency.warn_seconds")
}
