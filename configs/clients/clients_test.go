package clients

import (
	"encoding/json"
	"testing"
)

func TestIdentify(t *testing.T) {
	for _, c := range []struct{ flag, clientInfo, id, title string }{
		{"", "codex-mcp-client", "codex", "Codex"},
		{"", "gemini-cli-mcp-client", "gemini", "Gemini CLI"},
		{"", "Visual Studio Code - Insiders", "vscode", "VS Code"},
		{"", "claude-ai", "claude-desktop", "Claude Desktop"},
		{"Claude_Code", "codex-mcp-client", "claude-code", "Claude Code"},
		{"work", "claude-code", "work", "Claude Code"},
		{"", "tester", "", ""},
		{"", "", "", ""},
	} {
		if got := Identify(c.flag, c.clientInfo); got.ID != c.id || got.Title != c.title {
			t.Errorf("%+v: got %s (%s)", c, got.ID, got.Title)
		}
	}
}

func TestCapabilitiesAreJSON(t *testing.T) {
	for _, c := range All() {
		if c.Capabilities != "" && !json.Valid([]byte(c.Capabilities)) {
			t.Errorf("%s: %s", c.ID, c.Capabilities)
		}
	}
}
