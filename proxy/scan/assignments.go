package scan

import (
	"bytes"
	"slices"
	"strings"
)

// assignmentKeywords end the names that secrets are assigned to.
func assignmentKeywords() (keywords []keyword) {
	for _, names := range secretNames {
		for word := range strings.FieldsSeq(names.words) {
			keywords = append(keywords, secretKeyword(word, func(w *walk, start, end int) { w.assignment(names.kind, word, start, end) }))
		}
	}
	return append(keywords,
		secretKeyword("mot de passe", func(w *walk, start, end int) { w.assignment(kindPassword, "", start, end) }),
		secretKeyword("api key", func(w *walk, start, end int) { w.assignment(kindKey, "", start, end) }))
}

// assignment is a name, and the value that it is given.
type assignment struct {
	name   []byte
	sign   sign
	value  Span
	quoted bool
	text   []byte // of the value, decoded
}

// assignment takes the value that is given to a name with keyword in it.
func (w *walk) assignment(kind, keyword string, start, end int) {
	nameEnd, _ := w.run(end, urlSafe, 24)
	if nameEnd == end {
		w.table(start, end)
	}
	at, sign := w.separator(nameEnd)
	if value, ok := w.optionArgument(start, nameEnd); ok {
		at, sign = value, space
	}
	if sign.char == 0 || start < max(w.secretEnd, w.valueEnd) {
		return
	}
	// In the environment, any word may say which secret it is: DB_PASSWORD_REPLICA.
	ending := bytes.TrimRight(w.chars(end, nameEnd), "0123456789_")
	qualified := len(ending) > 0 && !among(nameEndings, ending)
	if qualified && (keyword == "psk" || ending[0] != '_' || anyOf(ending, smalls) || among(attributes, lastWord(ending))) {
		return
	}
	namesEntry := kind == kindPassword && bytes.EqualFold(ending, []byte("key")) // as in a Helm chart
	nameStart := w.back(start, urlSafe, 64)
	a := assignment{name: w.text[nameStart:nameEnd], sign: sign}
	confidence := nameConfidence(keyword, a.name, lastWord(w.text[nameStart:start]), sign)
	if confidence == unlikely || w.assignsNothing(nameStart, sign, at) {
		return
	}
	a.value, a.quoted = w.valueAfter(sign, at)
	if kind == kindPassword && !a.quoted && w.appPassword(a.value.Start) {
		return
	}
	if (confidence == certain || kind == kindPassword && sign.char != ' ') && (!qualified || kind == kindPassword) && w.bareGenerated(kind, &a, Span{nameStart, nameEnd}, at) {
		return
	}
	if closing := bytes.IndexByte(w.text[a.value.Start:a.value.End], '}'); sign.inBraces && closing >= 0 {
		a.value.End = a.value.Start + closing
	}
	if a.value.End-a.value.Start > 128 && !a.quoted { // each name inside it would read it again
		w.valueEnd = a.value.End - 128
	}
	a.text = w.chars(a.value.Start, a.value.End)
	if qualified && (kind == kindKey || !Generated(a.text)) && (len(a.text) < 12 || !only(a.text, base64Any) || !random(a.text) || hasPrefixFold(a.text, "0x")) {
		return
	}
	if namesEntry && wordy(a.text) || keyword == "signingkey" && isKeyID(a.text) {
		return
	}
	if len(a.text) > 0 && w.isLiteral(&a) && w.holdsSecret(kind, &a) && (confidence == certain || a.isBeyondDoubt(kind)) {
		w.secret(a.value.Start, a.value.End, kind)
	}
}

// assignsNothing reports whether what reads like an assignment is a badge's
// public token, a selector of CSS, or a file and a line in the output of grep.
func (w *walk) assignsNothing(name int, s sign, value int) bool {
	switch before := w.before(name); {
	case before == '?':
		return bytes.HasSuffix(w.text[:name], []byte(".svg?"))
	case s != sign{char: ':'}:
		return false
	case before == '/':
		end, length := w.run(value, digits, 7)
		_, ok := w.skip(end, ":")
		return length > 0 && ok
	}
	end, _ := w.run(value, alnum, 12)
	return among(" hover focus active disabled invalid before after ", w.text[value:end])
}

// appPassword takes four groups of four random letters, as Google prints them.
func (w *walk) appPassword(start int) bool {
	end, length := w.run(start, smalls.with(" "), 19)
	if length < 19 || !w.endsLine(end) {
		return false
	}
	groups := bytes.Fields(w.chars(start, end))
	if len(groups) != 4 || slices.ContainsFunc(groups, func(group []byte) bool { return len(group) != 4 }) || readable(bytes.Join(groups, nil)) {
		return false
	}
	w.secret(start, end, kindPassword)
	return true
}

var space = sign{char: ' '}

// optionArgument returns where the argument of a long option starts, whatever it starts with.
func (w *walk) optionArgument(keyword, end int) (at int, ok bool) {
	at, ok = w.skip(end, " ")
	if _, length := w.run(at, visible, 2); !ok || length < 2 {
		return at, false
	}
	return at, bytes.HasPrefix(w.text[w.back(keyword, urlSafe, 64):], []byte("--"))
}

// bareGenerated takes a generated value that stands without quotes, whatever
// symbols it holds. Its first may have passed for a quote or a part of the sign.
func (w *walk) bareGenerated(kind string, a *assignment, name Span, at int) bool {
	isOption := len(a.name) > 0 && a.name[0] == '-'
	switch {
	case a.quoted && w.endsAtQuote(a.value.End), a.sign.afterQuote, a.sign.inBraces:
		return false
	case a.sign.char == '=' && !a.sign.spaced:
		at, _ = w.skip(name.End, "=")
	case a.sign.char == ' ' && kind == kindKey && !isOption, !strings.ContainsRune("=: ", a.sign.char):
		return false
	}
	value, ok := w.generatedValue(name.Start, at)
	if !ok || kind == kindKey && len(w.scratch) < shortestKey {
		return false
	}
	if a.sign.char == ' ' && !isOption && (!w.endsPhrase(value.End) || !anyOf(w.scratch, smalls) || isPort(w.scratch)) {
		return false
	}
	w.secret(value.Start, value.End, kind)
	return true
}

// shortestKey is the length from which a value with symbols counts as a key.
const shortestKey = 12

// isLiteral tells a value from code, markup or a list of names.
func (w *walk) isLiteral(a *assignment) bool {
	switch {
	case a.sign.char == '>': // after an attribute, it is mostly a label
		_, closed := w.skip(a.value.End, "</")
		return (closed || a.quoted) && (!a.sign.afterQuote || random(a.text) || Generated(a.text))
	case a.sign.afterQuote && !a.quoted:
		return false
	case a.sign.char == ',': // as in define('DB_PASSWORD', '…')
		_, closed := w.char(a.value.End)
		closed, _ = w.run(closed, blanks, 1)
		next, _ := w.char(closed)
		return next == ')' && anyOf(a.text, smalls) && (!anyOf(a.name, smalls) && mixed(a.text) || len(a.text) >= 16 && Generated(a.text))
	case a.sign.char == '|': // as in env.DB_PASSWORD || '…'
		return a.quoted && !anyOf(a.name, smalls) && strong(a.text)
	case a.sign.char == '(':
		_, closed := w.char(a.value.End)
		next, _ := w.char(closed)
		return a.quoted && next == ')' && hasPrefixFold(a.name, "set") && strong(a.text)
	case a.sign.char == cellBar:
		return a.quoted && Generated(a.text) && !only(a.text, letters)
	}
	return a.quoted || !w.isCode(a)
}

// holdsSecret judges a value. After a mere space, it may be the next word of a sentence.
func (w *walk) holdsSecret(kind string, a *assignment) bool {
	inProse := a.sign.char == ' ' && !a.quoted && !bytes.HasPrefix(a.name, []byte("-"))
	switch {
	case inProse && !w.endsPhrase(a.value.End), !isEnv(a.name, a.sign) && isEastAsianPhrase(a.text):
		return false
	case isWallet(a.text) && bytes.Contains(bytes.ToLower(a.name), []byte("token")): // a coin's
		return false
	case kind == kindKey && inProse && anyOf(a.name, smalls):
		return bytes.IndexByte(a.name, '_') > 0 && a.isBeyondDoubt(kind) && keyLike(a.text)
	case kind == kindKey:
		return keyLike(a.text) || len(a.text) >= shortestKey && Generated(a.text) || isEnv(a.name, a.sign) && len(a.text) >= 8 && passwordLike(nil, a.text) && !wordy(a.text) && !isFixture(a.text)
	case a.sign.char == ' ' && !mixed(a.text) && (inProse || !Generated(a.text)), inProse && (len(a.text) < 7 || !anyOf(a.text, smalls) || isPort(a.text)):
		return false
	}
	return passwordLike(a.name, a.text)
}

// isBeyondDoubt reports whether a value makes up for a name that only hints.
func (a *assignment) isBeyondDoubt(kind string) bool {
	if kind == kindKey {
		return len(a.text) >= 24 && random(a.text)
	}
	return a.quoted && a.sign.char != ' ' && len(a.text) >= 8 && strong(a.text) && !bytes.Contains(a.text, []byte(" "))
}

// endsPhrase reports whether a line or a clause ends at an offset.
func (w *walk) endsPhrase(at int) bool {
	char, _ := w.char(at)
	return char < 0 || strings.ContainsRune("\r\n.,", char)
}
