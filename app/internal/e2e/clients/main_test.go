// Package clients tests spine under the real Claude Code, Codex and Gemini CLI.
package clients

import (
	"encoding/json"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

type object = agent.Object

func addFiles(t *testing.T, a *agent.Agent) {
	t.Helper()
	a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
}

// addMock gives the client a mock server of its own.
func addMock(t *testing.T, a *agent.Agent, name string, script mock.Script) {
	t.Helper()
	text, err := json.Marshal(script)
	if err != nil {
		t.Fatal(err)
	}
	a.Add(name, harness.MockBinary(t), a.Home.Write("mocks/"+name+".json", string(text)))
}

// newAgent installs a client for a test that runs beside the others.
func newAgent(t *testing.T, client *agent.Client) *agent.Agent {
	t.Parallel()
	return agent.New(t, harness.NewHome(t), client)
}

// eachClient is agent.Each, with the clients side by side.
func eachClient(t *testing.T, scenario func(*testing.T, *agent.Agent)) {
	t.Parallel()
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		t.Parallel()
		scenario(t, a)
	})
}
