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
	limit int // what starts here or later is not sought

	progress
	passages
	padded  block // a copy of the first or the last
	scratch []byte
	cells   []Span
	reader  reader
}

// progress keeps a walk from reading any text more than a few times.
type progress struct {
	next       int    // where the next block starts
	skipped    Span   // the last image, audio or blob
	escapeEnd  int    // of the last escape that keywords were sought around
	secretEnd  int    // of the last secret, or long run that was none
	valueEnd   int    // of the last long value that was no secret
	cookieEnd  int    // of the last cookie
	tableEnd   int    // of the last table, or line that was none
	utf16End   int    // of the last UTF-16 text
	encodedEnd int    // of the last run of base64 or hex
	media      []Span // the images, audio and blobs ahead, once parsed is set
	parsed     bool
}

// readAhead returns how far the rules have read.
func (p *progress) readAhead() int {
	return max(p.escapeEnd, p.secretEnd, p.valueEnd, p.cookieEnd, p.tableEnd, p.utf16End, p.encodedEnd)
}

// job says what a walk looks for, and in what.
type job uint8

const (
	inJSON job = 1 << iota
	inResult
	inDefinition
	forSecrets
	forInjections
	oneDecoding // the higher bits count the layers of encoding around the text
)

func (j job) decodings() job { return j / oneDecoding }

var walks = sync.Pool{New: func() any { return new(walk) }}

// find looks for whatever starts before limit, and reads on to where it ends.
func (x *index) find(text []byte, limit int, job job) Findings {
	w := x.newWalk(text, limit, job)
	for _, p := range x.startParts(text, limit, job) {
		w.advance(p.start)
		w.adopt(p)
	}
	w.advance(limit)
	w.readPending()
	found := w.Findings
	if !found.empty() {
		found.tidy(w.source)
	}
	w.release()
	return found
}

func (x *index) newWalk(text []byte, limit int, job job) *walk {
	w := walks.Get().(*walk)
	w.source, w.index, w.job = source{text: text, json: job&inJSON != 0}, x, job
	w.limit = limit
	return w
}

func (w *walk) release() {
	w.source, w.index, w.Findings = source{}, nil, Findings{}
	w.progress, w.passages = progress{}, passages{}
	walks.Put(w)
}

// advance walks the blocks that start before an offset.
func (w *walk) advance(end int) {
	for w.next < end {
		w.block(w.next)
		w.next = max(w.next+blockSize, w.skipped.End)
	}
}

func (w *walk) block(at int) {
	b := &w.padded
	if at >= lead && len(w.text)-at >= len(b) {
		b = (*block)(w.text[at-lead:])
	} else {
		*b = block{}
		copy(b[max(lead-at, 0):], w.text[max(at-lead, 0):])
	}
	x := w.index
	for found := x.candidates(b); found != 0; found &= found - 1 {
		if offset := bits.TrailingZeros64(found); x.isHead(eight(b[lead-1+offset&63:])) {
			w.candidate(at - 1 + offset)
		}
	}
	w.disguises(at, b)
}

// horizon is how far a table or an encoded text is followed.
func (w *walk) horizon() int { return min(w.limit+longestValue, len(w.text)) }

func (w *walk) candidate(at int) {
	switch {
	case at < 0 || w.skipped.has(at) || at+1 >= len(w.text):
	case w.text[at] == '\\' && w.text[at+1] == 'u':
		w.escape(at)
	default:
		w.keywordsAt(at)
	}
}

// escape looks at a \u escape, which may be part of a keyword's head.
func (w *walk) escape(at int) {
	char, next := w.char(at)
	at = w.align(at)
	if char == 0 {
		w.utf16(at)
		return
	}
	if w.index.inHead.has(fold(char)) && char <= '~' {
		for start := max(at-headSize, w.escapeEnd); start < at; start++ {
			w.keywordsAt(start)
		}
		w.escapeEnd = next
	}
	w.keywordsAt(at)
	switch {
	case w.job&forInjections == 0:
	case char > '~':
		w.oddChar(char, at, next)
	case alnum.has(char):
		w.escapedLetter(at)
	}
}

func (w *walk) keywordsAt(start int) {
	for c := (cursor{at: start}); ; {
		checks := w.index.keywords.next(&w.source, &c)
		if checks == nil {
			return
		}
		for _, check := range checks {
			if w.job&check.jobs != 0 {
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

// secret adds one that stands at or beside its keyword. No other is sought before its end.
func (w *walk) secret(start, end int, kind string) {
	w.secretEnd = max(w.secretEnd, end)
	w.secretAhead(start, end, kind)
}

// secretAhead adds one that a rule has read ahead for, past text that may hold others.
func (w *walk) secretAhead(start, end int, kind string) {
	w.Secrets = append(w.Secrets, Secret{Span{start, end}, kind, ByRule})
}
