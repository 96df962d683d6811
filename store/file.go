package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// createPrivate makes sure that only its owner can read the file. SQLite gives
// its other files the same mode. An existing file is not opened, because
// closing it would drop the locks that this process holds on it.
func createPrivate(path string) error {
	if info, err := os.Stat(path); err == nil {
		if mode := info.Mode(); mode.IsRegular() && mode&0o077 != 0 {
			_ = os.Chmod(path, mode&^0o077) // another user's file may still be read
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if _, err := os.Stat(path + "-shm"); err == nil {
		// It is left from a store that was moved aside, and may be in use still.
		// Sharing it would corrupt the new one.
		lock := flock.New(path + "-lock")
		if err := lock.Lock(); err != nil {
			return err
		}
		defer lock.Close()
		if _, err := os.Stat(path); err != nil { // no other process was first
			_ = os.Remove(path + "-shm") // one that stays is reported on opening
		}
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

var errMoved = errors.New("it was moved, replaced or deleted while spine ran; restart spine")

// openedFile notices when the store's path no longer leads to it. SQLite would
// go on writing rows that nobody can read. Putting it back is no cure, since
// other processes may have begun another log for it meanwhile.
type openedFile struct {
	info   fs.FileInfo
	looked time.Time
	err    error
}

// stillAt looks once in flushDelay at most, so that a rush of commits does not pay for it.
func (f *openedFile) stillAt(path string) error {
	if time.Since(f.looked) >= flushDelay {
		f.looked = time.Now()
		if now, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(f.info, now) {
			f.err = errMoved
		}
	}
	return f.err
}
