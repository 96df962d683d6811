package views

import (
	"slices"

	tea "charm.land/bubbletea/v2"

	"spine/themes"
	"spine/views/widget"
)

// Choice is one line of a Picker.
type Choice struct {
	Name, Detail string
	Mark         string // at the end of the line
	Faint        bool
	Run          func()
}

// Picker is a list that narrows as one types. It is a sheet that has the keyboard.
type Picker struct {
	env     *Env
	title   string
	field   *widget.Field
	cursor  widget.Cursor[int]
	choices []Choice
	found   []int
	close   func()
}

// Pick asks for one of choices, and runs it.
func (e *Env) Pick(title string, choices ...Choice) *Picker {
	p := &Picker{env: e, title: title, field: widget.NewField("")}
	p.add(choices...)
	p.close, e.Input = e.pushSheet(p), p
	return p
}

func (p *Picker) add(choices ...Choice) {
	p.choices = append(p.choices, choices...)
	p.search()
}

// search puts those that match by their names before those that need their details.
func (p *Picker) search() {
	var named, others []int
	for i, c := range p.choices {
		if contains(p.field.Text(), c.Name) {
			named = append(named, i)
		} else if contains(p.field.Text(), c.Name, c.Detail, c.Mark) {
			others = append(others, i)
		}
	}
	p.found = slices.Concat(named, others)
	p.cursor.SetRows(p.found)
}

// Type implements Input.
func (p *Picker) Type(msg tea.Msg) {
	key, _ := msg.(tea.KeyPressMsg)
	page := p.cursor.Page()
	rows := map[string]int{"down": 1, "ctrl+n": 1, "tab": 1, "up": -1, "ctrl+p": -1, "shift+tab": -1, "pgdown": page, "pgup": -page}[key.String()]
	i, selected := p.cursor.Index()
	switch {
	case rows != 0:
		p.cursor.Move(rows)
	case key.Code == tea.KeyEscape:
		p.env.Input = nil
		p.close()
	case key.Code == tea.KeyEnter && selected:
		p.env.Input = nil
		p.close()
		p.choices[p.found[i]].Run()
	default:
		p.field.Type(msg)
		p.cursor.Top()
		p.search()
	}
}

// Footer implements Input.
func (p *Picker) Footer(width int) widget.Line {
	return keyHints("↑↓", "move", "enter", "choose", "esc", "cancel").Add(themes.Muted, " type to search").Clip(width)
}

// Actions implements Layer.
func (*Picker) Actions() []Action { return nil }

// Draw implements Layer. Its size stays while the list narrows.
func (p *Picker) Draw(width, height int) widget.Block {
	width, height = min(width, 96), min(height, max(len(p.choices), 6)+4, 26)
	inner, rows := widget.Inside(width, height)
	var names, details, marks int
	for _, c := range p.choices {
		names, details, marks = max(names, plain(c.Name).Width()), max(details, plain(c.Detail).Width()), max(marks, plain(c.Mark).Width())
	}
	table := widget.NewTable(inner-widget.Margin, widget.Column{Width: min(names, inner-marks-min(details, inner/5)-6)},
		widget.Column{Width: min(details, 6), Grow: 1, Spare: 1}, widget.Column{Width: marks, Right: true})
	list := p.cursor.Draw(nil, func(i int) widget.Line {
		c := p.choices[p.found[i]]
		name := plain(c.Name)
		if c.Faint {
			name = muted(c.Name)
		}
		return table.Row(name, muted(c.Detail), widget.Text(themes.Accent, c.Mark))
	}, true, inner, rows-2)
	if len(list) == 0 {
		list = widget.Block{muted("  Nothing matches.")}
	}
	search := heading("› ").Join(p.field.Draw(inner - 2))
	return widget.Box{Title: title(p.title), Foot: p.cursor.Position(), Border: themes.Accent}.Draw(widget.Stack(widget.Block{search, nil}, list), width, height)
}
