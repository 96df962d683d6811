package store

import (
	"iter"
	"math/bits"
	"strings"
)

// bloom is a Bloom filter of the runs of three and four bytes in some texts,
// in lower case. Its length is a power of two. Stores keep it, so its hashing
// never changes.
type bloom []byte

const (
	maxBloom = 128 << 10 // bytes
	minBloom = 64
)

// grams yields a hash of each run in a text that is in lower case.
func grams(text string) iter.Seq[uint64] {
	const multiplier = 0x9E3779B97F4A7C15
	return func(yield func(uint64) bool) {
		var window uint32
		for i := range len(text) {
			window = window<<8 | uint32(text[i])
			if i >= 2 && !yield(uint64(window&0xFFFFFF)*multiplier) || i >= 3 && !yield(uint64(window)*multiplier) {
				return
			}
		}
	}
}

// positions are the two bits that stand for a hash.
func (b bloom) positions(hash uint64) (first, second uint64) {
	mask := uint64(len(b))*8 - 1
	return hash >> 44 & mask, hash >> 24 & mask
}

func (b bloom) add(text string) {
	for hash := range grams(strings.ToLower(text)) {
		i, j := b.positions(hash)
		b[i/8] |= 1 << (i % 8)
		b[j/8] |= 1 << (j % 8)
	}
}

// mayContain is false only if no text that was added has this one in it.
func (b bloom) mayContain(text string) bool {
	if len(b) == 0 {
		return true
	}
	for hash := range grams(strings.ToLower(text)) {
		i, j := b.positions(hash)
		if b[i/8]>>(i%8)&(b[j/8]>>(j%8))&1 == 0 {
			return false
		}
	}
	return true
}

// shrink halves b while it is longer than limit, or would stay under a third full.
func (b bloom) shrink(limit int) bloom {
	for len(b) > minBloom {
		half, set := make(bloom, len(b)/2), 0
		for i := range half {
			half[i] = b[i] | b[len(half)+i]
			set += bits.OnesCount8(half[i])
		}
		if len(b) <= limit && 3*set > 8*len(half) {
			break
		}
		b = half
	}
	return b
}
