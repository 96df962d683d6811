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
	maxLead        = 80 // bytes before a placeholder
)

// maskedLines says for the trail where the placeholders of a result first stand:
// the line of its text, and what leads up to it there. first is the first of them.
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
				if len(lead) > maxLead {
					lead = "…" + strings.ToValidUTF8(lead[len(lead)-maxLead:], "")
				}
				lines = append(lines, fmt.Sprintf("line %d: %s%s", i+1, strings.TrimLeft(lead, " \t"), placeholder))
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
