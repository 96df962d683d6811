package tokens

import (
	"unicode/utf8"

	"spine/proxy/wire"
)

// A text is estimated from its neighbouring bytes: the table starts gives the
// tokens that start between two classes of byte. It is fitted to plain text and
// to the inside of JSON strings alike, so that only \u needs decoding.
const (
	certain = 50   // the entry in starts for one whole token
	decode  = 0x80 // set in the entry for \u
)

// Long text is sampled in evenly spaced windows.
const (
	window        = 32 // bytes
	fewestWindows = 16
	mostWindows   = 64
	golden        = 0x9e3779b9 // 2³² divided by the golden ratio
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
	backslash
	symbol

	// The first byte of a longer character gives its script.
	accented
	greek
	cyrillic
	semitic
	otherScript
	wideSymbol
	kana
	han
	hangul
	emoji

	// A later byte. The first four values tell punctuation and the two kana apart.
	following
	classes = following + 5
)

// estimate counts text, which is the inside of a JSON string if escaped is set.
func estimate(text []byte, escaped bool) int {
	if len(text) <= window*fewestWindows {
		return (weigh(text, 0, len(text), escaped) + certain - 1) / certain
	}
	windows := min(max(len(text)/(3*window), fewestWindows), mostWindows)
	weight, stride := 0, len(text)/windows
	for i := range windows {
		// The uneven offset keeps the windows from following a table's columns.
		from := i*stride + int(uint64(uint32(i*i)*golden)*uint64(stride-window+1)>>32)
		weight += weigh(text, from, from+window, escaped)
	}
	return int(int64(weight) * int64(len(text)) / int64(windows*window*certain))
}

// weigh adds up the entries for text[from:to].
func weigh(text []byte, from, to int, escaped bool) (weight int) {
	var all uint8
	previous := classBefore(text, from)
	for _, b := range text[from:to] {
		class := classOf[b]
		entry := starts[previous%tableSize][class%tableSize]
		weight, all, previous = weight+int(entry), all|entry, class
	}
	if all&decode != 0 {
		return weighDecoded(text, from, to, escaped)
	}
	return weight
}

// weighDecoded is weigh for a stretch with \u in it.
func weighDecoded(text []byte, from, to int, escaped bool) (weight int) {
	// A run-up finds where the escapes start, and the character before from.
	at := max(from-2*len(`\u0000`), 0)
	if at > 0 && text[at-1] == '\\' {
		at--
	}
	previous := classBefore(text, at)
	var buffer [utf8.UTFMax]byte
	for at < to {
		char, width := text[at:at+1], 1
		if escaped && char[0] == '\\' {
			var decoded rune
			decoded, width = wire.Unescape(text[at:])
			char = utf8.AppendRune(buffer[:0], decoded)
		}
		for _, b := range char {
			if at >= from {
				weight += int(starts[previous][classOf[b]] &^ decode)
			}
			previous = classOf[b]
		}
		at += width
	}
	return weight
}

func classBefore(text []byte, at int) uint8 {
	if at == 0 {
		return newline
	}
	return classOf[text[at-1]]
}

// tableSize is a power of two, which spares weigh its bounds checks.
const tableSize = 64

var classOf = func() (table [256]uint8) {
	// Each class runs from its first byte to that of the next.
	for _, run := range [][2]int{
		{0, symbol}, {0x80, following}, {0x81, following + 1}, {0x82, following + 2}, {0x83, following + 3}, {0x84, following + 4},
		{0xc0, accented}, {0xce, greek}, {0xd0, cyrillic}, {0xd5, semitic}, {0xe0, otherScript}, {0xe2, wideSymbol},
		{0xe3, kana}, {0xe4, han}, {0xea, hangul}, {0xee, wideSymbol}, {0xf0, emoji},
	} {
		for b := run[0]; b < len(table); b++ {
			table[b] = uint8(run[1])
		}
	}
	for letter := range uint8(26) {
		table['a'+letter], table['A'+letter] = letter, capital
	}
	for class, chars := range [...]string{
		digit: "0123456789", space: " ", newline: "\r\n", tab: "\t", quote: "\"'`",
		opening: "([{", closing: ")]}", separator: ",;:", joiner: "._-/", backslash: `\`,
	} {
		for _, char := range chars {
			table[char] = uint8(class)
		}
	}
	return table
}()
