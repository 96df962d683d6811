package stateguard

import (
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/fsnotify/fsnotify"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"spine/proxy/localfs"
)

const (
	// maxWatches is how many files are watched, the most recently used. Folders
	// never are: on macOS that costs a descriptor for each file inside.
	maxWatches = 512
	maxLog     = 4096
)

// version is a state of a file, with a number that rises when its content changes.
type version struct {
	localfs.Snapshot
	number int
}

// manifest holds the latest version of each file that a session has read. It
// starts to watch at its first use.
type manifest struct {
	changes atomic.Uint64 // how many paths have ever been added to log
	limit   atomic.Int64  // on files

	mu      sync.Mutex
	files   *simplelru.LRU[string, version]
	watches *simplelru.LRU[string, struct{}]
	watcher *fsnotify.Watcher // nil if the system has none to give
	log     []string          // the latest files that may have changed
}

// glance returns the version of a file now, and trusts a stamp that has not changed.
func (m *manifest) glance(path string) version { return m.look(path, false) }

// reread returns the version of a file now, and trusts no stamp.
func (m *manifest) reread(path string) version { return m.look(path, true) }

func (m *manifest) look(path string, reread bool) version {
	m.mu.Lock()
	if m.files == nil {
		m.start()
	}
	previous, _ := m.files.Peek(path)
	_, watched := m.watches.Get(path)
	m.mu.Unlock()
	if !watched {
		m.watch(path)
	}
	if reread {
		previous = version{}
	}
	now := version{Snapshot: localfs.Take(path, previous.Snapshot)}

	m.mu.Lock()
	defer m.mu.Unlock()
	previous, listed := m.files.Peek(path)
	now.number = previous.number
	if now.Sum != previous.Sum {
		now.number++
		if listed {
			m.changed(path)
		}
	}
	if listed || now.IsFile() {
		m.files.Add(path, now)
		trim(m.files, int(m.limit.Load()))
	}
	return now
}

// start needs m.mu.
func (m *manifest) start() {
	m.files, m.watches = newLRU[version](), newLRU[struct{}]()
	var err error
	m.watcher, err = fsnotify.NewWatcher()
	if err != nil {
		slog.Warn("changed files will be noticed only when they are written", "error", err)
		return
	}
	go m.listen(m.watcher)
}

// watch never holds m.mu while it calls the watcher, which may be waiting for listen.
func (m *manifest) watch(path string) {
	if stamp, exists := localfs.StampOf(path); m.watcher == nil || !exists || !stamp.Mode.IsRegular() {
		return
	}
	m.mu.Lock()
	m.watches.Add(path, struct{}{})
	oldest := ""
	if m.watches.Len() > maxWatches {
		oldest, _, _ = m.watches.RemoveOldest()
	}
	m.mu.Unlock()
	if oldest != "" {
		_ = m.watcher.Remove(oldest)
	}
	_ = m.watcher.Add(path) // a file that cannot be watched is still checked at a write
}

// listen gives up a watch at its first event, and the next look sets a new one.
// So a busy log costs nothing, and a file that was saved by rename is followed.
func (m *manifest) listen(watcher *fsnotify.Watcher) {
	for {
		select {
		case event, open := <-watcher.Events:
			if !open {
				return
			}
			go m.expire(event.Name)
		case <-watcher.Errors:
		}
	}
}

func (m *manifest) expire(path string) {
	_ = m.watcher.Remove(path)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watches.Remove(path)
	m.changed(path)
}

// changed needs m.mu.
func (m *manifest) changed(path string) {
	m.log = append(m.log[max(0, len(m.log)+1-maxLog):], path)
	m.changes.Add(1)
}

// since returns the files that may have changed after the first n changes, and the new n.
func (m *manifest) since(n uint64) ([]string, uint64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.changes.Load()
	paths := slices.Clone(m.log[len(m.log)-int(min(now-n, uint64(len(m.log)))):])
	slices.Sort(paths)
	return slices.Compact(paths), now
}

func (m *manifest) close() {
	m.mu.Lock()
	watcher := m.watcher
	m.mu.Unlock()
	if watcher != nil {
		watcher.Close()
	}
}
