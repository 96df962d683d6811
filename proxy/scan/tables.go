package scan

import (
	"bytes"
	"slices"
	"strings"
)

// The rules here find the secrets that the name of a column gives away.

// column is a column of secrets.
type column struct {
	index int
	kind  string
}

// secretColumns picks those among the names of a table's columns.
func (w *walk) secretColumns(names []Span) (columns []column) {
	for i, name := range names {
		if kind := kindOfName(bytes.Trim(w.chars(name.Start, name.End), " \t\r\n\"'`[]*+\ufeff")); kind != "" {
			columns = append(columns, column{i, kind})
		}
	}
	return columns
}

// maskCells takes the secrets in one row.
func (w *walk) maskCells(columns []column, cells []Span, strict bool) {
	for _, c := range columns {
		if c.index >= len(cells) {
			return
		}
		cell := cells[c.index]
		text := w.chars(cell.Start, cell.End)
		if c.kind == kindKey && keyLike(text) || c.kind == kindPassword && passwordLike(nil, text) && (!strict || Generated(text) || mixed(text) && only(text, alnum)) {
			w.secretAhead(cell.Start, cell.End, c.kind)
		}
	}
}

const maxColumns = 256

// table reads CSV, TSV or a table in bars, if a name that ends at an offset is in its header.
func (w *walk) table(nameStart, nameEnd int) {
	delimiter := w.delimiterBeside(nameStart, nameEnd)
	if delimiter == 0 || nameStart < w.tableEnd {
		return
	}
	header := w.lineBefore(nameStart)
	w.tableEnd = nameEnd
	first, indent := w.run(header.start, blanks, 2) // a diff indents by one
	if !header.whole || w.before(first) == '\t' || indent > 1 && delimiter != '|' {
		return
	}
	first, _ = w.skip(first, "\ufeff")
	names, at := w.row(first, delimiter, w.cells[:0])
	w.cells, w.tableEnd = names, at
	if len(names) < 2 || slices.ContainsFunc(names, w.isNoLabel) || w.continuesTable(header.start, delimiter, len(names)) {
		return
	}
	columns, width := w.secretColumns(names), len(names)
	// Prose and code have such lines too, so there a plain word is no password.
	strict := delimiter == '|' || w.before(names[1].Start) == ' ' || slices.ContainsFunc(names, func(name Span) bool { return name.Start == name.End })
	w.verbatim = header.verbatim()
	for len(columns) > 0 && at < w.horizon() {
		start := at
		w.cells, at = w.row(start, delimiter, w.cells[:0])
		isRule := at-start > 4 && len(bytes.Trim(w.chars(start, at), "-+|:= \r\n")) == 0
		if len(w.cells) < width && !isRule {
			break
		}
		strict = strict && !isRule
		w.maskCells(columns, w.cells, strict)
		w.tableEnd = at
	}
	w.verbatim = false
}

var (
	delimiters = charset{}.with(",;|\t")
	cellEdges  = quotes.with(" *")
)

// delimiterBeside returns the delimiter after a name, or before one that ends its line.
func (w *walk) delimiterBeside(start, end int) rune {
	end, _ = w.run(end, cellEdges, 40)
	char, _ := w.char(end)
	if lineBreaks.has(char) {
		start = w.back(start, dotted.with(" '"), 64)
		if w.before(start) == '"' {
			start = w.align(start - 1)
		}
		char = w.before(start)
	}
	if delimiters.has(char) {
		return char
	}
	return 0
}

func (w *walk) isNoLabel(name Span) bool {
	text := w.chars(name.Start, name.End)
	return len(text) > 64 || bytes.ContainsAny(text, "={}[]<>") || bytes.HasPrefix(text, []byte("# ")) || bytes.Count(text, []byte(" ")) > 4
}

// continuesTable reports whether the line before an offset is a row of that width.
func (w *walk) continuesTable(at int, delimiter rune, width int) bool {
	if w.before(at) != '\n' {
		return false
	}
	cells, _ := w.row(w.lineBefore(w.align(at-1)).start, delimiter, nil)
	return len(cells) == width
}

// row appends the cells of the line at an offset, and returns where the next starts.
func (w *walk) row(at int, delimiter rune, cells []Span) (_ []Span, next int) {
	for len(cells) < maxColumns {
		cell, end := w.cell(at, delimiter)
		cells = append(cells, cell)
		char, after := w.char(end)
		if char != delimiter {
			next, _ = w.skip(end, "\r")
			next, _ = w.skip(next, "\n")
			return cells, next
		}
		at = after
	}
	return cells, at
}

// cell returns the content of a cell, without its quotes and padding, and its end.
func (w *walk) cell(at int, delimiter rune) (content Span, end int) {
	at, _ = w.run(at, charset{}.with(" "), 256)
	start, quoted := w.skip(at, `"`)
	content = Span{start, start}
	for end = start; end-start < longestValue; {
		char, next := w.char(end)
		after, afterNext := w.char(next)
		switch {
		case char < 0, !quoted && (char == delimiter || lineBreaks.has(char)):
			return content, end
		case char == '"' && quoted && after == '"':
			next, content.End = afterNext, afterNext
		case char == '"' && quoted:
			quoted = false
		case char == '"' && !w.verbatim: // it closes the string that the table is in
			return content, end
		case char != ' ':
			content.End = next
		}
		end = next
	}
	return content, end
}

var sqlName = dotted.with(" \t\r\n\"`[]$")

// sqlInsert reads INSERT INTO table (columns) VALUES (row), (row).
func (w *walk) sqlInsert(start, at int) {
	if start < w.tableEnd {
		return
	}
	at, _ = w.run(at, sqlName, 200)
	names := w.cells[:0]
	for separator := "("; len(names) < maxColumns; separator = "," {
		name, ok := w.skip(at, separator)
		if !ok {
			break
		}
		at, _ = w.run(name, sqlName, 200)
		names = append(names, Span{name, at})
	}
	w.cells, w.tableEnd = names, at
	columns := w.secretColumns(names)
	keyword, closed := w.skip(at, ")")
	at, _ = w.run(keyword, letters.with(" \t\r\n"), 200)
	if !closed || !hasPrefixFold(bytes.TrimSpace(w.chars(keyword, at)), "value") {
		return
	}
	for len(columns) > 0 && at < w.horizon() {
		row, ok := w.skip(at, "(")
		if !ok {
			return
		}
		w.cells, w.tableEnd = w.sqlRow(row, w.cells[:0])
		w.maskCells(columns, w.cells, false)
		at, _ = w.run(w.tableEnd, spaces.with(","), 200)
	}
}

// sqlRow appends the first string of each value in a row, and returns the row's end.
func (w *walk) sqlRow(at int, cells []Span) (_ []Span, end int) {
	cells = append(cells, Span{})
	for depth := 1; depth > 0 && len(cells) < maxColumns; {
		char, next := w.char(at)
		switch {
		case char < 0:
			return cells, at
		case char == '(':
			depth++
		case char == ')':
			depth--
		case char == ',' && depth == 1:
			cells = append(cells, Span{})
		case strings.ContainsRune(`'"`, char):
			text, closed := w.quoted(at, true)
			if !closed {
				return cells, max(text.End, next)
			}
			if last := &cells[len(cells)-1]; last.End == 0 {
				*last = text
			}
			_, next = w.char(text.End)
		}
		at = next
	}
	return cells, at
}
