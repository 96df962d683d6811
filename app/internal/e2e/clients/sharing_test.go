package clients

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/agent"
	"spine/app/internal/mock"
	"spine/configs/clients"
)

// Any other variable that differs would give each window a copy of its own.
func TestClaudeCodesWindowsDifferOnlyInKnownVariables(t *testing.T) {
	a := newAgent(t, agent.ClaudeCode)
	addMock(t, a, "probe", mock.Script{Tools: mock.Tools("process")})
	a.Flags = []string{"--allowedTools", "mcp__probe"}
	environment := func() (entries []string) {
		for _, entry := range gjson.Get(a.Run(agent.Call("mcp__probe__process", object{})).Result(0).Text, "env").Array() {
			entries = append(entries, entry.Str)
		}
		return entries
	}
	first, second := environment(), environment()
	if len(first) == 0 {
		t.Fatal("the server has no environment")
	}
	for _, entry := range first {
		if name, _, _ := strings.Cut(entry, "="); !slices.Contains(second, entry) && !clients.IsWindowVariable(name) {
			t.Errorf("%s differs", name)
		}
	}
}
