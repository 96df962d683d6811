package widget

import (
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"spine/themes"
)

// Line is a row of text with roles. Its methods leave the receiver as it is.
type Line []span

type span struct {
	text  string
	width int
	role  themes.Role
	hangs bool // the rows that a wrap adds are indented to its end
}

// Text returns a line of outside text.
func Text(role themes.Role, text string) (l Line) {
	for text != "" {
		var plain, escape string
		plain, escape, text = cutUnsafe(text)
		if plain != "" {
			l = append(l, span{text: plain, width: widthOf(plain), role: role})
		}
		if escape != "" {
			l = append(l, span{text: escape, width: len(escape), role: themes.Escape})
		}
	}
	return l
}

// Hanging begins a line with a label or a gutter that its wrapped rows stay clear of.
func Hanging(role themes.Role, text string) Line {
	text = Safe(text)
	return Line{{text: text, width: widthOf(text), role: role, hangs: true}}
}

// Add returns l followed by outside text.
func (l Line) Add(role themes.Role, text string) Line { return l.Join(Text(role, text)) }

// Join returns l followed by other.
func (l Line) Join(other Line) Line { return slices.Concat(l, other) }

// Width counts the cells that l takes.
func (l Line) Width() (width int) {
	for _, s := range l {
		width += s.width
	}
	return width
}

// With adds themes.Strong or themes.Selected to all of l.
func (l Line) With(extra themes.Role) Line {
	l = slices.Clone(l)
	for i := range l {
		l[i].role |= extra
	}
	return l
}

// Clip shortens l to at most width, and shows that with an ellipsis.
func (l Line) Clip(width int) Line {
	if l.Width() <= width {
		return l
	}
	if width <= 0 {
		return nil
	}
	head, tail := l.cut(width - 1)
	return head.Add(tail[0].role, "…")
}

// Fit clips or pads l to exactly width.
func (l Line) Fit(width int) Line {
	l = l.Clip(width)
	return l.Join(blank(width - l.Width()))
}

// Right is Fit with the padding on the left.
func (l Line) Right(width int) Line {
	l = l.Clip(width)
	return blank(width - l.Width()).Join(l)
}

// Spread puts l at the left of width and right at the right. l gives way first.
func (l Line) Spread(right Line, width int) Line {
	right = right.Clip(width)
	return l.Fit(width - right.Width()).Join(right)
}

// Wrap breaks l into rows of at most width, after a space where one is near. No character is lost.
func (l Line) Wrap(width int) (rows Block) {
	width = max(width, 4)
	if l.Width() <= width {
		return Block{l}
	}
	var indent Line
	if len(l) > 0 && l[0].hangs && l[0].width <= width/2 {
		indent = blank(l[0].width)
		if l[0].role == themes.Rule {
			indent = l[:1:1]
		}
	}
	var row Line
	room := width
	for _, s := range l {
		for s.width > room {
			head, tail := s.cut(room)
			if space := strings.LastIndexByte(head.text, ' '); space >= 0 && len(head.text)-space <= min(20, width/2) {
				head, tail = s.split(space + 1)
			}
			rows = append(rows, append(row, head))
			row, room, s = slices.Clip(indent), width-indent.Width(), tail
		}
		row, room = append(row, s), room-s.width
	}
	return append(rows, row)
}

// String returns the text without colours.
func (l Line) String() string {
	var out strings.Builder
	for _, s := range l {
		out.WriteString(s.text)
	}
	return out.String()
}

// cut splits l after at most width cells.
func (l Line) cut(width int) (head, tail Line) {
	for i, s := range l {
		if s.width > width {
			before, after := s.cut(width)
			return append(l[:i:i], before), Line{after}.Join(l[i+1:])
		}
		width -= s.width
	}
	return l, nil
}

func (s span) cut(width int) (head, tail span) {
	for i, r := range s.text {
		width -= cells(r)
		if width < 0 {
			return s.split(i)
		}
	}
	return s, span{role: s.role}
}

func (s span) split(at int) (head, tail span) {
	head = span{text: s.text[:at], width: widthOf(s.text[:at]), role: s.role}
	return head, span{text: s.text[at:], width: s.width - head.width, role: s.role}
}

// widthOf counts by code point, not by grapheme: it is the larger measure, so
// no terminal pushes the end of a row out of sight.
func widthOf(text string) (width int) {
	for _, r := range text {
		width += cells(r)
	}
	return width
}

func cells(r rune) int {
	if r <= '~' {
		return 1
	}
	return ansi.StringWidthWc(string(r))
}

func blank(width int) Line { return repeat(themes.Plain, " ", width) }

// repeat fills width with a glyph of one cell.
func repeat(role themes.Role, glyph string, width int) Line {
	if width <= 0 {
		return nil
	}
	return Line{{text: strings.Repeat(glyph, width), width: width, role: role}}
}
