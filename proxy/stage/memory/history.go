package memory

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
)

// maxBytes bounds what one session keeps, though its newest result always stays.
const maxBytes = 32 << 20

type entry struct {
	id           int
	tool         *call.Tool
	params, body []byte
	foundArgs    []byte
	notices      []string
	at           time.Time
	unread       *unread // nil unless it was shortened
}

func (e *entry) size() int { return len(e.params) + len(e.body) }

// args are the model's own arguments, never what a plugin put in.
func (e *entry) args() []byte {
	if e.foundArgs == nil { // each write's "Saved." is compared with all the others
		e.foundArgs = wire.Get(e.params, "arguments")
	}
	return e.foundArgs
}

// sampled is an entry with some bytes of its body, which tell most results
// apart at a glance.
type sampled struct {
	sample [8]byte
	*entry
}

// history is one session's results.
type history struct {
	mu      sync.Mutex
	entries []sampled // oldest first
	bytes   int
	lastID  int
	paging  *document // the result last shortened or read, so that each page and query need not decode it
	pagedID int
}

// add keeps a result, and returns its id. A repeat keeps the id that it had.
// A secret id cannot be guessed from another.
func (h *history) add(e entry, limits configs.Memory, secret bool) int {
	var sample [8]byte
	copy(sample[:], e.body[len(e.body)*2/3:])
	h.mu.Lock()
	defer h.mu.Unlock()
	var spare *entry
	if i := slices.IndexFunc(h.entries, func(old sampled) bool {
		return old.sample == sample && old.tool == e.tool && bytes.Equal(old.body, e.body) && bytes.Equal(old.args(), e.args())
	}); i >= 0 {
		spare = h.remove(i)
		e.id = spare.id
	} else if secret {
		e.id = 1 + rand.N(min(math.MaxInt, 1<<48)) // exact in any client's JSON
	} else {
		if h.lastID == 0 { // a chat outlives spine, and its old ids must not name new results
			h.lastID = 100_000 + rand.N(800_000)
		}
		h.lastID++
		e.id = h.lastID
	}
	for len(h.entries) > 0 && (len(h.entries) >= limits.MaxEntries || h.bytes+e.size() > maxBytes || h.entries[0].expired(e.at, limits)) {
		spare = h.remove(0)
	}
	if spare == nil {
		spare = new(entry)
	}
	*spare = e
	h.entries, h.bytes = append(h.entries, sampled{sample, spare}), h.bytes+e.size()
	return e.id
}

func (e *entry) expired(now time.Time, limits configs.Memory) bool {
	return now.Sub(e.at) > limits.TTL.Duration()
}

func (h *history) remove(i int) *entry {
	e := h.entries[i].entry
	h.entries, h.bytes = slices.Delete(h.entries, i, i+1), h.bytes-e.size()
	if e.id == h.pagedID {
		h.paging, h.pagedID = nil, 0
	}
	return e
}

// live returns copies of the entries that have not expired, newest first.
func (h *history) live(now time.Time, limits configs.Memory) []entry {
	h.mu.Lock()
	defer h.mu.Unlock()
	var live []entry
	for _, e := range slices.Backward(h.entries) {
		if !e.expired(now, limits) {
			live = append(live, *e.entry)
		}
	}
	return live
}

// open decodes a result for reading by page.
func (h *history) open(e entry) *document {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.pagedID != e.id {
		h.paging, h.pagedID = decode(e.body), e.id
	}
	return h.paging
}
