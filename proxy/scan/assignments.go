package scan

import (
	"bytes"
	"strings"
	"unicode"
)

// assignmentKeywords end the names that secrets are assigned to.
func assignmentKeywords() (keywords []keyword) {
	for kind, names := range map[string]string{
		kindPassword: "password passwd passphrase passwort pwd pass _pass -pass _pw rootpw bindpw requirepass masterauth パスワード 密码 密碼",
		kindKey: "secret token credential _auth _key -key apikey accesskey accountkey privatekey authkey masterkey signingkey encryptionkey presharedkey" +
			" &sig -signature apiキー トークン シークレット 密钥",
	} {
		for name := range strings.FieldsSeq(names) {
			keywords = append(keywords, secretKeyword(name, func(w *walk, start, end int) { w.assignment(kind, name, start, end) }))
		}
	}
	return keywords
}

const (
	// nameEndings may follow the keyword in the name of a secret.
	nameEndings = " key accesskey base keybase value string str data prod production dev staging test live "
	// attributes end a name that says something about a secret, as API_KEY_ID does.
	attributes = " id ids hash sha md digest checksum fingerprint address addr contract mint url uri arn name version file path type prefix pub public "
	// passOwners make a password of a "pass" that is joined to them.
	passOwners = " db smtp mail email admin root ftp sql mysql pg redis wifi "
	// keyOwners make a secret of a name that ends in "key".
	keyOwners = " api access private auth master signing encryption app application license licence client service admin account subscription role session hmac jwt aes deploy consumer shared openai anthropic stripe azure "
	// keyUses are what a key in the environment is for when it is no credential.
	keyUses = " public pub publishable site gpg pgp cache lock sort partition primary object idempotency project "
	// tokenUses are what a token is for when it is no credential.
	tokenUses = " page next continuation continue pagination paging sync progress cancel cancellation resume delta change idempotency client request start end prev previous cursor scroll skip marker forward backward lock version public publishable key "
	// passUses come before a "pass" that is no password.
	passUses = " first second last next render compute compiler test tests must should all single multi one two high low band proxy fastcgi uwsgi "
)

// among reports whether word, in any case, is in a list that has spaces around each word.
func among(list string, word []byte) bool {
	var buffer [32]byte
	if len(word) == 0 || len(word) > len(buffer)-2 {
		return false
	}
	spaced := append(buffer[:0], ' ')
	for _, char := range word {
		if !bytes.ContainsRune([]byte("_-"), rune(char)) {
			spaced = append(spaced, byte(fold(rune(char))))
		}
	}
	return strings.Contains(list, string(append(spaced, ' ')))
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
	at, sign := w.separator(nameEnd)
	if sign.char == 0 || start < max(w.settled, w.valued) {
		return
	}
	// In the environment, any word may say which secret it is: DB_PASSWORD_REPLICA.
	ending := bytes.TrimRight(w.chars(end, nameEnd), "0123456789_")
	qualified := len(ending) > 0 && !among(nameEndings, ending)
	if qualified && (ending[0] != '_' || anyOf(ending, smalls) || among(attributes, lastWord(ending))) {
		return
	}
	nameStart := w.back(start, urlSafe, 64)
	a := assignment{name: w.text[nameStart:nameEnd], sign: sign}
	confidence := nameConfidence(keyword, a.name, lastWord(w.text[nameStart:start]), sign)
	if confidence == unlikely {
		return
	}
	a.value, a.quoted = w.value(at)
	if closing := bytes.IndexByte(w.text[a.value.Start:a.value.End], '}'); sign.inBraces && closing >= 0 {
		a.value.End = a.value.Start + closing
	}
	if a.value.End-a.value.Start > 128 && !a.quoted { // each name inside it would read it again
		w.valued = a.value.End - 128
	}
	a.text = w.chars(a.value.Start, a.value.End)
	if qualified && (len(a.text) < 12 || !only(a.text, base64Any) || !random(a.text) || hasPrefixFold(a.text, "0x")) {
		return
	}
	if len(a.text) > 0 && w.isLiteral(&a) && w.holdsSecret(kind, &a) && (confidence == certain || a.isBeyondDoubt(kind)) {
		w.secret(a.value.Start, a.value.End, kind)
	}
}

// isLiteral tells a value from code, markup or a list of names.
func (w *walk) isLiteral(a *assignment) bool {
	switch {
	case a.sign.char == '>': // after an attribute, it is mostly a label
		_, closed := w.skip(a.value.End, "</")
		return closed && (!a.sign.afterQuote || random(a.text))
	case a.sign.afterQuote && !a.quoted:
		return false
	case a.sign.char == ',': // as in define('DB_PASSWORD', '…')
		_, closed := w.char(a.value.End)
		closed, _ = w.run(closed, blanks, 1)
		next, _ := w.char(closed)
		return next == ')' && !anyOf(a.name, smalls) && anyOf(a.text, smalls) && mixed(a.text)
	case a.sign.char == '|': // as in env.DB_PASSWORD || '…'
		return a.quoted && !anyOf(a.name, smalls) && mixed(a.text)
	case a.sign.char == '(':
		return a.quoted && hasPrefixFold(a.name, "set") && mixed(a.text)
	}
	return a.quoted || !w.isCode(a)
}

// holdsSecret judges a value. After a mere space, it may be the next word of a sentence.
func (w *walk) holdsSecret(kind string, a *assignment) bool {
	inProse := a.sign.char == ' ' && !a.quoted && a.name[0] != '-'
	switch {
	case inProse && !w.endsPhrase(a.value.End), !isEnv(a.name, a.sign) && isEastAsianPhrase(a.text):
		return false
	case kind == kindKey && inProse && anyOf(a.name, smalls):
		return false
	case kind == kindKey:
		return keyLike(a.text) || isEnv(a.name, a.sign) && len(a.text) >= 8 && passwordLike(nil, a.text) && !wordy(a.text)
	case a.sign.char == ' ' && !mixed(a.text), inProse && (len(a.text) < 7 || !anyOf(a.text, smalls) || isPort(a.text)):
		return false
	}
	return passwordLike(a.name, a.text)
}

// isBeyondDoubt reports whether a value makes up for a name that only hints.
func (a *assignment) isBeyondDoubt(kind string) bool {
	if kind == kindKey {
		return len(a.text) >= 24 && random(a.text)
	}
	return a.quoted && len(a.text) >= 8 && mixed(a.text) && !bytes.Contains(a.text, []byte(" "))
}

// endsPhrase reports whether a line or a clause ends at an offset.
func (w *walk) endsPhrase(at int) bool {
	char, _ := w.char(at)
	return char < 0 || strings.ContainsRune("\r\n.,", char)
}

// confidence is how surely a name is that of a secret.
type confidence int

const (
	unlikely confidence = iota
	possible
	certain
)

// nameConfidence judges a name by the word before its keyword.
func nameConfidence(keyword string, name, before []byte, s sign) confidence {
	sure := true
	switch keyword {
	case "_key", "-key":
		sure = among(keyOwners, before)
		if !sure && isEnv(name, s) && !among(keyUses, before) {
			return possible
		}
	case "pass":
		sure = among(passOwners, before)
		if string(name) == keyword {
			return possible
		}
	case "token":
		sure = !among(tokenUses, before)
	case "_pass", "-pass":
		sure = !among(passUses, before)
	case "-signature":
		sure = among(" amz goog ", before)
	case "pwd":
		sure = string(name) != "OLDPWD"
	}
	if sure {
		return certain
	}
	return unlikely
}

// lastWord returns the end of a name in snake, kebab or camel case.
func lastWord(name []byte) []byte {
	name = bytes.TrimRight(name, "_-")
	at := len(name)
	for at > 0 && letters.has(rune(name[at-1])) {
		at--
		if capitals.has(rune(name[at])) && at+1 < len(name) && smalls.has(rune(name[at+1])) {
			break
		}
	}
	return name[at:]
}

// sign is what stands between a name and its value.
type sign struct {
	char       rune // '=', ':', ',' or '(' in a call, '|' before a fallback, '>' after an XML tag, ' ' alone, or 0 for none
	spaced     bool
	afterQuote bool // the name is in quotes
	inBraces   bool // as in ${NAME:-value}
}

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
		} else if second == char {
			return at, sign{}
		}
	case (char == '>' || char == '(') && before == 0:
		s.char = char
		return next, s
	case char == '|' || char == '?':
		if value, ok := w.skip(next, string(char)+" "); ok {
			return value, sign{char: '|'}
		}
		return at, sign{}
	case char == ',' && s.afterQuote:
		if value, member := w.valueMember(at); member.char != 0 {
			return value, member
		}
		at, _ = w.run(next, blanks, 40)
		return at, sign{char: ',', afterQuote: true}
	case char == '\n' || char == '\r' || char == 'v':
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

// value finds the quoted or bare value at an offset.
func (w *walk) value(at int) (value Span, quoted bool) {
	const longestValue = 8 << 10
	at = w.openingQuote(at)
	quote, start := w.char(at)
	if quote == stringEdge && w.before(at) != ':' && w.before(at) != ' ' {
		return Span{}, false
	}
	if quote == stringEdge || quotes.has(quote) {
		for end := start; end-start < longestValue; {
			char, next := w.char(end)
			switch {
			case char == quote && (quote == stringEdge || w.backslashes(end) <= w.backslashes(at)):
				return Span{start, end}, true
			case char < 0 || char == '\n' && w.backslashes(end) <= max(w.backslashes(at), 1):
				return Span{}, false
			}
			end = next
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
