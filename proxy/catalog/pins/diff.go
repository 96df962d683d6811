package pins

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"spine/proxy/wire"
)

// same reports whether two definitions differ at most in spacing, escapes and
// the order of keys.
func same(a, b string) bool { return a == b || outline(a) == outline(b) }

// unified returns the diff of two definitions, from its "---" line on.
func unified(name, before, after string) string {
	name = visible(name)
	_, lines, _ := strings.Cut(string(diff.Diff(name+" (before)", []byte(outline(before)), name+" (now)", []byte(outline(after)))), "\n")
	return lines
}

// outline writes a definition for a person: keys sorted, one line for each
// value or line of text, and invisible characters as escapes.
func outline(definition string) string {
	var out strings.Builder
	writeParts(&out, []byte(definition), "")
	return out.String()
}

func writeParts(out *strings.Builder, value []byte, indent string) {
	type part struct {
		label string
		value []byte
	}
	var parts []part
	for key, member := range wire.Members(value) {
		parts = append(parts, part{visible(key) + ":", member})
	}
	slices.SortStableFunc(parts, func(a, b part) int { return strings.Compare(a.label, b.label) })
	for element := range wire.Elements(value) {
		parts = append(parts, part{"-", element})
	}
	for _, p := range parts {
		switch {
		case wire.IsString(p.value):
			label := p.label
			for line := range strings.SplitAfterSeq(wire.Text(p.value), "\n") {
				fmt.Fprintf(out, "%s%s %q\n", indent, label, line)
				label = " "
			}
		case wire.IsObject(p.value) || wire.IsArray(p.value):
			fmt.Fprintf(out, "%s%s", indent, p.label)
			if len(strings.TrimSpace(string(p.value[1:len(p.value)-1]))) == 0 {
				fmt.Fprintf(out, " %c%c", p.value[0], p.value[len(p.value)-1])
			}
			out.WriteByte('\n')
			writeParts(out, p.value, indent+"  ")
		default:
			fmt.Fprintf(out, "%s%s %s\n", indent, p.label, p.value)
		}
	}
}

func visible(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}
