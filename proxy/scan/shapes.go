package scan

import (
	"bytes"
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
		secretKeyword("oracle:thin:", (*walk).oraclePassword),
		secretKeyword(":5432:", (*walk).pgpassLine),
		secretKeyword("_KEY',", (*walk).wordPressKey),
		secretKeyword("_SALT',", (*walk).wordPressKey),
		secretKeyword("primaryKey", (*walk).azureKey),
		secretKeyword("secondaryKey", (*walk).azureKey),
		secretKeyword("unseal key ", (*walk).announced),
		secretKeyword("recovery key", (*walk).announced),
		secretKeyword("temporary password ", (*walk).announced),
		secretKeyword("following password", (*walk).announced),
		secretKeyword(`"d":`, (*walk).webKeyMember),
		secretKeyword(`"k":`, (*walk).webKeyMember),
		secretKeyword(`"p":`, (*walk).webKeyMember),
		secretKeyword(`"q":`, (*walk).webKeyMember),
		secretKeyword(`"dp":`, (*walk).webKeyMember),
		secretKeyword(`"dq":`, (*walk).webKeyMember),
		secretKeyword(`"qi":`, (*walk).webKeyMember),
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
		w.secretEnd = end
	}
}

func (w *walk) sqlPassword(start, end int) {
	value, quoted := w.quoted(w.align(end-1), true)
	if text := w.chars(value.Start, value.End); quoted && !example(text) && (w.text[start] == 'I' || strong(text)) {
		w.secret(value.Start, value.End, kindPassword)
	}
}

// wordPressKey takes a key or a salt of wp-config.php, which may hold spaces.
func (w *walk) wordPressKey(_, end int) {
	at, _ := w.run(end, blanks, 40)
	if _, opened := w.skip(at, "'"); !opened {
		return
	}
	value, closed := w.quoted(at, false)
	if text := bytes.ReplaceAll(w.chars(value.Start, value.End), []byte(" "), nil); closed && len(text) >= 48 && Generated(text) {
		w.secret(value.Start, value.End, kindKey)
	}
}

// azureKey takes 32 or 64 bytes in base64. Any other primary key is a table's.
func (w *walk) azureKey(_, end int) {
	at, sign := w.separator(end)
	if sign.char == 0 {
		return
	}
	at = w.skipQuote(at)
	end, length := w.run(at, base64Std, 89)
	if (length == 44 || length == 88) && w.before(end) == '=' {
		w.secret(at, end, kindKey)
	}
}

// announced takes the generated value that a program prints after a sentence and a colon.
func (w *walk) announced(_, at int) {
	at, _ = w.run(at, dotted.with(" @"), 60)
	at, ok := w.skip(at, ":")
	start, gap := w.run(at, spaces, 8)
	end, _ := w.run(start, visible, longestGenerated)
	if text := w.chars(start, end); ok && gap > 0 && w.endsLine(end) && (Generated(text) || len(text) >= 24 && keyLike(text)) {
		w.secret(start, end, kindPassword)
	}
}
