package setup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"spine/configs"
)

// DefaultClient is the one that is connected when none is named.
const DefaultClient = "claude-desktop"

// Client is a program that starts MCP servers.
type Client struct {
	ID    string // as --client names it
	Title string
	Path  string // of the file that lists its servers for every project

	format    format
	variables dialect
}

// Clients returns the clients that setup knows, installed or not.
func Clients() []Client { return clientsOn(runtime.GOOS, configs.Resolve("", "~"), os.Getenv) }

func clientsOn(goos, home string, getenv func(string) string) []Client {
	in := func(variable, standard string, path ...string) string {
		return filepath.Join(cmp.Or(getenv(variable), filepath.Join(home, standard)), filepath.Join(path...))
	}
	apps := in("XDG_CONFIG_HOME", ".config")
	switch goos {
	case "darwin":
		apps = filepath.Join(home, "Library/Application Support")
	case "windows":
		apps = in("APPDATA", "AppData/Roaming")
	}
	desktop := filepath.Join(apps, "Claude", "claude_desktop_config.json")
	if goos == "windows" {
		desktop = packaged(in("LOCALAPPDATA", "AppData/Local", "Packages"), desktop)
	}
	common := jsonFormat("mcpServers")
	return []Client{
		{DefaultClient, "Claude Desktop", desktop, common, noVariables},
		{"claude-code", "Claude Code", in("CLAUDE_CONFIG_DIR", "", ".claude.json"), common, braces},
		{"cursor", "Cursor", filepath.Join(home, ".cursor/mcp.json"), common, envPrefix},
		{"vscode", "VS Code", filepath.Join(apps, "Code/User/mcp.json"), jsonFormat("servers"), envPrefix},
		{"codex", "Codex", in("CODEX_HOME", ".codex", "config.toml"), tomlFormat("mcp_servers"), noVariables},
		{"gemini", "Gemini CLI", filepath.Join(home, ".gemini/settings.json"), common, dollar},
		{"windsurf", "Windsurf", filepath.Join(home, ".codeium/windsurf/mcp_config.json"), common, envPrefix},
	}
}

// packaged returns the file that Claude Desktop reads if it came as an MSIX
// package: its private copy, which hides the plain file once it exists.
func packaged(packages, plain string) string {
	installed, _ := os.ReadDir(packages)
	for _, app := range installed {
		private := filepath.Join(packages, app.Name(), "LocalCache/Roaming/Claude", filepath.Base(plain))
		if strings.HasPrefix(app.Name(), "Claude_") && (exists(private) || !exists(plain)) {
			return private
		}
	}
	return plain
}

// ClientIDs lists the names that --client takes.
func ClientIDs() (ids []string) {
	for _, client := range Clients() {
		ids = append(ids, client.ID)
	}
	return ids
}

// Named returns the clients with these names, which may also be their titles.
func Named(names ...string) ([]Client, error) {
	squeeze := strings.NewReplacer(" ", "", "-", "", "_", "")
	same := func(a, b string) bool { return strings.EqualFold(squeeze.Replace(a), squeeze.Replace(b)) }
	var named []Client
	for _, name := range names {
		clients := Clients()
		i := slices.IndexFunc(clients, func(c Client) bool { return same(c.ID, name) || same(c.Title, name) })
		if i < 0 {
			return nil, fmt.Errorf("unknown client %q: choose from %s", name, strings.Join(ClientIDs(), ", "))
		}
		if !slices.Contains(named, clients[i]) {
			named = append(named, clients[i])
		}
	}
	return named, nil
}

// installed reports whether the client's file exists, or a folder of its own.
func (c Client) installed() bool {
	dir := filepath.Dir(c.Path)
	return exists(c.Path) || exists(dir) && dir != filepath.Clean(configs.Resolve("", "~"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
