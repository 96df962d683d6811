package views

import "spine/views/widget"

// pane is a box whose content depends on its size.
type pane struct {
	title, note widget.Line
	content     func(width, height int) widget.Block
}

// across draws panes of equal width beside one another.
func across(width, height int, panes ...pane) widget.Block {
	blocks := make([]widget.Block, len(panes))
	for i, p := range panes {
		w := width*(i+1)/len(panes) - width*i/len(panes)
		box := widget.Box{Title: p.title, Note: p.note}
		inner, rows := widget.Inside(w, height)
		content := p.content(inner, rows)
		if more := len(content) - rows; more > 0 {
			box.Foot = muted("+" + widget.Number(more) + " more")
		}
		blocks[i] = box.Draw(content, w, height)
	}
	return widget.Beside(blocks...)
}

func orNotice(rows, notice widget.Block, width, height int) widget.Block {
	if len(rows) == 0 {
		return notice.Centre(width, height)
	}
	return rows
}
