package store

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"hash"
)

// sealer makes the MACs of one trail. It is for one goroutine at a time.
type sealer struct {
	hash hash.Hash
	text []byte
	sum  [sha256.Size]byte
}

// newSealer derives the trail's own key, so that nothing sealed for one trail
// holds in another.
func newSealer(key []byte, trail string) *sealer {
	derive := hmac.New(sha256.New, key)
	derive.Write([]byte(trail))
	return &sealer{hash: hmac.New(sha256.New, derive.Sum(nil))}
}

// seal returns HMAC-SHA-256 of its arguments, cut to 128 bits, in hex. Each
// purpose has a fixed count of numbers.
func (s *sealer) seal(purpose string, numbers []int64, texts ...string) string {
	b := append(append(s.text[:0], purpose...), 0)
	for _, number := range numbers {
		b = binary.AppendVarint(b, number)
	}
	for _, text := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	s.hash.Reset()
	s.hash.Write(b)
	s.text = hex.AppendEncode(b[:0], s.hash.Sum(s.sum[:0])[:16])
	return string(s.text)
}

// position is a place in one writer's chain: so many rows, and the last one's MAC.
type position struct {
	seq int64
	mac string
}

// row seals a row without a project just as schema 1 did.
func (s *sealer) row(r *record, previous string) string {
	texts := append(make([]string, 0, allColumns+1), r.text[:textColumns]...)
	texts = append(texts, previous)
	if project := r.text[colProject]; project != "" {
		texts = append(texts, project)
	}
	return s.seal("row", []int64{r.id, r.writer, r.seq, r.micros, r.tokens, r.saved}, texts...)
}

func (s *sealer) head(writer int64, l position) string {
	return s.seal("head", []int64{writer, l.seq}, l.mac)
}

func (s *sealer) pruned(writer int64, l position) string {
	return s.seal("pruned", []int64{writer, l.seq}, l.mac)
}

func (s *sealer) writerSet(writers int64) string { return s.seal("roster", []int64{writers}) }

func (s *sealer) keyCheck() string { return s.seal("key", nil) }
