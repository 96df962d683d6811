package scan

import (
	"bytes"
	"strings"
	"unicode"
)

// The functions here read what follows a name: its sign, and its value.

// sign is what stands between a name and its value.
type sign struct {
	char       rune // '=', ':', ',' or '(' in a call, '|' before a fallback, '>' after an XML tag, cellBar, ' ' alone, or 0 for none
	spaced     bool
	afterQuote bool // the name is in quotes
	inBraces   bool // as in ${NAME:-value}
}

// cellBar is the sign between two cells of a table.
const cellBar = '¦'

var quotes = charset{}.with("\"'`")

// blockMarks put a value of YAML on the next line.
var blockMarks = charset{}.with("|>-")

// bold may close a name in Markdown, before its sign or after it.
const bold = "**"

// separator passes what follows a name, up to its value.
func (w *walk) separator(at int) (int, sign) {
	var s sign
	at, _ = w.skip(at, bold)
	at, _ = w.skip(at, "[]")
	char, next := w.char(at)
	if char == stringEdge || quotes.has(char) {
		s.afterQuote = true
		at, _ = w.skip(next, "]")
	}
	at, before := w.run(at, blanks, 40)
	char, next = w.char(at)
	switch {
	case char == '=' || char == ':' || char == '：':
		s.char = fold(char)
		if second, after := w.char(next); char == ':' && second == '=' || char == '=' && second == '>' {
			s.char, next = '=', after
		} else if second == '-' && char == ':' && before == 0 && !s.afterQuote {
			return after, sign{char: '=', inBraces: true}
		} else if second == char && (char == ':' || before > 0 || w.opensOperand(after)) {
			return at, sign{}
		}
	case char == 'は' || char == '是' || char == '为' || char == '為':
		next, _ = w.run(next, blanks.with(":"), 2)
		next, _ = w.skip(next, "「")
		return next, sign{char: '=', spaced: true}
	case char == '<' && before == 0:
		return w.valueElement(at)
	case char == '{' && s.afterQuote:
		return w.defaultAttribute(next)
	case (char == '>' || char == '(') && before == 0:
		s.char = char
		return next, s
	case char == '|' || char == '?':
		if value, ok := w.skip(next, string(char)+" "); ok {
			return value, sign{char: '|'}
		}
		if value, ok := w.skip(at, "| "); ok {
			value, _ = w.run(value, blanks, 40)
			return value, sign{char: cellBar}
		}
		return at, sign{}
	case char == ',' && s.afterQuote:
		if value, member := w.valueMember(at); member.char != 0 {
			return value, member
		}
		at, _ = w.run(next, blanks, 40)
		return at, sign{char: ',', afterQuote: true}
	case char == '\n' || char == '\r' || hasPrefixFold(w.text[at:], "value"):
		return w.valueMember(at)
	case before > 0 && !s.afterQuote:
		if value, typed := w.skip(at, "string = "); typed {
			return value, sign{char: '=', spaced: true}
		}
		at, _ = w.skip(at, "is ")
		return at, sign{char: ' '}
	default:
		return at, sign{}
	}
	if _, ok := w.skip(next, bold+" "); ok {
		next, _ = w.skip(next, bold)
	}
	at, after := w.run(next, blanks, 40)
	s.spaced = before+after > 0
	if object, ok := w.skip(at, "{"); ok && s.afterQuote { // as in the outputs of Terraform
		if value, member := w.valueMember(object); member.char != 0 {
			return value, member
		}
	}
	if end, length := w.run(at, blockMarks, 2); length > 0 && s.char == ':' {
		end, length = w.run(end, lineBreaks, 2)
		if length > 0 {
			at, _ = w.run(end, blanks, 40)
		}
	}
	for _, annotation := range [...]string{"str = ", "string = ", "String = ", "&str = "} {
		at, _ = w.skip(at, annotation)
	}
	return at, s
}

// opensOperand reports whether what follows == is the other side of a comparison.
func (w *walk) opensOperand(at int) bool {
	end, length := w.run(at, visible, longestGenerated)
	first, _ := w.char(at)
	return length == 0 || first == '=' || quotes.has(first) || !Generated(w.chars(at, end))
}

// valueElement passes from the name to the value in <key>NAME</key><string>VALUE.
func (w *walk) valueElement(at int) (int, sign) {
	for _, tags := range [...][2]string{{"</key>", "<string>"}, {"</name>", "<value>"}} {
		end, closed := w.skip(at, tags[0])
		end, _ = w.run(end, spaces, 80)
		if value, opened := w.skip(end, tags[1]); closed && opened {
			return value, sign{char: '>'}
		}
	}
	return at, sign{}
}

// defaultAttribute finds the default in the block of a Terraform variable.
func (w *walk) defaultAttribute(at int) (int, sign) {
	for range 8 {
		at, _ = w.run(at, spaces, 80)
		if end, ok := w.skip(at, "default "); ok {
			value, _ := w.run(end, blanks.with("="), 40)
			return value, sign{char: '=', spaced: true}
		}
		if first, _ := w.char(at); !smalls.has(first) {
			break
		}
		at, _ = w.run(at, visible.with(" \t"), 200)
	}
	return at, sign{}
}

var betweenMembers = spaces.with(`,"`)

// valueMember passes from the name to the value in {"name": NAME, "value": VALUE},
// and in its YAML and XML forms.
func (w *walk) valueMember(at int) (int, sign) {
	at, _ = w.run(at, betweenMembers, 40)
	if char, next := w.char(at); char == stringEdge {
		at = next
	}
	for _, member := range [...]string{"value", "Value"} {
		if end, ok := w.skip(at, member); ok {
			if next, _ := w.char(end); next == ':' || next == '=' || next == '"' || next == stringEdge {
				return w.separator(end)
			}
		}
	}
	return at, sign{}
}

var endsBareValue = spaces.with("\"'`<\\")

// skipQuote passes the quote at an offset, if there is one.
func (w *walk) skipQuote(at int) int {
	if char, next := w.char(at); char == stringEdge || quotes.has(char) {
		return next
	}
	return at
}

// openingQuote passes what may stand before one, as in r"…" and """…""".
func (w *walk) openingQuote(at int) int {
	first, second := w.char(at)
	char, third := w.char(second)
	if !quotes.has(char) {
		return at
	}
	if last, _ := w.char(third); first == char && last == char {
		return third
	}
	if strings.ContainsRune("rbu@", first) {
		return second
	}
	return at
}

const longestValue = 8 << 10

// quoted reads the string whose quote is at an offset. With doubling, two quotes stand for one.
func (w *walk) quoted(at int, doubling bool) (value Span, closed bool) {
	quote, start := w.char(at)
	slashes, end := w.backslashes(at), start
	for end-start < longestValue {
		char, next := w.char(end)
		switch {
		case char == quote && w.closes(end, quote, slashes):
			after, inner := w.innerQuote(end, doubling)
			if !inner {
				return Span{start, w.quoteStart(end, quote, slashes)}, true
			}
			next = after
		case char < 0 || char == '\n' && w.backslashes(end) <= max(slashes, 1):
			return Span{start, end}, false
		}
		end = next
	}
	return Span{start, end}, false
}

// closes reports whether the quote at an offset is as deeply nested as one
// behind so many backslashes. Escaped backslashes may stand before it.
func (w *walk) closes(at int, quote rune, slashes int) bool {
	if quote != '"' {
		return quote == stringEdge || w.backslashes(at) <= slashes
	}
	return w.backslashes(at) <= slashes || w.backslashes(at)%(2*slashes+2) == slashes
}

// quoteStart returns where a closing quote starts, behind any escaped backslashes.
func (w *walk) quoteStart(at int, quote rune, slashes int) int {
	if quote == '"' {
		return at + max(w.backslashes(at)-slashes, 0)
	}
	return at
}

// innerQuote passes a quote that is part of its string, as SQL, YAML, Python and shells write it.
func (w *walk) innerQuote(at int, doubling bool) (end int, ok bool) {
	quote, next := w.char(at)
	if quote == '\'' {
		for _, idiom := range [...]string{`'\''`, `'"'"'`} {
			if end, ok := w.skip(at, idiom); ok {
				return end, true
			}
		}
		if w.text[at-1] == '\\' && !w.endsAtQuote(at) {
			return next, true
		}
	}
	second, end := w.char(next)
	return end, doubling && quote != stringEdge && second == quote && w.backslashes(next) == w.backslashes(at)
}

var afterQuotes = spaces.with(",;)]}>/.+:<&|\"'`*")

// endsAtQuote reports whether a value may end with the quote at an offset.
func (w *walk) endsAtQuote(at int) bool {
	quote, next := w.char(at)
	char, _ := w.char(next)
	return quote == stringEdge || char < 0 || char > '~' || afterQuotes.has(char)
}

// element reads the text of an XML element, or the cell of a table, up to what closes it.
func (w *walk) element(start int, closing string) (value Span, closed bool) {
	text := w.source
	text.verbatim = true
	for end := start; end-start < 6*longestGenerated; {
		if _, ok := text.skip(end, closing); ok {
			return Span{start, end}, true
		}
		char, next := text.char(end)
		if !visible.has(char) || char == '<' && closing == "</" {
			break
		}
		end = next
	}
	return Span{}, false
}

// valueAfter is value, where a sign may say what closes it.
func (w *walk) valueAfter(s sign, at int) (value Span, delimited bool) {
	start, closing := at, ""
	if text, isData := w.skip(at, "<![CDATA["); isData {
		start, closing = text, "]]>"
	} else if s.char == '>' {
		closing = "</"
	} else if _, isCode := w.skip(at, "`"); s.char == cellBar && !isCode {
		closing = " "
	}
	if closing != "" {
		if value, closed := w.element(start, closing); closed {
			return value, true
		}
	}
	value, delimited = w.value(at)
	return value, delimited && s.char != '>'
}

// value finds the quoted or bare value at an offset.
func (w *walk) value(start int) (value Span, quoted bool) {
	at := w.openingQuote(start)
	quote, _ := w.char(at)
	if quote == stringEdge && w.before(at) != ':' && w.before(at) != ' ' {
		return Span{}, false
	}
	if quote == stringEdge || quotes.has(quote) {
		if value, closed := w.quoted(at, at == start); closed {
			return value, true
		}
		return Span{}, false
	}
	// Japanese and Chinese go on after a value without a space.
	end, inASCII := at, !ideographic(quote)
	for end-at < longestValue {
		char, next := w.char(end)
		if char < 0 || char > '~' && (!unicode.IsLetter(char) || inASCII && ideographic(char)) || endsBareValue.has(char) || w.opensNextPair(char, next) {
			break
		}
		end = next
	}
	for end > at && strings.IndexByte(",;.)}]", w.text[end-1]) >= 0 {
		end--
	}
	return Span{at, end}, false
}

// backslashes counts those at an offset, which tell how deep an escape is nested.
func (w *walk) backslashes(at int) int {
	rest := w.text[at:min(at+16, len(w.text))]
	return len(rest) - len(bytes.TrimLeft(rest, `\`))
}

var pairName = dotted.with(" ")

// opensNextPair reports whether char separates two pairs of a query or a
// connection string.
func (w *walk) opensNextPair(char rune, next int) bool {
	if char != '&' && char != ';' && char != ',' {
		return false
	}
	end, _ := w.run(next, pairName, 32)
	char, _ = w.char(end)
	return char == '='
}
