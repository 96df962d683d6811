package views

import (
	"cmp"
	"context"
	"slices"
	"strings"

	tea "charm.land/bubbletea/v2"

	"spine/store"
	"spine/themes"
	"spine/views/widget"
)

// filterInput is an input for the filter language. It suggests keys and values, and names mistakes.
type filterInput struct {
	lineInput
	suggestions query[suggestions]
	chosen      int
}

// suggestions are the ways to finish a text, each as the whole text.
type suggestions struct {
	text        string
	completions []string
}

// queryAction returns the action that edits a filter in the filter language.
func (e *Env) queryAction(current, example string, apply func(string)) Action {
	return Action{Name: "filter", Help: "filter the list as you type", Hint: "filter", Run: func() {
		in := &filterInput{lineInput: e.filterField(current, example, apply)}
		e.Input = in
		in.complete()
	}}
}

func (in *filterInput) complete() {
	text := in.field.Text()
	in.chosen = 0
	in.suggestions.load(in.env, func(ctx context.Context, trail *store.Store) (suggestions, error) {
		completions, err := trail.CompleteFilter(ctx, text)
		return suggestions{text, slices.DeleteFunc(completions, func(c string) bool { return c == text })}, err
	})
}

// current leaves out the suggestions for a text that has changed since.
func (in *filterInput) current() []string {
	if in.suggestions.value.text != in.field.Text() {
		return nil
	}
	return in.suggestions.value.completions
}

func (in *filterInput) Type(msg tea.Msg) {
	key, _ := msg.(tea.KeyPressMsg)
	suggested := in.current()
	step := map[string]int{"down": 1, "ctrl+n": 1, "up": -1, "ctrl+p": -1, "shift+tab": -1}[key.String()]
	switch {
	case step != 0 && len(suggested) > 0:
		in.chosen = (in.chosen + step + len(suggested)) % len(suggested)
		return
	case key.String() == "tab" && len(suggested) > 0:
		text := suggested[in.chosen]
		if !strings.HasSuffix(text, ":") {
			text += " "
		}
		in.field = widget.NewField(text)
		in.changed(text)
	default:
		in.lineInput.Type(msg)
	}
	in.complete()
}

// Advice implements InputWithAdvice. A term that can still be completed is no mistake yet.
func (in *filterInput) Advice(width int) widget.Block {
	suggested, text := in.current(), in.field.Text()
	done := text[:strings.LastIndexByte(text, ' ')+1]
	if len(suggested) > 0 {
		text = done
	}
	if _, err := store.ParseFilter(text); err != nil {
		lines := widget.Block{widget.Hanging(themes.Warn, " ✗ ").Add(themes.Warn, err.Error())}.Wrap(width)
		return lines[:min(len(lines), 3)]
	}
	if len(suggested) == 0 {
		return widget.Block{muted(" Every term must match. -term leaves out, and \"quotes\" keep spaces.")}
	}
	keys := keyHints("tab", "complete", "↑↓", "choose")
	var line widget.Line
	for i, completion := range suggested {
		role := themes.Muted
		if i == in.chosen {
			role = themes.Accent | themes.Strong | themes.Selected
		}
		term := strings.TrimPrefix(completion, done)
		_, value, _ := strings.Cut(term, ":")
		word := widget.Text(role, " "+cmp.Or(value, term)+" ")
		if i <= in.chosen && line.Width()+word.Width() > width-keys.Width() {
			line = muted(" …")
		}
		line = line.Join(word)
	}
	return widget.Block{line.Spread(keys, width)}
}
