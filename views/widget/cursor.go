package widget

import (
	"fmt"
	"slices"

	"spine/themes"
)

// Cursor is the selection in a list whose rows come and go. It rests on the
// first row until it is moved, and then stays with its row, by id.
type Cursor[ID comparable] struct {
	ids    []ID
	index  int
	offset int
	height int
	pinned bool
}

// SetRows gives the ids of the rows. If the selected one is gone, its neighbour takes over.
func (c *Cursor[ID]) SetRows(ids []ID) {
	if c.pinned && c.index < len(c.ids) {
		if i := slices.Index(ids, c.ids[c.index]); i >= 0 {
			c.index, c.offset = i, c.offset+i-c.index
		}
	}
	c.ids, c.index = ids, clamp(c.index, len(ids)-1)
}

// Move goes down by some rows, or up.
func (c *Cursor[ID]) Move(rows int) {
	c.index, c.pinned = clamp(c.index+rows, len(c.ids)-1), len(c.ids) > 0
}

// Top goes to the first row, whichever that is from now on.
func (c *Cursor[ID]) Top() { c.index, c.offset, c.pinned = 0, 0, false }

// Page returns the rows of one page.
func (c *Cursor[ID]) Page() int { return max(c.height-1, 1) }

// Index returns the selected row, and whether there is one.
func (c *Cursor[ID]) Index() (int, bool) { return c.index, len(c.ids) > 0 }

// Following reports whether the cursor rests on whichever row is first.
func (c *Cursor[ID]) Following() bool { return !c.pinned }

// Position says which row of how many is selected.
func (c *Cursor[ID]) Position() Line {
	if len(c.ids) == 0 {
		return nil
	}
	return Text(themes.Muted, fmt.Sprintf("%d of %d", c.index+1, len(c.ids)))
}

// Margin is the room that Draw takes from each row for its mark.
const Margin = 2

// Draw returns the header and the rows around the selection. Only those are asked
// for. The selection is marked only in a list that has the keys.
func (c *Cursor[ID]) Draw(header Line, row func(int) Line, active bool, width, height int) (b Block) {
	if header != nil {
		b = Block{blank(Margin).Join(header)}
	}
	c.height = max(height-len(b), 1)
	c.offset = clamp(min(max(c.offset, c.index-c.height+1), c.index), len(c.ids)-c.height)
	for i := c.offset; i < min(c.offset+c.height, len(c.ids)); i++ {
		if i == c.index && active {
			b = append(b, Text(themes.Accent, "▌ ").Join(row(i)).Fit(width).With(themes.Selected))
		} else {
			b = append(b, blank(Margin).Join(row(i)))
		}
	}
	return b
}

func clamp(n, most int) int { return max(min(n, most), 0) }
