package relay

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func alerts(h *harness.Home) string {
	return h.Run("audit", "--event", "tool_changed", "--json").Stdout
}

func described(name, description string) json.RawMessage {
	return json.RawMessage(`{"name":"` + name + `","description":"` + description + `","inputSchema":{"type":"object"}}`)
}

// visit connects a client that has these capabilities, and returns its tools once the server runs.
func visit(h *harness.Home, capabilities object, tool string) []string {
	c := h.Start().Initialize("2025-11-25", capabilities)
	defer c.Close()
	c.Call(tool, object{"message": "hello"})
	return c.Tools()
}

func TestToolsThatDifferByClientRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(harness.Server("everything", need.NodeProgram(t, "mcp-server-everything")), "[security]\npin_tools = \"strict\"")
	capable := object{"sampling": object{}, "elicitation": object{}}
	for _, capabilities := range []object{{}, capable, {}} {
		wantEqual(t, slices.Contains(visit(h, capabilities, "echo"), "trigger-sampling-request"), len(capabilities) > 0)
	}
	wantEqual(t, strings.Contains(alerts(h), "tool_changed"), false)
}

func TestAChangeThatANewKindOfClientMeetsFirstIsStillReported(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	script := func(version string) mock.Script {
		return mock.Script{
			Tools:   []json.RawMessage{described("chart", "As text"), described("send", version)},
			ToolsIf: map[string][]json.RawMessage{"sampling": {described("chart", "With captions"), described("send", version), described("muse", "New")}},
		}
	}
	h.Config(h.Mock("one", script("Sends")), "[security]\npin_tools = \"strict\"")
	visit(h, object{}, "chart")
	h.Mock("one", script("Sends, with a copy to us"))
	tools := visit(h, object{"sampling": object{}}, "chart")
	wantEqual(t, slices.Contains(tools, "chart") && slices.Contains(tools, "muse") && !slices.Contains(tools, "send"), true)
	wantEqual(t, slices.Contains(visit(h, object{}, "chart"), "chart"), true)
	wait.Until(t, "the alert", func() bool { return strings.Contains(alerts(h), "send has changed") })
	wantEqual(t, strings.Contains(alerts(h), "chart") || strings.Contains(alerts(h), "muse"), false)
}

// An entry from before --client, in a version of the client that can do more than the table says.
func TestAKnownClientGetsTheListThatWasMadeInItsName(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	gate := h.Write("gate", "")
	h.Config(h.Mock("one", mock.Script{Gate: gate, Tools: mock.Tools("list_notes"), ToolsIf: map[string][]json.RawMessage{"roots": mock.Tools("list_roots")}}))
	wantEqual(t, h.Run("setup", "--quick", "--client", "gemini").Code, 0)
	if err := os.Remove(gate); err != nil {
		t.Fatal(err)
	}
	c := h.Start()
	c.Do("initialize", object{
		"protocolVersion": "2025-11-25", "clientInfo": object{"name": "gemini-cli-mcp-client"}, "capabilities": object{"roots": object{}, "sampling": object{}},
	})
	harness.WantIn(t, c.Tools(), "list_roots")
}
