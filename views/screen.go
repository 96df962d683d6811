// Package views holds the cockpit's screens, one to a file. Everything in it
// runs on the one goroutine of the event loop; what may block goes to Loop.Go.
package views

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"spine/configs"
	"spine/ipc"
	"spine/themes"
	"spine/views/widget"
)

// Layer is something that is drawn and takes keys: a screen, or a sheet over one.
type Layer interface {
	// Actions lists what keys do now. Hints and help are made from it.
	Actions() []Action
	// Draw returns a block of at most this size.
	Draw(width, height int) widget.Block
}

// Screen is one tab of the cockpit.
type Screen interface {
	Layer
	// Hear takes news from the proxies, whether or not the screen is shown.
	Hear(ipc.News)
	// Refresh is called when the screen is shown, and then as the store changes.
	Refresh()
}

// Typist is whatever takes all keys and pastes for a while.
type Typist interface {
	Type(tea.Msg)
	// Footer replaces the hints.
	Footer(width int) widget.Line
}

// Action is one thing that a key does.
type Action struct {
	Name     string // as in [ui.keys]
	Help     string
	Hint     string // a word for the footer; without one it is only in the help
	Danger   bool
	Confirm  string // a question that must be answered first
	Disabled string // why it cannot be done now
	Arming   bool   // it can be done in a moment
	Run      func()
}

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
		if action.Disabled != "" || action.Arming {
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

// scroller is a list or a text that the keys for moving apply to.
type scroller interface {
	Move(rows int)
	Top()
	Page() int
}

const farAway = 1 << 30

func moving(s scroller, hint string) []Action {
	return []Action{
		{Name: "down", Help: "move down", Hint: hint, Run: func() { s.Move(1) }},
		{Name: "up", Help: "move up", Run: func() { s.Move(-1) }},
		{Name: "page_down", Help: "a page down", Run: func() { s.Move(s.Page()) }},
		{Name: "page_up", Help: "a page up", Run: func() { s.Move(-s.Page()) }},
		{Name: "top", Help: "go to the top", Run: s.Top},
		{Name: "bottom", Help: "go to the end", Run: func() { s.Move(farAway) }},
	}
}

// unless returns the reason for Action.Disabled, or none if ok.
func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}
