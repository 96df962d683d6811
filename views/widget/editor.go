package widget

import (
	"fmt"
	"strings"
	"unicode/utf8"

	tea "charm.land/bubbletea/v2"

	"spine/themes"
)

const maxUndo = 200

// Editor edits TOML. Unlike a text area, it changes no byte that was not typed
// over: tabs and line ends stay as they are.
type Editor struct {
	edit
	newline string
	undo    []edit
	goal    int // the column that moving up or down aims for
	offset  int
	height  int
}

type edit struct {
	text string
	at   int
}

// SetText replaces the text, and keeps the cursor on its line.
func (e *Editor) SetText(text string) {
	line := e.line()
	e.edit, e.newline, e.goal, e.undo = edit{text: text}, "\n", 0, nil
	if strings.Contains(text, "\r\n") {
		e.newline = "\r\n"
	}
	e.Move(line)
}

// Text returns the file as it would be saved.
func (e *Editor) Text() string { return e.text }

// Move takes the cursor down by some lines, or up.
func (e *Editor) Move(lines int) {
	target := clamp(e.line()+lines, strings.Count(e.text, "\n"))
	for e.at = 0; target > 0; target-- {
		e.at += strings.IndexByte(e.text[e.at:], '\n') + 1
	}
	for n, end := 0, e.lineEnd(); n < e.goal && e.at < end; n++ {
		e.at = e.next()
	}
}

// Top takes the cursor to the start.
func (e *Editor) Top() { e.at, e.goal = 0, 0 }

// Page returns the lines of one page.
func (e *Editor) Page() int { return max(e.height-1, 1) }

// Position says where the cursor is.
func (e *Editor) Position() Line {
	return Text(themes.Muted, fmt.Sprintf("line %d of %d", e.line()+1, strings.Count(e.text, "\n")+1))
}

// Type takes a key or a paste.
func (e *Editor) Type(msg tea.Msg) {
	switch msg := msg.(type) {
	case tea.PasteMsg:
		e.replace(e.at, e.at, strings.NewReplacer("\r\n", e.newline, "\r", e.newline, "\n", e.newline).Replace(msg.Content))
	case tea.KeyPressMsg:
		if lines, ok := map[string]int{"up": -1, "down": 1, "pgup": -e.Page(), "pgdown": e.Page()}[msg.String()]; ok {
			e.Move(lines)
			return
		}
		e.press(msg)
	}
	e.goal = utf8.RuneCountInString(e.text[e.lineStart():e.at])
}

func (e *Editor) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "left":
		e.at = e.previous()
	case "right":
		e.at = e.next()
	case "home", "ctrl+a":
		e.at = e.lineStart()
	case "end", "ctrl+e":
		e.at = e.lineEnd()
	case "ctrl+home":
		e.at = 0
	case "ctrl+end":
		e.at = len(e.text)
	case "backspace", "ctrl+h":
		e.replace(e.previous(), e.at, "")
	case "delete", "ctrl+d":
		e.replace(e.at, e.next(), "")
	case "ctrl+u":
		e.replace(e.lineStart(), e.at, "")
	case "ctrl+k":
		e.replace(e.at, max(e.lineEnd(), e.next()), "")
	case "enter", "ctrl+j":
		e.replace(e.at, e.at, e.newline)
	case "tab":
		e.replace(e.at, e.at, "  ")
	case "ctrl+z":
		if last := len(e.undo) - 1; last >= 0 {
			e.edit, e.undo = e.undo[last], e.undo[:last]
		}
	default:
		e.replace(e.at, e.at, key.Text)
	}
}

func (e *Editor) replace(from, to int, with string) {
	if from == to && with == "" {
		return
	}
	e.undo = append(e.undo[max(len(e.undo)-maxUndo, 0):], e.edit)
	e.edit = edit{e.text[:from] + with + e.text[to:], from + len(with)}
}

func (e *Editor) line() int      { return strings.Count(e.text[:e.at], "\n") }
func (e *Editor) lineStart() int { return strings.LastIndexByte(e.text[:e.at], '\n') + 1 }

func (e *Editor) lineEnd() int {
	rest, _, _ := strings.Cut(e.text[e.at:], "\n")
	return e.at + len(strings.TrimSuffix(rest, "\r"))
}

func (e *Editor) previous() int {
	if strings.HasSuffix(e.text[:e.at], "\r\n") {
		return e.at - 2
	}
	_, size := utf8.DecodeLastRuneInString(e.text[:e.at])
	return e.at - size
}

func (e *Editor) next() int {
	if strings.HasPrefix(e.text[e.at:], "\r\n") {
		return e.at + 2
	}
	_, size := utf8.DecodeRuneInString(e.text[e.at:])
	return e.at + size
}

// Draw returns the numbered lines around the cursor. faulty holds the numbers, from 1, of lines with errors.
func (e *Editor) Draw(typing bool, faulty map[int]bool, width, height int) (b Block) {
	lines, current := strings.Split(e.text, "\n"), e.line()
	e.height, e.offset = height, clamp(min(max(e.offset, current-height+1), current), len(lines)-height)
	digits := len(fmt.Sprint(len(lines)))
	for i := e.offset; i < min(e.offset+height, len(lines)); i++ {
		role, sign := themes.Muted, " "
		if faulty[i+1] {
			role, sign = themes.Bad, "✗"
		} else if i == current {
			role, sign = themes.Accent, "▌"
		}
		row, text := Text(role, fmt.Sprintf("%s%*d  ", sign, digits, i+1)), TOML(strings.TrimSuffix(lines[i], "\r"))
		if i == current && typing {
			text = withCursor(text, TOML(e.text[e.lineStart():e.at]).Width(), width-row.Width())
		}
		row = row.Join(text)
		if i == current {
			row = row.Fit(width).With(themes.Selected)
		}
		b = append(b, row)
	}
	return b
}
