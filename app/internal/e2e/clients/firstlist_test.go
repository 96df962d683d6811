package clients

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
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
		if alerts := a.Home.Run("audit", "--event", "tool_changed", "--json").Stdout; len(alerts) > len("[]\n") {
			t.Error(alerts)
		}
	})
}

func TestSetupAndDoctorWarnOfToolsThatAClientWouldDrop(t *testing.T) {
	h := harness.NewHome(t)
	var names []string
	for i := range 110 {
		names = append(names, fmt.Sprint("get_", i))
	}
	h.Config(h.Mock("many", mock.Script{Tools: mock.Tools(names...)}))
	wantIn(t, h.Run("setup", "--quick", "--client", "windsurf").Stdout, "takes 100 tools", "routing.max_tools")
	wantIn(t, h.Run("doctor").Stdout, "takes 100 tools")
}
