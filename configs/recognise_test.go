package configs

import (
	"strings"
	"testing"
)

func TestWhichServersWorkAnywhere(t *testing.T) {
	for line, want := range map[string]bool{
		"uvx mcp-server-time":                          true,
		"npx -y @modelcontextprotocol/server-memory":   true,
		"uv run mcp-server-time":                       false,
		"./mcp-server-time":                            false,
		"uvx mcp-server-time --config clock.toml":      false,
		"uvx mcp-server-git":                           false,
		"npx -y @brave/brave-search-mcp-server":        false,
		"npx -y unknown-server":                        false,
		"node node_modules/mcp-server-time/dist/ix.js": false,
	} {
		words, s := strings.Fields(line), DefaultServer()
		s.Command, s.Args = words[0], words[1:]
		if got := Default().WorksAnywhere(&s); got != want {
			t.Errorf("%s: %v", line, got)
		}
	}
}
