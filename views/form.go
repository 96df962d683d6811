package views

import (
	"fmt"

	tea "charm.land/bubbletea/v2"

	"spine/themes"
	"spine/views/widget"
)

// formSheet is a form that lies over the screen, and has the keyboard.
type formSheet struct {
	env   *Env
	title string
	form  *widget.Form
	close func()
	done  func(complete bool)
}

// openForm asks what form does. The answers stay in it.
func (e *Env) openForm(title string, form *widget.Form, done func(complete bool)) {
	f := &formSheet{env: e, title: title, form: form, done: done}
	f.close, e.Input = e.pushSheet(f), f
}

// Type implements Input.
func (f *formSheet) Type(msg tea.Msg) {
	key, _ := msg.(tea.KeyPressMsg)
	cancelled := key.Code == tea.KeyEscape
	if cancelled || f.form.Type(msg) {
		f.env.Input = nil
		f.close()
		f.done(!cancelled)
	}
}

// Footer implements Input.
func (f *formSheet) Footer(width int) widget.Line {
	keys := keyHints("enter", "next", "ctrl+s", "done")
	if f.form.Focus() == len(f.form.Questions)-1 {
		keys = keyHints("enter", "done")
	}
	keys = keys.Join(keyHints("esc", "cancel"))
	if f.form.Focus() > 0 {
		keys = keys.Join(keyHints("shift+tab", "back"))
	}
	if f.form.Questions[f.form.Focus()].Multiline {
		keys = keys.Join(keyHints("ctrl+j", "new line"))
	}
	return keys.Clip(width)
}

// Actions implements Layer.
func (*formSheet) Actions() []Action { return nil }

// Draw implements Layer.
func (f *formSheet) Draw(width, height int) widget.Block {
	width = min(width, 96)
	fields := f.form.Draw(widget.Inside(width, height))
	position := muted(fmt.Sprintf("%d of %d", f.form.Focus()+1, len(f.form.Questions)))
	return widget.Box{Title: title(f.title), Foot: position, Border: themes.Accent}.Draw(fields, width, len(fields)+2)
}
