package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"
)

// journalTail is the most of a journal that is read at once. The database has
// long had whatever precedes it.
const journalTail = 64 << 10

// journal tells the other processes on this machine each new total of a budget
// at once, where the database takes some milliseconds. It is a file of JSON
// lines for each minute. Totals only rise, so it needs no lock, and a line that
// is lost or read twice does no harm.
type journal struct {
	prefix string // of its files

	mu     sync.Mutex // guards the rest
	minute int64      // 0 until the first read: without a limit, nothing is written
	file   *os.File   // nil if it cannot be opened
	offset int64
	buffer []byte
	closed bool
}

func journalPrefix(dir, trail string) string {
	return filepath.Join(dir, fmt.Sprintf("%.8x-", sha256.Sum256([]byte(trail))))
}

func (j *journal) write(s spent, l *ledger) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.minute == 0 {
		return
	}
	j.rotate(l)
	line, _ := json.Marshal(s)              // strings and a number always encode
	_, _ = j.file.Write(append(line, '\n')) // the database will tell them
}

// read passes on to l the lines that are new.
func (j *journal) read(l *ledger) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.rotate(l)
	j.drain(l)
}

func (j *journal) drain(l *ledger) {
	size, err := j.file.Seek(0, io.SeekEnd)
	if err != nil || size <= j.offset {
		return
	}
	j.offset = max(j.offset, size-journalTail)
	n, _ := j.file.ReadAt(j.buffer[:size-j.offset], j.offset)
	lines := j.buffer[:bytes.LastIndexByte(j.buffer[:n], '\n')+1]
	j.offset += int64(len(lines))
	own := []byte(l.process)
	for line := range bytes.Lines(lines) {
		var s spent
		if !bytes.Contains(line, own) && json.Unmarshal(line, &s) == nil {
			l.merge(s)
		}
	}
}

// rotate moves on to the present minute's file, by way of the one before it.
func (j *journal) rotate(l *ledger) {
	now := time.Now().Unix() / 60
	if now == j.minute || j.closed {
		return
	}
	if j.buffer == nil {
		j.buffer = make([]byte, journalTail)
	}
	if j.minute != now-1 {
		_ = j.open(now-1, 0) // there is none if nothing was spent
	}
	j.drain(l)
	_ = os.MkdirAll(filepath.Dir(j.prefix), 0o700) // opening reports it
	if err := j.open(now, os.O_CREATE); err != nil {
		slog.Warn("other proxies learn late what this one spends", "error", err)
	}
	entries, _ := os.ReadDir(filepath.Dir(j.prefix))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 2*time.Minute {
			_ = os.Remove(filepath.Join(filepath.Dir(j.prefix), entry.Name())) // another process may be first
		}
	}
}

func (j *journal) open(minute int64, flag int) (err error) {
	j.file.Close()
	j.minute, j.offset = minute, 0
	j.file, err = os.OpenFile(j.prefix+strconv.FormatInt(minute, 10), os.O_RDWR|os.O_APPEND|flag, 0o600)
	return err
}

func (j *journal) close() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.closed = true
	j.file.Close()
}
