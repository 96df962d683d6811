package widget

import (
	"slices"

	"spine/themes"
)

// Column describes one column of a table.
type Column struct {
	Title string
	Width int  // the least
	Grow  int  // its share of spare room
	Right bool // for numbers
	Spare int  // where room is short, the highest goes first; 0 always stays
}

// Table is columns laid out for one width.
type Table struct {
	columns []Column // one that is left out has no width
}

const gap = 2

// NewTable fits columns into width.
func NewTable(width int, columns ...Column) Table {
	columns = slices.Clone(columns)
	for {
		room, shares, spare := width+gap, 0, &Column{}
		for i, c := range columns {
			if c.Width > 0 {
				room, shares = room-c.Width-gap, shares+c.Grow
				if c.Spare > spare.Spare {
					spare = &columns[i]
				}
			}
		}
		if room < 0 && spare.Spare > 0 {
			spare.Width = 0
			continue
		}
		for i, c := range columns {
			if c.Width > 0 && c.Grow > 0 {
				extra := room * c.Grow / shares
				columns[i].Width, room, shares = max(c.Width+extra, 1), room-extra, shares-c.Grow
			}
		}
		return Table{columns}
	}
}

// Width returns the room of a column, for cells that fill it.
func (t Table) Width(column int) int { return t.columns[column].Width }

// Header returns the row of titles.
func (t Table) Header() Line {
	cells := make([]Line, len(t.columns))
	for i, c := range t.columns {
		cells[i] = Text(themes.Muted, c.Title)
	}
	return t.Row(cells...)
}

// Row lays out one cell for each column.
func (t Table) Row(cells ...Line) (row Line) {
	for i, c := range t.columns {
		if c.Width == 0 {
			continue
		}
		if row != nil {
			row = append(row, blank(gap)...)
		}
		if c.Right {
			row = append(row, cells[i].Right(c.Width)...)
		} else {
			row = append(row, cells[i].Fit(c.Width)...)
		}
	}
	return row
}
