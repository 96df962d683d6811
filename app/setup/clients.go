package setup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"spine/configs"
)

// DefaultClient is the one that is connected when none is named.
const DefaultClient = "claude-desktop"

// Client says where a program keeps its servers and its restrictions on them.
// What it can take from a server is in package clients.
type Client struct {
	ID    string // as --client names it
	Title string
	Path  string // of the file that lists its servers for every project

	format    format
	table     string // the key that holds the servers
	subtable  string // the key within that, in files that have it
	variables dialect
	successor string // the client that it has become

	projectFiles []string // in a project's folder, in the same format
	addsThere    bool     // its own command puts servers there, so they are the user's unless committed
	patches      bool     // a project's entry changes single keys of the user's, and does not replace it
	editor       bool     // it may start spine outside the project
	addOns       []string // patterns for the files of extensions that bring servers

	entryType    string // that a local server must name
	commandList  bool   // command holds the arguments too, and env is "environment"
	splitCommand bool   // command may be a whole command line
	expandsTilde bool   // in args
	timeout      timeoutKey
	// withholds reports whether a server gets a variable only by asking for it. Nil means none.
	withholds func(name string) bool

	// toolPrefix is what its permission rules put before a server's tools.
	toolPrefix func(server string) string
	// restrict reads which servers are off, and the permission rules.
	restrict func(*installation) error
}

// timeoutKey is how an entry sets the time that the client waits for a tool.
type timeoutKey struct {
	name  string
	unit  time.Duration
	usual time.Duration // the longest that it is known to wait without the key; 0 is no limit
}

// Clients returns the clients that setup knows, installed or not.
func Clients() []Client { return clientsOn(runtime.GOOS, configs.Resolve("", "~"), os.Getenv) }

func clientsOn(goos, home string, getenv func(string) string) []Client {
	in := func(variable, standard string, path ...string) string {
		return filepath.Join(cmp.Or(getenv(variable), filepath.Join(home, standard)), filepath.Join(path...))
	}
	dotConfig := in("XDG_CONFIG_HOME", ".config")
	apps, tools, zed := dotConfig, dotConfig, "zed"
	switch goos {
	case "darwin":
		apps = filepath.Join(home, "Library/Application Support")
	case "windows":
		apps = in("APPDATA", "AppData/Roaming")
		tools, zed = apps, "Zed"
	}
	desktop := filepath.Join(apps, "Claude", "claude_desktop_config.json")
	if goos == "windows" {
		desktop = packaged(in("LOCALAPPDATA", "AppData/Local", "Packages"), desktop)
	}
	const common, clineFile = "mcpServers", "settings/cline_mcp_settings.json"
	claude, gemini, code := in("CLAUDE_CONFIG_DIR", ".claude"), in("GEMINI_CLI_HOME", "", ".gemini"), filepath.Join(apps, "Code/User")
	return []Client{
		{
			ID: DefaultClient, Title: "Claude Desktop", Path: desktop, format: jsonFormat{}, table: common,
			addOns: []string{filepath.Join(filepath.Dir(desktop), "Claude Extensions/*/manifest.json")},
		},
		{
			ID: "claude-code", Title: "Claude Code", Path: in("CLAUDE_CONFIG_DIR", "", ".claude.json"), format: jsonFormat{}, table: common,
			variables: braces, projectFiles: []string{".mcp.json"}, addOns: []string{filepath.Join(claude, "plugins/cache/*/*/*/.mcp.json")},
			timeout: timeoutKey{"timeout", time.Millisecond, 0}, toolPrefix: claudePrefix, restrict: claudeRestrictions(claude, goos),
		},
		{
			ID: "cursor", Title: "Cursor", Path: filepath.Join(home, ".cursor/mcp.json"), format: jsonFormat{}, table: common,
			variables: envPrefix, projectFiles: []string{".cursor/mcp.json"}, editor: true, splitCommand: true,
			restrict: staysIfNamedIn([]string{"permissions"}, filepath.Join(home, ".cursor/cli-config.json"), ".cursor/cli.json"),
		},
		{
			ID: "vscode", Title: "VS Code", Path: filepath.Join(code, "mcp.json"), format: jsonFormat{}, table: "servers",
			variables: envPrefix, projectFiles: []string{".vscode/mcp.json"}, editor: true, entryType: "stdio", expandsTilde: true,
			addOns: []string{filepath.Join(code, "profiles/*/mcp.json")},
		},
		{
			ID: "codex", Title: "Codex", Path: in("CODEX_HOME", ".codex", "config.toml"), format: tomlFormat{}, table: "mcp_servers",
			projectFiles: []string{".codex/config.toml"}, patches: true, withholds: codexWithholds,
			timeout: timeoutKey{"tool_timeout_sec", time.Second, 5 * time.Minute}, restrict: codexRestrictions,
		},
		{
			ID: "gemini", Title: "Gemini CLI", Path: filepath.Join(gemini, "settings.json"), format: jsonFormat{}, table: common,
			variables: dollar, projectFiles: []string{".gemini/settings.json"}, addsThere: true, withholds: geminiWithholds,
			addOns:  []string{filepath.Join(gemini, "extensions/*/gemini-extension.json")},
			timeout: timeoutKey{"timeout", time.Millisecond, 10 * time.Minute}, toolPrefix: geminiPrefix, restrict: geminiRestrictions,
		},
		{
			ID: "windsurf", Title: "Windsurf", Path: filepath.Join(home, ".codeium/windsurf/mcp_config.json"), format: jsonFormat{}, table: common,
			variables: envPrefix, editor: true, successor: "devin",
		},
		{
			ID: "devin", Title: "Devin Desktop", Path: filepath.Join(tools, "devin/mcp_config.json"), format: jsonFormat{}, table: common,
			variables: envPrefix, editor: true,
		},
		{
			ID: "zed", Title: "Zed", Path: filepath.Join(tools, zed, "settings.json"), format: jsonFormat{}, table: "context_servers",
			projectFiles: []string{".zed/settings.json"}, patches: true, editor: true,
			timeout: timeoutKey{"timeout", time.Second, time.Minute}, restrict: staysIfNamedIn([]string{"agent"}),
		},
		{
			ID: "cline", Title: "Cline", format: jsonFormat{}, table: common, variables: envPrefix, editor: true,
			Path:    firstThatExists(filepath.Join(code, "globalStorage/saoudrizwan.claude-dev", clineFile), in("CLINE_DIR", ".cline", "data", clineFile)),
			timeout: timeoutKey{"timeout", time.Second, time.Minute},
		},
		{
			ID: "opencode", Title: "OpenCode", format: jsonFormat{}, table: "mcp", subtable: "servers",
			Path:      firstThatExists(filepath.Join(dotConfig, "opencode/opencode.json"), filepath.Join(dotConfig, "opencode/opencode.jsonc")),
			variables: bareBraces, projectFiles: []string{"opencode.json", "opencode.jsonc"}, patches: true, entryType: "local", commandList: true,
			timeout:  timeoutKey{"timeout", time.Millisecond, time.Minute},
			restrict: staysIfNamedIn([]string{"tools", "permission", "permissions", "agent", "agents", "mode"}),
		},
	}
}

func firstThatExists(paths ...string) string {
	return paths[max(0, slices.IndexFunc(paths, exists))]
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

// clientNamed finds a client by its id or its title.
func clientNamed(name string) (Client, error) {
	squeeze := strings.NewReplacer(" ", "", "-", "", "_", "")
	for _, client := range Clients() {
		if strings.EqualFold(squeeze.Replace(client.ID), squeeze.Replace(name)) || strings.EqualFold(squeeze.Replace(client.Title), squeeze.Replace(name)) {
			return client, nil
		}
	}
	return Client{}, fmt.Errorf("unknown client %q: choose from %s", name, strings.Join(ClientIDs(), ", "))
}

// Named returns the clients with these names, which may also be their titles.
// An old name stands for the successor where only that is installed.
func Named(names ...string) ([]Client, error) {
	var named []Client
	for _, name := range names {
		client, err := clientNamed(name)
		if err != nil {
			return nil, err
		}
		if successor, err := clientNamed(client.successor); err == nil && exists(successor.Path) && !exists(client.Path) {
			client = successor
		}
		if !slices.ContainsFunc(named, client.is) {
			named = append(named, client)
		}
	}
	return named, nil
}

func (c Client) is(other Client) bool { return c.ID == other.ID }

// installed reports whether the client's file exists, or a folder of its own.
func (c Client) installed() bool {
	dir := filepath.Dir(c.Path)
	return exists(c.Path) || exists(dir) && dir != filepath.Clean(configs.Resolve("", "~"))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
