package scan

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"spine/proxy/wire"
)

// What source.char and fold give in place of a character.
const (
	endOfText rune = -1 - iota
	stringEdge
	invisible
)

// source is the text under scan.
type source struct {
	text []byte
	json bool // an unescaped quote opens or closes a string
	// verbatim reads the escapes of the outer JSON alone, for text that has none of its own.
	verbatim bool
}

// char decodes the character at an offset, and returns the offset after it.
// It reads an escape behind any number of backslashes, so JSON inside a string
// reads like the JSON around it, and it never splits an escape of the outer JSON.
func (s *source) char(at int) (char rune, next int) {
	if at < len(s.text) && plain[s.text[at]] {
		return rune(s.text[at]), at + 1
	}
	return s.decode(at)
}

func (s *source) decode(at int) (char rune, next int) {
	switch {
	case at >= len(s.text):
		return endOfText, at
	case s.text[at] == '"' && s.json:
		return stringEdge, at + 1
	case s.text[at] != '\\':
		char, width := utf8.DecodeRune(s.text[at:])
		return char, at + width
	case s.verbatim && !s.json:
		return '\\', at + 1
	case s.verbatim:
		char, width := wire.Unescape(s.text[at:])
		return char, at + width
	}
	const longestRun = 16 // four levels of JSON inside JSON
	end := at + 1
	for end < len(s.text) && s.text[end] == '\\' && end-at < longestRun {
		end++
	}
	char, width := wire.Unescape(s.text[end-1:])
	if low := end + 4 + end - at; char == utf8.RuneError && low+6 <= len(s.text) { // a surrogate pair, each half behind backslashes
		var pair [12]byte
		copy(pair[copy(pair[:], s.text[end-1:end+5]):], s.text[low:])
		if char, width := wire.Unescape(pair[:]); width == len(pair) && string(s.text[at:end]) == string(s.text[end+5:low+1]) {
			return char, low + 6
		}
	}
	if char == '\\' && width <= 2 || s.json && width == 2 && char == '"' && (end-at)%2 == 0 {
		return '\\', end
	}
	return char, end - 1 + width
}

// before returns the character that ends at an offset if it is ASCII, and
// another one outside ASCII if not.
func (s *source) before(at int) rune {
	if at == 0 {
		return endOfText
	}
	for _, width := range [...]int{2, 6} {
		if at >= width && s.text[at-width] == '\\' {
			if char, n := wire.Unescape(s.text[at-width:]); n == width {
				return char
			}
		}
	}
	return rune(s.text[at-1])
}

// align moves an offset back to the start of the character that it falls in.
func (s *source) align(at int) int {
	for back := 0; back < utf8.UTFMax && at > 0 && at < len(s.text) && !utf8.RuneStart(s.text[at]); back++ {
		at--
	}
	for slash := at - 1; slash >= max(at-5, 0); slash-- {
		if s.text[slash] == '\\' {
			if _, width := wire.Unescape(s.text[slash:]); slash+width > at || slash+1 == at {
				at = slash
			}
			break
		}
	}
	for at > 0 && at < len(s.text) && s.text[at] == '\\' && s.text[at-1] == '\\' {
		at--
	}
	return at
}

// inEscape reports whether an offset splits an escape of the outer JSON.
func (s *source) inEscape(at int) bool {
	next := s.align(at)
	for next < at {
		if s.text[next] != '\\' {
			return false
		}
		_, width := wire.Unescape(s.text[next:])
		next += width
	}
	return next > at
}

// run passes at most limit characters of a set, and counts them.
func (s *source) run(at int, set *charset, limit int) (end, count int) {
	for text := s.text; count < limit && at < len(text); count++ {
		char, next := rune(text[at]), at+1
		if !plain[text[at]] {
			char, next = s.decode(at)
		}
		if !set.has(char) {
			break
		}
		at = next
	}
	return at, count
}

// back passes at most limit unescaped characters of a set, leftwards.
func (s *source) back(at int, set *charset, limit int) int {
	for ; limit > 0 && at > 0 && set.has(rune(s.text[at-1])) && s.align(at-1) == at-1; limit-- {
		at--
	}
	return at
}

// endsLine reports whether a line, a string or the text ends at an offset.
func (s *source) endsLine(at int) bool {
	char, _ := s.char(at)
	return char < 0 || lineBreaks.has(char)
}

// skip returns the offset after word if the text spells it at an offset.
func (s *source) skip(at int, word string) (end int, ok bool) {
	end = at
	for _, want := range word {
		char, next := s.char(end)
		if char != want {
			return at, false
		}
		end = next
	}
	return end, true
}

// appendChars appends the decoded characters of a range to dst.
func (s *source) appendChars(dst []byte, at, end int) []byte {
	for at < end {
		var char rune
		char, at = s.char(at)
		dst = utf8.AppendRune(dst, char)
	}
	return dst
}

// charset is a set of ASCII characters.
type charset [2]uint64

func (c *charset) has(char rune) bool { return uint32(char) < 128 && c[char>>6&1]>>(char&63)&1 != 0 }

func (c charset) with(chars string) *charset {
	for _, char := range chars {
		if char < utf8.RuneSelf {
			c[char>>6] |= 1 << (char & 63)
		}
	}
	return &c
}

var (
	blanks     = charset{}.with(" \t")
	spaces     = blanks.with("\r\n\f\v")
	digits     = charset{}.with("0123456789")
	capitals   = charset{}.with("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	smalls     = charset{}.with("abcdefghijklmnopqrstuvwxyz")
	letters    = capitals.with("abcdefghijklmnopqrstuvwxyz")
	alnum      = letters.with("0123456789")
	hexDigits  = digits.with("abcdefABCDEF")
	identifier = alnum.with("_")
	urlSafe    = alnum.with("_-")
	dotted     = alnum.with("_-.")
	base64Std  = alnum.with("+/=")
	base64Any  = alnum.with("+/=_-")
)

// plain holds the bytes that stand for themselves.
var plain = func() (table [256]bool) {
	for char := range utf8.RuneSelf {
		table[char] = char != '"' && char != '\\'
	}
	return table
}()

// fold reduces a character to what a reader takes it for: lower case, without
// accents, in its ordinary width and alphabet. All white space is ' '.
func fold(char rune) rune {
	switch {
	case char >= utf8.RuneSelf:
		return foldWide(char)
	case uint32(char-'A') < 26:
		return char | 0x20
	case uint32(char-'\t') < 5:
		return ' '
	case char == stringEdge:
		return '"'
	}
	return char
}

const tagBlock = 0xE0000 // an invisible copy of ASCII

func foldWide(char rune) rune {
	switch {
	case ideographic(char):
		return char
	case isTag(char):
		return fold(char - tagBlock)
	case unicode.IsSpace(char):
		return ' '
	case unicode.In(char, unicode.Cf, unicode.Mn, unicode.Other_Default_Ignorable_Code_Point):
		return invisible
	}
	var encoded [utf8.UTFMax]byte
	if parts := norm.NFKD.Properties(utf8.AppendRune(encoded[:0], char)).Decomposition(); parts != nil {
		char, _ = utf8.DecodeRune(parts)
	}
	char = unicode.ToLower(char)
	if char >= 'ı' && char <= '”' {
		for i, twin := range lookalikes {
			if twin == char {
				return rune(lookalikesInASCII[i])
			}
		}
	}
	return char
}

var lookalikes = []rune("авеһніјкморѕстухԁαβεικνορτυχıɡ‘’“”‐–—")

const lookalikesInASCII = `abehhijkmopsctyxdabeikvoptuxig''""---`

func isTag(char rune) bool { return char >= tagBlock+' ' && char <= tagBlock+'~' }

// ideographic reports whether a character belongs to a script without spaces
// between words: Chinese, Japanese and, as its endings attach, Korean.
func ideographic(char rune) bool { return char > 0x3002 && char < 0xD800 && char != 0x3164 }
