package wizard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"charm.land/huh/v2"
	"charm.land/lipgloss/v2"

	"spine/views/widget"
)

// Choice is one line of a list to tick off.
type Choice struct {
	Name, Detail string
	Ticked       bool
}

// tick lets the person change which choices are ticked, and returns their names.
func (w *Wizard) tick(title, help string, choices []Choice) (names []string) {
	const visible, lineWidth = 12, 70
	width := 0
	for _, choice := range choices {
		width = max(width, len(choice.Name))
	}
	var ticked []int
	options := make([]huh.Option[int], len(choices))
	for i, choice := range choices {
		label := widget.Safe(fmt.Sprintf("%-*s  %s", width, choice.Name, choice.Detail))
		options[i] = huh.NewOption(lipgloss.NewStyle().MaxWidth(lineWidth).Render(label), i).Selected(choice.Ticked)
		if choice.Ticked {
			ticked = append(ticked, i)
		}
	}
	height := 1 + lipgloss.Height(help) + min(len(choices), visible)
	w.ask(huh.NewMultiSelect[int]().Title(title).Description(help).Options(options...).Value(&ticked).Height(height),
		help+"\nA number ticks or unticks its line, and 0 goes on.")
	for i := range choices {
		choices[i].Ticked = slices.Contains(ticked, i)
		if choices[i].Ticked {
			names = append(names, choices[i].Name)
		}
	}
	return names
}

// choose returns the position of the label that the person picks.
func (w *Wizard) choose(title, help string, picked int, labels ...string) int {
	options := make([]huh.Option[int], len(labels))
	for i, label := range labels {
		options[i] = huh.NewOption(label, i)
	}
	w.ask(huh.NewSelect[int]().Title(title).Description(help).Options(options...).Value(&picked), help)
	return picked
}

func (w *Wizard) confirm(title, help string, yes bool) bool {
	w.ask(huh.NewConfirm().Title(title).Description(help).WithButtonAlignment(lipgloss.Left).Value(&yes), help)
	return yes
}

// input returns a line that check accepts. An empty one stands for offered.
func (w *Wizard) input(title, help, offered string, check func(string) error) string {
	text := offered
	if w.lines != nil && offered != "" {
		title += " [" + widget.Safe(offered) + "]"
	}
	w.ask(huh.NewInput().Title(title).Description(help).Value(&text).Validate(func(text string) error {
		return check(cmp.Or(strings.TrimSpace(text), offered))
	}), help)
	return cmp.Or(strings.TrimSpace(text), offered)
}
