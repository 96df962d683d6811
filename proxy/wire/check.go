package wire

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

// MaxDepth is the deepest nesting of objects and arrays that spine accepts.
const MaxDepth = 1000

var (
	errTooDeep   = fmt.Errorf("nesting is deeper than %d levels", MaxDepth)
	errDuplicate = errors.New("duplicate key")
)

// Check accepts one JSON value that every parser reads alike: valid UTF-8,
// no duplicate keys, and no nesting past MaxDepth.
func Check(value []byte) error {
	if !utf8.Valid(value) {
		return errors.New("the text is not valid UTF-8")
	}
	c := checker{b: value, strict: true}
	return c.document()
}

// checker validates JSON. Unless it is strict it leaves the inside of strings
// to whoever reads them, which makes a large result cost little more than a
// search for quotes.
type checker struct {
	b      []byte
	at     int
	strict bool

	top     [6]member // the first members of the outermost object
	members int       // how many it has
}

func (c *checker) document() error {
	if err := c.value(0); err != nil {
		return err
	}
	c.at = skipSpace(c.b, c.at)
	if c.at < len(c.b) {
		return c.unexpected()
	}
	return nil
}

func (c *checker) unexpected() error {
	if c.at >= len(c.b) {
		return errors.New("the JSON ends too early")
	}
	return fmt.Errorf("unexpected %q at byte %d", c.b[c.at], c.at+1)
}

// accept passes white space, then char if it is next.
func (c *checker) accept(char byte) bool {
	c.at = skipSpace(c.b, c.at)
	return c.take(char)
}

func (c *checker) take(char byte) bool {
	if c.at < len(c.b) && c.b[c.at] == char {
		c.at++
		return true
	}
	return false
}

func (c *checker) value(depth int) error {
	c.at = skipSpace(c.b, c.at)
	if c.at == len(c.b) {
		return c.unexpected()
	}
	switch c.b[c.at] {
	case '"':
		return c.string()
	case '{':
		return c.object(depth + 1)
	case '[':
		return c.array(depth + 1)
	case 't':
		return c.word("true")
	case 'f':
		return c.word("false")
	case 'n':
		return c.word("null")
	}
	return c.number()
}

func (c *checker) object(depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	c.at++
	if c.accept('}') {
		return nil
	}
	keys := make([][]byte, 0, fewKeys)
	for more := true; more; more = c.accept(',') {
		m, err := c.member(depth)
		if err != nil {
			return err
		}
		if c.strict {
			keys = append(keys, c.name(m))
		}
		if depth == 1 {
			if c.members < len(c.top) {
				c.top[c.members] = m
			}
			c.members++
		}
	}
	if !c.accept('}') {
		return c.unexpected()
	}
	return distinct(keys)
}

func (c *checker) member(depth int) (m member, err error) {
	c.at = skipSpace(c.b, c.at)
	m.start = c.at
	if c.at == len(c.b) || c.b[c.at] != '"' {
		return m, c.unexpected()
	}
	if err := c.string(); err != nil {
		return m, err
	}
	m.keyEnd = c.at
	if !c.accept(':') {
		return m, c.unexpected()
	}
	m.value = skipSpace(c.b, c.at)
	err = c.value(depth)
	m.end = c.at
	return m, err
}

// name returns the decoded key of m.
func (c *checker) name(m member) []byte {
	if name := c.b[m.start+1 : m.keyEnd-1]; !slices.Contains(name, '\\') {
		return name
	}
	return AppendText(nil, c.b[m.start:m.keyEnd])
}

// fewKeys are compared each with each. More are sorted, and compared with their neighbours.
const fewKeys = 8

func distinct(keys [][]byte) error {
	if len(keys) > fewKeys {
		slices.SortFunc(keys, bytes.Compare)
	}
	for i, key := range keys {
		for _, other := range keys[max(0, i-fewKeys):i] {
			if bytes.Equal(key, other) {
				return fmt.Errorf("%w %.64q", errDuplicate, string(key))
			}
		}
	}
	return nil
}

func (c *checker) array(depth int) error {
	if depth > MaxDepth {
		return errTooDeep
	}
	c.at++
	if c.accept(']') {
		return nil
	}
	for more := true; more; more = c.accept(',') {
		if err := c.value(depth); err != nil {
			return err
		}
	}
	if !c.accept(']') {
		return c.unexpected()
	}
	return nil
}

func (c *checker) string() error {
	if !c.strict {
		c.at = skipString(c.b, c.at)
		return nil
	}
	b := c.b
	for at := skipPlain(b, c.at+1); at < len(b); at = skipPlain(b, at+1) {
		switch char := b[at]; {
		case char == '"':
			c.at = at + 1
			return nil
		case char == '\\' && at+1 < len(b) && shortEscapes[b[at+1]] != 0:
			at++
		case char == '\\':
			_, width := Unescape(b[at:])
			if width == 1 {
				c.at = at + 1
				return c.unexpected()
			}
			at += width - 1
		case char < ' ':
			c.at = at
			return c.unexpected()
		}
	}
	c.at = len(b)
	return c.unexpected()
}

func (c *checker) word(word string) error {
	for i := range len(word) {
		if !c.take(word[i]) {
			return c.unexpected()
		}
	}
	return nil
}

func (c *checker) number() error {
	c.take('-')
	ok := c.take('0') || c.digits()
	if ok && c.take('.') {
		ok = c.digits()
	}
	if ok && (c.take('e') || c.take('E')) {
		_ = c.take('+') || c.take('-')
		ok = c.digits()
	}
	if !ok {
		return c.unexpected()
	}
	return nil
}

func (c *checker) digits() bool {
	start := c.at
	for c.at < len(c.b) && c.b[c.at]-'0' <= 9 {
		c.at++
	}
	return c.at > start
}
