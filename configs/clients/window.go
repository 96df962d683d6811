package clients

import (
	"slices"
	"strings"
)

// windowVariables are what clients, shells, terminals and desktops set anew for
// each window. None says who the user is, or is a setting of any server's.
const windowVariables = `
	CLAUDE_CODE_SESSION_ID CLAUDE_CODE_SSE_PORT CLAUDE_CODE_ENTRYPOINT CLAUDE_PID CODEX_THREAD_ID GEMINI_CLI_IDE_* GEMINI_SESSION_ID
	CLAUDE_CODE_MESSAGING_* CLAUDE_CODE_LAUNCHED_BY_SESSION_IDS CLAUDE_CODE_CHILD_NOTES_DIR MCP_PROCESS_TREE
	_ PWD OLDPWD SHLVL LINES COLUMNS TTY GPG_TTY SSH_TTY SSH_CLIENT SSH_CONNECTION STARSHIP_SESSION_KEY ATUIN_SESSION
	ATUIN_HISTORY_ID P9K_* _P9K_* POSH_SESSION_ID POSH_PID INIT_CWD
	TERM TERM_* COLORTERM COLORFGBG TMUX TMUX_PANE STY WINDOW ZELLIJ* WINDOWID ITERM_* LC_TERMINAL* KITTY_* WEZTERM_*
	ALACRITTY_* GHOSTTY_* GNOME_TERMINAL_* KONSOLE_* SHELL_SESSION_ID TILIX_ID TERMINATOR_UUID WT_SESSION WT_PROFILE_ID WARP_SESSION_ID
	VSCODE_PID VSCODE_CWD VSCODE_IPC_HOOK* VSCODE_NONCE CURSOR_TRACE_ID
	SECURITYSESSIONID XPC_SERVICE_NAME XDG_SESSION_ID XDG_ACTIVATION_TOKEN DESKTOP_STARTUP_ID GIO_LAUNCHED_DESKTOP_FILE_PID
	INVOCATION_ID JOURNAL_STREAM SYSTEMD_EXEC_PID`

// IsWindowVariable reports whether a variable, named in upper case, only tells one
// window from another. Windows keeps each drive's folder in one that has no name.
func IsWindowVariable(name string) bool {
	return name == "" || slices.ContainsFunc(strings.Fields(windowVariables), func(pattern string) bool {
		prefix, open := strings.CutSuffix(pattern, "*")
		return name == pattern || open && strings.HasPrefix(name, prefix)
	})
}
