package views

import (
	"strings"

	"spine/themes"
	"spine/views/widget"
)

// OpenHelp shows what each key does here and everywhere, in columns where width allows.
func (e *Env) OpenHelp(here, everywhere []Action, width int) {
	const column = 54
	left, right := e.helpSection("Here", here), e.helpSection("Everywhere", everywhere)
	text := widget.Stack(left, widget.Block{nil}, right)
	if width >= 2*column+4 {
		left, right = left.Wrap(column-2), right.Wrap(column)
		rows := max(len(left), len(right))
		text = widget.Beside(left.Fit(column, rows), right.Fit(column, rows))
	}
	e.openSheet("Keys", append(text, nil, muted(`Change keys in spine.toml, as in [ui.keys] approve = "Y". ctrl+c always quits.`)))
}

func (e *Env) helpSection(name string, actions []Action) widget.Block {
	b := widget.Block{heading(name)}
	for i, action := range actions {
		if shadowed(actions, i) {
			continue
		}
		role := themes.Accent
		if action.Danger {
			role = themes.Bad
		}
		keys := widget.Text(role, strings.Join(e.Keys[action.Name], " ")+" ")
		line := widget.Hanging(role, keys.Fit(max(keys.Width(), 15)).String()).Add(themes.Plain, action.Help)
		if action.Disabled != "" {
			line = line.Add(themes.Muted, " ("+action.Disabled+")")
		}
		b = append(b, line)
	}
	return b
}
