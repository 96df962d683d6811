package windows

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/windows"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// watch returns a function that reports whether the process with this id has ended.
func watch(t *testing.T, id string) (ended func() bool) {
	t.Helper()
	pid, _ := strconv.Atoi(id)
	process, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		t.Fatalf("process %q: %v", id, err)
	}
	t.Cleanup(func() {
		_ = windows.TerminateProcess(process, 1)
		_ = windows.CloseHandle(process)
	})
	return func() bool {
		state, _ := windows.WaitForSingleObject(process, 0)
		return state == windows.WAIT_OBJECT_0
	}
}

// shim writes a batch file of the kind that npm installs, and returns its folder.
func shim(t *testing.T, h *harness.Home, name string, script mock.Script) string {
	text, _ := json.Marshal(script)
	h.Write(`Program Files (x86)\tools\script.json`, string(text))
	return filepath.Dir(h.Write(`Program Files (x86)\tools\`+name, "@ECHO off\r\n\""+harness.MockBinary(t)+"\" \"%~dp0script.json\" %*\r\n"))
}

func TestAJobObjectEndsAServersWholeTree(t *testing.T) {
	for name, end := range map[string]func(*harness.Client){
		"spine is killed":    func(c *harness.Client) { _ = c.Process.Kill() },
		"the server crashes": func(c *harness.Client) { c.Call("crash", nil) },
		"the server stays":   (*harness.Client).Close,
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.NewHome(t)
			h.Env = append(h.Env, "PATH="+shim(t, h, "npx.cmd", mock.Script{IgnoreShutdown: true}))
			client := h.Config(harness.Server("a", "npx"), "share = 'none'").Serve()
			server := watch(t, gjson.Get(client.Call("process", nil).Text(), "pid").Raw)
			child := watch(t, client.Call("spawn", harness.Object{"detach": true}).Text())
			if server() || child() {
				t.Fatal("they have ended too early")
			}
			end(client)
			wait.Until(t, "the server and its child to end", func() bool { return server() && child() })
		})
	}
}

func TestADaemonOutlivesAServerThatStopsCleanly(t *testing.T) {
	h := harness.NewHome(t)
	client := h.Config(h.Mock("a", mock.Script{}), "share = 'none'").Serve()
	server := watch(t, gjson.Get(client.Call("process", nil).Text(), "pid").Raw)
	daemon := watch(t, client.Call("spawn", harness.Object{"detach": true}).Text())
	client.Close()
	wait.Until(t, "the server to end", server)
	if daemon() {
		t.Error("the daemon has ended")
	}
}

func TestArgumentsPassAShimAsTheyAre(t *testing.T) {
	for name, args := range map[string][]string{
		"plain":      {"-y", "@scope/server@1.2", `C:\Users\me`, "--flag=value"},
		"spaces":     {`C:\My Files (new)\`, "", "Größe 日本語"},
		"operators":  {"a&b", "a|b", "<a>", "a^b", "!PATH!", "a;b,c"},
		"quotes":     {`{"name":"a b"}&c`, `"C:\My Files\"`, `{"url":"a?b=1&c=2 (d)", "e":"\|^"}`, `""`, "last one"},
		"percentage": {"%PATH%", "100%", "p%40ss%20word"},
	} {
		t.Run(name, func(t *testing.T) {
			h := harness.NewHome(t)
			h.Env = append(h.Env, "PATH="+shim(t, h, "npx.cmd", mock.Script{}))
			out := h.Config(harness.Server("a", "npx", args...)).Run("call", "process")
			var got []string
			_ = json.Unmarshal([]byte(gjson.Get(out.Stdout, "args").Raw), &got)
			if !slices.Equal(got, args) {
				t.Errorf("%q arrived as %q: %s", args, got, out.Stderr)
			}
		})
	}
}

func TestSetupImportsAServerThatCmdStarts(t *testing.T) {
	h := harness.NewHome(t)
	h.Env = append(h.Env, "APPDATA="+h.Files, "LOCALAPPDATA="+h.Files, "PATH="+shim(t, h, "npx.cmd", mock.Script{})+`;C:\Windows\System32`)
	h.Write(`Claude\claude_desktop_config.json`, "\ufeff"+`{"mcpServers":{"a":{"command":"cmd","args":["/c","npx","-y","server"]}}}`+"\r\n")
	setup := h.Run("setup", "--quick")
	if out := h.Run("call", "process"); !strings.Contains(out.Stdout, `["-y","server"]`) {
		t.Error(setup, out)
	}
}

func TestTwoWindowsShareAServer(t *testing.T) {
	h := harness.NewHome(t)
	h.Config(h.Mock("a", mock.Script{}), "share = 'all'")
	first, second := h.Serve(), h.Serve()
	pid := func(c *harness.Client) string { return gjson.Get(c.Call("process", nil).Text(), "pid").Raw }
	shared := pid(first)
	ended := watch(t, shared)
	if got := pid(second); got != shared {
		t.Errorf("they have the processes %s and %s", shared, got)
	}
	first.Close()
	if got := pid(second); got != shared || ended() {
		t.Errorf("after the first has gone, the second has process %s and not %s", got, shared)
	}
}
