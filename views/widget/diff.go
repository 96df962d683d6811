package widget

import (
	"slices"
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
func Unified(text string) Block { return CodeDiff("", text) }

// CodeDiff is Unified with the syntax colours of the file at path. Removed lines stay in one colour.
func CodeDiff(path, text string) (b Block) {
	if start := strings.Index(text, "\n@@"); start >= 0 && strings.HasPrefix(text, "--- ") {
		text = text[start+1:]
	}
	if allCRLF(text) {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	l := languageOf(path)
	for line := range strings.Lines(expandTabs(text)) {
		code := strings.TrimSuffix(line[1:], "\n")
		switch line[0] {
		case '+':
			b = append(b, Hanging(themes.Good|themes.Strong, "+ ").Join(l.colour(code, themes.Good)))
		case '-':
			b = append(b, Hanging(themes.Bad, "- ").Add(themes.Bad, code))
		case ' ':
			b = append(b, Hanging(themes.Plain, "  ").Join(l.colour(code, themes.Plain)))
		default:
			b = append(b, Text(themes.Muted, strings.TrimSuffix(line, "\n")))
		}
	}
	return b
}

// allCRLF reports whether every line of both sides of a diff ends so. Only mixed line ends need showing.
func allCRLF(hunks string) bool {
	hunks = strings.ReplaceAll(hunks, "\n\\", "\r\n\\") // a last line with no end at all
	return !slices.ContainsFunc(slices.Collect(strings.Lines(hunks)), func(line string) bool {
		return strings.ContainsAny(line[:1], "+- ") && !strings.HasSuffix(line, "\r\n")
	})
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
