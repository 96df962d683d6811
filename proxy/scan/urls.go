package scan

import "bytes"

// The rules here find the passwords in URLs and connection strings.

var (
	urlUser     = alnum.with("-._~%+@$!*=")
	urlPassword = urlUser.with("&():;^#?/,|[]{}<>")
)

// urlPassword takes the password in scheme://user:password@host, and a token
// that stands for the user.
func (w *walk) urlPassword(_, user int) {
	colon, _ := w.run(user, urlUser, 128)
	if end, length := w.run(user, alnum, 128); length >= 32 && w.endsUser(end) && keyLike(w.chars(user, end)) {
		w.secret(user, end, kindKey)
	}
	start, ok := w.skip(colon, ":")
	if !ok {
		return
	}
	if port, length := w.run(start, digits, 6); length > 0 {
		if next, _ := w.char(port); !urlUser.has(next) {
			return
		}
	}
	end := start
	for at, count := start, 0; count < 2048; count++ {
		char, next := w.char(at)
		if char == '@' {
			end = at
		}
		_, another := w.skip(at, "://")
		if another || !urlPassword.has(char) && char <= '~' || end > start && (char == '/' || char == '?' || char == ',') {
			break
		}
		at = next
	}
	if end > start && !bytes.Equal(w.text[user:colon], w.text[start:end]) && !example(w.chars(start, end)) {
		w.secret(start, end, kindPassword)
	}
}

func (w *walk) endsUser(at int) bool {
	_, alone := w.skip(at, "@")
	_, withFiller := w.skip(at, ":x-oauth-basic@")
	return alone || withFiller
}

// dsnPassword takes the password in user:password@tcp(host).
func (w *walk) dsnPassword(end, _ int) {
	word := w.back(end, urlPassword, lookBehind-headSize)
	if _, address, ok := bytes.Cut(w.text[word:end], []byte("://")); ok {
		word = end - len(address)
	}
	_, password, _ := bytes.Cut(w.text[word:end], []byte(":"))
	if start := end - len(password); start < end && !example(password) {
		w.secret(start, end, kindPassword)
	}
}

// oraclePassword takes the password in jdbc:oracle:thin:user/password@host.
func (w *walk) oraclePassword(_, user int) {
	slash, _ := w.run(user, identifier, 128)
	start, ok := w.skip(slash, "/")
	end, _ := w.run(start, dotted.with("!#$%&*+="), 128)
	if _, closed := w.skip(end, "@"); ok && closed && !example(w.chars(start, end)) {
		w.secret(start, end, kindPassword)
	}
}

// pgpassLine takes the password in host:5432:database:user:password.
func (w *walk) pgpassLine(_, at int) {
	for range 2 {
		end, length := w.run(at, dotted.with("*@"), 64)
		next, ok := w.skip(end, ":")
		if length == 0 || !ok {
			return
		}
		at = next
	}
	end, _ := w.run(at, urlPassword, 256)
	if text := w.chars(at, end); w.endsLine(end) && !only(text, hexDigits.with(":/")) && passwordLike(nil, text) { // not the rest of an IPv6 address
		w.secret(at, end, kindPassword)
	}
}
