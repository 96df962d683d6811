package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Most of a message is the inside of strings, so they are passed eight bytes
// at a time, in words whose bytes are tested together.
const (
	eachByte = 0x0101010101010101
	highBits = 0x80 * eachByte
	lowBits  = 0x7f * eachByte
)

// equal sets the high bit of each byte of word that is char.
func equal(word uint64, char byte) uint64 {
	word ^= uint64(char) * eachByte
	return ^((word&lowBits + lowBits) | word) & highBits
}

// skipString returns the offset after the string that opens at b[at], or
// len(b) if it never closes.
func skipString(b []byte, at int) int {
	for at++; ; {
		next := bytes.IndexByte(b[at:], '"')
		if next < 0 {
			return len(b)
		}
		at += next
		slashes := 0
		for b[at-1-slashes] == '\\' {
			slashes++
		}
		at++
		if slashes%2 == 0 {
			return at
		}
		if next < 16 { // as in JSON inside text, where a search for each quote is slow
			at = skipEscapedQuotes(b, at)
		}
	}
}

// skipEscapedQuotes passes, from after a quote, a stretch in which each quote
// follows exactly one backslash.
func skipEscapedQuotes(b []byte, at int) int {
	var before uint64 // the backslashes of the last word
	for end := min(len(b)-8, at+256); at <= end; at += 8 {
		word := binary.LittleEndian.Uint64(b[at:])
		slashes := equal(word, '\\')
		escaped := (slashes<<8 | before>>56) &^ (slashes<<16 | before>>48)
		if equal(word, '"')&^escaped != 0 {
			break
		}
		before = slashes
	}
	return at
}

// skipPlain returns the offset of the next quote, backslash or control
// character, or of the last few bytes.
func skipPlain(b []byte, at int) int {
	for ; at+8 <= len(b); at += 8 {
		word := binary.LittleEndian.Uint64(b[at:])
		if special := equal(word, '"') | equal(word, '\\') | equal(word&(0xe0*eachByte), 0); special != 0 {
			return at + bits.TrailingZeros64(special)/8
		}
	}
	return at
}
