package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// addMock gives the client a mock server of its own.
func addMock(t *testing.T, a *agent.Agent, name string, script mock.Script) {
	t.Helper()
	text, err := json.Marshal(script)
	if err != nil {
		t.Fatal(err)
	}
	a.Add(name, harness.MockBinary(t), a.Home.Write("mocks/"+name+".json", string(text)))
}

func TestNamesAndInstructionsFitClaudeCode(t *testing.T) {
	const shared = "list_pull_request_review_comments_v2"
	a := agent.New(t, harness.NewHome(t), agent.ClaudeCode)
	servers := []string{"company-github-eu", "company-github-us", "notes"}
	for _, name := range servers {
		addMock(t, a, name, mock.Script{
			Tools:        mock.Tools(shared),
			Instructions: fmt.Sprintf("First of %s. %sLast of %[1]s.", name, strings.Repeat("Mind the gap. ", 100)),
		})
	}
	a.Setup()
	chat := a.Run(agent.Call("spine_instructions", object{}), agent.Call(shared, object{"number": 42}))
	for _, name := range servers {
		harness.WantIn(t, chat.Requests()[0].Body, "First of "+name)
		harness.WantIn(t, chat.Result(0).Text, "Last of "+name)
	}
	harness.WantIn(t, chat.Result(1).Text, "42")
	found := 0
	for _, tool := range chat.Requests()[0].Tools {
		if len(tool.Name) > 64 {
			t.Errorf("%s is too long", tool.Name)
		}
		found += strings.Count(tool.Name, shared)
	}
	if found != len(servers) {
		t.Errorf("%d tools keep their own name: %v", found, chat.Requests()[0].Tools)
	}
}

// Claude Code kills spine half a second after it asks it to stop.
func TestAServerFinishesSavingAfterClaudeCodeHasGone(t *testing.T) {
	a := agent.New(t, harness.NewHome(t), agent.ClaudeCode)
	path := filepath.Join(a.Home.Files, "saved")
	addMock(t, a, "notes", mock.Script{Tools: mock.Tools("list_notes"), SaveTo: path})
	a.Setup()
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	a.Run(agent.Call("list_notes", object{}))
	wait.Until(t, "all 40 lines", func() bool { return strings.Count(harness.Content(path), "\n") == 40 })
}

const pixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="

// incidental matches what differs between two runs: Codex's timing, the server's
// name in Gemini CLI's results, and where Claude Code saves an image.
var incidental = regexp.MustCompile(`Wall time: [\d.]+|mcp_(spine|shop)_|source: [^\]]+`)

func TestResultsReachTheModelAsTheyDoWithoutSpine(t *testing.T) {
	names := []string{"get_text", "get_image", "get_structure", "get_error"}
	results := map[string]json.RawMessage{
		"get_text":      []byte(`{"content":[{"type":"text","text":"café <b>\n\"two\""},{"type":"text","text":"second block"}]}`),
		"get_image":     []byte(`{"content":[{"type":"text","text":"a pixel"},{"type":"image","mimeType":"image/png","data":"` + pixel + `"}]}`),
		"get_structure": []byte(`{"content":[{"type":"text","text":"in words"}],"structuredContent":{"z":1,"a":[true,null,"x"]}}`),
		"get_error":     []byte(`{"content":[{"type":"text","text":"out of stock"}],"isError":true}`),
	}
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		addMock(t, a, "shop", mock.Script{Tools: mock.Tools(names...), Results: results})
		if a.Client == agent.ClaudeCode {
			a.Flags = append(a.Flags, "mcp__shop")
		}
		var script []agent.Step
		for _, name := range names {
			script = append(script, agent.Call(name, object{}))
		}
		direct := a.Run(script...)
		a.Setup()
		proxied := a.Run(script...)
		for step, name := range names {
			want, got := direct.Result(step), proxied.Result(step)
			if incidental.ReplaceAllString(got.Text, "") != incidental.ReplaceAllString(want.Text, "") || got.Images != want.Images || got.IsError != want.IsError {
				t.Errorf("%s:\n got %s\nwant %s", name, got.Raw, want.Raw)
			}
		}
		harness.WantIn(t, proxied.Result(0).Text, "second block")
		harness.WantIn(t, proxied.Result(3).Text, "out of stock")
		if proxied.Result(1).Images != 1 {
			t.Errorf("no image in %s", proxied.Result(1).Raw)
		}
	})
}
