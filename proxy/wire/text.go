package wire

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// String is one string literal inside a JSON value.
type String struct {
	Start, End int    // offsets of the literal, quotes included
	IsKey      bool   // it names a member
	Key        []byte // for a value: the literal that names the nearest member around it, or nil
	Depth      int    // objects and arrays around it
}

// Strings yields every string literal of a value, keys included, at any depth
// and in one pass.
func Strings(value []byte) iter.Seq[String] {
	return func(yield func(String) bool) {
		var key []byte
		outer := make([][]byte, 0, 8)
		for at := 0; at < len(value); at++ {
			switch value[at] {
			case '{', '[':
				outer = append(outer, key)
			case '}', ']':
				if last := len(outer) - 1; last >= 0 {
					key, outer = outer[last], outer[:last]
				}
			case '"':
				s := String{Start: at, End: skipString(value, at), Depth: len(outer)}
				if next := skipSpace(value, s.End); next < len(value) && value[next] == ':' {
					s.IsKey, key = true, value[s.Start:s.End]
				} else {
					s.Key = key
				}
				if !yield(s) {
					return
				}
				at = s.End - 1
			}
		}
	}
}

// Text decodes a raw string. Any other value gives "".
func Text(literal []byte) string {
	if !IsString(literal) {
		return ""
	}
	if inner := literal[1 : len(literal)-1]; bytes.IndexByte(inner, '\\') < 0 {
		return string(inner)
	}
	return string(AppendText(make([]byte, 0, len(literal)), literal))
}

// TextIs reports whether a raw string decodes to text.
func TextIs(literal []byte, text string) bool {
	if len(literal) < len(text)+2 || literal[0] != '"' {
		return false
	}
	inner := literal[1 : len(literal)-1]
	if text != "" && inner[0] != text[0] && inner[0] != '\\' {
		return false
	}
	if bytes.IndexByte(inner, '\\') < 0 {
		return string(inner) == text
	}
	return Text(literal) == text
}

// AppendText appends the decoded form of a raw string to dst.
func AppendText(dst, literal []byte) []byte {
	if !IsString(literal) {
		return dst
	}
	rest := literal[1 : len(literal)-1]
	for {
		plain := bytes.IndexByte(rest, '\\')
		if plain < 0 {
			return append(dst, rest...)
		}
		char, width := Unescape(rest[plain:])
		dst = utf8.AppendRune(append(dst, rest[:plain]...), char)
		rest = rest[plain+width:]
	}
}

// Unescape decodes the escape that b starts with, and gives its width. Half a
// surrogate pair is U+FFFD; a backslash that starts no escape is itself.
func Unescape(b []byte) (char rune, width int) {
	if len(b) > 1 && shortEscapes[b[1]] != 0 {
		return rune(shortEscapes[b[1]]), 2
	}
	first, ok := unicodeEscape(b)
	switch {
	case !ok:
		return '\\', 1
	case !utf16.IsSurrogate(first):
		return first, 6
	}
	second, _ := unicodeEscape(b[6:])
	if pair := utf16.DecodeRune(first, second); pair != utf8.RuneError {
		return pair, 12
	}
	return utf8.RuneError, 6
}

var shortEscapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

func unicodeEscape(b []byte) (rune, bool) {
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return 0, false
	}
	code, err := strconv.ParseUint(string(b[2:6]), 16, 16)
	return rune(code), err == nil
}

// Quote encodes text as a raw string.
func Quote(text string) []byte { return AppendQuote(make([]byte, 0, len(text)+2), text) }

// AppendQuote appends text as a raw string to dst.
func AppendQuote(dst []byte, text string) []byte {
	for i := range len(text) {
		if char := text[i]; char < ' ' || char > '~' || char == '"' || char == '\\' {
			return append(dst, Marshal(text)...)
		}
	}
	return append(append(append(dst, '"'), text...), '"')
}

// Marshal encodes a value of spine's own making; wrap raw parts in Raw. It
// panics on a type that JSON cannot hold, which is a programming error.
func Marshal(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return out.Bytes()[:out.Len()-1]
}

// Raw is JSON that Marshal copies. It must have passed Check.
type Raw = json.RawMessage

// Object is shorthand for the objects that spine builds with Marshal.
type Object = map[string]any
