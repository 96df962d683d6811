package stateguard

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// ownWrite stands for the start of a read where the session wrote the file itself.
const ownWrite = math.MaxUint64

// view is what one session knows of files.
type view struct {
	inherit    sync.Once
	afterWrite sync.Mutex    // keeps parallel writes from recording their results out of order
	notified   atomic.Uint64 // how many of the manifest's changes it has been checked against

	mu     sync.Mutex
	files  *simplelru.LRU[string, *knownFile]
	writes uint64 // how many of its writes have begun or ended
}

// knownFile is the state of a file that a session last read or wrote.
type knownFile struct {
	sum    localfs.Sum
	told   localfs.Sum // the state that the model last heard of
	unread bool        // the session only wrote it, so it gets no notice
	// weak says that only an earlier session saw it, or that this one only edited it.
	// The model may hold a whole copy, but cannot be relying on one line of it.
	weak bool

	sight   sight
	shown   coverage    // of sum, while some of it is unseen
	pending func() bool // if not nil, reports whether pages of it remain to be read

	writing int    // the session's own writes in flight
	written uint64 // view.writes at the last of them
	builtin string // the last call of the client's own tools that found it as the session knew it
}

// sight is how much of a file a session has seen. From changedUnseen on, it may not replace the file.
type sight uint8

const (
	seenSome      sight = iota // and nobody else has changed it
	seenAll                    // but for its own edits
	changedUnseen              // someone else has changed it, and it has not been seen whole since
	pagesUnseen                // spine shortened it
)

func (f *knownFile) unseen() bool { return f.sight >= changedUnseen }

// known is a file that a write names and the session has read or written whole.
type known struct {
	*knownFile
	path  string
	since uint64 // view.writes when it was looked up
}

func viewOf(session *call.Session) *view { return call.State[view](session) }

// lock also makes the zero value usable.
func (v *view) lock() {
	v.mu.Lock()
	if v.files == nil {
		v.files = newLRU[*knownFile]()
	}
}

// newLRU returns a cache that only trim bounds, since a reload may change the limit.
func newLRU[V any]() *simplelru.LRU[string, V] {
	cache, _ := simplelru.NewLRU[string, V](math.MaxInt, nil) // fails only for a size below one
	return cache
}

func trim[V any](cache *simplelru.LRU[string, V], limit int) {
	for cache.Len() > limit {
		cache.RemoveOldest()
	}
}

// mark returns the start of a read, for record.
func (v *view) mark() uint64 {
	v.lock()
	defer v.mu.Unlock()
	return v.writes
}

// observation is what a read or a write shows of a file. The zero sum says that there is none.
type observation struct {
	sum       localfs.Sum
	began     uint64          // from mark, or ownWrite
	part      func() coverage // set for a partial read
	shortened bool            // by spine
	pending   func() bool     // reports whether pages of the whole file remain to be read
	authored  bool            // the session gave all of its content
}

// lasting returns the sum that later proxies should go by.
func (f *knownFile) lasting() localfs.Sum {
	if f.unseen() {
		return uncertain
	}
	return f.sum
}

// catchUp notes that the last page has been read, if it has.
func (f *knownFile) catchUp() {
	if f.pending != nil && !f.pending() {
		f.sight, f.pending = seenAll, nil
	}
}

// record notes an observation, and returns the lasting sum and whether that is
// news. A read gives way to a write of the session's own that overlapped it.
func (v *view) record(path string, seen observation, limit int) (sum localfs.Sum, news bool) {
	v.lock()
	defer v.mu.Unlock()
	file, ok := v.files.Get(path)
	isRead := seen.began != ownWrite
	switch {
	case ok && isRead && (file.writing > 0 || file.written > seen.began):
		return sum, false
	case seen.sum == localfs.Sum{}:
		return sum, v.files.Remove(path)
	case !ok:
		file = &knownFile{sum: seen.sum, unread: true, weak: true}
		v.files.Add(path, file)
		trim(v.files, limit)
	}
	before, wasWeak := file.lasting(), file.weak
	file.catchUp()
	if file.sum != seen.sum {
		file.shown = coverage{}
		if isRead {
			file.sight, file.pending = max(file.sight, changedUnseen), nil
		}
	}
	if seen.shortened && file.sight != seenAll {
		file.sight, file.pending = pagesUnseen, seen.pending
	}
	switch {
	case seen.authored, isRead && seen.part == nil:
		file.sight = seenAll
	case isRead && file.unseen():
		file.shown = file.shown.plus(seen.part())
		if file.shown.whole() {
			file.sight = seenAll
		}
	}
	file.sum, file.told = seen.sum, seen.sum
	file.unread, file.weak = file.unread && !isRead, file.weak && !isRead && !seen.authored
	return file.lasting(), wasWeak || file.lasting() != before
}

// rename gives a file's record to its new name, and returns its lasting sum.
func (v *view) rename(from, to string) (sum localfs.Sum) {
	v.lock()
	defer v.mu.Unlock()
	file, ok := v.files.Peek(from)
	if !ok {
		v.files.Remove(to)
		return sum
	}
	v.files.Remove(from)
	v.files.Add(to, file)
	return file.lasting()
}

// adopt adds what the client read before a restart, under what it has read since.
func (v *view) adopt(sums map[string]localfs.Sum, limit int) {
	v.lock()
	defer v.mu.Unlock()
	for path, sum := range sums {
		if !v.files.Contains(path) && v.files.Len() < limit {
			v.files.Add(path, &knownFile{sum: sum, unread: true, weak: true})
		}
	}
}

// known returns those of paths that the session has read or written whole.
func (v *view) known(paths []string) (files []known) {
	v.lock()
	defer v.mu.Unlock()
	for _, path := range paths {
		if file, ok := v.files.Peek(path); ok {
			files = append(files, known{file, path, v.writes})
		}
	}
	return files
}

// verdict says whether a call may change a file.
type verdict int

const (
	admitted verdict = iota
	changedSince
	seenInPart
	pagesUnread
)

// admit judges a change to a file that is now in this state. A move loses nothing,
// nor does an edit that relies on no earlier read; the file then counts as unseen.
func (v *view) admit(file known, now version, change call.File) verdict {
	stale := v.isStale(file, now)
	v.lock()
	defer v.mu.Unlock()
	replaces := change.Op == call.OpOverwrite || change.Op == call.OpCreate
	file.catchUp()
	switch {
	case stale && change.MovedTo == "" && (replaces || !file.weak):
		return changedSince
	case file.sight == pagesUnseen && replaces && now.IsFile():
		return pagesUnread
	case file.unseen() && replaces && now.IsFile():
		return seenInPart
	}
	if stale {
		file.sight, file.pending = max(file.sight, changedUnseen), nil
	}
	return admitted
}

// hasUnreadPages reports whether a file that is still in this state was shown only in part.
func (v *view) hasUnreadPages(file known, now version) bool {
	v.lock()
	defer v.mu.Unlock()
	file.catchUp()
	return file.sight == pagesUnseen && file.sum == now.Sum
}

// isStale reports whether someone else has changed a file. While a write of the
// session's own is under way, which has passed this check, a change is put down to that.
func (v *view) isStale(file known, now version) bool {
	v.lock()
	defer v.mu.Unlock()
	return now.Sum != file.sum && (now.IsFile() || !file.unread) && file.writing == 0 && file.written <= file.since
}

// tell reports whether the model has yet to hear of this state, as it now will.
func (v *view) tell(file known, now version) bool {
	v.lock()
	defer v.mu.Unlock()
	news := file.told != now.Sum && !file.unread
	file.told = now.Sum
	return news
}

// writing adds delta to the writes in flight on files.
func (v *view) writing(files []known, delta int) {
	v.lock()
	defer v.mu.Unlock()
	v.writes++
	for _, file := range files {
		file.writing += delta
		file.written = v.writes
	}
}

// inside returns the session's files that lie in any of folders.
func (v *view) inside(folders []string) []string {
	if len(folders) == 0 {
		return nil
	}
	v.lock()
	defer v.mu.Unlock()
	return slices.DeleteFunc(v.files.Keys(), func(path string) bool { return !localfs.WithinAny(path, folders) })
}
