package widget

import (
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"spine/themes"
)

// Diff shows how after differs from before. It is empty if they are the same.
func Diff(before, after string) Block {
	_, unified, _ := strings.Cut(string(diff.Diff("before", []byte(before), "after", []byte(after))), "\n")
	return Unified(unified)
}

// Unified highlights a unified diff, and leaves out the names at its top.
func Unified(text string) (b Block) {
	if start := strings.Index(text, "\n@@"); start >= 0 && strings.HasPrefix(text, "--- ") {
		text = text[start+1:]
	}
	for line := range strings.Lines(expandTabs(text)) {
		role := themes.Plain
		switch line[0] {
		case '+':
			role = themes.Good
		case '-':
			role = themes.Bad
		case ' ':
		default:
			b = append(b, Text(themes.Muted, strings.TrimSuffix(line, "\n")))
			continue
		}
		b = append(b, Hanging(role, line[:1]+" ").Add(role, strings.TrimSuffix(line[1:], "\n")))
	}
	return b
}

// Marked shows text with each occurrence of match marked, between glyphs that need no colour.
func Marked(text, match string) Block {
	b := Block{nil}
	add := func(role themes.Role, part string) {
		for i, line := range strings.Split(expandTabs(part), "\n") {
			if i > 0 {
				b = append(b, nil)
			}
			b[len(b)-1] = append(b[len(b)-1], Text(role, line)...)
		}
	}
	for match != "" {
		before, after, found := strings.Cut(text, match)
		if !found {
			break
		}
		add(themes.Plain, before)
		add(themes.Mark, "»"+match+"«")
		text = after
	}
	add(themes.Plain, text)
	return b
}
