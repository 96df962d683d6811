package scan

import (
	"bytes"
	"math/bits"
	"strings"
)

// A generated password may hold any character, so no syntax tells it from code.
// Its pairs of characters do: nine in ten of those in code and prose are common
// ones, and about three in ten of those in random text.

// commonAfter holds, for each letter from a to z, the letters that often follow it.
var commonAfter = [26]string{
	"abcdgiklmnprstuvxy", "aeilorsu", "acefhiklorstu", "abdeilorsu", "abcdefgilmnpqrstvwxy", "aefgiloru", "aehilnorsuv", "aeiot",
	"abcdefglmnoprstvxz", "eosw", "eisw", "adeilostuy", "abeimopsuy", "acdefgiknostuv", "abcdfgijklmnoprstuvw", "aehiloprstuwy", "lu",
	"acdefgiklmnorstuvy", "acehilopqstuwy", "acehiloprstuxy", "abcefgilmnprst", "aeio", "adeiorst", "eipt", "ps", "eo",
}

const (
	commonAfterWord  = `._-([,;)]}/:'"=>%`
	commonBeforeWord = `._-([{/$'"=&*,:<%!`
	commonSymbols    = ` () [] {} (" (' ") ') [" [' "] '] ); ), ). )) ]) ], ]; ]. }) }; }, }} {{ ${ $( $_ -> => :: ?. ?? || && "" '' ", ', __ // .. !. `
)

// familiarity rates a pair of characters from 0, for a rare one, to 2.
func familiarity(a, b byte) int {
	var common bool
	switch first, second := rune(a), rune(b); {
	case smalls.has(first) && capitals.has(second):
		return 1
	case letters.has(first) && letters.has(second):
		common = strings.IndexByte(commonAfter[a|0x20-'a'], b|0x20) >= 0
	case alnum.has(first) && alnum.has(second):
		common = digits.has(first) && digits.has(second)
	case alnum.has(first):
		common = strings.IndexByte(commonAfterWord, b) >= 0
	case alnum.has(second):
		common = strings.IndexByte(commonBeforeWord, a) >= 0
	default:
		common = strings.Contains(commonSymbols, string([]byte{a, b}))
	}
	if common {
		return 2
	}
	return 0
}

// readable reports whether most of a value's pairs are common: over two thirds
// if it has a word of four letters, and else over three quarters.
func readable(value []byte) bool {
	total, word, longest := 0, 1, 1
	for i := 1; i < len(value); i++ {
		rating := familiarity(value[i-1], value[i])
		total += rating
		word++
		if rating < 2 || !letters.has(rune(value[i-1])) || !letters.has(rune(value[i])) {
			word = 1
		}
		longest = max(longest, word)
	}
	most := 2 * (len(value) - 1)
	return 4*total > 3*most || longest >= 4 && 3*total > 2*most
}

const shortestGenerated, longestGenerated = 8, 160

// Generated reports whether a value looks like the output of a password
// generator, and not like a word, a name or an expression.
func Generated(value []byte) bool {
	if len(value) < shortestGenerated || len(value) > longestGenerated || !anyOf(value, letters) || readable(value) {
		return false
	}
	var seen charset
	for _, char := range value {
		if char == ' ' || char > '~' {
			return false
		}
		seen[char>>6] |= 1 << (char & 63)
	}
	return bits.OnesCount64(seen[0])+bits.OnesCount64(seen[1]) >= 6 && !isNotation(value)
}

// isNotation reports whether an unreadable value is a hash, a pattern, a format, a variable or a call.
func isNotation(value []byte) bool {
	for _, mark := range [...]string{"://", "urn:", "a-z", "A-Z", "0-9", "([^", "(?=", "(?:", "%s:%", "xxxx", "XXXX", "****", "...", "EXAMPLE", "REDACTED", "ENC[AES", PlaceholderPrefix} {
		if bytes.Contains(value, []byte(mark)) {
			return true
		}
	}
	_, variable, _ := bytes.Cut(value, []byte("${"))
	variable, _, closed := bytes.Cut(variable, []byte("}"))
	isAttribute := only(value, smalls.with("._")) && bytes.IndexByte(value, '.') > 0
	if isAttribute || opensCall(value) || closed && len(variable) >= 3 && only(variable, dotted) {
		return true
	}
	switch value[0] {
	case '$':
		isHash := bytes.Count(value, []byte("$")) >= 3 && len(value) >= 30 && only(value, base64Std.with("$.,-"))
		return isHash || only(value[1:], capitals.with("_0123456789")) || value[1] == '{' && value[len(value)-1] == '}'
	case '<':
		return value[1] == '|' && bytes.HasSuffix(value, []byte("|>"))
	case '0':
		return value[1] == 'x' && only(value[2:], hexDigits.with("_"))
	}
	return false
}

// opensCall reports whether a value starts as make([]byte, or []byte{0x01 does.
func opensCall(value []byte) bool {
	callee := bytes.TrimLeft(value, "&*$")
	if value[0] == '[' {
		callee = bytes.TrimLeft(value, "[0123456789]")
	}
	if bytes.HasPrefix(callee, []byte("byte")) {
		return true
	}
	rest := bytes.TrimLeftFunc(callee, dotted.has)
	callee = callee[:len(callee)-len(rest)]
	opens := len(rest) > 0 && strings.IndexByte("([{", rest[0]) >= 0
	closes := string(rest) == "()" || bytes.HasPrefix(rest, []byte("(&")) && bytes.HasSuffix(rest, []byte(")"))
	return closes && only(callee, letters) || opens && len(callee) >= 3 && only(callee[1:3], smalls.with("0123456789")) && readable(bytes.TrimRightFunc(callee, digits.has))
}

// line is what stands before an offset, in its line.
type line struct {
	start   int
	quote   rune // the one that is open, or 0
	slashes int  // the backslashes before that quote
	whole   bool // start is that of the line, which may be too far back to find
}

// lineBefore looks back from an offset to the start of its line or string.
func (w *walk) lineBefore(at int) line {
	const furthest = 400
	l := line{start: at}
	for l.start > max(at-furthest, 0) && w.text[l.start-1] != '\n' && !w.edge(l.start-1) && !w.endsEscapedLine(l.start) {
		l.start--
	}
	l.whole = l.start > at-furthest
	if !l.whole {
		l.start = w.align(l.start)
	} else if w.endsEscapedLine(l.start) {
		if depth := w.backslashes(w.align(l.start - 1)); depth > 1 || !w.json { // the line is in a string of its own
			l.quote, l.slashes = '"', depth-1
			return l
		}
	}
	for i, last := l.start, ' '; i < at; {
		char, next := w.char(i)
		switch {
		case char == l.quote && w.closes(i, char, l.slashes):
			l.quote = 0
		case l.quote == 0 && quotes.has(char) && (char == '"' || !letters.has(last)):
			l.quote, l.slashes = char, w.backslashes(i)
		}
		i, last = next, char
	}
	return l
}

func (w *walk) endsEscapedLine(at int) bool {
	return at >= 2 && w.text[at-1] == 'n' && w.text[at-2] == '\\'
}

// verbatim reports whether a backslash in the line stands for itself.
func (l line) verbatim() bool { return l.whole && l.quote == 0 }

var (
	visible     = alnum.with("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
	afterValues = ",;.)}]\"'`*"
)

// generatedValue finds a generated password without quotes at an offset. It
// runs to the next space, or to the end of what its name stands in.
func (w *walk) generatedValue(nameStart, at int) (value Span, ok bool) {
	text := w.source
	text.verbatim = true
	if _, length := text.run(at, visible, shortestGenerated); length < shortestGenerated {
		return Span{}, false
	}
	around, beforeName := w.lineBefore(nameStart), w.before(nameStart)
	text.verbatim = around.verbatim()
	end := at
	for end-at <= 6*longestGenerated {
		char, next := text.char(end)
		if char > '~' && !ideographic(char) {
			return Span{}, false
		}
		closing := char == around.quote && w.closes(end, char, around.slashes) || !around.whole && quotes.has(char)
		if !visible.has(char) || closing || w.opensMarkup(char, next) || w.opensSetting(beforeName, char, next) {
			break
		}
		end = next
	}
	w.scratch = text.appendChars(w.scratch[:0], at, end)
	// Punctuation after a password with no other symbols belongs to the text around it.
	if core := bytes.TrimRight(w.scratch, afterValues); len(core) < len(w.scratch) && only(core, base64Any) {
		end, _ = text.run(at, base64Any, len(core))
		w.scratch = core
	}
	return Span{at, end}, Generated(w.scratch)
}

// opensMarkup reports whether char opens a closing tag or a line break of HTML.
func (w *walk) opensMarkup(char rune, next int) bool {
	if char != '<' {
		return false
	}
	name, closing := w.skip(next, "/")
	end, length := w.run(name, dotted.with(":"), 64)
	after, _ := w.char(end)
	_, lineBreak := w.skip(next, "br")
	return closing && length > 0 && after == '>' || lineBreak && length == len("br")
}

// opensSetting is opensNextPair for a value that may hold separators itself. The
// next name must be a word, unless the value is in a query.
func (w *walk) opensSetting(beforeName, char rune, next int) bool {
	if !w.opensNextPair(char, next) {
		return false
	}
	end, length := w.run(next, pairName, 32)
	name := w.text[next:end]
	if (char != ';' || beforeName == ' ') && bytes.IndexByte(name, ' ') >= 0 {
		return false
	}
	return length > 0 && char == '&' && (beforeName == '&' || beforeName == '?') || length >= 3 && readable(name) && isCased(name)
}

// isCased reports whether a name has letters in its first word, in the cases that words have.
func isCased(name []byte) bool {
	first, _, _ := bytes.Cut(bytes.TrimSpace(name), []byte(" "))
	return len(first) >= 3 && !random(first)
}
