package scan

import "math/bits"

// trie finds the phrases that start at an offset, comparing folded characters.
// A space in a phrase matches any run of white space.
type trie[T any] struct {
	nodes  []node
	forks  []fork // the edges that do not lead to the next node, by open addressing
	values [][]T
}

type node struct {
	next  rune  // the character that leads to the next node, or noChar
	value int32 // an index into values, or 0
	forks bool
}

type fork struct {
	from int32
	char rune
	to   int32 // 0 in a free slot
}

const noChar = invisible - 1

// newTrie makes room for so many phrases.
func newTrie[T any](phrases int) *trie[T] {
	return &trie[T]{
		nodes:  append(make([]node, 0, 8*phrases), node{next: noChar}),
		forks:  make([]fork, 2<<bits.Len(uint(phrases))),
		values: make([][]T, 1, phrases+1),
	}
}

func (t *trie[T]) fork(from int32, char rune) *fork {
	for i := int((uint64(from)<<21 + uint64(char)) * 0x9E3779B97F4A7C15 >> 40); ; i++ {
		if f := &t.forks[i&(len(t.forks)-1)]; f.to == 0 || f.from == from && f.char == char {
			return f
		}
	}
}

func (t *trie[T]) add(phrase string, value T) {
	at, last := int32(0), noChar
	for _, char := range phrase {
		char = fold(char)
		if char == ' ' && last == ' ' {
			continue
		}
		last = char
		switch fresh := int32(len(t.nodes)); {
		case t.nodes[at].next == char:
			at++
		case at == fresh-1:
			t.nodes[at].next = char
			t.nodes, at = append(t.nodes, node{next: noChar}), fresh
		default:
			f := t.fork(at, char)
			if f.to == 0 {
				*f, t.nodes[at].forks = fork{at, char, fresh}, true
				t.nodes = append(t.nodes, node{next: noChar})
			}
			at = f.to
		}
	}
	end := &t.nodes[at]
	if end.value == 0 {
		end.value, t.values = int32(len(t.values)), append(t.values, nil)
	}
	t.values[end.value] = append(t.values[end.value], value)
}

// cursor is a place in a trie and in a text.
type cursor struct {
	node int32
	at   int
}

// next moves c to the end of the next longer phrase and returns its values,
// or nil when there is none.
func (t *trie[T]) next(s *source, c *cursor) []T {
	for node, at, text := c.node, c.at, s.text; at < len(text); {
		char := rune(foldedASCII[text[at]])
		if char != 0 {
			at++
		} else {
			char, at = s.decode(at)
			char = fold(char)
		}
		if here := &t.nodes[node]; here.next == char {
			node++
		} else if !here.forks {
			break
		} else {
			node = t.fork(node, char).to
		}
		if node == 0 {
			break
		}
		if char == ' ' {
			at, _ = s.run(at, spaces, 256)
		}
		if value := t.nodes[node].value; value != 0 {
			*c = cursor{node, at}
			return t.values[value]
		}
	}
	return nil
}

// foldedASCII holds the folded form of each plain byte, and 0 for the others.
var foldedASCII = func() (table [256]byte) {
	for char, isPlain := range plain {
		if isPlain {
			table[char] = byte(fold(rune(char)))
		}
	}
	return table
}()
