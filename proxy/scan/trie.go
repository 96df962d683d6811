package scan

import "math/bits"

// trie finds the phrases that start at an offset, comparing folded characters.
// A space in a phrase matches any run of white space.
type trie[T any] struct {
	edges []edge // by open addressing
	shift uint8
	ends  []int32 // by node: an index into values, or 0
	value [][]T
}

type edge struct {
	from int32
	char rune
	to   int32 // 0 in a free slot
}

// newTrie makes room for phrases of so many characters in all.
func newTrie[T any](chars int) *trie[T] {
	size := bits.Len(uint(chars + chars/4))
	return &trie[T]{edges: make([]edge, 1<<size), shift: uint8(32 - size), ends: make([]int32, 1, chars+1), value: make([][]T, 1)}
}

func (t *trie[T]) slot(from int32, char rune) *edge {
	for i := int((uint32(from)<<8 + uint32(char)) * 0x9E3779B1 >> t.shift); ; i++ {
		if e := &t.edges[i&(len(t.edges)-1)]; e.to == 0 || e.from == from && e.char == char {
			return e
		}
	}
}

func (t *trie[T]) add(phrase string, value T) {
	node, last := int32(0), rune(0)
	for _, char := range phrase {
		if char = fold(char); char == ' ' && last == ' ' {
			continue
		}
		e := t.slot(node, char)
		if e.to == 0 {
			*e = edge{node, char, int32(len(t.ends))}
			t.ends = append(t.ends, 0)
		}
		node, last = e.to, char
	}
	if t.ends[node] == 0 {
		t.ends[node] = int32(len(t.value))
		t.value = append(t.value, nil)
	}
	t.value[t.ends[node]] = append(t.value[t.ends[node]], value)
}

// cursor is a place in a trie and in a text.
type cursor struct {
	node int32
	at   int
}

// next moves c to the end of the next longer phrase and returns its values,
// or nil when there is none.
func (t *trie[T]) next(s *source, c *cursor) []T {
	for node, at := c.node, c.at; ; {
		var char rune
		if at < len(s.text) && smalls.has(rune(s.text[at])) {
			char, at = rune(s.text[at]), at+1
		} else {
			char, at = s.char(at)
			char = fold(char)
		}
		if node = t.slot(node, char).to; node == 0 {
			return nil
		}
		if char == ' ' {
			at, _ = s.run(at, spaces, 256)
		}
		if end := t.ends[node]; end != 0 {
			*c = cursor{node, at}
			return t.value[end]
		}
	}
}
