package views

import (
	tea "charm.land/bubbletea/v2"

	"spine/themes"
	"spine/views/widget"
)

// lineInput is a text field in the footer.
type lineInput struct {
	env     *Env
	field   *widget.Field
	label   string
	example string // shown while the field is empty
	enter   string // what Enter does
	changed func(text string)
	done    func(text string, accepted bool)
}

func (in *lineInput) Type(msg tea.Msg) {
	if key, ok := msg.(tea.KeyPressMsg); ok && (key.Code == tea.KeyEnter || key.Code == tea.KeyEscape) {
		in.env.Input = nil
		in.done(in.field.Text(), key.Code == tea.KeyEnter)
		return
	}
	in.field.Type(msg)
	in.changed(in.field.Text())
}

func (in *lineInput) Footer(width int) widget.Line {
	label := widget.Text(themes.Accent|themes.Strong, " "+in.label+" ").Clip(width / 3)
	keys := keyHints("enter", in.enter, "esc", "cancel")
	line := label.Join(in.field.Draw(width - label.Width() - keys.Width()))
	if in.field.Text() == "" {
		line = line.Add(themes.Muted, in.example)
	}
	return line.Spread(keys, width)
}

// filterAction returns the action that edits a filter, which applies as it is typed.
func (e *Env) filterAction(current, example string, apply func(string)) Action {
	return Action{Name: "filter", Help: "filter the list, by " + example, Hint: "filter", Run: func() {
		e.Input = new(e.filterField(current, example, apply))
	}}
}

func (e *Env) filterField(current, example string, apply func(string)) lineInput {
	return lineInput{env: e, field: widget.NewField(current), label: "/", example: example, enter: "keep", changed: apply,
		done: func(_ string, accepted bool) {
			if !accepted {
				apply("")
			}
		}}
}

// question waits for Enter before an action is run. Any other key declines.
type question struct {
	env    *Env
	action Action
	before Input
}

func (q question) Type(msg tea.Msg) {
	q.env.Input = q.before
	if key, ok := msg.(tea.KeyPressMsg); ok && key.Code == tea.KeyEnter {
		q.action.Run()
	}
}

// Advice has a question that is too long for the footer, since it must be read whole.
func (q question) Advice(width int) widget.Block {
	if q.text().Width()+answers().Width() <= width {
		return nil
	}
	lines := q.text().Wrap(width)
	return lines[:min(len(lines), 6)]
}

func (q question) Footer(width int) widget.Line {
	if q.Advice(width) != nil {
		return answers()
	}
	return q.text().Spread(answers(), width)
}

func (q question) text() widget.Line {
	return widget.Hanging(themes.Plain, " ").Add(themes.Warn|themes.Strong, q.action.Confirm)
}

func answers() widget.Line { return keyHints("enter", "yes", "esc", "no") }
