package clients

import (
	"fmt"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

func TestARealServerThatListsByCapabilityRaisesNoAlarm(t *testing.T) {
	t.Parallel()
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

func TestSetupAndDoctorWarnOfToolsThatAClientWouldDrop(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	var names []string
	for i := range 110 {
		names = append(names, fmt.Sprint("get_", i))
	}
	h.Config(h.Mock("many", mock.Script{Tools: mock.Tools(names...)}))
	harness.WantIn(t, h.Run("setup", "--quick", "--client", "windsurf").Stdout, "takes 100 tools", "routing.max_tools")
	harness.WantIn(t, h.Run("doctor").Stdout, "takes 100 tools")
}
