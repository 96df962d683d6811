package query

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

const maxDepth = 512

// A sample of an array is its first elements, and then one in every few.
const (
	sampleStart = 2000
	sampleStep  = 31
)

// skipped stands for an element that is not in the sample.
type skipped struct{}

// dataIn finds the JSON in a text: the one value that is nearly all of it, or
// else an array of the values. size is how many bytes of the text that takes.
func dataIn(text string, sample bool) (data any, size int) {
	var values []any
	var largest int
	p := parser{text: text, sample: sample}
	for {
		prose := strings.IndexAny(text[p.at:], "{[")
		if prose < 0 {
			break
		}
		start := p.at + prose
		p.at, p.stack = start, p.stack[:0]
		value, ok := p.value(0)
		if !ok {
			continue
		}
		values, size = append(values, value), size+p.at-start
		if p.at-start > largest {
			data, largest = value, p.at-start
		}
	}
	if largest >= size-size/10 {
		return data, largest
	}
	return values, size
}

// parser reads JSON, also with comments, and the Python literals that servers print in its place,
// into the values that gojq takes. After a failure it stands at the fault.
type parser struct {
	text   string
	at     int
	sample bool  // long arrays are only sampled
	stack  []any // the elements of the open arrays

	noCommentEnd bool // there is no further */
}

// peek skips space and comments, and returns the next byte, or 0 at the end.
func (p *parser) peek() byte {
	for p.at < len(p.text) {
		c := p.text[p.at]
		switch {
		case c <= ' ':
			p.at++
		case c != '/' || !p.skipComment():
			return c
		}
	}
	return 0
}

// skipComment passes over one, if it begins here. A /* that nothing closes is prose, such as a wildcard.
func (p *parser) skipComment() bool {
	rest, found := "", false
	switch text := p.text[p.at:]; {
	case strings.HasPrefix(text, "//"):
		_, rest, _ = strings.Cut(text, "\n")
		found = true
	case strings.HasPrefix(text, "/*") && !p.noCommentEnd:
		_, rest, found = strings.Cut(text[2:], "*/")
		p.noCommentEnd = !found
	}
	if found {
		p.at = len(p.text) - len(rest)
	}
	return found
}

func (p *parser) take(c byte) bool {
	found := p.peek() == c
	if found {
		p.at++
	}
	return found
}

func (p *parser) value(depth int) (any, bool) {
	switch c := p.peek(); {
	case depth > maxDepth:
		return nil, false
	case c == '{':
		return p.object(depth)
	case c == '[':
		return p.array(']', depth)
	case c == '(':
		return p.array(')', depth)
	case c == '"' || c == '\'':
		return p.quoted()
	}
	return p.word()
}

func (p *parser) object(depth int) (any, bool) {
	p.at++
	object := map[string]any{}
	for !p.take('}') {
		key, ok := p.key()
		if !ok || !p.take(':') {
			return nil, false
		}
		object[key], ok = p.value(depth + 1)
		if !ok || !p.take(',') && p.peek() != '}' {
			return nil, false
		}
	}
	return object, true
}

// key reads a string, or a number as its digits.
func (p *parser) key() (string, bool) {
	if c := p.peek(); c != '-' && c-'0' > 9 {
		return p.quoted()
	}
	start := p.at
	_, ok := p.word()
	return p.text[start:p.at], ok
}

func (p *parser) array(end byte, depth int) (any, bool) {
	p.at++
	first := len(p.stack)
	for !p.take(end) {
		element, ok := p.element(len(p.stack)-first, depth+1)
		if !ok || !p.take(',') && p.peek() != end {
			return nil, false
		}
		p.stack = append(p.stack, element)
	}
	array := append([]any{}, p.stack[first:]...)
	p.stack = p.stack[:first]
	return array, true
}

// element reads the one at an index, or passes over it if it is not in the sample.
func (p *parser) element(index, depth int) (any, bool) {
	if !p.sample || index < sampleStart || index%sampleStep == 0 || p.peek() != '{' {
		return p.value(depth)
	}
	return skipped{}, p.skipBrackets('{', '}')
}

// skipBrackets goes from an opening bracket past its match.
func (p *parser) skipBrackets(opening, closing byte) bool {
	for open := 0; p.at < len(p.text); {
		switch p.peek() {
		case '"', '\'':
			if _, ok := p.quoted(); !ok {
				return false
			}
			continue
		case opening:
			open++
		case closing:
			open--
		case 0:
			return false
		}
		p.at++
		if open == 0 {
			return true
		}
	}
	return false
}

func (p *parser) word() (any, bool) {
	start := p.at
	for p.at < len(p.text) && isWordByte(p.text[p.at]) {
		p.at++
	}
	switch word := p.text[start:p.at]; word {
	case "null", "None", "NaN", "nan":
		return nil, true
	case "Infinity", "inf":
		return math.Inf(1), true
	case "-Infinity", "-inf":
		return math.Inf(-1), true
	case "true", "True":
		return true, true
	case "false", "False":
		return false, true
	case "b": // bytes
		return p.quoted()
	default:
		if n, plain := smallInteger(word); plain {
			return n, true
		}
		if word != "" && strings.HasPrefix(p.text[p.at:], "(") { // such as Decimal('1.5'), which stays text
			closed := p.skipArguments()
			return p.text[start:p.at], closed
		}
		return json.Number(word), json.Valid([]byte(word))
	}
}

// skipArguments goes past the brackets of a call. Python prints those on one line.
func (p *parser) skipArguments() bool {
	const maxArguments = 1024
	line, _, _ := strings.Cut(p.text[p.at:min(p.at+maxArguments, len(p.text))], "\n")
	call := parser{text: line}
	closed := call.skipBrackets('(', ')')
	if closed {
		p.at += call.at
	}
	return closed
}

func isWordByte(c byte) bool {
	return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '-' || c == '+' || c == '.'
}

func smallInteger(word string) (n int, ok bool) {
	if word == "" || len(word) > 9 || word[0] == '0' && word != "0" {
		return 0, false
	}
	for _, c := range []byte(word) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int(c-'0')
	}
	return n, true
}

func (p *parser) quoted() (string, bool) {
	quote := p.peek()
	if quote != '"' && quote != '\'' {
		return "", false
	}
	start, escaped := p.at+1, false
	for p.at = start; p.at < len(p.text) && p.text[p.at] != '\n'; p.at++ {
		switch p.text[p.at] {
		case '\\':
			p.at, escaped = min(p.at+1, len(p.text)-1), true
		case quote:
			text := p.text[start:p.at]
			p.at++
			if escaped {
				return unescape(text), true
			}
			return text, true
		}
	}
	return "", false
}

// unescape reads the escapes of both languages. One that it does not know stands for its character.
func unescape(text string) string {
	out := make([]byte, 0, len(text))
	for {
		plain, rest, found := strings.Cut(text, `\`)
		out = append(out, plain...)
		if !found {
			return string(out)
		}
		r, after := escape(rest)
		if utf16.IsSurrogate(r) && strings.HasPrefix(after, `\u`) {
			low, next := escape(after[1:])
			if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
				r, after = pair, next
			}
		}
		out, text = utf8.AppendRune(out, r), after
	}
}

// escape reads what follows a backslash.
func escape(text string) (r rune, rest string) {
	r, size := utf8.DecodeRuneInString(text)
	if i := strings.IndexRune("bfnrt", r); i >= 0 {
		return rune("\b\f\n\r\t"[i]), text[1:]
	}
	if i := strings.IndexRune("xuU", r); i >= 0 && len(text) > 2<<i {
		code, err := strconv.ParseUint(text[1:1+2<<i], 16, 31)
		if err == nil {
			return rune(code), text[1+2<<i:]
		}
	}
	return r, text[size:]
}
