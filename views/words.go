package views

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/ipc"
	"spine/store"
	"spine/themes"
	"spine/views/widget"
)

func plain(text string) widget.Line   { return widget.Text(themes.Plain, text) }
func muted(text string) widget.Line   { return widget.Text(themes.Muted, text) }
func title(text string) widget.Line   { return widget.Text(themes.Plain|themes.Strong, text) }
func heading(text string) widget.Line { return widget.Text(themes.Accent|themes.Strong, text) }

// fact returns a labelled line, or nothing if there is no value.
func fact(label string, value widget.Line) widget.Block {
	if len(value) == 0 {
		return nil
	}
	return widget.Block{widget.Hanging(themes.Muted, fmt.Sprintf("%-9s", label)).Join(value)}
}

// section returns text under a heading, or nothing if there is no text.
func section(name string, text widget.Block) widget.Block {
	if len(text) == 0 {
		return nil
	}
	return widget.Stack(widget.Block{nil, heading(name)}, text)
}

// notice says why a pane has nothing to list, and what to do next.
func notice(state, next string) widget.Block { return widget.Block{title(state), muted(next)} }

// disconnected is the notice of panes that need a proxy.
func (e *Env) disconnected() widget.Block {
	return notice("No proxy is running", "Start your MCP client, or press "+e.Keys.Of("start_proxy")+" to start a proxy here.")
}

func (e *Env) noMatch(filter string) widget.Block {
	return notice("Nothing matches "+filter, "Press "+e.Keys.Of("filter")+" to change the filter, or "+e.Keys.Of("back")+" to clear it.")
}

func loading() widget.Block { return notice("Loading…", "Reading the audit trail.") }

func unreadable(err error) widget.Block {
	return notice("The audit trail cannot be read", firstLine(err)+". Run spine doctor.")
}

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
	case store.OutcomeOK:
		role, glyph = themes.Good, "✓"
	case store.OutcomeCached:
		role, glyph = themes.Good, "≡"
	case store.OutcomeRunning:
		role, glyph = themes.Accent, "▸"
	case store.OutcomeHeld, outcomeWaiting:
		role, glyph = themes.Warn, "◆"
	case store.OutcomeForwarded:
		role, glyph = themes.Warn, "?"
	case store.OutcomeError, store.OutcomeFailed:
		role, glyph = themes.Bad, "✗"
	case store.OutcomeRefused:
		role, glyph = themes.Bad, "■"
	}
	return widget.Text(role, glyph+" "+value)
}

func severity(value string) widget.Line {
	switch value {
	case store.SeverityHigh:
		return widget.Text(themes.Bad, "▲ high")
	case store.SeverityMedium:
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
		return muted("○ idle")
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

// Clients names the programs that are connected to these proxies, each once.
func Clients(proxies ...ipc.State) string {
	var names []string
	for _, proxy := range proxies {
		for _, session := range proxy.Sessions {
			if session.Client != "" && !slices.Contains(names, session.Client) {
				names = append(names, session.Client)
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

// Tilde shortens a path in the user's home.
func Tilde(path string) string {
	home, _ := os.UserHomeDir()
	if rest, ok := strings.CutPrefix(path, home+string(filepath.Separator)); ok && home != "" {
		return filepath.Join("~", rest)
	}
	return path
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// dotted joins the parts that are not empty.
func dotted(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return strings.TrimSpace(part) == "" }), " · ")
}

// contains reports whether every word of filter is in one of texts, in any letter case.
func contains(filter string, texts ...string) bool {
	all := strings.ToLower(strings.Join(texts, " "))
	return !slices.ContainsFunc(strings.Fields(strings.ToLower(filter)), func(word string) bool { return !strings.Contains(all, word) })
}

// aside returns text for the end of a line, if there is any.
func aside(text string) string {
	if text == "" {
		return ""
	}
	return " · " + text
}

func matches(n int) string {
	if n == 1 {
		return "1 match"
	}
	return widget.Number(n) + " matches"
}
