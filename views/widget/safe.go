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

// SafeLines is Safe for text of several lines: line ends stay, and tabs become spaces.
func SafeLines(text string) string { return SafeToCopy(expandTabs(text)) }

// SafeToCopy is Safe for the clipboard: line ends and tabs stay, so that a copied diff applies.
func SafeToCopy(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		body, end := cutLineEnd(line)
		cells := strings.Split(body, "\t")
		for i, cell := range cells {
			cells[i] = Safe(cell)
		}
		out.WriteString(strings.Join(cells, "\t") + end)
	}
	return out.String()
}

func cutLineEnd(line string) (body, end string) {
	body, ended := strings.CutSuffix(line, "\n")
	if ended {
		body = strings.TrimSuffix(body, "\r")
	}
	return body, line[len(body):]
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
