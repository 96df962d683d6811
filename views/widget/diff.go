package widget

import (
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"spine/themes"
)

// Diff shows how after differs from before. It is empty if they are the same.
func Diff(before, after string) Block {
	return Unified(udiff.Unified("before", "after", before, after))
}

// Unified highlights a unified diff, and leaves out the names at its top.
func Unified(diff string) (b Block) {
	if start := strings.Index(diff, "\n@@"); start >= 0 && strings.HasPrefix(diff, "--- ") {
		diff = diff[start+1:]
	}
	for line := range strings.Lines(expandTabs(diff)) {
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
