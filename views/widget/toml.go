package widget

import (
	"strings"

	"spine/themes"
)

// TOML highlights one line, without regard to those around it.
func TOML(line string) (l Line) {
	role := themes.Number
	if bare := strings.TrimSpace(line); strings.HasPrefix(bare, "[") && !strings.ContainsAny(bare, ",") {
		role = themes.Accent | themes.Strong
	}
	for line != "" {
		end, r := strings.IndexAny(line, `"'#=,{}`), role
		switch {
		case line[0] == '#':
			end, r = len(line), themes.Muted
		case line[0] == '"' || line[0] == '\'':
			end, r = quoteEnd(line, line[0] == '"'), themes.String
		case end == 0:
			end, r = 1, themes.Muted
		case end < 0:
			end = len(line)
		case line[end] == '=':
			r = themes.Key
		}
		if r == themes.Number && strings.Trim(line[:end], "[] ") == "" {
			r = themes.Muted
		}
		l, line = append(l, Text(r, expandTabs(line[:end]))...), line[end:]
	}
	return l
}
