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
	sum     localfs.Sum
	told    localfs.Sum // the state that the model last heard of
	unread  bool        // the session only wrote it, so no notice or later proxy hears of it
	writing int         // the session's own writes in flight
	written uint64      // view.writes at the last of them
}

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

// record notes a state, and reports whether it is news. A read gives way to a
// write of the session's own that overlapped it.
func (v *view) record(path string, sum localfs.Sum, began uint64, limit int) bool {
	v.lock()
	defer v.mu.Unlock()
	file, ok := v.files.Get(path)
	switch {
	case ok && began != ownWrite && (file.writing > 0 || file.written > began):
		return false
	case sum == localfs.Sum{}:
		return v.files.Remove(path)
	case !ok:
		file = &knownFile{}
		v.files.Add(path, file)
		trim(v.files, limit)
	}
	news := file.sum != sum || file.unread
	file.sum, file.told, file.unread = sum, sum, file.unread && began == ownWrite
	return news && !file.unread
}

// authored notes a file that the session has written whole, unless it knows it already.
func (v *view) authored(path string, sum localfs.Sum, limit int) {
	v.lock()
	defer v.mu.Unlock()
	if !v.files.Contains(path) {
		v.files.Add(path, &knownFile{sum: sum, unread: true})
		trim(v.files, limit)
	}
}

// adopt adds what the client read before a restart, under what it has read since.
func (v *view) adopt(sums map[string]localfs.Sum, limit int) {
	v.lock()
	defer v.mu.Unlock()
	for path, sum := range sums {
		if !v.files.Contains(path) && v.files.Len() < limit {
			v.files.Add(path, &knownFile{sum: sum, told: sum})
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

// sumOf returns what the session last saw of a file, or zero.
func (v *view) sumOf(path string) (sum localfs.Sum) {
	v.lock()
	defer v.mu.Unlock()
	if file, ok := v.files.Peek(path); ok {
		sum = file.sum
	}
	return sum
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
