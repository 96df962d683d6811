package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"

	"github.com/gofrs/flock"
	"github.com/rogpeppe/go-internal/robustio"
)

// Lock waits until no other process or goroutine of this user holds name.
func Lock(name string) (unlock func(), err error) {
	dir := UserDirs().Data
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(filepath.Join(dir, name+".lock"))
	return func() { lock.Close() }, lock.Lock()
}

// Replace gives path new content in one step, so that no reader sees a part of
// it. A symlink stays one and a file keeps its mode; a new file is owner-only.
func Replace(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	if old, missing := os.Stat(path); missing == nil {
		err = next.Chmod(old.Mode().Perm())
	}
	_, written := next.Write(data)
	if err := errors.Join(err, written, next.Sync(), next.Close()); err != nil {
		return err
	}
	err = Rename(next.Name(), path)
	if errors.Is(err, syscall.EBUSY) { // a file that is mounted into a container can only be written in place
		return os.WriteFile(path, data, 0o600)
	}
	return err
}

// Rename is os.Rename. Windows renames over no file that is open, so there it
// waits up to two seconds for a reader, such as another spine or a virus scanner.
func Rename(from, to string) error {
	err := robustio.Rename(from, to)
	if runtime.GOOS == "windows" && robustio.IsEphemeralError(err) && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is open in another program, or read-only: %w", to, errors.Unwrap(err))
	}
	return err
}

// Read is os.ReadFile. On Windows it waits for a Rename that is under way.
func Read(path string) ([]byte, error) { return robustio.ReadFile(path) }
