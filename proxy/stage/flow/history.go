package flow

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"spine/proxy/call"
)

// What a session remembers is bounded. Whatever is lost makes it ask more, never less.
const (
	maxFacts     = 16384
	maxDigests   = 512
	maxNames     = 128 << 10
	maxRead      = 2 << 20 // of one result
	maxWaiting   = 4 << 20 // of the results whose names are yet to be found
	maxUnindexed = 128
)

// source is a call that a fact or a text came from.
type source struct {
	Tool  string    `json:"tool,omitempty"`
	Where string    `json:"where,omitempty"` // a file, a host, a repository or a server
	Time  time.Time `json:"time"`
}

// fact is one thing that stays true for the rest of a chat.
type fact struct {
	kind factKind
	name string
}

type factKind string

const (
	factUntrusted factKind = "untrusted" // it has had an untrusted result
	factPrivate   factKind = "private"   // it has had a private one from this origin
	factFetched   factKind = "fetched"   // a page of this host
	factWritten   factKind = "written"   // the model wrote this link or prompt, by its hash
	factPublic    factKind = "public"    // anyone can read this repository
	factSure      factKind = "sure"      // it has had a result whose labels are more than a guess
	factUnsure    factKind = "unsure"    // or one whose are not, from this server
	factFull      factKind = "full"      // one of those above found no room

	factClosed  factKind = "closed" // not everyone can read this repository
	factUsed    factKind = "used"   // this destination, before any untrusted result
	factRemote  factKind = "remote" // the project had this remote by then
	factMade    factKind = "made"   // the session made this file outside the project, by its hash
	factGranted factKind = "granted"
	factShown   factKind = "shown" // the trail has a note of this
)

// restricts reports whether forgetting a fact could let more through.
func (k factKind) restricts() bool {
	return slices.Contains([]factKind{factUntrusted, factPrivate, factFetched, factWritten, factPublic, factSure, factUnsure, factFull}, k)
}

// digest is what is kept of a result or a prompt: the hashes of the links, addresses and names in it.
type digest struct {
	source
	Labels call.Labels `json:"labels,omitempty"`
	Prompt bool        `json:"prompt,omitempty"`
	// Vouches says that the model cannot have put the links there.
	Vouches bool `json:"vouches,omitempty"`

	key   string   // in the store, once it has names
	names []uint64 // sorted

	// Until its names are needed:
	once  sync.Once
	body  []byte
	base  string   // the URL that its relative links start from
	files []string // it vouches only if they are older than the first untrusted result
}

func (d *digest) has(name string) bool {
	_, found := slices.BinarySearch(d.names, hash(name))
	return found
}

// history is a session's state.
type history struct {
	sync.Mutex
	labels  call.Labels
	facts   map[fact]source
	origins []string // of its private results
	latest  []string // the places of the last few, newest first
	digests []*digest
	names   int // in digests
	// waiting are the latest results. Most are never asked about, so finding their names is put off.
	waiting     []*digest
	waitingSize int
	pages       map[string][]call.Destination // what each browser shows, by server
	reports     map[string]bool               // the browsers that say so themselves

	kinds      int // counts factSure and each factUnsure
	shownCount int
	urgent     int // counts the facts that must be saved at once
	chats      []string
	unsaved    map[string][]byte
	renewed    time.Time
	saveDue    bool
}

func (h *history) knows(kind factKind, name string) bool {
	_, known := h.facts[fact{kind, name}]
	return known
}

// learn adds a fact, and reports whether it is new.
func (h *history) learn(f fact, from source) bool {
	if h.knows(f.kind, f.name) || !f.kind.restricts() && len(h.facts) >= maxFacts/2 {
		return false
	}
	if len(h.facts) >= maxFacts && f.kind != factUntrusted {
		f = fact{kind: factFull}
	}
	if h.apply(f, from) {
		h.unsaved[f.key()] = from.encode()
	}
	return true
}

func (h *history) apply(f fact, from source) (isNew bool) {
	if h.knows(f.kind, f.name) {
		return false
	}
	h.facts[f] = from
	switch f.kind {
	case factUntrusted:
		h.labels |= call.Untrusted
		h.urgent++
	case factPrivate, factFull:
		h.labels |= call.Private
		h.origins = append(h.origins, f.name)
		h.urgent++
	case factSure, factUnsure:
		h.kinds++
		h.urgent++
	case factShown:
		h.shownCount++
	}
	return true
}

// untrustedSince is when the first untrusted result came.
func (h *history) untrustedSince() time.Time { return h.facts[fact{kind: factUntrusted}].Time }

// changedSinceUntrusted reports whether a stranger may have had a hand in a file or a folder.
func (h *history) changedSinceUntrusted(path string) bool {
	const clockTick = 20 * time.Millisecond // by which a file's time can lag
	info, err := os.Stat(path)
	return err != nil || info.IsDir() || info.ModTime().After(h.untrustedSince().Add(-clockTick))
}

// await queues a result whose names may be needed.
func (h *history) await(d *digest) {
	d.body = d.body[:min(len(d.body), maxRead)]
	h.waiting, h.waitingSize = append(h.waiting, d), h.waitingSize+len(d.body)
	for h.waitingSize > maxWaiting || len(h.waiting) > maxUnindexed {
		h.takeWaiting()
	}
}

// findNames needs no lock.
func (d *digest) findNames() {
	d.once.Do(func() { d.names = namesIn(d.body, reading{base: d.base, words: d.Labels&call.Untrusted != 0}) })
}

// index keeps the results that wait.
func (h *history) index() { h.indexWhile(func(*digest) bool { return true }) }

func (h *history) indexWhile(wanted func(*digest) bool) {
	for len(h.waiting) > 0 && wanted(h.waiting[0]) {
		d := h.takeWaiting()
		d.findNames()
		d.Vouches = d.Vouches && (len(d.names) == 0 || !slices.ContainsFunc(d.files, h.changedSinceUntrusted))
		d.body, d.files = nil, nil
		h.keep(d)
	}
}

func (h *history) takeWaiting() *digest {
	d := h.waiting[0]
	h.waiting[0], h.waiting, h.waitingSize = nil, h.waiting[1:], h.waitingSize-len(d.body)
	return d
}

// renewLabels saves the labels again every hour, for a later session that recalls only what is recent.
func (h *history) renewLabels(now time.Time) {
	if now.Sub(h.renewed) < time.Hour {
		return
	}
	h.renewed = now
	for f, from := range h.facts {
		if slices.Contains([]factKind{factUntrusted, factPrivate, factSure, factUnsure}, f.kind) {
			from.Time = now
			h.unsaved[f.key()] = from.encode()
		}
	}
}

// keep adds a digest that has its names, and forgets the oldest for it.
func (h *history) keep(d *digest) {
	if len(d.names) == 0 {
		return
	}
	if d.key == "" {
		d.key = digestPrefix + strconv.FormatInt(d.Time.UnixNano(), 36) + strconv.FormatUint(d.names[0], 36)
		h.unsaved[d.key] = d.encode()
	}
	at, known := slices.BinarySearchFunc(h.digests, d, func(a, b *digest) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.key, b.key)) })
	if known {
		return
	}
	h.digests, h.names = slices.Insert(h.digests, at, d), h.names+len(d.names)
	for len(h.digests) > maxDigests || h.names > maxNames && len(h.digests) > 1 {
		h.unsaved[h.digests[0].key] = nil
		h.names -= len(h.digests[0].names)
		h.digests = slices.Delete(h.digests, 0, 1)
	}
}

// first returns the oldest digest that is wanted and has one of names, or nil.
func (h *history) first(wanted func(*digest) bool, names ...string) *digest {
	h.index()
	for _, d := range h.digests {
		if wanted(d) && slices.ContainsFunc(names, d.has) {
			return d
		}
	}
	return nil
}
