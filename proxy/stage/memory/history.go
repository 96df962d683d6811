package memory

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/call"
)

// maxBytes bounds what one session keeps, though its newest result always stays.
const maxBytes = 32 << 20

type entry struct {
	id         int
	tool       *call.Tool
	args, body []byte
	notices    []string
	at         time.Time
	sample     [8]byte // of the body, which tells most results apart at a glance
}

func (e *entry) size() int { return len(e.args) + len(e.body) }

// history is one session's results.
type history struct {
	mu      sync.Mutex
	entries []*entry // oldest first
	bytes   int
	lastID  int
	paging  *document // the result last read by id, so that each page need not decode it
	pagedID int
}

// add keeps a result, and returns its id. A repeat keeps the id that it had.
func (h *history) add(e entry, limits configs.Memory) int {
	copy(e.sample[:], e.body[len(e.body)*2/3:])
	h.mu.Lock()
	defer h.mu.Unlock()
	var spare *entry
	if i := slices.IndexFunc(h.entries, func(old *entry) bool {
		return old.sample == e.sample && old.tool == e.tool && bytes.Equal(old.args, e.args) && bytes.Equal(old.body, e.body)
	}); i >= 0 {
		spare = h.remove(i)
		e.id = spare.id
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
	h.entries, h.bytes = append(h.entries, spare), h.bytes+e.size()
	return e.id
}

func (e *entry) expired(now time.Time, limits configs.Memory) bool {
	return now.Sub(e.at) > limits.TTL.Duration()
}

func (h *history) remove(i int) *entry {
	e := h.entries[i]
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
			live = append(live, *e)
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
