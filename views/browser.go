package views

import (
	"spine/themes"
	"spine/views/widget"
)

// wide is the width from which panes stand beside one another.
const wide = 120

// browser is a list with the detail of its selected row.
type browser[ID comparable] struct {
	cursor widget.Cursor[ID]
	pager  widget.Pager
	open   bool // the detail fills the screen, and takes the keys for moving
}

// list is a table to draw, or the notice that stands for it while it is empty.
type list struct {
	box     widget.Box
	columns []widget.Column
	row     func(i int, table widget.Table) widget.Line
	empty   widget.Block
	passive bool // another list has the keys
}

func (b *browser[ID]) actions(detail scroller) []Action {
	_, selected := b.cursor.Index()
	b.open = b.open && selected
	if b.open {
		back := Action{Name: "back", Help: "back to the list", Hint: "back", Run: func() { b.open = false }}
		return append([]Action{back}, moveActions(detail, "scroll")...)
	}
	open := Action{Name: "open", Help: "open the detail", Hint: "open", Disabled: unless(selected, nothingSelected), Run: func() {
		b.cursor.Move(0)
		b.open = true
	}}
	return append([]Action{open}, moveActions(&b.cursor, "")...)
}

// draw gives the list this share of the width, or on a narrow terminal at most half the height.
func (b *browser[ID]) draw(l list, share float64, rows int, detail func(width, height int) widget.Block, width, height int) widget.Block {
	switch _, selected := b.cursor.Index(); {
	case !selected:
		return drawList(&b.cursor, l, width, height)
	case b.open:
		return detail(width, height)
	case width >= wide:
		left := int(float64(width) * share)
		return widget.Beside(drawList(&b.cursor, l, left, height), detail(width-left, height))
	}
	top := min(rows+3, (height+1)/2)
	return widget.Stack(drawList(&b.cursor, l, width, top), detail(width, height-top))
}

// paged returns the detail of the row with this id, for draw.
func (b *browser[ID]) paged(id ID, name widget.Line, text widget.Block) func(width, height int) widget.Block {
	return func(width, height int) widget.Block {
		b.pager.Show(id, text)
		return b.pager.Draw(widget.Box{Title: name.With(themes.Strong), Border: focus(b.open)}, width, height)
	}
}

func drawList[ID comparable](cursor *widget.Cursor[ID], l list, width, height int) widget.Block {
	inner, rows := widget.Inside(width, height)
	if _, selected := cursor.Index(); !selected {
		return l.box.Draw(l.empty.Centre(inner, rows), width, height)
	}
	table := widget.NewTable(inner-widget.Margin, l.columns...)
	if !l.passive {
		l.box.Foot = cursor.Position()
	}
	return l.box.Draw(cursor.Draw(table.Header(), func(i int) widget.Line { return l.row(i, table) }, !l.passive, inner, rows), width, height)
}

func focus(focused bool) themes.Role {
	if focused {
		return themes.Accent
	}
	return themes.Rule
}

// filtered writes a list's title with its filter and the count of matches.
func filtered(name, filter, count string) widget.Line {
	if filter == "" {
		return title(name)
	}
	return title(name).Add(themes.Accent, " /"+filter).Add(themes.Muted, " ("+count+")")
}

// clearActions returns the action that ends a filter, if there is one.
func clearActions(filter string, apply func(string)) []Action {
	if filter == "" {
		return nil
	}
	return []Action{{Name: "back", Help: "clear the filter", Hint: "clear", Run: func() { apply("") }}}
}

func idsOf[T any, ID comparable](rows []T, id func(*T) ID) []ID {
	ids := make([]ID, len(rows))
	for i := range rows {
		ids[i] = id(&rows[i])
	}
	return ids
}

// where returns those of list that keep accepts.
func where[T any](list []T, keep func(T) bool) (kept []T) {
	for _, item := range list {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}
