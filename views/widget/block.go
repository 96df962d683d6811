package widget

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"spine/themes"
)

// Block is lines, one below the other.
type Block []Line

// Lines returns outside text of several lines.
func Lines(role themes.Role, text string) (b Block) {
	for line := range strings.Lines(expandTabs(text)) {
		b = append(b, Text(role, strings.TrimSuffix(line, "\n")))
	}
	return b
}

// Stack puts blocks below one another.
func Stack(blocks ...Block) Block { return slices.Concat(blocks...) }

// Beside puts blocks of one height, each as wide as its lines, next to one another.
func Beside(blocks ...Block) Block {
	joined := slices.Clone(blocks[0])
	for _, b := range blocks[1:] {
		for i := range min(len(joined), len(b)) {
			joined[i] = joined[i].Join(b[i])
		}
	}
	return joined
}

// Fit cuts or pads b to exactly this size.
func (b Block) Fit(width, height int) Block {
	fitted := make(Block, max(height, 0))
	copy(fitted, b)
	for i, line := range fitted {
		fitted[i] = line.Fit(width)
	}
	return fitted
}

// Wrap wraps every line.
func (b Block) Wrap(width int) (rows Block) {
	for _, line := range b {
		rows = append(rows, line.Wrap(width)...)
	}
	return rows
}

// Centre wraps b and puts it in the middle of this size. Its lines stay aligned on the left.
func (b Block) Centre(width, height int) Block {
	b = b.Wrap(min(width, 76))
	widest := 0
	for _, line := range b {
		widest = max(widest, line.Width())
	}
	for i, line := range b {
		b[i] = blank((width - widest) / 2).Join(line)
	}
	return Stack(make(Block, max(0, (height-len(b))/2)), b).Fit(width, height)
}

// Under returns b dimmed, with top laid over its middle.
func (b Block) Under(top Block) Block {
	out := make(Block, len(b))
	y := (len(b) - len(top)) / 2
	for i, line := range b {
		line = Text(themes.Rule, line.String())
		out[i] = line
		if i < y || i >= y+len(top) {
			continue
		}
		width, cover := line.Width(), top[i-y]
		x := (width - cover.Width()) / 2
		left, _ := line.cut(x)
		_, right := line.cut(x + cover.Width())
		out[i] = left.Fit(x).Join(cover).Join(right.Right(width - x - cover.Width()))
	}
	return out
}

// Paint returns b in the colours of a theme.
func (b Block) Paint(theme *themes.Theme) string {
	var out strings.Builder
	for i, line := range b {
		if i > 0 {
			out.WriteByte('\n')
		}
		for _, s := range line {
			out.WriteString(theme[s.role])
			out.WriteString(s.text)
			if theme[s.role] != "" {
				out.WriteString(ansi.ResetStyle)
			}
		}
	}
	return out.String()
}

// String returns the text without colours.
func (b Block) String() string { return b.Paint(&themes.Theme{}) }

// Box is a border with captions.
type Box struct {
	Title  Line
	Note   Line        // at the top right
	Foot   Line        // at the bottom right
	Border themes.Role // Plain draws the quiet one
}

// Inside returns the room for content in a box of this size.
func Inside(width, height int) (int, int) { return max(width-4, 0), max(height-2, 0) }

// Draw puts the box around content, at exactly this size.
func (x Box) Draw(content Block, width, height int) Block {
	if x.Border == themes.Plain {
		x.Border = themes.Rule
	}
	left, right := Text(x.Border, "│ "), Text(x.Border, " │")
	b := Block{x.edge("╭─", x.Title, x.Note, "─╮", width)}
	for _, line := range content.Fit(Inside(width, height)) {
		b = append(b, slices.Concat(left, line, right))
	}
	return append(b, x.edge("╰─", nil, x.Foot, "─╯", width)).Fit(width, height)
}

func (x Box) edge(open string, left, right Line, end string, width int) Line {
	caption := func(l Line, room int) Line {
		if len(l) == 0 || room < 6 {
			return nil
		}
		return slices.Concat(blank(1), l.Clip(room-2), blank(1))
	}
	room := width - 4
	left = caption(left, max(room-right.Width()-3, room/2))
	right = caption(right, room-left.Width())
	fill := repeat(x.Border, "─", room-left.Width()-right.Width())
	return slices.Concat(Text(x.Border, open), left, fill, right, Text(x.Border, end))
}
