package scan

import (
	"bytes"
	"encoding/base64"
)

// lookBehind is the furthest that a secret starts before its keyword.
const lookBehind = 96

// The kinds of secrets that are told by the text around them.
const (
	kindPassword = "password"
	kindKey      = "key or token"
	kindBearer   = "bearer token"
	kindCookie   = "cookie"
)

// KindPrivateKey is the Kind of a key in PEM or a like form, or of a line of one.
const KindPrivateKey = "private key"

func generic(kind string) bool {
	return kind == kindPassword || kind == kindKey || kind == kindBearer || kind == kindCookie
}

// shapeKeywords lead to the secrets that have a form of their own.
func shapeKeywords() []keyword {
	return []keyword{
		secretKeyword(PlaceholderPrefix, (*walk).placeholder),
		secretKeyword("-BEGIN ", (*walk).privateKey),
		secretKeyword("-END ", (*walk).keyEnd),
		secretKeyword("LS0tLS1CRUdJTi", (*walk).encodedPrivateKey),
		secretKeyword("Private-Lines: ", (*walk).puttyKey),
		secretKeyword("eyJ", (*walk).jwt),
		secretKeyword("://", (*walk).urlPassword),
		secretKeyword("@tcp(", (*walk).dsnPassword),
		secretKeyword("bearer ", (*walk).bearer),
		secretKeyword("basic ", (*walk).basic),
		secretKeyword("authorization", (*walk).authorization),
		secretKeyword(`auth":`, (*walk).registryAuth),
		secretKeyword("cookie", (*walk).cookies),
		secretKeyword("mysql ", (*walk).mysqlOption),
		secretKeyword("mysqldump ", (*walk).mysqlOption),
		secretKeyword("mysqladmin ", (*walk).mysqlOption),
		secretKeyword("mariadb ", (*walk).mysqlOption),
		secretKeyword("sshpass -p", (*walk).passwordArgument),
		secretKeyword("docker login ", passwordOption(" -p ")),
		secretKeyword("az login ", passwordOption(" -p ")),
		secretKeyword("mongosh ", passwordOption(" -p ")),
		secretKeyword("sqlcmd ", passwordOption(" -P ")),
		secretKeyword("redis-cli ", passwordOption(" -a ")),
		secretKeyword("--user ", (*walk).userOption),
		secretKeyword("curl -u ", (*walk).userOption),
		secretKeyword("identified by '", (*walk).sqlPassword),
		secretKeyword(":AA", amid("Telegram bot token", digits, 8, 10, urlSafe, 32, 34)),
		secretKeyword("8Q~", amid("Azure client secret", dotted.with("~"), 3, 3, dotted.with("~"), 31, 34)),
		secretKeyword("7Q~", amid("Azure client secret", dotted.with("~"), 3, 3, dotted.with("~"), 31, 34)),
		secretKeyword("_mmk", (*walk).maxMindKey),
		secretKeyword("/webhooks/", (*walk).discordWebhook),
		secretKeyword("insert into ", (*walk).sqlInsert),
		secretKeyword("replace into ", (*walk).sqlInsert),
		secretKeyword("ignore into ", (*walk).sqlInsert),
		secretKeyword(`cookies"`, (*walk).savedCookies),
		secretKeyword("&signature=", (*walk).bearer),
		secretKeyword(".atlasv1.", amid("Terraform token", alnum, 14, 14, base64Any, 60, 90)),
	}
}

// amid is the rule for a token whose fixed part stands in its middle.
func amid(kind string, left *charset, minLeft, maxLeft int, right *charset, minRight, maxRight int) func(*walk, int, int) {
	return func(w *walk, start, end int) {
		from := w.back(start, left, maxLeft)
		to, length := w.tokenRun(end, right, maxRight+2)
		if start-from >= minLeft && length >= minRight && length <= maxRight && random(w.chars(end, to)) {
			w.secret(from, to, kind)
		}
	}
}

// maxMindKey takes a key that ends in its fixed part.
func (w *walk) maxMindKey(suffix, end int) {
	if start := w.back(suffix, identifier, 37); suffix-start == 36 && w.text[start+6] == '_' {
		w.secret(start, end, "MaxMind key")
	}
}

// discordWebhook takes ID/TOKEN, under any version of the API and on any of its hosts.
func (w *walk) discordWebhook(path, start int) {
	id, length := w.run(start, digits, 22)
	token, ok := w.skip(id, "/")
	end, size := w.run(token, urlSafe, 128)
	if ok && length >= 10 && size >= 24 && bytes.Contains(w.text[max(path-32, 0):path], []byte("discord")) && !example(w.chars(token, end)) {
		w.secret(start, end, "Discord webhook")
	}
}

// back passes at most limit unescaped characters of a set, leftwards.
func (w *walk) back(at int, set *charset, limit int) int {
	for ; limit > 0 && at > 0 && set.has(rune(w.text[at-1])) && w.align(at-1) == at-1; limit-- {
		at--
	}
	return at
}

var pemLabel = capitals.with(" 0123456789")

// privateKey takes a PEM block whole, or as much of it as there is.
func (w *walk) privateKey(start, end int) {
	at, _ := w.run(end, pemLabel, 40)
	if end < w.settled || !bytes.Contains(w.chars(end, at), []byte("PRIVATE KEY")) {
		return
	}
	at, _ = w.run(at, dashes, 5)
	end = w.keyLines(at)
	if end == at {
		return
	}
	for at, gap := end, 0; gap < maxKeyGap; gap++ {
		if label, ok := w.skip(at, "--END "); ok {
			end, _ = w.run(label, pemLabel, 40)
			end, _ = w.run(end, dashes, 5)
			break
		}
		_, at = w.char(at)
	}
	w.secret(w.back(start, dashes, 4), end, KindPrivateKey)
}

var dashes = charset{}.with("-")

// maxKeyGap is the most text between two lines of a key: a line number, the
// quotes of source code, a PEM header, or the members of one object for each line.
const maxKeyGap = 120

// keyLines returns the end of the lines of base64 that follow an offset.
func (w *walk) keyLines(at int) (end int) {
	end = at
	for from, gap := at, 0; gap < maxKeyGap && at-from < longestSecret; gap++ {
		if _, closing := w.skip(at, "--END "); closing {
			break
		}
		next, length := w.run(at, base64Std, longestSecret)
		if length >= 20 && (end > from || length >= 40 || random(w.chars(at, next))) {
			end, gap = next, 0
		} else if length > 0 && end > from && gap <= 2 && (w.text[next-1] == '=' || length%4 == 0 && random(w.chars(at, next))) {
			end = next // a short last line
		}
		gap += length
		if length == 0 {
			_, next = w.char(at)
		}
		at = next
	}
	return end
}

// keyEnd takes the last lines of a key whose start is not there, as in a diff
// or the tail of a file. It takes them one by one, to leave what stands between.
func (w *walk) keyEnd(start, end int) {
	const longestTail = 8 << 10
	label, _ := w.run(end, pemLabel, 40)
	if start < w.settled || !bytes.Contains(w.chars(end, label), []byte("PRIVATE KEY")) {
		return
	}
	var lines []Span
	last := 0 // the end of the last line
	for at := w.align(max(w.settled, start-longestTail)); at < start; {
		next, length := w.run(at, base64Std, longestTail)
		if _, another := w.skip(at, "--END "); another && at+1 < start || at-last > maxKeyGap {
			lines = nil
		}
		if length == 0 {
			_, next = w.char(at)
		} else if line := w.chars(at, next); length >= 20 && random(line) ||
			start-next < 16 && length >= 4 && (line[length-1] == '=' || length%4 == 0 && (lines != nil || random(line))) {
			lines, last = append(lines, Span{at, next}), next
		}
		at = next
	}
	for _, line := range lines {
		w.secret(line.Start, line.End, KindPrivateKey)
	}
	w.settled = label
}

// encodedPrivateKey takes a PEM block in base64, as in a kubeconfig.
func (w *walk) encodedPrivateKey(start, _ int) {
	label, _ := w.run(start, base64Std, 48)
	var decoded [36]byte
	n, _ := base64.StdEncoding.Decode(decoded[:], w.chars(start, label))
	if start >= w.settled && bytes.Contains(decoded[:n], []byte("PRIVATE KEY")) {
		end, _ := w.run(start, base64Std, longestSecret)
		w.secret(start, end, KindPrivateKey)
	}
}

func (w *walk) puttyKey(start, end int) {
	count, length := w.run(end, digits, 3)
	first, _ := w.run(count, spaces, 2)
	if start < w.settled || length == 0 {
		return
	}
	if last := w.keyLines(first); last > first {
		w.secret(first, last, KindPrivateKey)
	}
}

func (w *walk) jwt(start, _ int) {
	if _, ok := w.skip(start, "eyJ"); !ok || !w.opensToken(start) {
		return
	}
	end, length := w.run(start, urlSafe, longestSecret)
	parts := 1
	for ; length >= 12 && parts < 5; parts++ {
		part, dotted := w.skip(end, ".")
		part, _ = w.skip(part, ".") // an encrypted token may have an empty part
		next, size := w.run(part, urlSafe, longestSecret)
		if !dotted || size < 3 || parts >= 3 && size < 16 {
			break
		}
		end = next
	}
	if parts >= 3 || parts == 2 && end-start >= 40 {
		w.secret(start, end, "JWT")
	} else if length > 256 {
		w.settled = end
	}
}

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

func (w *walk) sqlPassword(start, end int) {
	value, quoted := w.quoted(w.align(end-1), true)
	if text := w.chars(value.Start, value.End); quoted && !example(text) && (w.text[start] == 'I' || strong(text)) {
		w.secret(value.Start, value.End, kindPassword)
	}
}
