package configs

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"

	"spine/configs/internal/disk"
)

// ErrChanged says that a file is no longer as its editor read it.
var ErrChanged = errors.New("the file has changed on disk")

// Save is Replace for a config. It refuses one that is not valid, and a file
// that was trusted stays so.
func Save(path string, data, previous []byte) error {
	if _, err := Parse(path, data); err != nil {
		return err
	}
	if err := Replace(path, data, previous); err != nil {
		return err
	}
	return keepTrust(path, data, previous)
}

// Replace gives a file new content in one step, if it still holds previous, and
// fails with ErrChanged otherwise. A missing file holds nothing. A symlink stays
// one and a file keeps its mode; a new file is owner-only.
func Replace(path string, data, previous []byte) error {
	unlock, err := disk.Lock("edit")
	if err != nil {
		return err
	}
	defer unlock()
	current, err := disk.Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(Text(current), Text(previous)) {
		return fmt.Errorf("%s: %w", path, ErrChanged)
	}
	return disk.Replace(path, data)
}

// Rename is os.Rename, but on Windows it waits a moment for whoever has the file open.
func Rename(from, to string) error { return disk.Rename(from, to) }
