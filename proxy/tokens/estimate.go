package tokens

import (
	"bytes"
	"encoding/binary"
	"sync"
	"unicode/utf8"

	"spine/proxy/wire"
)

// A text is estimated from its neighbouring bytes: the table starts gives the
// tokens that start between two classes of byte. It is fitted to plain text and
// to the inside of JSON strings alike, so that only \u and \r need a closer look.
const (
	certain = 50   // the entry in starts for one whole token
	decode  = 0x80 // marks those two pairs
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
	if len(text) == 0 {
		return 0
	}
	w := weights()
	if len(text) <= window*fewestWindows {
		return (w.weigh(text, 0, len(text), escaped) + certain - 1) / certain
	}
	windows := min(max(len(text)/(3*window), fewestWindows), mostWindows)
	weight, stride := 0, len(text)/windows
	for i := range windows {
		// The uneven offset keeps the windows from following a table's columns.
		from := i*stride + int(uint64(uint32(i*i)*golden)*uint64(stride-window+1)>>32)
		weight += w.weigh(text, from, from+window, escaped)
	}
	return int(int64(weight) * int64(len(text)) / int64(windows*window*certain))
}

// pairWeights is starts, laid out by two bytes as they lie in memory.
type pairWeights [1 << 16]uint8

var weights = sync.OnceValue(func() *pairWeights {
	w := new(pairWeights)
	for pair := range w {
		w[pair] = starts[classOf[pair&0xFF]][classOf[pair>>8]]
	}
	w['\\'|'u'<<8] |= decode
	w['\\'|'r'<<8] |= decode
	return w
})

func (w *pairWeights) of(pair []byte) int { return int(w[binary.LittleEndian.Uint16(pair)]) }

// weigh adds up the entries for text[from:to].
func (w *pairWeights) weigh(text []byte, from, to int, escaped bool) (weight int) {
	if from == 0 {
		weight = w.of([]byte{'\n', text[0]})
	}
	stretch := text[max(from-1, 0):to]
	rest, all := stretch, 0
	for ; len(rest) > 4; rest = rest[4:] {
		a, b, c, d := w.of(rest), w.of(rest[1:]), w.of(rest[2:]), w.of(rest[3:])
		weight, all = weight+a+b+c+d, all|a|b|c|d
	}
	for ; len(rest) > 1; rest = rest[1:] {
		weight, all = weight+w.of(rest), all|w.of(rest)
	}
	switch {
	case all&decode == 0:
		return weight
	case bytes.Contains(stretch, []byte(`\u`)):
		return weighDecoded(text, from, to, escaped)
	}
	excess := decode
	if escaped { // CRLF costs no more than LF
		excess = w.of([]byte(`\r`)) + w.of([]byte(`r\`))
	}
	return max(weight-excess*bytes.Count(stretch, []byte(`\r`)), 0)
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
				weight += int(starts[previous][classOf[b]])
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
