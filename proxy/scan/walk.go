package scan

import (
	"math/bits"
	"sync"
)

// walk is one pass over a text.
type walk struct {
	source
	Findings
	index *index
	job   job

	resume  int    // nothing before this offset is left to look at
	settled int    // the end of the last secret
	decoded int    // the end of the last run of base64 or hex
	pending Span   // text near injection keywords, not yet read
	media   []Span // the images, audio and blobs ahead, once parsed is set
	parsed  bool

	tail    [blockSize + 4]byte
	scratch []byte
	reader  reader
}

// job says what a walk looks for, and in what.
type job uint8

const (
	inJSON job = 1 << iota
	inResult
	forSecrets
	forInjections
	oneDecoding // the higher bits count the layers of encoding around the text
)

func (j job) decodings() job { return j / oneDecoding }

var walks = sync.Pool{New: func() any { return new(walk) }}

// find looks for whatever starts before limit, and reads on to where it ends.
func (x *index) find(text []byte, limit int, job job) Findings {
	w := walks.Get().(*walk)
	w.source, w.index, w.job = source{text, job&inJSON != 0}, x, job
	for at := 0; at < limit; at = max(at+blockSize, w.resume) {
		w.block(at)
	}
	w.readPending()
	found := w.Findings
	if !found.empty() {
		found.tidy(w.source)
	}
	w.source, w.index, w.Findings, w.media, w.parsed = source{}, nil, Findings{}, nil, false
	w.resume, w.settled, w.decoded = 0, 0, 0
	walks.Put(w)
	return found
}

func (w *walk) block(at int) {
	block := &w.tail
	if rest := w.text[at:]; len(rest) >= len(block) {
		block = (*[len(block)]byte)(rest)
	} else {
		clear(block[copy(block[:], rest):])
	}
	x := w.index
	for found := bits.Reverse64(x.candidates(block)); found != 0; found &= found - 1 {
		offset := bits.TrailingZeros64(found) * 2 & (blockSize - 1)
		if starts := x.starts[secondHash(gramAt(block[offset:]))]; starts != 0 {
			w.candidate(at+offset, starts)
		}
	}
	if w.job&forInjections != 0 {
		w.disguises(at, block)
	}
}

func (w *walk) candidate(gram int, starts uint8) {
	for ; starts != 0; starts &= starts - 1 {
		switch at := gram + 1 - bits.TrailingZeros8(starts); {
		case at < w.resume || at+1 >= len(w.text):
		case w.text[at] == '\\' && w.text[at+1] == 'u':
			w.escape(at)
		default:
			w.keywordsAt(at)
		}
	}
}

// escape looks at a \u escape, which may be part of a keyword's head.
func (w *walk) escape(at int) {
	char, next := w.char(at)
	at = w.align(at)
	w.keywordsAt(at)
	if char > '~' || w.index.inHead.has(fold(char)) {
		for start := at - 1; start > at-headSize && start >= 0 && w.text[start] != '\\'; start-- {
			w.keywordsAt(start)
		}
	}
	if char > '~' && w.job&forInjections != 0 {
		w.oddChar(char, at, next)
	}
}

func (w *walk) keywordsAt(start int) {
	for c := (cursor{at: start}); ; {
		checks := w.index.keywords.next(&w.source, &c)
		if checks == nil {
			return
		}
		for _, check := range checks {
			if check.secret && w.job&forSecrets != 0 || !check.secret && w.job&forInjections != 0 {
				check.run(w, start, c.at)
			}
		}
	}
}

// chars decodes a range into memory that the next call reuses.
func (w *walk) chars(at, end int) []byte {
	w.scratch = w.appendChars(w.scratch[:0], at, end)
	return w.scratch
}
