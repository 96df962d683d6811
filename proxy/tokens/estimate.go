package tokens

import (
	"bytes"
	"unicode/utf8"

	"spine/proxy/wire"
)

// A text is estimated from its neighbouring characters: the table starts gives
// the chance that a token starts between two classes of character. Long text
// is sampled in evenly spaced windows.
const (
	certain = 100 // the entry in starts for one whole token
	window  = 32  // bytes
	windows = 40
)

// The classes, after one for each small letter.
const (
	capital = 26 + iota
	digit
	space
	newline
	tab
	quote
	opening
	closing
	separator // , ; :
	joiner    // . _ - /
	symbol
	accented
	alphabet // Greek, Cyrillic, Hebrew, Arabic
	otherScript
	wideSymbol
	hiragana
	katakana
	han
	hangul
	emoji
	classes
)

// estimate counts text, which is the inside of a JSON string if escaped is set.
func estimate(text []byte, escaped bool) int {
	if len(text) <= window*windows {
		weight, _ := weigh(text, len(text), newline, escaped)
		return (weight + certain - 1) / certain
	}
	var weight, sampled int
	stride := len(text) / windows
	for i := range windows {
		// The uneven offset keeps the windows from following a table's columns.
		rest := text[boundary(text, i*stride+i*i*7%(stride-window+1), escaped):]
		previous, width := next(rest, escaped)
		w, n := weigh(rest[width:], min(window, len(rest)-width), previous, escaped)
		weight, sampled = weight+w, sampled+n
	}
	return int(float64(weight) / float64(sampled) * float64(len(text)) / certain)
}

// weigh adds up the characters that start in text[:limit], and says how many
// bytes they take.
func weigh(text []byte, limit int, previous uint8, escaped bool) (weight, at int) {
	for at < limit {
		class, width := asciiClasses[text[at]%utf8.RuneSelf], 1
		if text[at] >= utf8.RuneSelf || text[at] == '\\' {
			class, width = next(text[at:], escaped)
		}
		weight += int(starts[previous][class])
		previous, at = class, at+width
	}
	return weight, at
}

// boundary moves at back to the start of the character or escape around it.
func boundary(text []byte, at int, escaped bool) int {
	from := max(at-len(`\u000`), 0)
	if slash := bytes.LastIndexByte(text[from:at], '\\'); escaped && slash >= 0 && text[from+slash+1] == 'u' {
		return from + slash
	}
	for at > from && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// next classes the first character of text.
func next(text []byte, escaped bool) (class uint8, width int) {
	char, width := utf8.DecodeRune(text)
	if escaped && char == '\\' {
		char, width = wire.Unescape(text)
	}
	return classOf(char), width
}

func classOf(char rune) uint8 {
	switch {
	case char < utf8.RuneSelf:
		return asciiClasses[char]
	case char < 0x370:
		return accented
	case char < 0x800:
		return alphabet
	case char < 0x2000:
		return otherScript
	case char < 0x3040:
		return wideSymbol
	case char < 0x30a0:
		return hiragana
	case char < 0x3100:
		return katakana
	case char < 0xac00:
		return han
	case char < 0xd800:
		return hangul
	case char < 0x10000:
		return wideSymbol
	}
	return emoji
}

var asciiClasses = func() (table [utf8.RuneSelf]uint8) {
	for char := range table {
		table[char] = symbol
	}
	for letter := range uint8(26) {
		table['a'+letter], table['A'+letter] = letter, capital
	}
	for class, chars := range [...]string{
		digit: "0123456789", space: " ", newline: "\r\n", tab: "\t", quote: "\"'`",
		opening: "([{", closing: ")]}", separator: ",;:", joiner: "._-/",
	} {
		for _, char := range chars {
			table[char] = uint8(class)
		}
	}
	return table
}()
