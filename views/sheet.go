package views

import (
	"spine/themes"
	"spine/views/widget"
)

// Sheet is a text that lies over the screen until it is closed.
type Sheet struct {
	env     *Env
	title   string
	pager   widget.Pager
	actions []Action
}

func (e *Env) openSheet(title string, text widget.Block, actions ...Action) {
	e.Sheet = &Sheet{env: e, title: title, actions: actions}
	e.Sheet.pager.Show(title, text)
}

// Actions implements Layer.
func (s *Sheet) Actions() []Action {
	dismiss := func() { s.env.Sheet = nil }
	return append(append([]Action{
		{Name: "back", Help: "close", Hint: "close", Run: dismiss},
		{Name: "help", Help: "close", Run: dismiss},
		{Name: "quit", Help: "close", Run: dismiss},
	}, s.actions...), moving(&s.pager, "scroll")...)
}

// Draw implements Layer.
func (s *Sheet) Draw(width, height int) widget.Block {
	width = min(width, 112)
	inner, _ := widget.Inside(width, height)
	return s.pager.Draw(widget.Box{Title: title(s.title), Border: themes.Accent}, width, min(height, s.pager.Rows(inner)+2))
}
