package scan

import (
	"bytes"
	"encoding/base64"
)

// The rules here find the credentials in HTTP headers.

var bearerChars = base64Any.with(".~|:%")

func (w *walk) bearer(_, start int) {
	if start < w.secretEnd {
		return
	}
	end, length := w.tokenRun(start, bearerChars, longestSecret)
	if length >= 10 && keyLike(w.chars(start, end)) {
		w.secret(start, end, kindBearer)
	} else if length > 256 {
		w.secretEnd = end
	}
}

// basic takes user:password in base64.
func (w *walk) basic(_, start int) {
	end, length := w.run(start, base64Std, 1024)
	if length < 8 || length%4 != 0 {
		return
	}
	var decoded [768]byte
	n, err := base64.StdEncoding.Decode(decoded[:], w.chars(start, end))
	if err == nil && bytes.IndexByte(decoded[:n], ':') >= 0 && textLength(decoded[:n]) == n {
		w.secret(start, end, kindPassword)
	}
}

// registryAuth takes the same from a Docker config.
func (w *walk) registryAuth(_, end int) {
	at, _ := w.run(end, blanks, 1)
	if value, quoted := w.value(at); quoted {
		w.basic(value.Start, value.Start)
	}
}

// authorization takes the value of that header, whatever its scheme.
func (w *walk) authorization(_, end int) {
	at, sign := w.separator(end)
	if sign.char == 0 {
		return
	}
	at = w.skipQuote(at)
	scheme, _ := w.run(at, letters.with("-"), 16)
	if token, ok := w.skip(scheme, " "); ok {
		at = token
	}
	w.bearer(at, at)
}

var cookieChars = base64Any.with(".~|:%!*$")

// cookies takes the values in a Cookie or Set-Cookie header that a machine made.
func (w *walk) cookies(start, end int) {
	at, sign := w.separator(end)
	if sign.char != ':' && sign.char != '=' || start < w.cookieEnd {
		return
	}
	at = w.skipQuote(at)
	for more := true; more; {
		nameEnd, _ := w.run(at, dotted, 128)
		value, ok := w.skip(nameEnd, "=")
		if !ok {
			return
		}
		end, _ := w.run(value, cookieChars, longestSecret)
		w.cookieEnd = end
		if !among(" path domain ", w.text[at:nameEnd]) {
			w.cookie(Span{value, end})
		}
		at, more = w.skip(end, ";")
		at, _ = w.run(at, blanks, 1)
	}
}

// savedCookies takes the values in a browser's list of cookies, which is JSON.
func (w *walk) savedCookies(_, at int) {
	at, _ = w.run(at, beforeValue, 16)
	at, isList := w.skip(at, "[")
	if !isList || at < w.cookieEnd {
		return
	}
	for at < w.horizon() {
		char, next := w.char(at)
		if char == ']' || char == endOfText {
			break
		}
		if char == '"' || char == stringEdge {
			name, closed := w.quoted(at, false)
			if !closed {
				break
			}
			_, next = w.char(name.End)
			if string(w.text[name.Start:name.End]) == "value" {
				start, _ := w.run(next, beforeValue, 16)
				value, _ := w.value(start)
				w.cookie(value)
			}
		}
		at = next
	}
	w.cookieEnd = at
}

// cookie takes the value of a cookie, if a machine made it.
func (w *walk) cookie(value Span) {
	if text := w.chars(value.Start, value.End); len(text) >= 16 && random(text) && keyLike(text) {
		w.secretAhead(value.Start, value.End, kindCookie)
	}
}
