package views

import (
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

// notice says why a pane has nothing to list, and what to do next.
func notice(state, next string) widget.Block { return widget.Block{title(state), muted(next)} }

// disconnected is the notice of panes that need a proxy.
func (e *Env) disconnected() widget.Block {
	return notice("No proxy is running", "Start your MCP client, or press "+e.Keys.Of("start_proxy")+" to start a proxy here.")
}

func (e *Env) noMatch(filter string) widget.Block {
	return notice("Nothing matches "+filter, "Press "+e.Keys.Of("filter")+" to change the filter, or "+e.Keys.Of("back")+" to clear it.")
}

func (e *Env) nothingInProject() widget.Block {
	return notice("Nothing in "+event.ProjectName(e.Project), "Press "+e.Keys.Of("project")+" for another project, or for all.")
}

func filterMistake() widget.Line { return widget.Text(themes.Warn, "✗ mistake in the filter") }

func loading() widget.Block { return notice("Loading…", "Reading the audit trail.") }

func unreadable(err error) widget.Block {
	return notice("The audit trail cannot be read", firstLine(err)+". Run spine doctor.")
}

func (e *Env) noCalls() widget.Block {
	if len(e.Proxies) == 0 {
		return e.disconnected()
	}
	return notice("No calls yet", "Ask your assistant to use a tool.")
}

func (e *Env) noServers() widget.Block {
	if len(e.Config.Servers) > 0 && len(e.projectProxies()) == 0 {
		return notice("None is running", "Press "+e.Keys.Of("servers")+" for those in the config.")
	}
	return notice("No servers", "Press "+e.Keys.Of("add_server")+" on the Servers screen to add one, or run spine setup.")
}

func noAlerts() widget.Block {
	return notice("Nothing to report", "Injections, secrets, refusals and changed tools appear here.")
}
