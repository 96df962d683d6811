package views

import (
	"cmp"
	"slices"

	tea "charm.land/bubbletea/v2"

	"spine/themes"
	"spine/views/widget"
)

// Action is one thing that a key does.
type Action struct {
	Name       string // as in [ui.keys]
	Help       string
	Hint       string // a word for the footer; without one it is only in the help
	Danger     bool
	Confirm    string // a question that must be answered first
	Disabled   string // why it cannot be done now
	Debouncing bool   // it can be done in a moment
	Standalone bool   // it concerns no row, so the palette runs it from any screen
	KeyOnly    bool   // it decides something, so the palette only names its key
	Run        func()
}

// Moves reports whether a is one of the actions for getting about, which every list has.
func (a Action) Moves() bool {
	return slices.Contains([]string{"up", "down", "page_up", "page_down", "top", "bottom", "open", "back", "next_screen", "previous_screen"}, a.Name)
}

// Perform runs an action, asks first, or says why it cannot be done.
func (e *Env) Perform(action Action) {
	switch {
	case action.Disabled != "":
		e.Say(themes.Warn, "! cannot "+cmp.Or(action.Hint, action.Help)+": "+action.Disabled)
	case action.Confirm != "":
		e.Input = question{e, action, e.Input}
	default:
		action.Run()
	}
}

// scroller is a list or a text that the keys for moving apply to.
type scroller interface {
	Move(rows int)
	Top()
	Page() int
}

const toTheEnd = 1 << 30

func moveActions(s scroller, hint string) []Action {
	return []Action{
		{Name: "down", Help: "move down", Hint: hint, Run: func() { s.Move(1) }},
		{Name: "up", Help: "move up", Run: func() { s.Move(-1) }},
		{Name: "page_down", Help: "a page down", Run: func() { s.Move(s.Page()) }},
		{Name: "page_up", Help: "a page up", Run: func() { s.Move(-s.Page()) }},
		{Name: "top", Help: "go to the top", Run: s.Top},
		{Name: "bottom", Help: "go to the end", Run: func() { s.Move(toTheEnd) }},
	}
}

// unless returns the reason for Action.Disabled, or none if ok.
func unless(ok bool, reason string) string {
	if ok {
		return ""
	}
	return reason
}

// onlyIf returns a, or unless ok a without its hint and disabled. Help and the palette still list it.
func (a Action) onlyIf(ok bool, reason string) Action {
	if !ok {
		a.Hint, a.Disabled = "", reason
	}
	return a
}

// disabled is onlyIf for several actions that do not apply now.
func disabled(reason string, actions ...Action) []Action {
	for i, action := range actions {
		actions[i] = action.onlyIf(false, reason)
	}
	return actions
}

// followedBy has then run after each of actions.
func followedBy(then func(), actions []Action) []Action {
	for i, action := range actions {
		actions[i].Run = func() {
			action.Run()
			then()
		}
	}
	return actions
}

// copyAction returns the action that puts text on the clipboard, through the terminal.
func (e *Env) copyAction(what string, possible bool, text func() string) Action {
	return Action{Name: "copy", Help: "copy " + what, Hint: "copy", Disabled: unless(possible, nothingSelected), Run: func() {
		e.Do(tea.SetClipboard(widget.SafeToCopy(text())))
		e.Say(themes.Good, "✓ copied "+what)
	}}
}

const nothingSelected = "nothing is selected"
