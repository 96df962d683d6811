package clients

import (
	"time"
)

// Hooks says how a client lets a command see the tools that it runs itself.
type Hooks struct {
	File string // that lists the hooks, in the client's Home
	// The events: before a tool, after one, and at the user's prompt.
	Before, Prompt string
	After          []string
	// Final is the one of After whose output no hook can change, if any.
	Final string
	// Lingering is the tool whose calls may run on past the next prompt with no event to say so, if any.
	Lingering string
	// TimeoutUnit is what a hook's timeout counts.
	TimeoutUnit time.Duration
	// NeedsTrust is set if it runs only the hooks whose hashes are in its config.toml.
	NeedsTrust bool
	// PowerShell is set if that runs its hooks on Windows.
	PowerShell bool
	// Switch is the setting that turns all hooks off when its value is Off.
	Switch []string
	Off    bool

	// MCPPrefix begins the names of the tools of MCP servers.
	MCPPrefix string
	// Output is the member of tool_response that the model reads, if not all of it.
	Output string
	// PlainDecision is set if a refusal is decision and reason, not hookSpecificOutput.
	PlainDecision bool
	// Rewrites is set if a hook can change a tool's input and output, with no
	// permission implied and with neither shown to the model.
	Rewrites bool

	// Scratch are its folders for plans, notes and long output, in its Home.
	Scratch []string
	// OutputTools return what an earlier command has printed, and OutputFiles are
	// patterns for the files that hold it.
	OutputTools, OutputFiles []string
}

func claudeCodeHooks() *Hooks {
	return &Hooks{
		File: "settings.json", Switch: []string{"disableAllHooks"}, Off: true,
		Before: "PreToolUse", After: []string{"PostToolUse", "PostToolUseFailure"}, Prompt: "UserPromptSubmit", TimeoutUnit: time.Second,
		Final: "PostToolUseFailure", MCPPrefix: "mcp__", Rewrites: true, Scratch: []string{"plans", "projects"},
		OutputTools: []string{"TaskOutput", "BashOutput"}, OutputFiles: []string{"**/tasks/*.output", "**/projects/*/*/tool-results/*"},
	}
}

// Codex takes other input only with a permission.
func codexHooks() *Hooks {
	return &Hooks{
		File: "hooks.json", NeedsTrust: true, Switch: []string{"features", "hooks"},
		Before: "PreToolUse", After: []string{"PostToolUse"}, Prompt: "UserPromptSubmit", TimeoutUnit: time.Second,
		Lingering: "Bash", MCPPrefix: "mcp__",
	}
}

// Gemini CLI takes other input, and then shows the model what was written.
func geminiHooks() *Hooks {
	return &Hooks{
		File: "settings.json", PowerShell: true, Switch: []string{"hooksConfig", "enabled"},
		Before: "BeforeTool", After: []string{"AfterTool"}, Prompt: "BeforeAgent", TimeoutUnit: time.Millisecond,
		MCPPrefix: "mcp_", Output: "llmContent", PlainDecision: true, Scratch: []string{"tmp"},
		OutputTools: []string{"read_background_output"}, OutputFiles: []string{"**/tmp/background-processes/*"},
	}
}

// Events returns all that spine hooks.
func (h *Hooks) Events() []string { return append([]string{h.Before, h.Prompt}, h.After...) }

// WithHooks returns the IDs of the clients that have hooks.
func WithHooks() (ids []string) {
	for _, c := range All() {
		if c.Hooks != nil {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
