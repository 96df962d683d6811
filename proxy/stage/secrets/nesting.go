package secrets

import (
	"encoding/json"
	"slices"
	"strings"

	"spine/proxy/scan"
	"spine/proxy/wire"
)

// A text may itself be JSON, in which a key's line ends are written \n. When a
// secret moves between such a text and a plain one, its escapes must follow.

const maxDepth = 4

// eachDepth visits the placeholders of a text, each with the number of JSON
// strings around it.
func eachDepth(text string, depth int, visit func(placeholder string, depth int)) {
	if !strings.Contains(text, scan.PlaceholderPrefix) {
		return
	}
	if raw := []byte(strings.TrimSpace(text)); depth < maxDepth && (wire.IsObject(raw) || wire.IsArray(raw)) && json.Valid(raw) {
		for literal := range wire.Strings(raw) {
			eachDepth(wire.Text(raw[literal.Start:literal.End]), depth+1, visit)
		}
		return
	}
	for _, rest := range strings.Split(text, scan.PlaceholderPrefix)[1:] {
		visit(scan.PlaceholderPrefix+rest[:min(len(rest), scan.PlaceholderID)], depth)
	}
}

// spelling returns a secret as the argument that it goes into must hold it.
func (u *use) spelling(paths []string) string {
	value := u.secret.value
	if len(u.secret.depths) == 0 {
		return value
	}
	text, depth := wire.Text(u.argument), 0
	eachDepth(text, 0, func(placeholder string, d int) {
		if placeholder == u.placeholder {
			depth = d
		}
	})
	from := u.secret.depths[0]
	// A piece of a JSON file, as in an edit, is not JSON, but has the file's escapes.
	before, _, _ := strings.Cut(text, u.placeholder)
	quoted := strings.Count(before[strings.LastIndexByte(before, '\n')+1:], `"`)%2 == 1
	if slices.Contains(u.secret.depths, depth) || depth < from && slices.ContainsFunc(paths, u.secret.isIn) {
		return value
	}
	if depth == 0 && quoted {
		depth = 1
	}
	for ; from < depth; from++ {
		value = escape(value)
	}
	for ; from > depth; from-- {
		value = wire.Text([]byte(`"` + value + `"`))
	}
	return value
}

// escape returns text as the inside of a JSON string.
func escape(text string) string {
	literal := wire.Quote(text)
	return string(literal[1 : len(literal)-1])
}
