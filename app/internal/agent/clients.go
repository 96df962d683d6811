package agent

import (
	"fmt"
	"slices"
	"strings"
)

// Client says how to drive one of the real clients.
type Client struct {
	ID     string // as spine's --client names it
	Config string // the file that lists its servers, under the user's home

	program    string
	api        api
	install    func(*Agent)
	permissive []string

	add                   func(name string, command []string) []string
	headless, interactive func(prompt string, flags []string) []string

	shell, read func(string) Step
	write       func(path, content string) Step
}

// apiKey is made up. Claude Code remembers a key by its last 20 characters.
const apiKey = "scripted-model-key-0"

// ClaudeCode is Claude Code.
var ClaudeCode = &Client{
	ID: "claude-code", Config: ".claude.json", program: "claude", api: messagesAPI{},
	permissive: []string{"--permission-mode", "default", "--allowedTools", "mcp__spine,Bash,Monitor,Read,Write,Edit"},
	install: func(a *Agent) {
		a.Env = append(a.Env, "ANTHROPIC_BASE_URL="+a.model.URL, "ANTHROPIC_API_KEY="+apiKey,
			"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
			"CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL=1")
		a.Home.Write(a.Config, fmt.Sprintf(`{"hasCompletedOnboarding": true, "customApiKeyResponses": {"approved": [%q]},
"projects": {%q: {"hasTrustDialogAccepted": true}}}`, apiKey, a.Project))
	},
	add: func(name string, command []string) []string {
		return append([]string{"mcp", "add", "--scope", "user", name, "--"}, command...)
	},
	headless:    func(prompt string, flags []string) []string { return append([]string{"-p", prompt}, flags...) },
	interactive: func(prompt string, flags []string) []string { return append([]string{prompt}, flags...) },
	shell:       func(command string) Step { return Builtin("Bash", Object{"command": command}) },
	read:        func(path string) Step { return Builtin("Read", Object{"file_path": path}) },
	write: func(path, content string) Step {
		return Builtin("Write", Object{"file_path": path, "content": content})
	},
}

// Codex is Codex, with a model that it does not know and so sends every tool to.
// With the flags "-m", "gpt-5.5" it defers them, and has the free-form tool apply_patch.
var Codex = &Client{
	ID: "codex", Config: ".codex/config.toml", program: "codex", api: responsesAPI{},
	permissive: []string{"--dangerously-bypass-approvals-and-sandbox"},
	install: func(a *Agent) {
		a.Env = append(a.Env, "SCRIPTED_KEY="+apiKey)
		a.Home.Write(a.Config, fmt.Sprintf(`model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
mcp_optional_startup_grace_ms = 60000 # its one second is too little on a loaded machine

[model_providers.scripted]
name = "scripted"
base_url = %q
env_key = "SCRIPTED_KEY"
wire_api = "responses"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false # it would outlive the test

[projects.%q]
trust_level = "trusted"
`, a.model.URL+"/v1", a.Project))
	},
	add: func(name string, command []string) []string {
		return append([]string{"mcp", "add", name, "--"}, command...)
	},
	headless: func(prompt string, flags []string) []string {
		return slices.Concat([]string{"exec", "--skip-git-repo-check"}, flags, []string{prompt})
	},
	interactive: func(prompt string, flags []string) []string { return slices.Concat(flags, []string{prompt}) },
	shell:       codexShell,
	read:        func(path string) Step { return codexShell(fmt.Sprintf("cat %q", path)) },
	write: func(path, content string) Step {
		lines := strings.ReplaceAll(strings.TrimSuffix(content, "\n"), "\n", "\n+")
		return codexShell(fmt.Sprintf("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: %s\n+%s\n*** End Patch\nEOF\n", path, lines))
	},
}

func codexShell(command string) Step { return Builtin("exec_command", Object{"cmd": command}) }

// Gemini is Gemini CLI.
var Gemini = &Client{
	ID: "gemini", Config: ".gemini/settings.json", program: "gemini", api: geminiAPI{},
	permissive: []string{"--approval-mode", "yolo"},
	install: func(a *Agent) {
		a.Env = append(a.Env, "GOOGLE_GEMINI_BASE_URL="+a.model.URL, "GEMINI_API_KEY="+apiKey, "GEMINI_MODEL=gemini-2.5-flash",
			"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true")
		a.Home.Write(a.Config, `{"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false},
"telemetry": {"enabled": false}, "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}`)
	},
	add: func(name string, command []string) []string {
		return append([]string{"mcp", "add", "--scope", "user", name}, command...)
	},
	headless:    func(prompt string, flags []string) []string { return append([]string{"-p", prompt}, flags...) },
	interactive: func(prompt string, flags []string) []string { return append([]string{"-i", prompt}, flags...) },
	shell:       func(command string) Step { return Builtin("run_shell_command", Object{"command": command}) },
	read:        func(path string) Step { return Builtin("read_file", Object{"file_path": path}) },
	write: func(path, content string) Step {
		return Builtin("write_file", Object{"file_path": path, "content": content})
	},
}
