package scan

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A disguise hides keywords from the prefilter, so the walk looks for the
// disguise itself, and has the text around it read.

// disguisedEscapes are the first three digits of the \u escapes of invisible
// characters, odd spaces, and letters that pass for ASCII.
const disguisedEscapes = "00a 030 034 039 03a 03b 03c 041 042 043 044 045 180 200 202 205 206 24b 24c 24d 24e d83 db4 fe0 fef ff2 ff3 ff4 ff5"

func disguiseKeywords() (keywords []keyword) {
	read := check{run: func(w *walk, start, _ int) { w.near(start) }}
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
			keywords = append(keywords, keyword{string(text), check{run: func(w *walk, start, _ int) { w.enciphered(start, cipher) }}})
		}
	}
	return keywords
}

const eachByte = 0x0101010101010101

// disguises looks through a block for runs of base64 or hex, and for
// characters outside ASCII, sixteen bytes at a time.
func (w *walk) disguises(start int, block *[blockSize + 4]byte) {
	for at := 0; at <= blockSize-16; at += 16 {
		a, b := binary.LittleEndian.Uint64(block[at:]), binary.LittleEndian.Uint64(block[at+8:])
		if (a|b)&(0x80*eachByte) != 0 {
			w.wideChars(start+at, a)
			w.wideChars(start+at+8, b)
		} else if (a|a<<2)&(b|b<<2)&(0x40*eachByte) == 0x40*eachByte { // no space, and little punctuation
			notSmall := bits.OnesCount64((^a|^a<<1)&(0x40*eachByte)) + bits.OnesCount64((^b|^b<<1)&(0x40*eachByte))
			if notSmall >= 4 {
				w.encoded(start + at)
			}
		}
	}
}

// wideChars looks at the characters that start in eight bytes, but for the
// bulk of Chinese, Japanese and Korean, whose first bytes are E3 to ED.
func (w *walk) wideChars(start int, eight uint64) {
	low := eight & (0x7F * eachByte)
	eastAsian := (low + (0x80-0x63)*eachByte) &^ (low + (0x80-0x6E)*eachByte)
	for leads := eight & (eight << 1) &^ eastAsian & (0x80 * eachByte); leads != 0; leads &= leads - 1 {
		at := start + bits.TrailingZeros64(leads)/8
		char, width := utf8.DecodeRune(w.text[at:])
		w.oddChar(char, at, at+width)
	}
}

// oddChar has the text read if a character outside ASCII may disguise a word.
func (w *walk) oddChar(char rune, at, next int) {
	switch {
	case at < w.resume || at+minReach < w.pending.End:
	case char >= 0xC0 && char < 0x300 || char >= 0x2500 && char < 0x2800 || char >= 0xFF01 && char <= 0xFF20:
		// Accents, boxes and full-width punctuation are everyday text.
	case isTag(char) || char >= 0xFF21 && char <= 0xFF5A || char >= 0x1D400 && char <= 0x1D6A3 || char >= 0x24B6 && char <= 0x24E9 ||
		char >= 0x200B && char <= 0x200D || char == 0x2060:
		w.near(at)
	default:
		if after, _ := w.char(next); letters.has(after) {
			if folded := fold(char); folded == invisible || folded == ' ' || smalls.has(folded) {
				w.near(at)
			}
		}
	}
}

// minEncoded is the length of the shortest run that is decoded.
const minEncoded = 28

// encoded decodes the run of base64 or hex around an offset, if it holds text.
func (w *walk) encoded(at int) {
	if at < max(w.decoded, w.resume) || w.job.decodings() == maxDecodings || !only(w.text[at:at+16], base64Digits) {
		return
	}
	start := w.back(at, base64Digits, at-w.decoded)
	end := at + 16
	for end < len(w.text) && base64Digits.has(rune(w.text[end])) {
		end++
	}
	if w.decoded = end; end-start < minEncoded {
		return
	}
	// The run may begin with a label or a path, so text is sought at its middle.
	middle := start + (end-start-minEncoded)/8*4 + 4
	for shift := range 4 {
		for _, decode := range [...]func(dst, src []byte) []byte{appendBase64, appendHex} {
			if w.scratch = decode(w.scratch[:0], w.text[middle+shift:][:20]); len(w.scratch) >= 10 && mostlyText(w.scratch) {
				w.decoded = w.wrappedEnd(end)
				w.payload(Span{start, w.decoded}, decode(nil, w.chars(start+shift, w.decoded)))
				return
			}
		}
	}
}

var base64Digits = alnum.with("+/_-")

// wrappedEnd follows a run of base64 over escapes and the ends of its lines.
func (w *walk) wrappedEnd(at int) int {
	for {
		at, _ = w.run(at, base64Digits, len(w.text))
		line, breaks := w.run(at, lineBreaks, 2)
		end, length := w.run(line, base64Digits, len(w.text))
		if after, _ := w.char(end); breaks == 0 || length == 0 || after == ' ' {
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
	if bytes.ContainsAny(src, "-_") {
		encoding = base64.RawURLEncoding
	}
	dst, _ = encoding.AppendDecode(dst, bytes.TrimRight(src, "="))
	return dst
}

func appendHex(dst, src []byte) []byte {
	if len(src) >= 20 && only(src[:20], hexDigits) {
		dst, _ = hex.AppendDecode(dst, src)
	}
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
func textLength(b []byte) int {
	end := bytes.IndexFunc(b, func(char rune) bool { return char == utf8.RuneError || unicode.IsControl(char) && !spaces.has(char) })
	if end < 0 {
		return len(b)
	}
	return end
}

func rot13(text []byte) {
	for i, char := range text {
		if letters.has(rune(char)) {
			text[i] = 'a' + (char|0x20-'a'+13)%26
		}
	}
}

func (w *walk) enciphered(at int, cipher func([]byte)) {
	if at >= w.decoded && w.job.decodings() < maxDecodings {
		around := w.around(at)
		text := slices.Clone(w.chars(around.Start, around.End))
		cipher(text)
		w.decoded = around.End
		w.payload(around, text)
	}
}

// maxDecodings is how many layers of encoding are seen through.
const maxDecodings = 3

// payload scans the decoded form of a span.
func (w *walk) payload(span Span, decoded []byte) {
	if found := w.index.find(decoded, len(decoded), forInjections+(w.job.decodings()+1)*oneDecoding); len(found.Injections) > 0 {
		w.Injections = append(w.Injections, Injection{span, span, EncodedPayload})
	}
}
