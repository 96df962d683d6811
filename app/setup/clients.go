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
	"spine/configs/clients"
)

// ClaudeDesktop is the client that --quick connects when none is named.
const ClaudeDesktop = "claude-desktop"

// Client adds to a known client how it keeps its servers and its restrictions on them.
type Client struct {
	clients.Client
	Path string // of the file that lists its servers for every project

	format    format
	table     string // the key that holds the servers
	subtable  string // the key within that, in files that have it
	variables dialect
	successor string // the client that it has become

	projectFiles []string // in a project's folder, in the same format
	projectList  string   // the file that names the projects that it has been used in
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

// layoutOf describes the files of a known client.
func layoutOf(known clients.Client) Client {
	in := known.Home.Path
	c := Client{Client: known, format: jsonFormat{}, table: "mcpServers"}
	switch known.ID {
	case ClaudeDesktop:
		c.Path = in("claude_desktop_config.json")
		if runtime.GOOS == "windows" {
			c.Path = packaged(filepath.Join(cmp.Or(os.Getenv("LOCALAPPDATA"), configs.Resolve("", "~/AppData/Local")), "Packages"), c.Path)
		}
		c.addOns = []string{filepath.Join(filepath.Dir(c.Path), "Claude Extensions/*/manifest.json")}
	case "claude-code":
		c.Path = configs.Resolve(cmp.Or(os.Getenv(known.Home.Variable), configs.Resolve("", "~")), ".claude.json")
		c.projectList = c.Path
		c.projectFiles, c.addOns = []string{".mcp.json"}, []string{in("plugins/cache/*/*/*/.mcp.json")}
		c.variables, c.timeout = braces, timeoutKey{"timeout", time.Millisecond, 0}
		c.toolPrefix, c.restrict = claudePrefix, claudeRestrictions
	case "cursor":
		c.Path, c.projectFiles = in("mcp.json"), []string{".cursor/mcp.json"}
		c.variables, c.editor, c.splitCommand = envPrefix, true, true
		c.restrict = staysIfNamedIn([]string{"permissions"}, in("cli-config.json"), ".cursor/cli.json")
	case "vscode":
		c.Path, c.table = in("mcp.json"), "servers"
		c.projectFiles, c.addOns = []string{".vscode/mcp.json"}, []string{in("profiles/*/mcp.json")}
		c.variables, c.editor, c.entryType, c.expandsTilde = envPrefix, true, "stdio", true
	case "codex":
		c.Path, c.format, c.table = in("config.toml"), tomlFormat{}, "mcp_servers"
		c.projectList, c.projectFiles, c.patches = c.Path, []string{".codex/config.toml"}, true
		c.withholds, c.timeout = codexWithholds, timeoutKey{"tool_timeout_sec", time.Second, 5 * time.Minute}
		c.restrict = codexRestrictions
	case "gemini":
		c.Path, c.addOns = in("settings.json"), []string{in("extensions/*/gemini-extension.json")}
		c.projectList, c.projectFiles, c.addsThere = in("projects.json"), []string{".gemini/settings.json"}, true
		c.variables, c.withholds, c.timeout = dollar, geminiWithholds, timeoutKey{"timeout", time.Millisecond, 10 * time.Minute}
		c.toolPrefix, c.restrict = geminiPrefix, geminiRestrictions
	case "windsurf":
		c.successor = "devin"
		fallthrough
	case "devin":
		c.Path, c.variables, c.editor = in("mcp_config.json"), envPrefix, true
	case "zed":
		c.Path, c.table = in("settings.json"), "context_servers"
		c.projectFiles, c.patches, c.editor = []string{".zed/settings.json"}, true, true
		c.timeout, c.restrict = timeoutKey{"timeout", time.Second, time.Minute}, staysIfNamedIn([]string{"agent"})
	case "cline":
		const file = "settings/cline_mcp_settings.json"
		code, _ := clients.Lookup("vscode")
		c.Path = firstThatExists(code.Home.Path("globalStorage/saoudrizwan.claude-dev/"+file), in("data/"+file))
		c.variables, c.editor, c.timeout = envPrefix, true, timeoutKey{"timeout", time.Second, time.Minute}
	case "opencode":
		c.Path, c.table, c.subtable = firstThatExists(in("opencode.json"), in("opencode.jsonc")), "mcp", "servers"
		c.projectFiles, c.patches = []string{"opencode.json", "opencode.jsonc"}, true
		c.variables, c.entryType, c.commandList = bareBraces, "local", true
		c.timeout = timeoutKey{"timeout", time.Millisecond, time.Minute}
		c.restrict = staysIfNamedIn([]string{"tools", "permission", "permissions", "agent", "agents", "mode"})
	}
	return c
}

// allClients returns the known clients, installed or not.
func allClients() (all []Client) {
	for _, known := range clients.All() {
		all = append(all, layoutOf(known))
	}
	return all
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

// clientNamed finds a client by its id or its title.
func clientNamed(name string) (Client, error) {
	known, ok := clients.Lookup(name)
	if !ok {
		return Client{}, fmt.Errorf("unknown client %q: choose from %s", name, strings.Join(clients.IDs(), ", "))
	}
	return layoutOf(known), nil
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
