package secrets

import (
	"iter"
	"strings"

	"spine/proxy/scan"
)

// mention is a placeholder in a text.
type mention struct {
	placeholder string
	offset      int
	index       int // among the text's scan.PlaceholderPrefix, some of which may open no placeholder
}

// mentions yields a placeholder that is cut short too, so that it is refused and not written.
func mentions(text string) iter.Seq[mention] {
	return func(yield func(mention) bool) {
		for index, at := 0, 0; ; index++ {
			before, rest, found := strings.Cut(text[at:], scan.PlaceholderPrefix)
			if !found {
				return
			}
			start := at + len(before)
			at = start + len(scan.PlaceholderPrefix)
			id, _, _ := strings.Cut(rest[:min(len(rest), scan.PlaceholderID+len(scan.PlaceholderPrefix))], scan.PlaceholderPrefix)
			length := 0
			for length < min(len(id), scan.PlaceholderID) && isAlnum(id[length]) {
				length++
			}
			if length > 0 && id[0] <= '9' && !yield(mention{text[start : at+length], start, index}) {
				return
			}
		}
	}
}

// replacePlaceholders gives with each placeholder of a text, and its mention's index.
func replacePlaceholders(text string, with func(placeholder string, index int) string) string {
	var out strings.Builder
	at := 0
	for m := range mentions(text) {
		out.WriteString(text[at:m.offset])
		out.WriteString(with(m.placeholder, m.index))
		at = m.offset + len(m.placeholder)
	}
	if at == 0 {
		return text
	}
	return out.String() + text[at:]
}
