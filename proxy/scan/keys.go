package scan

import (
	"bytes"
	"encoding/base64"
)

// The rules here find private keys.

var pemLabel = capitals.with(" 0123456789")

// privateKey takes a PEM block whole, or as much of it as there is.
func (w *walk) privateKey(start, end int) {
	at, _ := w.run(end, pemLabel, 40)
	if end < w.secretEnd || !bytes.Contains(w.chars(end, at), []byte("PRIVATE KEY")) {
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
	if start < w.secretEnd || !bytes.Contains(w.chars(end, label), []byte("PRIVATE KEY")) {
		return
	}
	var lines []Span
	last := 0 // the end of the last line
	for at := w.align(max(w.secretEnd, start-longestTail)); at < start; {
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
	w.secretEnd = label
}

// encodedPrivateKey takes a PEM block in base64, as in a kubeconfig.
func (w *walk) encodedPrivateKey(start, _ int) {
	label, _ := w.run(start, base64Std, 48)
	var decoded [36]byte
	n, _ := base64.StdEncoding.Decode(decoded[:], w.chars(start, label))
	if start >= w.secretEnd && bytes.Contains(decoded[:n], []byte("PRIVATE KEY")) {
		end, _ := w.run(start, base64Std, longestSecret)
		w.secret(start, end, KindPrivateKey)
	}
}

func (w *walk) puttyKey(start, end int) {
	count, length := w.run(end, digits, 3)
	first, _ := w.run(count, spaces, 2)
	if start < w.secretEnd || length == 0 {
		return
	}
	if last := w.keyLines(first); last > first {
		w.secret(first, last, KindPrivateKey)
	}
}

// webKeyMember takes a private member of a JSON Web Key.
func (w *walk) webKeyMember(start, end int) {
	const longestKey = 4 << 10
	at, _ := w.run(end, blanks, 1)
	quote, first := w.char(at)
	last, length := w.run(first, urlSafe, longestKey)
	around := w.text[max(start-longestKey, 0):min(start+longestKey, len(w.text))]
	if fold(quote) == '"' && length >= 43 && random(w.chars(first, last)) && bytes.Contains(around, []byte("kty")) {
		w.secret(first, last, kindKey)
	}
}
