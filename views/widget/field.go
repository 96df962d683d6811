package widget

import (
	"charm.land/bubbles/v2/textinput"
	tea "charm.land/bubbletea/v2"

	"spine/themes"
)

// Field is one line of typed text.
type Field struct{ input textinput.Model }

// NewField returns a field with the cursor after text.
func NewField(text string) *Field {
	f := &Field{textinput.New()}
	f.input.CharLimit = 500
	f.input.SetValue(text)
	f.input.Focus()
	return f
}

// Type takes a key or a paste.
func (f *Field) Type(msg tea.Msg) { f.input, _ = f.input.Update(msg) }

// Text returns what was typed.
func (f *Field) Text() string { return f.input.Value() }

// Draw returns at most width cells around the cursor.
func (f *Field) Draw(width int) Line {
	before := string([]rune(f.Text())[:f.input.Position()])
	return withCursor(Text(themes.Plain, f.Text()), Text(themes.Plain, before).Width(), width)
}

// withCursor marks the cell at column, and scrolls l so that it is within width.
func withCursor(l Line, column, width int) Line {
	before, rest := l.Join(blank(1)).cut(column)
	at, after := rest.cut(1)
	if at.Width() == 0 {
		at, after = rest.cut(2)
	}
	if hidden := column + 4 - width; hidden > 0 {
		_, before = before.cut(hidden + 1)
		before = Text(themes.Muted, "…").Join(before)
	}
	return before.Add(themes.Cursor, at.String()).Join(after).Clip(width)
}
