package flow

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"spine/proxy/wire"
)

const (
	// KeepFor is how long a chat's history is kept after its last call.
	KeepFor = 30 * 24 * time.Hour
	// saveDelay lets a burst of results be saved as one.
	saveDelay = 2 * time.Second
	// savePatience is how long a result waits for its label to be saved.
	savePatience = 250 * time.Millisecond

	chatsBucket  = "flow" // when each chat was last saved
	chatPrefix   = "flow:"
	digestPrefix = "digest "
)

// Store is the machine's key-value table.
type Store interface {
	PutAll(bucket string, values map[string][]byte) error // a nil value deletes
	All(bucket string) (map[string][]byte, error)
}

// journal keeps histories for the proxies and hooks that start later. Each fact
// and digest has a key of its own, so processes that write at once lose nothing.
type journal struct {
	store  Store
	saving sync.WaitGroup

	mu     sync.Mutex // taken after a history's
	due    map[*history]*time.Timer
	marked map[string]time.Time // the chats that this process has entered in chatsBucket
	closed bool
}

func newJournal(store Store) *journal {
	return &journal{store: store, due: map[*history]*time.Timer{}, marked: map[string]time.Time{}}
}

func (f fact) key() string { return string(f.kind) + " " + f.name }

func (s source) encode() []byte { return wire.Marshal(s) }

// A digest is stored as a line of JSON, and then its names.
func (d *digest) encode() []byte {
	value := append(wire.Marshal(d), '\n')
	for _, name := range d.names {
		value = binary.LittleEndian.AppendUint64(value, name)
	}
	return value
}

// open has h saved with a chat from now on, and takes up what the chat has. It needs h's lock.
func (j *journal) open(h *history, chat Chat) {
	if chat.Name == "" || slices.Contains(h.chats, chat.Name) {
		return
	}
	h.chats = append(h.chats[:min(len(h.chats), 1)], chat.Name) // a hook's chat replaces the one before it
	for f, from := range h.facts {
		h.unsaved[f.key()] = from.encode()
	}
	if chat.Recalls == 0 {
		return
	}
	values, err := j.store.All(chatPrefix + chat.Name)
	if err != nil {
		lost := source{Tool: "an earlier call", Where: "what spine can no longer look up", Time: time.Now()}
		h.apply(fact{kind: factUntrusted}, lost)
		h.apply(fact{kind: factFull}, lost)
		slog.Warn("what this chat has read is not known", "error", err)
	}
	for key, value := range values {
		header, names, _ := bytes.Cut(value, []byte("\n"))
		d := &digest{key: key}
		kind, name, _ := strings.Cut(key, " ")
		switch {
		case json.Unmarshal(header, d) != nil || chat.Recalls < KeepFor && time.Since(d.Time) > chat.Recalls:
			h.unsaved[key] = nil
		case !chat.Until.IsZero() && d.Time.After(chat.Until):
		case strings.HasPrefix(key, digestPrefix):
			for ; len(names) >= 8; names = names[8:] {
				d.names = append(d.names, binary.LittleEndian.Uint64(names))
			}
			h.keep(d)
		case kind != string(factShown) || chat.Recalls == KeepFor:
			h.apply(fact{factKind(kind), name}, d.source)
		}
	}
}

// batch is what is new in a history, and the chats that it is saved with.
type batch struct {
	chats  []string
	values map[string][]byte
}

func (h *history) takeUnsaved() batch {
	b := batch{slices.Clone(h.chats), h.unsaved}
	h.unsaved = map[string][]byte{}
	return b
}

// saveSoon needs h's lock.
func (j *journal) saveSoon(h *history) {
	if h.saveDue || len(h.unsaved)+len(h.waiting) == 0 {
		return
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if !j.closed {
		j.saving.Add(1)
		h.saveDue, j.due[h] = true, time.AfterFunc(saveDelay, func() { j.saveAll(h) })
	}
}

// saveAll does what saveSoon has put off. Calls go on meanwhile.
func (j *journal) saveAll(h *history) {
	defer j.saving.Done()
	h.Lock()
	waiting := slices.Clone(h.waiting)
	h.Unlock()
	for _, d := range waiting {
		d.findNames()
	}
	h.Lock()
	h.indexWhile(func(d *digest) bool { return slices.Contains(waiting, d) })
	b := h.takeUnsaved()
	j.mu.Lock()
	delete(j.due, h)
	closed := j.closed
	j.mu.Unlock()
	h.saveDue = false
	if closed {
		h.index()
		maps.Copy(b.values, h.takeUnsaved().values)
	}
	j.saveSoon(h)
	h.Unlock()
	j.save(b)
}

// saveNow returns once b is saved, unless the store is slow.
func (j *journal) saveNow(b batch) {
	if len(b.values) == 0 {
		return
	}
	saved := make(chan struct{})
	j.mu.Lock()
	if j.closed {
		close(saved)
	} else {
		j.saving.Go(func() {
			j.save(b)
			close(saved)
		})
	}
	j.mu.Unlock()
	select {
	case <-saved:
	case <-time.After(savePatience):
	}
}

func (j *journal) save(b batch) {
	if len(b.values) == 0 {
		return
	}
	for _, chat := range b.chats {
		j.put(chatPrefix+chat, b.values)
		j.mark(chat)
	}
}

func (j *journal) put(bucket string, values map[string][]byte) {
	if err := j.store.PutAll(bucket, values); err != nil {
		slog.Warn("what this chat has read will not be remembered after a restart", "error", err)
	}
}

// mark notes that a chat is in use, and deletes those that have long been idle.
func (j *journal) mark(chat string) {
	const often = time.Hour
	j.mu.Lock()
	lately := time.Since(j.marked[chat]) < often
	if !lately {
		j.marked[chat] = time.Now()
	}
	j.mu.Unlock()
	if lately {
		return
	}
	chats, _ := j.store.All(chatsBucket) // then they are deleted another time
	stamp := func(ago time.Duration) string { return time.Now().Add(-ago).UTC().Format(time.RFC3339) }
	if string(chats[chat]) > stamp(often) {
		return
	}
	changes := map[string][]byte{chat: []byte(stamp(0))}
	for name, saved := range chats {
		if name == chat || string(saved) > stamp(KeepFor) {
			continue
		}
		values, _ := j.store.All(chatPrefix + name)
		for key := range values {
			values[key] = nil
		}
		j.put(chatPrefix+name, values)
		changes[name] = nil
	}
	j.put(chatsBucket, changes)
}

func (j *journal) close() {
	j.mu.Lock()
	j.closed = true
	due := maps.Clone(j.due)
	j.mu.Unlock()
	for h, timer := range due {
		if timer.Stop() {
			j.saveAll(h)
		}
	}
	j.saving.Wait()
}
