package wire

import (
	"errors"
	"iter"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Message is one JSON-RPC message with its parts still raw. It is not
// modified once it has been sent.
type Message struct {
	ID     []byte
	Method string
	Params []byte
	Result []byte
	Error  []byte
	Extra  []byte // members that JSON-RPC does not define, each after a comma
}

// IsRequest reports whether m wants an answer.
func (m Message) IsRequest() bool { return m.Method != "" && m.ID != nil }

// IsResponse reports whether m answers a request.
func (m Message) IsResponse() bool { return m.Result != nil || m.Error != nil }

// Parse reads a message from a server. On an error the message still holds
// the id, if one can be made out.
func Parse(line []byte) (Message, *Error) {
	return parse(&checker{b: line})
}

// ParseStrict reads a message from a client. Besides what Check refuses, it
// refuses envelope and params keys that differ from the protocol's only by
// case: a server must never read a request otherwise than the guards did.
func ParseStrict(line []byte) (Message, *Error) {
	if !utf8.Valid(line) {
		return Message{ID: findID(line, line)}, Errorf(CodeParse, "the message is not valid UTF-8")
	}
	m, err := parse(&checker{b: line, strict: true})
	if err != nil {
		return m, err
	}
	if string(m.Params) == "null" {
		m.Params = nil
	}
	if m.Params != nil && !IsObject(m.Params) {
		return m, Errorf(CodeInvalidParams, "params must be an object")
	}
	return m, checkSpelling(m.Params, CodeInvalidParams, paramsKeys)
}

var (
	envelopeKeys = []string{"jsonrpc", "id", "method", "params", "result", "error"}
	paramsKeys   = []string{"name", "arguments", "uri", "_meta", "inputResponses", "requestState", "task", "ref"}
)

func checkSpelling(object []byte, code int, keys []string) *Error {
	var decoded [32]byte
	for m, ok := firstMember(object); ok; m, ok = nextMember(object, m.end) {
		key := AppendText(decoded[:0], object[m.start:m.keyEnd])
		for _, known := range keys {
			if string(key) == known {
				break
			}
			if strings.EqualFold(string(key), known) {
				return Errorf(code, "the key %q must be spelt %q", string(key), known)
			}
		}
	}
	return nil
}

func parse(c *checker) (Message, *Error) {
	line := c.b
	if err := c.document(); err != nil {
		code := CodeParse
		if errors.Is(err, errTooDeep) || errors.Is(err, errDuplicate) {
			code = CodeInvalidRequest
		}
		return Message{ID: findID(line, line)}, Errorf(code, "%v", err)
	}
	var m Message
	var version, method []byte
	var at member
	for i := range c.members {
		if i < len(c.top) {
			at = c.top[i]
		} else {
			at, _ = nextMember(line, at.end)
		}
		key, value := line[at.start:at.keyEnd], line[at.value:at.end:at.end]
		switch {
		case TextIs(key, "id"):
			m.ID = value
		case TextIs(key, "jsonrpc"):
			version = value
		case TextIs(key, "result"):
			m.Result = value
		case TextIs(key, "method"):
			method = value
		case TextIs(key, "params"):
			m.Params = value
		case TextIs(key, "error"):
			m.Error = value
		default:
			m.Extra = append(append(m.Extra, ','), line[at.start:at.end]...)
		}
	}
	// Some peers write every member, and leave those that do not apply empty.
	m.Method = Text(method)
	if string(m.Error) == "null" {
		m.Error = nil
	}
	if m.Method != "" && string(m.Result) == "null" {
		m.Result = nil
	}
	if m.IsResponse() && (IsAbsent(method) || TextIs(method, "")) {
		method = nil
	}
	return m, m.validate(c.strict, version, method)
}

func (m *Message) validate(strict bool, version, method []byte) *Error {
	if m.ID != nil && !isID(m.ID) {
		m.ID = nil
		if !m.IsResponse() {
			return Errorf(CodeInvalidRequest, "id must be a string or a number")
		}
	}
	if strict && m.Extra != nil {
		if err := checkSpelling(append([]byte("{"), m.Extra...), CodeInvalidRequest, envelopeKeys); err != nil {
			return err
		}
	}
	switch {
	case method != nil && m.Method == "":
		return Errorf(CodeInvalidRequest, "method must be a name")
	case (m.Method != "") == m.IsResponse():
		return Errorf(CodeInvalidRequest, "a message is an object with either a method, or a result or an error")
	case (strict || m.Error != nil && !IsObject(m.Error)) && !TextIs(version, "2.0"): // as in a line of a JSON log
		return Errorf(CodeInvalidRequest, `jsonrpc must be "2.0"`)
	}
	return nil
}

func isID(value []byte) bool { return IsString(value) || value[0] == '-' || value[0]-'0' <= 9 }

// Batch yields the messages of a batch, or any other line itself.
func Batch(line []byte) iter.Seq[[]byte] {
	if IsArray(line) && Check(line) == nil {
		return Elements(line)
	}
	return func(yield func([]byte) bool) { yield(line) }
}

// Number reads one of spine's ids, also as a server may have rewritten it.
func Number(id []byte) int64 {
	if IsString(id) {
		id = id[1 : len(id)-1]
	}
	if number, err := strconv.ParseInt(string(id), 10, 64); err == nil {
		return number
	}
	number, _ := strconv.ParseFloat(string(id), 64)
	return int64(number)
}

// Split gives the encoding of m in three parts, so that a large body need not
// be copied: head, which is appended to dst, then body, then "}".
func (m Message) Split(dst []byte) (head, body []byte) {
	head = append(dst, `{"jsonrpc":"2.0"`...)
	if m.ID != nil {
		head = append(append(head, `,"id":`...), m.ID...)
	} else if m.IsResponse() {
		head = append(head, `,"id":null`...)
	}
	head = append(head, m.Extra...)
	switch {
	case m.Error != nil:
		return append(head, `,"error":`...), m.Error
	case m.Result != nil:
		return append(head, `,"result":`...), m.Result
	}
	head = AppendQuote(append(head, `,"method":`...), m.Method)
	if m.Params != nil {
		head = append(head, `,"params":`...)
	}
	return head, m.Params
}

// Encode appends m as JSON to dst.
func (m Message) Encode(dst []byte) []byte {
	head, body := m.Split(dst)
	return append(append(head, body...), '}')
}
