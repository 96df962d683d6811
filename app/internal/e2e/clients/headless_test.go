package clients

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

// shop has a tool for each kind of result.
func shop() (mock.Script, []agent.Step) {
	names := []string{"get_text", "get_image", "get_structure", "get_error"}
	var steps []agent.Step
	for _, name := range names {
		steps = append(steps, agent.Call(name, object{}))
	}
	return mock.Script{Tools: mock.Tools(names...), Results: map[string]json.RawMessage{
		"get_text":      []byte(`{"content":[{"type":"text","text":"café <b>\n\"two\""},{"type":"text","text":"second block"}]}`),
		"get_image":     []byte(`{"content":[{"type":"text","text":"a pixel"},{"type":"image","mimeType":"image/png","data":"` + pixel + `"}]}`),
		"get_structure": []byte(`{"content":[{"type":"text","text":"in words"}],"structuredContent":{"z":1,"a":[true,null,"x"]}}`),
		"get_error":     []byte(`{"content":[{"type":"text","text":"out of stock"}],"isError":true}`),
	}}, steps
}

// A client takes seconds to start, so one chat through spine, and one after
// setup is undone, show all that a headless one must do.
func TestAHeadlessClientThroughSpineAndAfterUndo(t *testing.T) {
	eachClient(t, func(t *testing.T, a *agent.Agent) {
		shopScript, shopping := shop()
		addMock(t, a, "shop", shopScript)
		addMock(t, a, "chart", mock.Script{Tools: []json.RawMessage{
			json.RawMessage(`{"name":"poll_chart","_meta":{"ui":{"visibility":["app"]}}}`),
			json.RawMessage(`{"name":"get_chart","annotations":null}`),
		}})
		// The slow server lists by capability, and cannot start once the gate has gone.
		gate, more := a.Home.Write("gate", ""), mock.Tools("list_notes", "pick_note")
		a.Home.Config(
			harness.Server("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project),
			harness.Server("everything", need.NodeProgram(t, "mcp-server-everything")),
			a.Home.Mock("slow", mock.Script{
				Gate: gate, Tools: mock.Tools("list_notes"), ToolsIf: map[string][]json.RawMessage{"elicitation": more, "roots": more},
			}))
		a.Setup()
		config := filepath.Join(a.Home.Files, a.Config)
		harness.WantIn(t, harness.Content(config), "--client", a.ID)
		if err := os.Remove(gate); err != nil {
			t.Fatal(err)
		}

		research := "simulate-research-query" // which runs only as a task
		if a.Client == agent.Codex {
			research = strings.ReplaceAll(research, "-", "_") // as it shows every name
		}
		path := a.Home.Write("project/cart.js", "old\n")
		proxied := confirmByID(t, a, path, append(slices.Clip(shopping), agent.Call(research, object{"topic": "pelicans"}), agent.Call("get_chart", object{})))
		harness.WantIn(t, proxied.Result(len(shopping)).Text, "Research Report: pelicans")
		harness.WantIn(t, proxied.Result(len(shopping)+1).Text, "{}")
		wantTools(t, a, proxied)
		wantNoAlerts(t, a.Home)

		if out := a.Home.Run("setup", "--undo"); out.Code != 0 || strings.Contains(harness.Content(config), "--client") {
			t.Fatalf("%+v\n%s", out, harness.Content(config))
		}
		if a.Client == agent.ClaudeCode {
			a.Flags = append(a.Flags, "mcp__shop")
		}
		direct := a.Run(shopping...)
		if tool, _ := direct.Requests()[0].Find("get_text"); !strings.Contains(tool.Namespace+tool.Name, "_shop") {
			t.Errorf("after undo the model is offered %+v", tool)
		}
		wantSameResults(t, proxied, direct, len(shopping))
	})
}

var confirmationID = regexp.MustCompile(`confirmation_id: ([0-9a-f]+)`)

// confirmByID plays a script, and then overwrites a file, which a person approves in a
// terminal. No form decides: Codex in full-auto mode declines forms by itself, Claude
// Code dismisses them when it is headless, and Gemini CLI has none.
func confirmByID(t *testing.T, a *agent.Agent, path string, script []agent.Step) *agent.Chat {
	ids, approved := make(chan string, 2), make(chan struct{})
	confirm := func(results []agent.Result) agent.ToolCall {
		id := strings.TrimPrefix(confirmationID.FindString(results[len(script)].Text), "confirmation_id: ")
		ids <- id
		return after(approved, agent.Call("spine_confirm", object{"confirmation_id": id}))(results)
	}
	finish := a.Start(append(slices.Clip(script), overwrite(path, "new\n"), confirm)...)
	terminal := a.Home.Terminal(120, 40, "approve", wait.Next(t, ids))
	terminal.Await("Approve?")
	harness.WantIn(t, harness.Content(path), "old")
	terminal.Press("y", "Enter")
	terminal.Await("Approved")
	close(approved)
	chat := finish()
	harness.WantIn(t, chat.Result(len(script)+1).Text, "Successfully wrote")
	return chat
}

// wantTools checks that the very first request has the tools that this client's
// capabilities bring, and that none has the tool of an App.
func wantTools(t *testing.T, a *agent.Agent, chat *agent.Chat) {
	t.Helper()
	for name, want := range map[string]bool{"write_file": true, "pick_note": true, "get-roots-list": a.Client != agent.Codex} {
		if _, offered := chat.Requests()[0].Find(name); offered != want {
			t.Errorf("the first request offers %s: %v", name, offered)
		}
	}
	for _, request := range chat.Requests() {
		if _, offered := request.Find("poll_chart"); offered {
			t.Error("the model was offered the App's tool")
		}
	}
}

func wantNoAlerts(t *testing.T, h *harness.Home) {
	t.Helper()
	if out := h.Run("audit", "--event", "tool_changed", "--json"); out.Code != 0 || strings.Contains(out.Stdout, "tool_changed") {
		t.Errorf("%+v", out)
	}
}

// incidental matches what differs between two runs: Codex's timing, the server's
// name in Gemini CLI's results, and where Claude Code saves an image.
var incidental = regexp.MustCompile(`Wall time: [\d.]+|mcp_(spine|shop)_|source: [^\]]+`)

func wantSameResults(t *testing.T, proxied, direct *agent.Chat, steps int) {
	t.Helper()
	for step := range steps {
		want, got := direct.Result(step), proxied.Result(step)
		if incidental.ReplaceAllString(got.Text, "") != incidental.ReplaceAllString(want.Text, "") || got.Images != want.Images || got.IsError != want.IsError {
			t.Errorf("step %d:\n got %s\nwant %s", step, got.Raw, want.Raw)
		}
	}
	harness.WantIn(t, proxied.Result(0).Text, "second block")
	harness.WantIn(t, proxied.Result(3).Text, "out of stock")
	if proxied.Result(1).Images != 1 {
		t.Errorf("no image in %s", proxied.Result(1).Raw)
	}
}
