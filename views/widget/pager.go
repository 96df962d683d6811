package widget

import (
	"fmt"

	"spine/themes"
)

// Pager scrolls through text of any length, and wraps it once for each width.
type Pager struct {
	id     any
	text   Block
	rows   Block
	width  int
	height int
	offset int
}

// Show gives the text. A new id, which must be comparable, returns to the top.
func (p *Pager) Show(id any, text Block) {
	if id != p.id {
		p.offset = 0
	}
	p.id, p.text, p.rows = id, text, nil
}

// Move scrolls down by some rows, or up.
func (p *Pager) Move(rows int) { p.offset = max(p.offset+rows, 0) }

// Top scrolls to the start.
func (p *Pager) Top() { p.offset = 0 }

// Page returns the rows of one page.
func (p *Pager) Page() int { return max(p.height-1, 1) }

// Draw returns the text in a box, whose foot says how much of it is out of sight.
func (p *Pager) Draw(box Box, width, height int) Block {
	inner, rows := Inside(width, height)
	below := p.Rows(inner) - rows
	p.height, p.offset = rows, clamp(p.offset, below)
	below -= p.offset
	if p.offset > 0 {
		box.Foot = Text(themes.Muted, fmt.Sprintf("↑ %d ", p.offset))
	}
	if below > 0 {
		box.Foot = box.Foot.Add(themes.Warn, "↓ "+Count(below, "more line"))
	} else if p.offset > 0 {
		box.Foot = box.Foot.Add(themes.Muted, "· end")
	}
	return box.Draw(p.rows[p.offset:], width, height)
}

// Rows counts the rows of the text at this width.
func (p *Pager) Rows(width int) int {
	if p.rows == nil || width != p.width {
		p.rows, p.width = p.text.Wrap(width), width
	}
	return len(p.rows)
}
