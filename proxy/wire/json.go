// Package wire frames JSON-RPC and reads and edits JSON without decoding it,
// so that whatever spine does not change arrives byte for byte.
//
// Accessors expect a value that Parse or Check has accepted. On anything else
// they stop early; they never panic. Their results share memory with their
// input, which they never modify.
package wire

import (
	"bytes"
	"iter"
	"slices"
)

// Members yields the decoded keys and raw values of an object, in order.
func Members(object []byte) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for m, ok := firstMember(object); ok; m, ok = nextMember(object, m.end) {
			if !yield(Text(object[m.start:m.keyEnd]), object[m.value:m.end:m.end]) {
				return
			}
		}
	}
}

// Elements yields the raw values of an array.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !IsArray(array) {
			return
		}
		for at := skipSpace(array, 1); at < len(array) && array[at] != ']'; {
			end := skipValue(array, at)
			if end == at || !yield(array[at:end:end]) {
				return
			}
			at = skipSeparator(array, end)
		}
	}
}

// Get returns the raw value at a path of object keys, or nil.
func Get(value []byte, path ...string) []byte {
	for _, key := range path {
		m, ok := findMember(value, key)
		if !ok {
			return nil
		}
		value = value[m.value:m.end:m.end]
	}
	return value
}

// Set returns a copy of object in which key has the raw value. A new key goes
// last. Anything but an object counts as an empty one.
func Set(object []byte, key string, value []byte) []byte {
	if m, ok := findMember(object, key); ok {
		return slices.Concat(object[:m.value], value, object[m.end:])
	}
	closing := bytes.LastIndexByte(object, '}')
	if _, ok := firstMember(object); !ok || closing < 0 {
		return slices.Concat([]byte("{"), Quote(key), []byte(":"), value, []byte("}"))
	}
	return slices.Concat(object[:closing], []byte(","), Quote(key), []byte(":"), value, []byte("}"))
}

// Delete returns object without key: a copy, or object itself if it has none.
func Delete(object []byte, key string) []byte {
	m, ok := findMember(object, key)
	if !ok {
		return object
	}
	before, after := object[:m.start], object[skipSeparator(object, m.end):]
	if len(after) > 0 && after[0] == '}' {
		before = bytes.TrimRight(before, ", \t\r\n")
	}
	return slices.Concat(before, after)
}

// Array joins raw values into an array.
func Array(values ...[]byte) []byte {
	return slices.Concat([]byte("["), bytes.Join(values, []byte(",")), []byte("]"))
}

// Append returns a copy of array with raw values added at its end.
func Append(array []byte, values ...[]byte) []byte {
	return Array(append(slices.Collect(Elements(array)), values...)...)
}

// IsObject reports whether a raw value is an object.
func IsObject(value []byte) bool { return len(value) > 0 && value[0] == '{' }

// IsArray reports whether a raw value is an array.
func IsArray(value []byte) bool { return len(value) > 0 && value[0] == '[' }

// IsString reports whether a raw value is a string.
func IsString(value []byte) bool { return len(value) > 1 && value[0] == '"' }

// IsTrue reports whether a raw value is true.
func IsTrue(value []byte) bool { return string(value) == "true" }

// IsAbsent reports whether a raw value is missing or null.
func IsAbsent(value []byte) bool { return len(value) == 0 || string(value) == "null" }

// member holds the offsets of one `"key": value` pair.
type member struct{ start, keyEnd, value, end int }

func findMember(object []byte, key string) (member, bool) {
	for m, ok := firstMember(object); ok; m, ok = nextMember(object, m.end) {
		if TextIs(object[m.start:m.keyEnd], key) {
			return m, true
		}
	}
	return member{}, false
}

func firstMember(object []byte) (member, bool) {
	if !IsObject(object) {
		return member{}, false
	}
	return nextMember(object, 1)
}

func nextMember(object []byte, at int) (member, bool) {
	m := member{start: skipSeparator(object, at)}
	if m.start >= len(object) || object[m.start] != '"' {
		return m, false
	}
	m.keyEnd = skipString(object, m.start)
	m.value = skipSeparator(object, m.keyEnd)
	m.end = skipValue(object, m.value)
	return m, m.end > m.value
}

func skipSpace(b []byte, at int) int {
	for at < len(b) && b[at] <= ' ' && (b[at] == ' ' || b[at] == '\t' || b[at] == '\n' || b[at] == '\r') {
		at++
	}
	return at
}

// skipSeparator passes white space around an optional comma or colon.
func skipSeparator(b []byte, at int) int {
	at = skipSpace(b, at)
	if at < len(b) && (b[at] == ',' || b[at] == ':') {
		return skipSpace(b, at+1)
	}
	return at
}

func skipValue(b []byte, at int) int {
	for depth := 0; at < len(b); {
		switch b[at] {
		case '"':
			at = skipString(b, at)
			if depth == 0 {
				return at
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return at
			}
			depth--
			if depth == 0 {
				return at + 1
			}
		case ',', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return at
			}
		}
		at++
	}
	return at
}
