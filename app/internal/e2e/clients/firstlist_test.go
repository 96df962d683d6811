package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

// The server lists by capability, and cannot start until the chat is over.
func TestTheVeryFirstRequestHasAllTheClientsTools(t *testing.T) {
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		gate := a.Home.Write("gate", "")
		more := mock.Tools("list_notes", "pick_note")
		addMock(t, a, "slow", mock.Script{
			Gate: gate, Tools: mock.Tools("list_notes"), ToolsIf: map[string][]json.RawMessage{"elicitation": more, "roots": more},
		})
		a.Setup()
		if err := os.Remove(gate); err != nil {
			t.Fatal(err)
		}
		if _, offered := a.Run().Requests()[0].Find("pick_note"); !offered {
			t.Error("the first request lacks the tool")
		}
		wantNoAlerts(t, a.Home)
	})
}

func TestARealServerThatListsByCapabilityRaisesNoAlarm(t *testing.T) {
	h := harness.NewHome(t)
	h.Config(harness.Server("everything", need.NodeProgram(t, "mcp-server-everything")))
	var agents []*agent.Agent
	for _, client := range []*agent.Client{agent.ClaudeCode, agent.Codex} {
		agents = append(agents, agent.New(t, h, client))
		agents[len(agents)-1].Setup()
	}
	for _, a := range agents {
		chat := a.Run(agent.Call("echo", object{"message": "hello"}))
		harness.WantIn(t, chat.Result(0).Text, "Echo: hello")
		_, roots := chat.Requests()[0].Find("get-roots-list")
		if roots != (a.Client == agent.ClaudeCode) {
			t.Errorf("%s is offered the tool that needs roots: %v", a.ID, roots)
		}
	}
	wantNoAlerts(t, h)
}

func wantNoAlerts(t *testing.T, h *harness.Home) {
	t.Helper()
	if out := h.Run("audit", "--event", "tool_changed", "--json"); out.Code != 0 || strings.Contains(out.Stdout, "tool_changed") {
		t.Errorf("%+v", out)
	}
}

func TestSetupAndDoctorWarnOfToolsThatAClientWouldDrop(t *testing.T) {
	h := harness.NewHome(t)
	var names []string
	for i := range 110 {
		names = append(names, fmt.Sprint("get_", i))
	}
	h.Config(h.Mock("many", mock.Script{Tools: mock.Tools(names...)}))
	harness.WantIn(t, h.Run("setup", "--quick", "--client", "windsurf").Stdout, "takes 100 tools", "routing.max_tools")
	harness.WantIn(t, h.Run("doctor").Stdout, "takes 100 tools")
}
