// Package widget draws the parts that screens share. Its functions are safe
// for concurrent use; its types belong to one goroutine.
package widget

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Safe makes outside text fit for one line of a terminal. Control, escape,
// bidirectional and invisible characters and invalid bytes are written as Go
// escapes (\n, \x1b, \u202e), so they are seen and never obeyed.
func Safe(text string) string {
	var out strings.Builder
	done := 0
	for i, r := range text {
		if ' ' <= r && r <= '~' {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		if size > 1 && visible(r) {
			continue
		}
		quoted := strconv.QuoteToASCII(text[i : i+size])
		out.WriteString(text[done:i])
		out.WriteString(quoted[1 : len(quoted)-1])
		done = i + size
	}
	if done == 0 {
		return text
	}
	return out.String() + text[done:]
}

// SafeLines is Safe for text of several lines: line feeds stay, and tabs become spaces.
func SafeLines(text string) string {
	lines := strings.Split(strings.ReplaceAll(text, "\t", "    "), "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

func visible(r rune) bool {
	return unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
