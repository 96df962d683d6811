package plugins

import (
	"bytes"
	"hash/maphash"
	"math"
	"strconv"

	"spine/proxy/wire"
)

// keepFormatting returns after, with each value that also occurs in before spelt as
// it was there: the same escapes, digits and spacing. It returns nil if the
// two mean the same as a whole. So what a hook leaves alone, or merely moves,
// arrives byte for byte.
func keepFormatting(before, after []byte) []byte {
	s := speller{seed: maphash.MakeSeed(), spellings: map[uint64][][]byte{}}
	was := s.walk(before)
	s.out = make([]byte, 0, len(after))
	if s.walk(after) == was {
		return nil
	}
	return s.out
}

// speller learns spellings while out is nil, and then writes them.
type speller struct {
	seed      maphash.Seed
	spellings map[uint64][][]byte // by the hash of their meaning, in order of appearance
	out       []byte
	text      []byte // scratch
}

// walk returns the hash of a value's meaning.
func (s *speller) walk(value []byte) uint64 {
	start := len(s.out)
	var meaning uint64
	switch {
	case wire.IsObject(value):
		meaning = '{'
		s.write('{')
		for key, member := range wire.Members(value) {
			s.separate(start)
			if s.out != nil {
				s.out = append(wire.AppendQuote(s.out, key), ':')
			}
			meaning = s.mix(s.mix(meaning, maphash.String(s.seed, key)), s.walk(member))
		}
		s.write('}')
	case wire.IsArray(value):
		meaning = '['
		s.write('[')
		for element := range wire.Elements(value) {
			s.separate(start)
			meaning = s.mix(meaning, s.walk(element))
		}
		s.write(']')
	default:
		meaning = s.scalar(value)
		s.write(value...)
	}

	known := s.spellings[meaning]
	if s.out == nil {
		s.spellings[meaning] = append(known, value)
	} else if len(known) > 0 {
		s.out = append(s.out[:start], known[0]...)
		if len(known) > 1 {
			s.spellings[meaning] = known[1:]
		}
	}
	return meaning
}

func (s *speller) scalar(value []byte) uint64 {
	switch {
	case wire.IsString(value):
		s.text = wire.AppendText(s.text[:0], value)
		return s.mix('"', maphash.Bytes(s.seed, s.text))
	case isFloat(value):
		number, _ := strconv.ParseFloat(string(value), 64)
		return s.mix('.', math.Float64bits(number))
	case string(value) == "-0":
		value = value[1:]
	}
	return maphash.Bytes(s.seed, value)
}

// isFloat reports whether a value is a number that hooks see as a float.
func isFloat(value []byte) bool {
	return len(value) > 0 && (value[0] == '-' || value[0]-'0' <= 9) && bytes.ContainsAny(value, ".eE")
}

func (s *speller) mix(a, b uint64) uint64 { return maphash.Comparable(s.seed, [2]uint64{a, b}) }

func (s *speller) write(text ...byte) {
	if s.out != nil {
		s.out = append(s.out, text...)
	}
}

// separate writes a comma, unless the container that opens at start is still empty.
func (s *speller) separate(start int) {
	if len(s.out) > start+1 {
		s.write(',')
	}
}
