package views

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/themes"
	"spine/views/widget"
)

// Keys holds the keys of each action.
type Keys map[string][]string

// NewKeys returns the keys that a config gives, and the two that matter only without a config.
func NewKeys(ui configs.UI) Keys {
	keys := ui.Bindings()
	keys["wizard"], keys["demo"] = []string{"w"}, []string{"d"}
	return keys
}

// Find returns the first of actions that key stands for.
func (k Keys) Find(actions []Action, key tea.KeyPressMsg) (Action, bool) {
	for _, action := range actions {
		if keys := k[action.Name]; slices.Contains(keys, key.String()) || slices.Contains(keys, key.Keystroke()) {
			return action, true
		}
	}
	return Action{}, false
}

// Of returns the key by which an action is named on the screen.
func (k Keys) Of(action string) string {
	if len(k[action]) == 0 {
		return "(no key)"
	}
	return cmp.Or(map[string]string{"down": "↓", "up": "↑"}[k[action][0]], k[action][0])
}

// Hints names the keys of the actions that have a hint, as many as fit.
func (k Keys) Hints(actions []Action, width int) (l widget.Line) {
	for i, action := range actions {
		if action.Hint == "" || len(k[action.Name]) == 0 || shadowed(actions, i) {
			continue
		}
		role := themes.Accent | themes.Strong
		if action.Disabled != "" || action.Debouncing {
			role = themes.Rule
		} else if action.Danger {
			role = themes.Bad | themes.Strong
		}
		longer := l.Join(hint(role, k.Of(action.Name), action.Hint))
		if longer.Width() > width {
			break
		}
		l = longer
	}
	return l
}

// shadowed reports whether an earlier action takes the keys of the one at i.
func shadowed(actions []Action, i int) bool {
	return slices.ContainsFunc(actions[:i], func(earlier Action) bool { return earlier.Name == actions[i].Name })
}

func hint(role themes.Role, key, word string) widget.Line {
	return widget.Text(role, " "+key).Add(themes.Muted, " "+word+" ")
}

// keyHints names the fixed keys of a text field, given as pairs of a key and a word.
func keyHints(pairs ...string) (l widget.Line) {
	for pair := range slices.Chunk(pairs, 2) {
		l = l.Join(hint(themes.Accent|themes.Strong, pair[0], pair[1]))
	}
	return l
}
