package secrets

import (
	"bytes"
	"cmp"
	"fmt"
	"strings"

	"spine/proxy/scan"
	"spine/proxy/wire"
)

const (
	maxMaskedLines = 8
	maxName        = 64 // in bytes, with its signs
)

// maskedTexts decodes the strings of a result that have a placeholder.
func maskedTexts(payload []byte) (texts []string) {
	for literal := range wire.Strings(payload) {
		if written := payload[literal.Start:literal.End]; bytes.Contains(written, []byte(scan.PlaceholderPrefix)) {
			texts = append(texts, wire.Text(written))
		}
	}
	return texts
}

// maskedLines says for the trail where the placeholders of a result first stand:
// the line of its text, and the name that each has there. first is the first of them.
func maskedLines(texts []string) (description, first string) {
	var lines []string
	seen := map[string]bool{}
	for _, text := range texts {
		for m := range mentions(text) {
			if seen[m.placeholder] {
				continue
			}
			seen[m.placeholder] = true
			first = cmp.Or(first, m.placeholder)
			before := text[:m.offset]
			lead := before[strings.LastIndexByte(before, '\n')+1:]
			lines = append(lines, fmt.Sprintf("line %d: %s%s", strings.Count(before, "\n")+1, nameBefore(lead), m.placeholder))
			if len(lines) > maxMaskedLines {
				lines[maxMaskedLines] = "and more"
				return strings.Join(lines, "\n"), first
			}
		}
	}
	return strings.Join(lines, "\n"), first
}

// nameBefore returns the end of lead if that names a value, as in `token: "`. The rest of
// the line stays out: cut from its surroundings, what the trail masks might not be known.
func nameBefore(lead string) string {
	name := strings.TrimRight(lead, " \t\"':=")
	start := len(strings.TrimRightFunc(name, func(r rune) bool { return r < 0x80 && isAlnum(byte(r)) || strings.ContainsRune("_-.", r) }))
	isValue := strings.HasSuffix(name[:start], "=")
	if isValue || len(lead)-start > maxName || !strings.ContainsAny(lead[len(name):], ":=") {
		return ""
	}
	return strings.NewReplacer(`"`, "", "'", "").Replace(lead[start:])
}
