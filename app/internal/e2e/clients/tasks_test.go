package clients

import (
	"encoding/json"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

// The research tool of server-everything runs only as a task.
func TestTheModelGetsATasksResultAndNoToolOfAnApp(t *testing.T) {
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		a.Add("everything", need.NodeProgram(t, "mcp-server-everything"))
		addMock(t, a, "chart", mock.Script{Tools: []json.RawMessage{
			json.RawMessage(`{"name":"poll_chart","_meta":{"ui":{"visibility":["app"]}}}`),
			json.RawMessage(`{"name":"get_chart","annotations":null}`),
		}})
		a.Setup()
		research := "simulate-research-query"
		if a.Client == agent.Codex {
			research = strings.ReplaceAll(research, "-", "_") // as it shows every name
		}
		chat := a.Run(agent.Call(research, object{"topic": "pelicans"}), agent.Call("get_chart", object{}))
		harness.WantIn(t, chat.Result(0).Text, "Research Report: pelicans")
		harness.WantIn(t, chat.Result(1).Text, "{}")
		for _, request := range chat.Requests() {
			if _, offered := request.Find("poll_chart"); offered {
				t.Error("the model was offered the App's tool")
			}
		}
	})
}
