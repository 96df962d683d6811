package app

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"spine/views"
)

// input gives a key or a paste to the text field that has the focus, or runs the key's action.
func (m *model) input(msg tea.Msg) {
	key, isKey := msg.(tea.KeyPressMsg)
	m.message = nil
	m.request.Typed(msg)
	switch {
	case isKey && key.Keystroke() == "ctrl+c":
		m.leave(NextAction{})
	case m.env.Input != nil:
		m.env.Input.Type(msg)
	case isKey:
		if action, ok := m.env.Keys.Find(slices.Concat(m.localActions(), m.globalActions()), key); ok {
			m.env.Perform(action)
		}
	}
}

func (m *model) localActions() []views.Action {
	if top := m.overlay(); top != nil {
		return top.Actions()
	}
	return m.base().Actions()
}

func (m *model) globalActions() []views.Action {
	help := views.Action{Name: "help", Help: "show the keys", Hint: "help", Run: func() {
		m.env.OpenHelp(m.localActions(), m.globalActions(), m.width)
	}}
	quit := views.Action{Name: "quit", Help: "quit; the clients' proxies go on", Hint: "quit", Run: func() { m.leave(NextAction{}) }}
	if m.welcoming() {
		return []views.Action{help, quit}
	}
	if m.editor.Unsaved() {
		quit.Confirm = "Quit, and lose your edits to the config?"
	} else if m.hasOwn {
		quit.Confirm = "Quit, and stop the proxy that runs in this cockpit?"
	}
	actions := []views.Action{help, {Name: "palette", Help: "search every action", Hint: "actions", Run: m.openPalette}, quit, m.pauseAction(),
		{Name: "project", Help: "narrow every screen to a project", Hint: "project", Run: func() { m.env.PickProject(m.narrow) }},
		m.proxyAction(),
		{Name: "next_screen", Help: "next screen", Run: func() { m.show(m.current + 1) }},
		{Name: "previous_screen", Help: "previous screen", Run: func() { m.show(m.current - 1) }},
	}
	for i, tab := range m.tabs {
		actions = append(actions, views.Action{Name: tab.action, Help: "go to " + tab.name, Run: func() { m.show(i) }})
	}
	return actions
}

func (m *model) proxyAction() views.Action {
	action := views.Action{Name: "start_proxy", Help: "start a proxy here, on loopback HTTP", Run: m.startProxy}
	switch {
	case m.hasOwn:
		action.Help = "show how to connect to this cockpit's proxy"
	case m.env.ConfigError != nil || m.env.Config.Path == "":
		action.Disabled = "it needs a valid config"
	case len(m.env.Proxies) > 0:
		action.Confirm = "A proxy runs already. Start another here, on loopback HTTP?"
	}
	return action
}
