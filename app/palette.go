package app

import (
	"slices"

	"spine/themes"
	"spine/views"
)

// openPalette lists every action: those of what is shown, the global ones, and those of the other screens.
func (m *model) openPalette() {
	var choices, disabled []views.Choice
	listed := map[string]bool{"palette": true}
	add := func(action views.Action, where string, run func()) {
		if listed[action.Name] {
			return
		}
		listed[action.Name] = true
		choice := views.Choice{Name: action.Help, Detail: where, Mark: m.env.Keys.Of(action.Name), Run: run}
		if where == "" && action.Disabled != "" {
			choice.Detail, choice.Faint = action.Disabled, true
			disabled = append(disabled, choice)
		} else {
			choices = append(choices, choice)
		}
	}
	moves := func(action views.Action) bool {
		return action.Moves() || slices.ContainsFunc(m.tabs, func(t tab) bool { return t.action == action.Name })
	}
	here := slices.Concat(m.localActions(), m.globalActions())
	for _, action := range slices.DeleteFunc(slices.Clone(here), moves) {
		add(action, "", func() { m.runChosen(action, !action.KeyOnly) })
	}
	for i, tab := range m.tabs {
		for _, action := range slices.DeleteFunc(tab.Actions(), moves) {
			add(action, tab.name, func() {
				m.show(i)
				m.runChosen(action, action.Standalone)
			})
		}
	}
	for _, action := range here {
		add(action, "", func() { m.env.Perform(action) })
	}
	m.env.Pick("Every action", append(choices, disabled...)...)
}

// runChosen runs an action, or names its key if it needs a look at its row first.
func (m *model) runChosen(action views.Action, now bool) {
	switch key := m.env.Keys.Of(action.Name); {
	case now:
		m.env.Perform(action)
	case action.Disabled != "":
		m.Say(themes.Accent, key+" will "+action.Help+" ("+action.Disabled+")")
	default:
		m.Say(themes.Accent, "press "+key+" to "+action.Help)
	}
}
