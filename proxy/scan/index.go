package scan

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// index is the prefilter. It looks at four bytes at every second offset, so it
// holds two grams from the head of each keyword, one for each parity.
type index struct {
	grams    [1 << 16]uint8 // 1 where a gram may belong to a keyword
	starts   [1 << 16]uint8 // by another hash: bit n if a keyword may start n-1 bytes before the gram
	inHead   charset        // the characters that follow the first in some keyword's head
	keywords *trie[check]
}

// keyword is text that deserves a closer look. It has three bytes or more.
type keyword struct {
	text string
	check
}

// check examines the text around a keyword.
type check struct {
	secret bool // it looks for a secret, not for an injection
	run    func(w *walk, start, end int)
}

const (
	headSize  = 5
	blockSize = 128        // one bit of a uint64 for each gram
	caseless  = 0x5F5F5F5F // leaves 64 values a byte, the same for both cases of a letter
)

func gramAt(b []byte) uint32        { return binary.LittleEndian.Uint32(b) & caseless }
func firstHash(gram uint32) uint32  { return gram * 0x9E3779B1 >> 16 }
func secondHash(gram uint32) uint32 { return gram * 0x85EBCA6B >> 16 }

func newIndex(keywords []keyword) *index {
	chars := 0
	for _, k := range keywords {
		chars += len(k.text)
	}
	x := &index{keywords: newTrie[check](chars)}
	escaped := map[rune]bool{}
	for _, k := range keywords {
		x.keywords.add(k.text, k.check)
		x.addSpellings(make([]byte, 0, 16), k.text)
		for at, char := range k.text {
			if at < headSize {
				escaped[char] = true
			}
			if at > 0 && at < headSize && char < utf8.RuneSelf {
				x.inHead = *x.inHead.with(string(fold(char)))
			}
		}
	}
	for char := range escaped {
		for _, char := range [...]rune{unicode.ToLower(char), unicode.ToUpper(char)} {
			x.addHead(fmt.Appendf(nil, "u%04x", char), 1)
		}
	}
	for prefix := range strings.FieldsSeq(disguisedEscapes) {
		x.addHead([]byte(`\u`+prefix), 0)
	}
	return x
}

// addSpellings adds the heads that a keyword can have in JSON, \u escapes aside.
func (x *index) addSpellings(head []byte, rest string) {
	if len(head) >= headSize || rest == "" {
		x.addHead(head, 0)
		return
	}
	char, width := utf8.DecodeRuneInString(rest)
	spellings := []string{rest[:width]}
	switch folded := fold(char); {
	case folded == ' ':
		spellings = []string{" ", "  ", "   ", "\n", "\t", ` \n`, ` \t`, `\n`, `\n `, `\t`, `\r\n`, `\\n`, "\u00a0", "\u3000"}
	case char == '/' || char == '"' || char == '\\':
		spellings = append(spellings, `\`+rest[:1], `\\\`+rest[:1])
	case char == '\'':
		spellings = append(spellings, "’")
	case char >= utf8.RuneSelf && uint32(folded) < utf8.RuneSelf:
		spellings = append(spellings, string(folded))
	}
	for _, spelling := range spellings {
		x.addSpellings(append(head, spelling...), rest[width:])
	}
}

// addHead adds the grams of a head that lies offset bytes into its keyword.
// Where a head is short, any byte may stand beside it.
func (x *index) addHead(head []byte, offset int) {
	if len(head) >= headSize {
		x.addGram(gramAt(head), offset)
		x.addGram(gramAt(head[1:]), offset+1)
		return
	}
	tail := head[len(head)-3:]
	three := uint32(tail[0]) | uint32(tail[1])<<8 | uint32(tail[2])<<16
	for char := range uint32(utf8.RuneSelf) {
		x.addGram((three|char<<24)&caseless, len(head)-3)
		if len(head) == 3 {
			x.addGram((three<<8|char)&caseless, -1)
		}
	}
	if len(head) == 4 {
		x.addGram(gramAt(head), 0)
	}
}

func (x *index) addGram(gram uint32, offset int) {
	x.grams[firstHash(gram)] = 1
	x.starts[secondHash(gram)] |= 1 << (offset + 1)
}

// candidates returns a bit for each even offset of a block whose gram may
// belong to a keyword, the first in the highest bit. It takes no branch on the text.
func (x *index) candidates(block *[blockSize + 4]byte) (found uint64) {
	for at := 0; at <= blockSize-16; at += 16 {
		b := (*[18]byte)(block[at:])
		left := ((x.probe(b[0:])*2+x.probe(b[2:]))*2+x.probe(b[4:]))*2 + x.probe(b[6:])
		right := ((x.probe(b[8:])*2+x.probe(b[10:]))*2+x.probe(b[12:]))*2 + x.probe(b[14:])
		found = found<<8 + left<<4 + right
	}
	return found
}

func (x *index) probe(b []byte) uint64 { return uint64(x.grams[firstHash(gramAt(b))]) }
