package scan

import (
	"bytes"
	"strings"
)

// The words that end the names of secrets.
const (
	passwordNames = "password passwd passphrase pwd pass _pass -pass _pw rootpw bindpw requirepass masterauth psk " +
		"passwort kennwort wachtwoord contraseña senha mot_de_passe motdepasse пароль Пароль パスワード 密码 密碼 비밀번호"
	keyNames = "secret token credential _auth _key -key apikey accesskey accountkey privatekey authkey masterkey adminkey signingkey encryptionkey presharedkey" +
		" &sig -signature apiキー トークン シークレット 密钥"
)

var secretNames = [...]struct{ kind, words string }{{kindPassword, passwordNames}, {kindKey, keyNames}}

// NamesSecret reports whether a name, such as accessToken, is that of a secret.
func NamesSecret(name string) bool { return kindOfName([]byte(name)) != "" }

// kindOfName returns the kind of secret that a name or a label stands for, or "".
func kindOfName(name []byte) string {
	if bytes.Count(name, []byte(" ")) > 2 {
		return ""
	}
	name = bytes.ReplaceAll(name, []byte(" "), []byte("_"))
	for _, names := range secretNames {
		for word := range strings.FieldsSeq(names.words) {
			start := len(name) - len(word)
			if start >= 0 && hasPrefixFold(name[start:], word) && nameConfidence(word, name, lastWord(name[:start]), sign{}) != unlikely {
				return names.kind
			}
		}
	}
	return ""
}

const (
	// nameEndings may follow the keyword in the name of a secret.
	nameEndings = " key accesskey base keybase value string str data prod production dev staging test live confirm confirmation plain plaintext "
	// attributes end a name that says something about a secret, as API_KEY_ID does.
	attributes = " id ids hash sha md digest checksum fingerprint address addr contract mint url uri arn name version file path type prefix pub public "
	// passOwners make a password of a "pass" that is joined to them.
	passOwners = " db smtp mail email admin root ftp sql mysql pg redis wifi store srcstore deststore key "
	// keyOwners make a secret of a name that ends in "key".
	keyOwners = " api access private auth master signing encryption app application license licence client service admin account subscription role session hmac jwt aes deploy consumer shared openai anthropic stripe azure "
	// keyUses are what a key in the environment is for when it is no credential.
	keyUses = " public pub publishable site gpg pgp cache lock sort partition primary object idempotency project "
	// tokenUses are what a token is for when it is no credential.
	tokenUses = " page next continuation continue pagination paging sync progress cancel cancellation resume delta change idempotency client request start end prev previous cursor scroll skip marker forward backward lock version public publishable key "
	// passUses come before a "pass" that is no password.
	passUses = " first second last next render compute compiler test tests must should all single multi one two high low band proxy fastcgi uwsgi "
	// passwordUses come before the "password" that names a message or a switch.
	passwordUses = " wrong invalid incorrect forgot show hide require "
	// secretUses come before the "secret" that names an object of Kubernetes.
	secretUses = " existing pull tls "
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
		if !sure && (isEnv(name, s) && !among(keyUses, before) || among(" routing integration ", before)) {
			return possible
		}
	case "pass":
		sure = among(passOwners, before)
		if string(name) == keyword {
			return possible
		}
	case "password":
		if among(passwordUses, before) {
			return possible
		}
	case "secret":
		if among(secretUses, before) {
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
	case "psk", "senha":
		sure = len(before) == 0 || len(name) > len(keyword) && !smalls.has(rune(name[len(name)-len(keyword)-1]))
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
