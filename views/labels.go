package views

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"spine/configs"
	"spine/ipc"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// toolName writes a tool with its server.
func toolName(server, tool string) widget.Line {
	if server == "" || tool == "" {
		return plain(server + tool)
	}
	return muted(server+"/").Add(themes.Plain, tool)
}

// toolCell is toolName for a column, where the server's name gives way first.
func toolCell(server, tool string, width int) widget.Line {
	return toolName(plain(server).Clip(max(width-plain(tool).Width()-1, 4)).String(), tool)
}

func outcome(value string) widget.Line {
	role, glyph := themes.Muted, "·"
	switch value {
	case event.OutcomeOK:
		role, glyph = themes.Good, "✓"
	case event.OutcomeCached:
		role, glyph = themes.Good, "≡"
	case event.OutcomeRunning:
		role, glyph = themes.Accent, "▸"
	case event.OutcomeHeld, outcomeWaiting:
		role, glyph = themes.Warn, "◆"
	case event.OutcomeForwarded:
		role, glyph = themes.Warn, "?"
	case event.OutcomeError, event.OutcomeFailed:
		role, glyph = themes.Bad, "✗"
	case event.OutcomeRefused:
		role, glyph = themes.Bad, "■"
	}
	return widget.Text(role, glyph+" "+value)
}

func severity(value string) widget.Line {
	switch value {
	case event.SeverityHigh:
		return widget.Text(themes.Bad, "▲ high")
	case event.SeverityMedium:
		return widget.Text(themes.Warn, "◆ medium")
	}
	return muted("● " + cmp.Or(value, "note"))
}

func serverState(s ipc.Server) widget.Line {
	switch s.State {
	case ipc.ServerReady:
		return widget.Text(themes.Good, "● ready")
	case ipc.ServerStarting:
		return widget.Text(themes.Accent, "◐ starting")
	case ipc.ServerIdle:
		return widget.Text(themes.Good, "○ idle")
	case serverStopped:
		return muted("○ stopped")
	case serverOff:
		return muted("– off")
	case ipc.ServerLogin:
		return widget.Text(themes.Warn, "◆ log in")
	}
	return widget.Text(themes.Bad, "✗ "+s.State)
}

func speed(s ipc.Server) widget.Line {
	switch {
	case s.Slow:
		return widget.Text(themes.Warn|themes.Strong, "SLOW")
	case s.Calls == 0:
		return muted("–")
	}
	return widget.Text(themes.Good, "OK")
}

// sessionName reads as "claude-code · shop".
func sessionName(client, project string) string { return dotted(client, event.ProjectName(project)) }

// TrustAdvice names a project's spine.toml that does not run: the one of the
// cockpit's own folder, or else one that a proxy has met.
func TrustAdvice(own string, proxies ...ipc.State) string {
	for _, proxy := range proxies {
		own = cmp.Or(own, proxy.Untrusted)
	}
	last := own[strings.LastIndexByte(own, '\n')+1:] // any mistakes in the file come first
	path, _, _ := strings.Cut(last, configs.FileName+" ")
	if path == "" {
		return ""
	}
	return "Run spine trust: nothing runs from the untrusted " + path + configs.FileName
}

// Clients names the sessions of these proxies, each name once.
func Clients(proxies ...ipc.State) string {
	var names []string
	for _, proxy := range proxies {
		for _, session := range proxy.Sessions {
			if name := sessionName(session.Client, session.Project); name != "" && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return strings.Join(names, ", ")
}

// ProxyName tells a proxy from the others.
func ProxyName(p ipc.State) string {
	switch {
	case p.Remote:
		return fmt.Sprintf("pid %d on %s", p.PID, p.Host)
	case p.PID == 0:
		return "proxy " + p.ID
	}
	return fmt.Sprintf("pid %d", p.PID)
}

// RestartAdvice names a client that has not taken up its changed tools, if there is one.
func RestartAdvice(proxies ...ipc.State) string {
	for _, proxy := range proxies {
		for _, session := range proxy.Sessions {
			if session.NeedsRestart {
				return "Restart " + session.Client + ": its tools changed, and it ignores being told."
			}
		}
	}
	return ""
}
