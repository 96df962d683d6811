package store

import (
	"math/bits"
	"strings"
)

// bloom is a Bloom filter of the runs of three and four bytes in some texts,
// and of six within a word, in lower case. Its length is a power of two. Stores
// keep it, so its hashing never changes.
type bloom []byte

const (
	maxBloom = 64 << 10 // bytes
	minBloom = 64
)

// appendGrams appends each run in text, as a number.
func appendGrams(grams []uint64, text string) []uint64 {
	var window uint64
	word := 0 // bytes of it so far
	for i, b := range []byte(strings.ToLower(text)) {
		window = window<<8 | uint64(b)
		word++
		if b < 'a' && b-'0' > 9 {
			word = 0
		}
		switch {
		case word >= 6:
			grams = append(grams, window&(1<<24-1), window&(1<<32-1), window&(1<<48-1))
		case i >= 3:
			grams = append(grams, window&(1<<24-1), window&(1<<32-1))
		case i == 2:
			grams = append(grams, window)
		}
	}
	return grams
}

// positions are the two bits that stand for a run.
func (b bloom) positions(gram uint64) (first, second uint64) {
	hash, mask := gram*0x9E3779B97F4A7C15, uint64(len(b))*8-1
	hash = (hash ^ hash>>32) * 0x9E3779B97F4A7C15
	return hash >> 44 & mask, hash >> 24 & mask
}

func (b bloom) add(grams []uint64) {
	for _, gram := range grams {
		i, j := b.positions(gram)
		b[i/8] |= 1 << (i % 8)
		b[j/8] |= 1 << (j % 8)
	}
}

// mayContain is false only if one of grams was never added.
func (b bloom) mayContain(grams []uint64) bool {
	if len(b) == 0 {
		return true
	}
	for _, gram := range grams {
		i, j := b.positions(gram)
		if b[i/8]>>(i%8)&(b[j/8]>>(j%8))&1 == 0 {
			return false
		}
	}
	return true
}

// shrink halves b while it is longer than limit, or would stay under a quarter full.
func (b bloom) shrink(limit int) bloom {
	for len(b) > minBloom {
		half, set := make(bloom, len(b)/2), 0
		for i := range half {
			half[i] = b[i] | b[len(half)+i]
			set += bits.OnesCount8(half[i])
		}
		if len(b) <= limit && 4*set > 8*len(half) {
			break
		}
		b = half
	}
	return b
}
