package store

import (
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

const (
	syncDelay = time.Second // a power cut loses no commit older than this
	walPages  = 2000        // the size at which the log starts over
)

// checkpointer flushes SQLite's write-ahead log to the disk and keeps it short,
// away from the commits that fill it.
type checkpointer struct {
	db *sqliteDB
	// durable, if set, is called after each flush with what mark was before it.
	durable func(mark int64)
	mark    atomic.Int64

	// db.mu guards these.
	timer *time.Timer
	pages int // written since the timer last fired, roughly

	working sync.Mutex
	stopped bool
}

// committed notes a commit. The caller holds db.mu.
func (w *checkpointer) committed(rows int) {
	before := w.pages
	w.pages += 3 + rows/8
	switch {
	case w.timer == nil:
		w.timer = time.AfterFunc(syncDelay, w.maintain)
	case before == 0:
		w.timer.Reset(syncDelay)
	case before < walPages && w.pages >= walPages:
		w.timer.Reset(0)
	}
}

func (w *checkpointer) maintain() {
	w.working.Lock()
	defer w.working.Unlock()
	if w.stopped {
		return
	}
	w.db.mu.Lock()
	w.pages = 0
	w.db.mu.Unlock()
	w.flush()
	// A log that is written without pause is never copied to its end, so
	// commits wait while the little that came meanwhile is copied.
	if w.checkpoint("PASSIVE") >= walPages {
		w.db.mu.Lock()
		defer w.db.mu.Unlock()
		w.checkpoint("RESTART")
	}
}

// checkpoint copies the log into the database, and returns its size in pages.
func (w *checkpointer) checkpoint(mode string) (pages int) {
	var busy, copied int
	if err := w.db.pool.QueryRow("PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &pages, &copied); err != nil {
		slog.Warn("cannot checkpoint the store", "error", explain(w.db, err))
	}
	return pages
}

func (w *checkpointer) flush() {
	mark := w.mark.Load()
	file, err := os.OpenFile(w.db.path+"-wal", os.O_RDWR, 0)
	if err != nil {
		return
	}
	defer file.Close()
	if file.Sync() == nil && mark > 0 {
		w.durable(mark)
	}
}

// stop flushes once more. No commit may follow.
func (w *checkpointer) stop() {
	w.working.Lock()
	defer w.working.Unlock()
	w.stopped = true
	if w.timer == nil {
		return
	}
	w.timer.Stop()
	w.flush()
	// Processes that end within syncDelay would otherwise let it grow for ever.
	if info, err := os.Stat(w.db.path + "-wal"); err == nil && info.Size() > walPages*pageSize {
		w.checkpoint("PASSIVE")
	}
}
