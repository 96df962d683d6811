// Package clients is the table of what each MCP client can take. Setup, doctor
// and the proxy all go by it. A new client needs an entry in All, and one in
// package setup for the layout of its files.
package clients

import (
	"slices"
	"strings"
	"time"

	"spine/configs/internal/disk"
)

// Client describes a program that starts spine. The zero value is an unknown
// one, and a zero limit is none that we know of.
type Client struct {
	ID    string // as --client names it
	Title string
	// Names begin the clientInfo names that it gives, in lower case.
	Names []string
	Home  Home

	// ToolName is the longest name of a tool that fits behind its prefix for the server "spine".
	ToolName int
	// MaxTools is how many tools it takes; it drops the rest, or refuses them all.
	MaxTools int
	// Instructions is how many characters of a server's instructions it keeps.
	Instructions int
	// CallTimeout is how long it waits for a tool, unless the user has set that.
	CallTimeout time.Duration
	// ListTimeout is how long its first request to the model waits for a server's tools.
	ListTimeout time.Duration
	// IgnoresListChanged is set if it needs a restart to see other tools.
	IgnoresListChanged bool
	// NoApps is set if it shows no MCP Apps, unless a later version says that it does.
	NoApps  bool
	Form    Form
	Context Context
	Hooks   *Hooks // nil if it has none
	// adjust applies the user's settings to Context; nil if none bear on it.
	adjust func(Context, Home) Context

	// Modern and Capabilities are how it introduces itself, as far as a server's
	// tools may depend on that. Setup lists the servers in its name.
	Modern       bool
	Capabilities string
}

// Form is how a client shows a form. Whether it has any, it says itself.
type Form struct {
	Lines    int  // of the message that are shown
	Stepwise bool // each field costs a key, even if it stays empty
	// NeedsDefault is set if a choice takes several keys unless it has a default.
	// Such a client must never submit the defaults by itself.
	NeedsDefault bool
}

// All returns the known clients. The entries of Claude Code, Codex and Gemini CLI
// were measured; the others follow their docs and their users' reports.
func All() []Client {
	return []Client{
		{
			ID: "claude-desktop", Title: "Claude Desktop", Names: []string{"claude-ai", "claude desktop"}, Home: Home{base: appSettings, path: "Claude"},
			CallTimeout: time.Minute, IgnoresListChanged: true, Modern: true, Context: Context{MaxResult: 150_000, KeptResult: 150_000},
			Capabilities: `{"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`,
		},
		{
			ID: "claude-code", Title: "Claude Code", Names: []string{"claude-code"}, Hooks: claudeCodeHooks(), NoApps: true,
			Home:     Home{base: disk.Home, path: ".claude", Variable: "CLAUDE_CONFIG_DIR"},
			ToolName: 64 - len("mcp__spine__"),
			Context: Context{
				Defers: true, Names: true, ToolOverhead: 10, Structured: true,
				MaxResult: 50_000, KeptResult: 2000, RefusedResult: 100_000, RoomKey: "anthropic/maxResultSizeChars",
			},
			Instructions: 2048, // 2.1.358 keeps twice that, and earlier versions do not
			Form:         Form{Lines: 4, Stepwise: true, NeedsDefault: true}, Modern: true,
			Capabilities: `{"roots":{"listChanged":true},"elicitation":{"form":{},"url":{}},"extensions":{"io.modelcontextprotocol/tasks":{}}}`,
		},
		{
			ID: "cursor", Title: "Cursor", Names: []string{"cursor"}, Home: Home{base: disk.Home, path: ".cursor"},
			ToolName: 60 - len("spine"), Context: Context{Defers: true, Names: true}, CallTimeout: time.Minute, Capabilities: `{"elicitation":{"form":{}}}`,
		},
		{
			ID: "vscode", Title: "VS Code", Names: []string{"visual studio code"}, Home: Home{base: appSettings, path: "Code/User"},
			MaxTools: 128, Form: Form{Stepwise: true},
			Capabilities: `{"roots":{"listChanged":true},"sampling":{},"elicitation":{"form":{},"url":{}}}`,
		},
		{
			ID: "codex", Title: "Codex", Names: []string{"codex"}, Hooks: codexHooks(), NoApps: true,
			Home: Home{base: disk.Home, path: ".codex", Variable: "CODEX_HOME"}, Context: codexContext(), adjust: codexSettings,
			CallTimeout: 2 * time.Minute, ListTimeout: time.Second, IgnoresListChanged: true,
			Form: Form{Stepwise: true}, Modern: true, Capabilities: `{"elicitation":{"form":{},"url":{}}}`,
		},
		{
			ID: "gemini", Title: "Gemini CLI", Names: []string{"gemini-cli"}, Hooks: geminiHooks(), NoApps: true,
			Home:     Home{base: envOrHome("GEMINI_CLI_HOME", ""), path: ".gemini"},
			Context:  Context{ToolOverhead: 60, Text: true, ParsesText: true, MaxResult: 40_000, KeptResult: 40_000},
			ToolName: 63 - len("mcp_spine_"), CallTimeout: 10 * time.Minute, Capabilities: `{"roots":{"listChanged":true}}`,
		},
		{ID: "windsurf", Title: "Windsurf", Names: []string{"windsurf"}, Home: Home{base: disk.Home, path: ".codeium/windsurf"}, MaxTools: 100},
		{ID: "devin", Title: "Devin Desktop", Names: []string{"devin"}, Home: Home{base: toolSettings, path: "devin"}, MaxTools: 100},
		{ID: "zed", Title: "Zed", Names: []string{"zed"}, Home: Home{base: toolSettings, path: "zed"}},
		{ID: "cline", Title: "Cline", Names: []string{"cline"}, Home: Home{base: disk.Home, path: ".cline", Variable: "CLINE_DIR"}},
		{ID: "opencode", Title: "OpenCode", Names: []string{"opencode"}, Home: Home{base: dotConfig, path: "opencode"}},
	}
}

// IDs lists the names that --client takes.
func IDs() (ids []string) {
	for _, c := range All() {
		ids = append(ids, c.ID)
	}
	return ids
}

// Lookup returns the client with this id or title, in any case and punctuation.
func Lookup(name string) (Client, bool) {
	squeeze := strings.NewReplacer(" ", "", "-", "", "_", "")
	name = squeeze.Replace(name)
	return find(func(c Client) bool {
		return strings.EqualFold(squeeze.Replace(c.ID), name) || strings.EqualFold(squeeze.Replace(c.Title), name)
	})
}

// Identify returns the client that --client names, or else the one that gives
// this name in its clientInfo. A flag that names none is still the ID.
func Identify(flag, clientInfo string) Client {
	if named, ok := Lookup(flag); ok {
		return named
	}
	clientInfo = strings.ToLower(clientInfo)
	c, _ := find(func(c Client) bool {
		return slices.ContainsFunc(c.Names, func(name string) bool { return strings.HasPrefix(clientInfo, name) })
	})
	if flag != "" {
		c.ID = flag
	}
	return c
}

func find(matches func(Client) bool) (Client, bool) {
	for _, c := range All() {
		if matches(c) {
			return c, true
		}
	}
	return Client{}, false
}

// ShortestToolName returns the length of a name that fits every client.
func ShortestToolName() (length int) {
	for _, c := range All() {
		if c.ToolName > 0 && (length == 0 || c.ToolName < length) {
			length = c.ToolName
		}
	}
	return length
}
