package scan

import (
	"encoding/binary"
	"fmt"
	"strings"
	"unicode/utf8"
)

// index is the prefilter, in three sieves. The first looks at four bytes at
// every second offset, and so holds two grams of each keyword, one for each
// parity. The second looks at a keyword's head: up to eight bytes, in each way
// that JSON may spell them. The third is the keywords themselves.
type index struct {
	grams    [1 << 16]uint8  // where a keyword may start, by its gram: see startsBefore
	unused   [1 << 15]uint8  // by three bytes: the bits of eight bytes that the shortest such head leaves
	heads    [1 << 13]uint64 // a set bit where those bytes may be a head
	inHead   charset         // the characters that follow the first in some head
	keywords *trie[check]
}

// keyword is text that deserves a closer look. It has three bytes or more.
type keyword struct {
	text string
	check
}

// check examines the text around a keyword.
type check struct {
	jobs job // those that it serves
	run  func(w *walk, start, end int)
}

const (
	headSize  = 8
	blockSize = 64              // one bit of a uint64 for each byte
	lead      = 2               // bytes that a block has before its own
	caseless  = 0x5F * eachByte // leaves 64 values a byte, the same for both cases of a letter
	eachByte  = 0x0101010101010101
)

// A keyword starts one byte before its gram, at it, or one byte after it.
const (
	startsBefore = 1 << iota
	startsAt
	startsAfter
)

// block is a piece of text, with enough around it to read a head at any offset.
type block [lead + blockSize + headSize]byte

func eight(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// gramHash takes only four bits of the first byte, which is free before a short keyword.
func gramHash(gram uint32) uint32 { return gram & 0x5F5F5F0F * 0x9E3779B1 >> 16 }

func newIndex(keywords []keyword) *index {
	x := &index{keywords: newTrie[check](len(keywords))}
	heads := make([]uint64, 0, 4*len(keywords))
	add := func(text []byte) {
		var head [headSize]byte
		size := copy(head[:], text)
		heads = append(heads, eight(head[:]))
		x.addGrams(heads[len(heads)-1], size)
		unused := &x.unused[startHash(heads[len(heads)-1])]
		*unused = max(*unused, uint8(headSize-size)*8)
	}
	var buffer [2 * headSize]byte
	for _, k := range keywords {
		x.keywords.add(k.text, k.check)
		spell(buffer[:0], k.text, add)
		x.inHead = *x.inHead.with(strings.ToLower(k.text[1:min(len(k.text), headSize)]))
	}
	for prefix := range strings.FieldsSeq("0000 002 003 004 005 006 007 " + disguisedEscapes) {
		add([]byte(`\u` + prefix))
	}
	for _, head := range heads {
		hash := x.headHash(head)
		x.heads[hash>>6] |= 1 << (hash & 63)
	}
	return x
}

// spell visits the heads that a keyword can have, but for ASCII in \u escapes.
// A head ends where the text becomes too free to list.
func spell(head []byte, rest string, visit func([]byte)) {
	if len(head) >= headSize || rest == "" {
		visit(head)
		return
	}
	char, width := utf8.DecodeRuneInString(rest)
	switch folded := fold(char); {
	case folded == ' ':
		for _, gap := range [...]string{"  ", ` \`, `\n`, `\t`, `\r`, `\\`, "\u3000"} {
			if len(head)+len(gap) > 4 {
				visit(append(head, gap...))
			} else {
				spell(append(head, gap...), rest[width:], visit)
				if len(head) > 1 { // or each indented line would be a candidate
					visit(append(head, gap+"  "...))
				}
			}
		}
		spell(append(head, '\n'), rest[width:], visit)
	case char == '/' || char == '"':
		spell(append(head, '\\', rest[0]), rest[1:], visit)
		spell(append(head, '\\', '\\', '\\', rest[0]), rest[1:], visit)
	case char < ' ' || char == '\\':
		spell(append(head, '\\', '\\'), "", visit)
	case char == '\'':
		spell(head, "’"+rest[1:], visit)
		return
	case char >= utf8.RuneSelf:
		visit(fmt.Appendf(head, `\u%04x`, char))
		if len(head) > 0 {
			visit(fmt.Appendf(head, `\\u%04x`, char))
		}
		if uint32(folded) < utf8.RuneSelf {
			spell(append(head, byte(folded)), rest[width:], visit)
		}
	}
	spell(append(head, rest[:width]...), rest[width:], visit)
}

// addGrams adds the grams of a head. Beside a short one, any byte may stand.
func (x *index) addGrams(head uint64, size int) {
	if size >= 4 {
		x.grams[gramHash(uint32(head))] |= startsAt
	}
	if size >= 5 {
		x.grams[gramHash(uint32(head>>8))] |= startsBefore
		return
	}
	for char := range uint32(utf8.RuneSelf) {
		x.grams[gramHash(uint32(head)<<8|char)] |= startsAfter
		if size < 4 {
			x.grams[gramHash(uint32(head)|char<<24)] |= startsAt
		}
	}
}

// candidates returns a bit for each offset at which a keyword may start, from
// the byte before the block on. It takes no branch on the text.
func (x *index) candidates(block *block) (found uint64) {
	for at := lead + blockSize - 16; at >= lead; at -= 16 {
		b := (*[18]byte)(block[at:])
		found = found<<16 | x.probe(b[0:]) | x.probe(b[2:])<<2 | x.probe(b[4:])<<4 | x.probe(b[6:])<<6 |
			x.probe(b[8:])<<8 | x.probe(b[10:])<<10 | x.probe(b[12:])<<12 | x.probe(b[14:])<<14
	}
	return found | x.probe(block[:])>>2
}

func (x *index) probe(b []byte) uint64 {
	return uint64(x.grams[gramHash(binary.LittleEndian.Uint32(b))])
}

// isHead reports whether a keyword may start with these eight bytes.
func (x *index) isHead(head uint64) bool {
	hash := x.headHash(head)
	return x.heads[hash>>6]>>(hash&63)&1 != 0
}

func (x *index) headHash(head uint64) uint64 {
	return head & (caseless >> (x.unused[startHash(head)] & 63)) * 0x9E3779B97F4A7C15 >> 45
}

func startHash(head uint64) uint32 { return uint32(head) & (caseless >> 40) * 0x85EBCA6B >> 17 }
