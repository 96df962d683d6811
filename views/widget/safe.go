// Package widget draws the parts that screens share. Text enters a Line only
// through Safe, so nothing that is drawn can steer the terminal. The functions
// are safe for concurrent use; a value with state belongs to one goroutine.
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
	for text != "" {
		var plain, escape string
		plain, escape, text = cutUnsafe(text)
		out.WriteString(plain)
		out.WriteString(escape)
	}
	return out.String()
}

// SafeLines is Safe for text of several lines: line feeds stay, and tabs become spaces.
func SafeLines(text string) string {
	lines := strings.Split(expandTabs(text), "\n")
	for i, line := range lines {
		lines[i] = Safe(line)
	}
	return strings.Join(lines, "\n")
}

// cutUnsafe splits text around its first run of characters that need escapes.
func cutUnsafe(text string) (plain, escape, rest string) {
	start := skip(text, true)
	if start == len(text) {
		return text, "", ""
	}
	end := start + skip(text[start:], false)
	quoted := strconv.QuoteToASCII(text[start:end])
	return text[:start], quoted[1 : len(quoted)-1], text[end:]
}

// skip returns the length of the leading characters that are all safe, or all unsafe.
func skip(text string, safe bool) int {
	for i, r := range text {
		ok := ' ' <= r && r <= '~'
		if r > '~' {
			_, size := utf8.DecodeRuneInString(text[i:])
			ok = size > 1 && unicode.IsGraphic(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
		}
		if ok != safe {
			return i
		}
	}
	return len(text)
}

func expandTabs(text string) string { return strings.ReplaceAll(text, "\t", "    ") }
