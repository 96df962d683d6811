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

// argument is a string of a call that has placeholders in it.
type argument struct {
	text   string
	depths map[string]int // by placeholder
}

func newArgument(literal []byte) argument {
	a := argument{wire.Text(literal), map[string]int{}}
	eachDepth(a.text, 0, func(placeholder string, depth int) { a.depths[placeholder] = depth })
	return a
}

// spell returns a secret as the argument must hold it. inFile reports whether a
// file that the call names has the secret as it was read.
func (a argument) spell(s *secret, inFile func() bool) string {
	value, depth, from := s.value, a.depths[s.placeholder], s.depths[0]
	// A piece of a JSON file, as in an edit, is not JSON, but has the file's escapes.
	if slices.Contains(s.depths, depth) || depth < from && inFile() {
		return value
	}
	before, _, _ := strings.Cut(a.text, s.placeholder)
	quoted := strings.Count(before[strings.LastIndexByte(before, '\n')+1:], `"`)%2 == 1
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

// speller gives the secrets of one call the escapes that their places need.
type speller struct {
	paths     []string
	files     files
	arguments map[*byte]argument // by where they start in the call
}

// spelling returns the raw JSON that takes the place of a placeholder.
func (s speller) spelling(u *use) string {
	if len(u.secret.depths) == 0 {
		return escape(u.secret.value)
	}
	a, ok := s.arguments[&u.argument[0]]
	if !ok {
		a = newArgument(u.argument)
		s.arguments[&u.argument[0]] = a
	}
	return escape(a.spell(u.secret, func() bool {
		return slices.ContainsFunc(s.paths, func(path string) bool { return s.files.hold(path, u.secret) })
	}))
}

// escape returns text as the inside of a JSON string.
func escape(text string) string {
	literal := wire.Quote(text)
	return string(literal[1 : len(literal)-1])
}
