package scan

import (
	"bytes"
	"strings"
	"unicode/utf8"
)

// The functions here tell a secret from what merely stands where one would.

// exampleWords stand where a secret would.
const exampleWords = " xoauthbasic password passwd pass pwd pw passphrase secret token key apikey credential credentials mypassword mypass mysecret user username " +
	"null nil none undefined true false yes no on off enabled disabled string string! str text number int integer bool boolean bytes any object unknown char varchar " +
	"required optional hidden redacted masked removed filtered empty default example sample placeholder dummy todo tbd value test foo bar baz "

// publicPasswords are the defaults that products and their manuals come with.
const publicPasswords = " postgres postgresql mysql mariadb mongo mongodb redis rabbitmq elastic minio minioadmin keycloak grafana airflow wordpress oracle " +
	"docker vagrant ubuntu root admin administrator guest anonymous demo dev development local localhost testing testpass testpassword " +
	"changeme changeit changethis replaceme "

// isEnv reports whether a name and its sign are written as in NAME=value.
func isEnv(name []byte, s sign) bool {
	return s.char == '=' && !s.spaced && !anyOf(name, smalls)
}

// isCode reports whether a bare value is an expression or prose, not a literal.
func (w *walk) isCode(a *assignment) bool {
	name, value, s := a.name, a.text, a.sign
	if isEnv(name, s) {
		return bytes.IndexByte(value, '(') > 0 || bytes.IndexByte(value, '_') > 0 && only(value, capitals.with("_"))
	}
	next, _ := w.char(a.value.End)
	endsLine := w.endsLine(a.value.End)
	if mixed(value) && (bytes.ContainsAny(value[1:], "@#") || s.char == ':' && endsLine && !anyOf(name, smalls) && !bytes.Contains(value, []byte("."))) {
		return false
	}
	if bytes.ContainsAny(value, ",;()") || bytes.HasPrefix(value, []byte("0x")) && len(value) < 20 || isCamelName(name, value) {
		return true
	}
	operand := bytes.TrimLeft(value, "&*!@:-+")
	if head := len(operand) - len(bytes.TrimLeftFunc(operand, dotted.has)); head < len(operand) {
		rest := operand[head:]
		return strings.IndexByte("([{", rest[0]) >= 0 || next == '<' || next == ',' || next == ')' ||
			bytes.HasPrefix(rest, []byte("::")) || bytes.HasPrefix(rest, []byte("?.")) || rest[0] == '>'
	}
	if len(operand) >= 16 && random(operand) {
		return false
	}
	if s.spaced && bytes.HasSuffix(name, value) {
		return true
	}
	if _, listed := w.skip(a.value.End, ",\n"); listed && s.spaced {
		return true
	}
	if bytes.IndexByte(operand, '.') > 0 || len(operand) < len(value) || next == '<' ||
		(next == ',' || next == ')' || s.spaced && next == ';') && countOf(value, digits) < 2 {
		return true
	}
	if mixed(value) {
		return among(" int32 int64 uint8 uint16 uint32 uint64 float64 utf8 base64 sha256 argon2 pbkdf2 ", value) ||
			s.char == '=' && s.spaced && bytes.Contains(bytes.ToLower(value), bytes.ToLower(lastWord(name))) && len(value) <= len(name)+1
	}
	// A word is a literal only in an option, a connection string, or a line of properties or YAML.
	if s.char == '=' {
		setting := bytes.HasPrefix(name, []byte("-")) || next == ';' || next == '&' || len(value) >= 12 || endsLine && len(value) >= 7
		return s.spaced || !setting || bytes.IndexByte(value, '_') >= 0
	}
	return !endsLine || len(value) < 7 || !only(value, smalls.with("-0123456789"))
}

// isCamelName reports whether a value is a name such as Ed25519PrivateKey.
func isCamelName(name, value []byte) bool {
	word := lastWord(value)
	return only(value, dotted) && len(word) >= 3 && len(word) < len(value) && capitals.has(rune(word[0])) && only(word[1:], smalls) &&
		(bytes.Contains(bytes.ToLower(value), bytes.ToLower(lastWord(name))) && len(lastWord(name)) <= len("token") || len(value) >= 16 && countOf(value, smalls)*4 >= len(value)*3)
}

func only(value []byte, set *charset) bool { return countOf(value, set) == len(value) }

func anyOf(value []byte, set *charset) bool { return bytes.ContainsFunc(value, set.has) }

// mixed reports whether a value has letters and digits.
func mixed(value []byte) bool { return anyOf(value, digits) && anyOf(value, letters) }

// strong reports whether a value is more than words.
func strong(value []byte) bool { return mixed(value) || Generated(value) }

// example reports whether a value only stands for a secret: a variable, a
// template, a hash, or a word such as "password".
func example(value []byte) bool {
	if Generated(value) {
		return false
	}
	if len(value) < 3 {
		return true
	}
	if blanked(value) || among(exampleWords, bytes.TrimSuffix(value, []byte(":"))) || among(publicPasswords, value) || bytes.Contains(value, []byte(PlaceholderPrefix)) {
		return true
	}
	for _, mark := range [...]string{"${", "$(", "{{", "#{", "%(", "<%", "...", "…", "***", "xxxx", "XXXX", "REDACTED", "EXAMPLE", "required|", "ENC[AES"} {
		if bytes.Contains(value, []byte(mark)) {
			return true
		}
	}
	switch first, last := value[0], value[len(value)-1]; first {
	case '$':
		return only(value[1:], letters.with("_.:")) || only(value[1:], capitals.with("_0123456789")) ||
			bytes.Count(value, []byte("$")) >= 3 || bytes.Contains(value, []byte("->"))
	case '@':
		return last == '@' && only(value, dotted.with("@"))
	case '#':
		return only(value[1:], smalls.with("-_")) && wordy(value)
	case '%':
		return last == '%' || len(value) <= 3 || last == 's' && only(value, digits.with("%$s:@/"))
	case '<', '[', '{', '(':
		return bytes.ContainsAny(value, ">]})") || !anyOf(value, digits)
	}
	return !anyOf(value, digits) && (hasPrefixFold(value, "your") || len(value) > 4 && hasPrefixFold(value[len(value)-4:], "here"))
}

func hasPrefixFold(value []byte, prefix string) bool {
	return len(value) >= len(prefix) && strings.EqualFold(string(value[:len(prefix)]), prefix)
}

// reference reports whether a value is a path, a URL or a version.
func reference(value []byte) bool {
	for _, prefix := range [...]string{"./", "../", "~/", `C:\`, "http://", "https://", "file:", "arn:", "urn:", "npm:", "workspace:", "projects/", "op://", "sha256:", "sha512-"} {
		if hasPrefixFold(value, prefix) {
			return true
		}
	}
	version := bytes.TrimLeft(value, "^~>=< v")
	number := version[:len(version)-len(bytes.TrimLeft(version, "0123456789.x"))]
	return value[0] == '/' && (len(value) < 20 || !random(value) || !only(value, base64Std)) ||
		bytes.IndexByte(number, '.') > 0 && (len(number) == len(version) || bytes.Count(number, []byte(".")) == 2)
}

// keyLike reports whether a value was made by a machine.
func keyLike(value []byte) bool {
	if len(value) >= 24 && only(value, smalls) {
		return !example(value)
	}
	return len(value) >= 10 && value[0] != '!' && (mixed(value) || len(value) >= 20 && random(value)) && utf8.RuneCount(value) == len(value) &&
		!bytes.ContainsAny(value, " \t\n") && !example(value) && !reference(value) && !isFixture(value) &&
		(random(value) || len(value) >= 16 && countOf(value, digits) >= 3)
}

// isWallet reports whether a value is an address on a blockchain, whose keys are longer.
func isWallet(value []byte) bool {
	return len(value) == 42 && bytes.HasPrefix(value, []byte("0x")) && only(value[2:], hexDigits)
}

// isKeyID reports whether a value is the id or the fingerprint of a PGP key.
func isKeyID(value []byte) bool {
	return (len(value) == 16 || len(value) == 40) && only(value, digits.with("ABCDEF"))
}

// isFixture reports whether a key says that it is made up, as test-api-key-123 does.
func isFixture(value []byte) bool {
	end := bytes.IndexAny(value, "-_")
	return end > 0 && among(" test fake dummy mock example sample invalid your my generate replace ", value[:end]) && readable(value)
}

// spellsName reports whether a value is a constant or a path that names the
// same thing as its name, as in SET_PASSWORD = 'auth/SET_PASSWORD'.
func spellsName(name, value []byte) bool {
	if !only(value, letters.with("_-./:@[]")) {
		return false
	}
	isConstant := !anyOf(value, smalls) && bytes.IndexByte(value, '_') > 0
	isPath := bytes.ContainsAny(value, "/:") && bytes.EqualFold(lastWord(value), lastWord(name))
	squeeze := func(text []byte) []byte {
		return bytes.ToLower(bytes.Join(bytes.FieldsFunc(text, func(char rune) bool { return !letters.has(char) }), nil))
	}
	return isConstant || isPath || len(lastWord(name))+2 < len(name) && bytes.Contains(squeeze(value), squeeze(name))
}

func countOf(value []byte, set *charset) (count int) {
	for _, char := range value {
		if set.has(rune(char)) {
			count++
		}
	}
	return count
}

// passwordLike reports whether a value could be the password that name stands for.
func passwordLike(name, value []byte) bool {
	if Generated(value) {
		return true
	}
	if len(value) < 4 || len(value) > 512 || example(value) || reference(value) || !anyOf(value, alnum) {
		return false
	}
	if words := bytes.Count(value, []byte(" ")) + 1; words > 1 { // a passphrase, unless it is a sentence
		for word := range bytes.FieldsSeq(value) {
			if among(" a an the to of for in is be or and not your you this must with password characters chars de la le du das der zeichen caracteres ", bytes.Trim(word, ".,:")) {
				return false
			}
		}
		return value[0] != ' ' && value[len(value)-1] != ' ' && (words >= 3 && only(value, smalls.with(" ")) || mixed(value) && only(value, dotted.with(" !@#$%&*")))
	}
	if anyOf(value, digits) {
		return true
	}
	// Neither a label ("Passwort") nor the name of a field ("new_password").
	label := utf8.RuneCount(value) < len(value) || capitals.has(rune(value[0])) && only(value[1:], smalls.with(":"))
	field := only(value, dotted) && (bytes.EqualFold(lastWord(value), lastWord(name)) && len(value) <= len(name)+8 || bytes.IndexByte(value, '.') > 0)
	return !label && !field && !spellsName(name, value)
}

// isEastAsianPhrase reports whether a value has words of Japanese, Chinese or
// Korean in it, as the message beside a form's field has.
func isEastAsianPhrase(value []byte) bool {
	count := 0
	for _, char := range string(value) {
		if ideographic(char) {
			count++
		}
	}
	return count >= 3
}

// isPort reports whether a value is written as in a list of services.
func isPort(value []byte) bool {
	return among(" /tcp /udp ", bytes.TrimLeftFunc(value, digits.has))
}

// blanked reports whether a value is only the x's or stars of an example.
func blanked(value []byte) bool { return len(bytes.Trim(value, "xX*•.-_/#?")) == 0 }

// wordy reports whether a value is words between separators, as in
// "your-token-goes-here".
func wordy(value []byte) bool {
	return bytes.ContainsAny(value, "-_") && !bytes.ContainsAny(value, "0123456789") && !random(value)
}

// random reports whether a value changes between capitals, small letters and
// digits more often than words and names do.
func random(value []byte) bool {
	changes, last := 0, 0
	for _, char := range value {
		class := 0
		switch char := rune(char); {
		case digits.has(char):
			class = 1
		case capitals.has(char):
			class = 2
		case smalls.has(char):
			class = 3
		}
		if class != last && class != 0 && last != 0 && (last != 2 || class != 3) {
			changes++
			if class == 1 {
				changes++
			}
		}
		last = class
	}
	return changes >= 3 && changes*6 > len(value)
}
