package access

import (
	"bytes"
	"slices"
	"strings"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// mention is a string in a call that may name a local file: as a whole, or, if
// it is prose, in the operands of a command or a query.
type mention struct {
	text string
	role role
}

// mentions returns the strings of c that need a closer look. For most calls
// there are none, and nothing is allocated.
func (t *tool) mentions(c *call.Call) []mention {
	if c.Kind == call.KindResource {
		return []mention{{c.Target, role{kind: unknown}}}
	}
	var found []mention
	if t.git == "show" {
		found = revisionMentions(c.Args)
	}
	return t.collect(found, c.Args, role{kind: unknown}, maxEncodings)
}

// maxEncodings is how often JSON inside a string is unwrapped.
const maxEncodings = 3

func (t *tool) collect(found []mention, value []byte, outer role, encodings int) []mention {
	var keys [16]role // the role of the latest key at each depth
	var latest struct {
		key []byte
		role
	}
	for s := range wire.Strings(value) {
		literal, depth := value[s.Start:s.End], min(s.Depth, len(keys)-1)
		r := outer
		if s.IsKey {
			// A path can be a key too: {"files": {"src/a.go": "…"}}.
			latest.key, latest.role = literal, t.role(literal)
			keys[depth] = latest.role
			clear(keys[depth+1:])
			r = (role{kind: unknown})
			if insidePaths(keys[:depth]) && bytes.ContainsAny(literal, `./\`) {
				r.kind = isPath
			}
		} else if s.Key != nil {
			r = latest.role
			if !bytes.Equal(s.Key, latest.key) {
				r = t.role(s.Key)
			}
			if r.label && !t.pages && insidePaths(keys[:depth]) {
				r.kind = isPath
			}
		}
		if r.syntax == shell || r.syntax == patch || r.syntax == sql && (r.decides || t.runs == sql || mayQuote(literal)) {
			found = append(found, mention{wire.Text(literal), role{kind: prose, syntax: r.syntax, decides: r.decides}})
		}
		if r.kind == prose || r.kind == unknown && !mayBePath(literal[1:]) {
			continue
		}
		text := wire.Text(literal)
		// Python servers decode a list or an object that arrives as a string.
		if inner := strings.TrimSpace(text); encodings > 0 && inner != "" && (inner[0] == '[' || inner[0] == '{') {
			found = t.collect(found, []byte(inner), r, encodings-1)
			if r.kind == unknown || wire.Check([]byte(inner)) == nil {
				continue
			}
		}
		found = append(found, mention{text, r})
	}
	return found
}

// mayQuote reports whether a raw string may have a quotation mark in it.
func mayQuote(literal []byte) bool {
	return bytes.IndexByte(literal, '\'') >= 0 || bytes.IndexByte(literal, '\\') >= 0
}

// insidePaths reports whether the nearest of the enclosing keys names paths.
func insidePaths(keys []role) bool {
	for _, r := range slices.Backward(keys) {
		if r != (role{}) {
			return r.kind == isPath
		}
	}
	return false
}

// mayBePath looks at the raw text of a string, and errs towards yes.
func mayBePath(raw []byte) bool {
	if len(raw) < 2 {
		return false
	}
	switch raw[0] {
	case '/', '\\', '~', '.', '$', '%', ' ', '\'', '[', '{':
		return true
	}
	for _, char := range raw[:min(len(raw), 24)] {
		switch char {
		case '\\':
			return true
		case ':': // after a scheme or a drive
			if raw[0] > '9' {
				return true
			}
		case ' ':
			return false
		}
	}
	return bytes.Contains(raw[:min(len(raw), maxLength)], []byte(".."))
}
