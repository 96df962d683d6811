package secrets

import (
	"bytes"
	"fmt"
	"strings"

	"spine/proxy/scan"
	"spine/proxy/wire"
)

const (
	maxMaskedLines = 8
	maxName        = 64 // in bytes, with its signs
)

// maskedLines says for the trail where the placeholders of a result first stand:
// the line of its text, and the name that each has there. first is the first of them.
func maskedLines(payload []byte) (text, first string) {
	var lines []string
	seen := map[string]bool{}
	for literal := range wire.Strings(payload) {
		written := payload[literal.Start:literal.End]
		if !bytes.Contains(written, []byte(scan.PlaceholderPrefix)) {
			continue
		}
		for i, line := range strings.Split(wire.Text(written), "\n") {
			replacePlaceholders(line, func(placeholder string, _ int) string {
				if seen[placeholder] || len(lines) > maxMaskedLines {
					return ""
				}
				seen[placeholder] = true
				if first == "" {
					first = placeholder
				}
				lead, _, _ := strings.Cut(line, placeholder)
				lines = append(lines, fmt.Sprintf("line %d: %s%s", i+1, nameBefore(lead), placeholder))
				return ""
			})
		}
		if len(lines) > maxMaskedLines {
			lines[maxMaskedLines] = "and more"
			break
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
