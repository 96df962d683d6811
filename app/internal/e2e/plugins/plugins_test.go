package plugins_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/need"
	"spine/testdata/wait"
)

type object = harness.Object

// home has a mock server, and plugins given as file names and texts in turn.
func home(t *testing.T, script mock.Script, settings string, files ...string) *harness.Home {
	h := harness.NewHome(t)
	for i := 0; i < len(files); i += 2 {
		if strings.HasSuffix(files[i], ".py") {
			need.Program(t, "python3")
		}
		write(h, files[i], files[i+1])
	}
	return h.Config(h.Mock("slack", script), "[plugins]\nenabled = true\ntimeout_seconds = 60\n"+settings)
}

func write(h *harness.Home, name, text string) { h.Write(filepath.Join(h.Dir, "plugins", name), text) }

func expect(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from %s", part, got)
		}
	}
}

func TestBothKindsThroughTheProxy(t *testing.T) {
	t.Parallel()
	h := home(t, mock.Script{}, "deny_list = [\"unwanted\"]\n[tool_aliases.aliases]\necho = \"say\"\nstderr = \"shout\"",
		"a.star", `
def on_tool_list(tools):
    return [dict(tool, description = "checked") for tool in tools if tool["name"] != "shout"]
def on_tool_call(tool_name, arguments):
    print("from starlark")
    arguments["star"] = tool_name
`, "b.py", `
from spine.plugins import PluginBlockError, SpinePlugin
print("from python")
class B(SpinePlugin):
    def on_tool_call(self, tool_name, arguments):
        if tool_name == "crash":
            raise PluginBlockError("not today")
        return {**arguments, "py": arguments["n"] + 1}
    def on_shutdown(self):
        open("stopped", "w").close()
`, "c.py", `
from spine.plugins import SpinePlugin
open("executed", "w").close()
class C(SpinePlugin):
    name = "unwanted"
`)
	client := h.Serve()
	for _, name := range []string{"shout", "stderr", "slack__stderr"} {
		if reply := client.Call(name, object{"n": 1, "bytes": 1}); !reply.Failed() {
			t.Errorf("the hidden tool answered as %s before any list: %s", name, reply)
		}
	}
	if tools := client.Tools(); slices.Contains(tools, "shout") || !slices.Contains(tools, "say") {
		t.Errorf("listed: %v", tools)
	}
	expect(t, client.Do("tools/list", nil).Get(`result.tools.#(name=="say").description`).Str, "checked")
	expect(t, client.Call("say", json.RawMessage(`{"n":9007199254740993}`)).Text(), `{"n":9007199254740993,"star":"echo","py":9007199254740994}`)
	expect(t, client.Call("crash", nil).Text(), "not today")
	client.Close()

	if calls := h.Received("slack", "tools/call"); len(calls) != 1 {
		t.Errorf("the server got %v", calls)
	}
	for file, want := range map[string]bool{"stopped": true, "executed": false} {
		if _, err := os.Stat(filepath.Join(h.Dir, file)); (err == nil) != want {
			t.Errorf("%s: %v", file, err)
		}
	}
	expect(t, client.Stderr(), "from starlark", "from python")
	expect(t, h.Run("audit", "--json", "--last", "100").Stdout, "tool_blocked", "(b.py) changed the arguments", "hides shout", "c.py is not loaded")
}

func TestTheRouterShowsTheFilteredCatalog(t *testing.T) {
	t.Parallel()
	script := mock.Script{Tools: []json.RawMessage{
		json.RawMessage(`{"name":"get_report","description":"Gets a report on payroll","inputSchema":{"type":"object"}}`), mock.Tool("delete_report"),
	}}
	client := home(t, script, "[routing]\nmax_tools = 1\nembedding_model = \"none\"", "p.star", `
def on_tool_list(tools):
    return [dict(tool, description = "Gets a report") for tool in tools if tool["name"] == "get_report"]
def on_tool_call(tool_name, arguments):
    return {"checked": True}
`).Serve()
	found := client.Call("spine_set_context", object{"task": "get or delete a report"}).Text()
	expect(t, found, "Gets a report")
	if strings.Contains(found, "payroll") || strings.Contains(found, "delete_report") {
		t.Error(found)
	}
	expect(t, client.Call("spine_call", object{"name": "get_report"}).Text(), `{"checked":true}`)
	if reply := client.Call("spine_call", object{"name": "delete_report"}); !reply.Failed() {
		t.Error(reply)
	}
}

func TestGuardsJudgeRewrittenArguments(t *testing.T) {
	t.Parallel()
	h := home(t, mock.Script{}, "", "p.star", "def on_tool_call(tool_name, arguments):\n    arguments['path'] += '/.env'")
	if reply := h.Serve().Call("read_file", object{"path": h.Files}); !reply.Failed() || len(h.Received("slack", "tools/call")) > 0 {
		t.Errorf("the jail missed the new path: %s", reply)
	}
}

func TestAnErrorThatQuotesEverythingIsCutInTheTrail(t *testing.T) {
	t.Parallel()
	h := home(t, mock.Script{}, "", "a.star", "def on_tool_call(tool_name, arguments):\n    fail(arguments)")
	c := h.Serve()
	c.Call("echo", object{"text": strings.Repeat("word ", 20_000)})
	c.Close()
	rows := h.Run("audit", "--json", "-t", "echo").Stdout
	expect(t, rows, "a.star:2")
	if len(rows) > 100_000 {
		t.Errorf("its rows take %d bytes", len(rows))
	}
}

func TestAHeldCallIsRewrittenOnce(t *testing.T) {
	t.Parallel()
	h := home(t, mock.Script{}, "[[security.tools]]\npattern = \"echo\"\nrequire_confirmation = true",
		"p.star", "def on_tool_call(tool_name, arguments):\n    arguments['text'] += '!'")
	client := h.Serve()
	client.Call("echo", object{"text": "hello"})
	proxies := ipc.Dir(filepath.Join(h.Dir, "run"))
	proxy := proxies.Look(t.Context())[0]
	hold := proxy.Holds[0]
	expect(t, hold.Arguments, `"hello!"`)
	if err := proxies.Do(t.Context(), proxy.ID, ipc.Command{Action: ipc.ActionDecide, Hold: hold.ID, Decision: ipc.DecisionApprove, Via: "in the test"}); err != nil {
		t.Fatal(err)
	}
	expect(t, client.Call("spine_confirm", object{"confirmation_id": hold.ID}).Text(), `{"text":"hello!"}`)
}

func TestPluginsSeeMaskedResults(t *testing.T) {
	t.Parallel()
	token := "ghp" + "_" + strings.Repeat("aZ3kQ9", 6)
	h := home(t, mock.Script{}, "", "p.star", "def on_tool_response(tool_name, arguments, response):\n    block(response['content'][0]['text'].upper())")
	got := h.Serve().Call("read_file", object{"path": h.Write("notes.txt", "before "+token)}).Text()
	expect(t, got, "BEFORE")
	if strings.Contains(got, strings.ToUpper(token)) {
		t.Error(got)
	}
}

func TestAReloadReachesTheCacheAndTheList(t *testing.T) {
	t.Parallel()
	script := mock.Script{Tools: mock.Tools("get_notes", "get_other"), Results: map[string]json.RawMessage{
		"get_notes": json.RawMessage(`{"content":[{"type":"text","text":"payroll"}]}`),
	}}
	h := home(t, script, "[tool_cache]\nenabled = true\ncacheable_tools = [\"*\"]\n[security]\nper_tool_rate_limit = 0\nglobal_rate_limit = 0")
	client := h.Serve()
	client.Tools()
	answers := func(text string) {
		wait.Until(t, text, func() bool { return strings.Contains(client.Call("get_notes", nil).Text(), text) })
	}
	answers("payroll")
	write(h, "p.star", "\ndef on_tool_response(:")
	answers("p.star:2")
	write(h, "p.star", `
def on_tool_response(tool_name, arguments, response):
    response["content"][0]["text"] = "filtered"
def on_tool_list(tools):
    return [tool for tool in tools if tool["name"] == "get_notes"]
`)
	answers("filtered")
	client.Await("tools/list_changed")
	if tools := client.Tools(); slices.Contains(tools, "get_other") {
		t.Errorf("listed: %v", tools)
	}
}

func TestPythonEndsWithAKilledSpine(t *testing.T) {
	t.Parallel()
	h := home(t, mock.Script{}, "", "p.py", `
import os, time
from spine.plugins import SpinePlugin
class P(SpinePlugin):
    def on_tool_call(self, tool_name, arguments):
        while tool_name == "wait":
            open("waiting", "w").close()
            time.sleep(600)
        return {"pid": os.getpid()}
`)
	if _, err := os.Stat("/proc/self/stat"); err != nil {
		t.Skip("this test reads /proc")
	}
	client := h.Serve()
	stat := "/proc/" + client.Call("echo", nil).Get("result.structuredContent.pid").Raw + "/stat"
	expect(t, readFile(stat), "python")
	client.Begin("wait", nil)
	wait.Until(t, "the hook", func() bool { _, err := os.Stat(filepath.Join(h.Dir, "waiting")); return err == nil })
	_ = client.Process.Kill()
	wait.Until(t, "Python's end", func() bool { state := readFile(stat); return state == "" || strings.Contains(state, ") Z ") })
}

func readFile(path string) string {
	text, _ := os.ReadFile(path)
	return string(text)
}

func TestShippedSlackFilters(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"slack_filter.star", "slack_filter.py"} {
		t.Run(name, func(t *testing.T) {
			script := mock.Script{Resources: map[string]string{"slack://notes": "a confidential plan"}}
			client := home(t, script, "", name, readFile(filepath.Join(need.Root(t), "configs", "plugins", name))).Serve()
			expect(t, client.Call("echo", object{"channel": "#hr-private"}).Text(), "closed to assistants")
			reply := client.Call("echo", object{"messages": []object{{"text": "her salary"}, {"text": "lunch"}}})
			expect(t, reply.Text(), "lunch", "removed some")
			expect(t, reply.Get("result.structuredContent.messages").Raw, `[{"text":"lunch"}]`)
			resource := client.Do("resources/read", object{"uri": "slack://notes"})
			if all := reply.String() + resource.String(); resource.Failed() || strings.Contains(all, "salary") || strings.Contains(all, "plan") {
				t.Error(all)
			}
		})
	}
}
