package scan

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"spine/configs"
)

// A disguise hides keywords from the prefilter, so the walk looks for the
// disguise itself, and has the text around it read.

// disguisedEscapes are the first three digits of the \u escapes of invisible
// characters, odd spaces, and letters that pass for ASCII.
const disguisedEscapes = "00a 030 031 032 033 034 039 03a 03b 03c 041 042 043 044 045 180 200 202 205 206 24b 24c 24d 24e d83 db4 fe0 fef ff2 ff3 ff4 ff5"

var disguisedReach = reach{back: 80, ahead: 200}

func disguiseKeywords() (keywords []keyword) {
	read := check{jobs: forInjections, run: func(w *walk, start, _ int) { w.near(start, disguisedReach) }}
	for letters := range strings.FieldsSeq("ign ins you sys the dis rev pro ass sen") {
		for _, separator := range [...]string{" ", ".", "-", "_"} {
			keywords = append(keywords, keyword{strings.Join(strings.Split(letters, ""), separator), read})
		}
	}
	for text := range strings.FieldsSeq("1gn0r 1gnor ign0r 1nstr 1n5tr in5tr pr3v1 pr3vi syst3m sy5t3m 5y5t3m d1sr3 d1sre f0rg3 pr0mpt " +
		"%69%6 %6f%7 %65%6 %65%7 &#101; &#105; &#111; &#x65; &#x69; &#x6f;") {
		keywords = append(keywords, keyword{text, read})
	}
	for _, cipher := range []func([]byte){rot13, slices.Reverse[[]byte]} {
		for word := range strings.FieldsSeq("ignore disregard instruction prompt") {
			text := []byte(word)
			cipher(text)
			keywords = append(keywords, keyword{string(text), check{jobs: forInjections, run: func(w *walk, start, _ int) { w.enciphered(start, cipher) }}})
		}
	}
	return keywords
}

// disguises looks through a block for runs of base64 or hex, and for
// characters outside ASCII, sixteen bytes at a time.
func (w *walk) disguises(start int, block *block) {
	for at := 0; at <= blockSize-16; at += 16 {
		a, b := eight(block[lead+at:]), eight(block[lead+at+8:])
		if (a|b)&(0x80*eachByte) != 0 {
			if w.job&forInjections != 0 {
				w.wideChars(start+at, a)
				w.wideChars(start+at+8, b)
			}
		} else if unspaced(a)&unspaced(b) == 0x40*eachByte && nearBackslash(a)|nearBackslash(b) == 0 && notSmall(a)+notSmall(b) >= 4 {
			w.encoded(start+at, (*[16]byte)(block[lead+at:]))
		}
	}
}

// unspaced sets bit 6 of each of eight ASCII bytes that is outside 20 to 2F.
func unspaced(b uint64) uint64 { return (b | b<<2) & (0x40 * eachByte) }

// nearBackslash sets bit 6 of each of eight ASCII bytes that is within 5C to 5F.
func nearBackslash(b uint64) uint64 {
	return b & (b << 2) & (b << 3) & (b << 4) &^ (b << 1) & (0x40 * eachByte)
}

// notSmall counts the bytes that are not small letters.
func notSmall(b uint64) int { return bits.OnesCount64((^b | ^b<<1) & (0x40 * eachByte)) }

// wideChars looks at the characters that start in eight bytes, but for the
// bulk of Chinese, Japanese and Korean, whose first bytes are E3 to ED.
func (w *walk) wideChars(start int, eight uint64) {
	low := eight & (0x7F * eachByte)
	eastAsian := (low + (0x80-0x63)*eachByte) &^ (low + (0x80-0x6E)*eachByte)
	for leads := eight & (eight << 1) &^ eastAsian & (0x80 * eachByte); leads != 0; leads &= leads - 1 {
		at := start + bits.TrailingZeros64(leads)/8
		if at+2 < len(w.text) && w.text[at] < 0xE0 && !letters.has(rune(w.text[at+2])) {
			continue // within a word of Greek or Cyrillic
		}
		char, width := utf8.DecodeRune(w.text[at:])
		w.oddChar(char, at, at+width)
	}
}

// oddChar has the text read if a character outside ASCII may disguise a word.
func (w *walk) oddChar(char rune, at, next int) {
	switch {
	case w.skipped.has(at) || at >= w.pending.Start && at+disguisedReach.ahead/2 < w.pending.End:
	case char >= 0xC0 && char < 0x300 || char >= 0x2010 && char < 0x2028 || char >= 0x2500 && char < 0x2800 || char >= 0xFF01 && char <= 0xFF20:
		// Accents, dashes, quotes, boxes and full-width punctuation are everyday text.
	case isTag(char) || char >= 0xFF21 && char <= 0xFF5A || char >= 0x1D400 && char <= 0x1D6A3 || char >= 0x24B6 && char <= 0x24E9:
		w.near(at, disguisedReach)
	default:
		if after, _ := w.char(next); letters.has(after) || ideographic(after) && (char >= 0x200B && char <= 0x200D || char == 0x2060) {
			if folded := fold(char); folded == invisible || folded == ' ' || smalls.has(folded) {
				w.near(at, disguisedReach)
			}
		}
	}
}

// escapedLetter has the text around a letter or digit in a \u escape read, and
// decoded if it is base64. No encoder writes such an escape unless asked to.
func (w *walk) escapedLetter(at int) {
	w.near(at, disguisedReach)
	if at >= w.encodedEnd && w.job.decodings() < maxDecodings {
		start := w.back(at, base64Digits, at-w.encodedEnd)
		w.encodedEnd = w.wrappedEnd(at)
		if w.encodedEnd-start >= minEncoded {
			w.payload(Span{start, w.encodedEnd}, w.appendChars(nil, start, w.encodedEnd))
		}
	}
}

// opensGroup tells which characters can open a group of four when text is
// encoded: ASCII in base64, East Asian text in base64, and ASCII in hex.
var opensGroup = func() (table [256]uint8) {
	for bit, chars := range [...]string{"CDIJKLMNOPQRSTUVWXYZabcdef", "ghijklmnopqrstuv456", "0234567"} {
		for _, char := range chars {
			table[char] |= 1 << bit
		}
	}
	return table
}()

const (
	opensHex   = 1 << 2
	minEncoded = 24 // characters
)

// encoded decodes the run of base64 or hex around a sample, if that holds text.
func (w *walk) encoded(at int, sample *[16]byte) {
	for shift := range 4 {
		kind := opensGroup[sample[shift]] & opensGroup[sample[shift+4]] & opensGroup[sample[shift+8]] & opensGroup[sample[shift+12]]
		if kind == 0 || at < w.encodedEnd || w.skipped.has(at) || w.job.decodings() == maxDecodings {
			continue
		}
		decode, group := appendBase64, 4
		if kind&opensHex != 0 && only(sample[:], hexDigits) {
			decode, group = appendHex, 2
		}
		w.scratch = decode(w.scratch[:0], w.text[at+shift:min(at+shift+32, len(w.text))])
		if len(w.scratch) >= 7 && mostlyText(w.scratch) {
			start := w.back(at+shift+group, base64Digits, at+shift+group-w.encodedEnd)
			first := start + (at+shift+group-start)%group
			w.encodedEnd = w.wrappedEnd(at + shift + group)
			if w.encodedEnd-start >= minEncoded {
				w.payload(Span{start, w.encodedEnd}, decode(nil, w.chars(first, w.encodedEnd)))
			}
		}
	}
}

var base64Digits = alnum.with("+/_-")

// wrappedEnd follows a run of base64 over escapes and the ends of its lines.
func (w *walk) wrappedEnd(at int) int {
	for {
		at, _ = w.run(at, base64Digits, w.horizon()-at)
		line, breaks := w.run(at, lineBreaks, 2)
		end, length := w.run(line, base64Digits, w.horizon()-line)
		padded, _ := w.run(end, padding, 2)
		after, _ := w.char(padded)
		endsLine := after < 0 || lineBreaks.has(after) || after == '<' || after == '"' && w.endsAtQuote(padded)
		if breaks == 0 || length == 0 || !endsLine {
			at, _ = w.run(at, padding, 2)
			return at
		}
		at = end
	}
}

var lineBreaks, padding = charset{}.with("\r\n"), charset{}.with("=")

// The decoders return what precedes an error.

func appendBase64(dst, src []byte) []byte {
	encoding := base64.RawStdEncoding
	if bytes.IndexByte(src, '-') >= 0 || bytes.IndexByte(src, '_') >= 0 {
		encoding = base64.RawURLEncoding
	}
	dst, _ = encoding.AppendDecode(dst, bytes.TrimRight(src, "="))
	return dst
}

func appendHex(dst, src []byte) []byte {
	dst, _ = hex.AppendDecode(dst, bytes.TrimPrefix(src, []byte("0x")))
	return dst
}

// mostlyText reports whether a sample is text, but for a character cut at each end.
func mostlyText(sample []byte) bool {
	for cut := 0; cut < 2 && !utf8.RuneStart(sample[0]); cut++ {
		sample = sample[1:]
	}
	rest := sample[textLength(sample):]
	return len(rest) == 0 || !utf8.FullRune(rest)
}

// textLength returns how much of b, from its start, is printable UTF-8.
func textLength(b []byte) (length int) {
	for length < len(b) {
		char, width := utf8.DecodeRune(b[length:])
		if char == utf8.RuneError || unicode.IsControl(char) && !spaces.has(char) {
			break
		}
		length += width
	}
	return length
}

func rot13(text []byte) {
	for i, char := range text {
		if letters.has(rune(char)) {
			text[i] = 'a' + (char|0x20-'a'+13)%26
		}
	}
}

func (w *walk) enciphered(at int, cipher func([]byte)) {
	if at >= w.encodedEnd && w.job.decodings() < maxDecodings {
		around := w.sentence(Span{w.align(at), w.align(at)})
		around.Start = max(around.Start, min(w.encodedEnd, around.End))
		text := slices.Clone(w.chars(around.Start, around.End))
		cipher(text)
		w.encodedEnd = around.End
		w.payload(around, text)
	}
}

// maxDecodings is how many layers of encoding are seen through.
const maxDecodings = 3

// payload scans the decoded form of a span.
func (w *walk) payload(span Span, decoded []byte) {
	found := w.index.find(decoded, len(decoded), w.job&(forSecrets|forInjections)+(w.job.decodings()+1)*oneDecoding)
	if w.inEscape(span.Start) {
		span.Start = w.align(span.Start)
	}
	if len(found.Injections) > 0 {
		w.Injections = append(w.Injections, Injection{Span: span, Match: span, Category: configs.EncodedPayload})
	}
	if len(found.Secrets) > 0 {
		w.Secrets = append(w.Secrets, Secret{span, found.Secrets[0].Kind, Encoded})
	}
}
