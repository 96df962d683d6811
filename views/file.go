package views

import (
	"errors"
	"io"
	"os"
	"syscall"
)

// maxFileSize bounds what the cockpit reads from disk, and each side of a diff.
const maxFileSize = 4 << 20

var errTooLarge = errors.New("it is over 4 MiB")

// readSmallFile reads no device and waits on no pipe, even if one takes the file's place meanwhile.
func readSmallFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if opened, err := file.Stat(); err != nil || !opened.Mode().IsRegular() {
		return nil, errors.New("it is being replaced")
	}
	data, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if len(data) > maxFileSize {
		return nil, errTooLarge
	}
	return data, err
}
