//go:build !windows

package ipc

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// maxSocketPath is the longest address that macOS takes; Linux takes a few bytes more.
const maxSocketPath = 103

// ListenSocket opens a socket that only this user may use. It gets its name only once it accepts, so that nobody takes it for stale.
func ListenSocket(path string) (net.Listener, error) {
	pending := strings.TrimSuffix(path, socketSuffix) + ".new"
	_ = os.Remove(pending)
	listener, err := byShortPath(pending, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := errors.Join(os.Chmod(pending, 0o600), os.Rename(pending, path)); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// DialSocket connects to what ListenSocket has opened.
func DialSocket(path string) (net.Conn, error) {
	return byShortPath(path, func(address string) (net.Conn, error) { return net.DialTimeout("unix", address, peerTimeout) })
}

// stale reports whether a dial failed because nothing listens any more.
func stale(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }

// byShortPath reaches a socket in a deep folder through a link that lasts for the call.
func byShortPath[T any](path string, use func(address string) (T, error)) (none T, err error) {
	if len(path) <= maxSocketPath {
		return use(path)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return none, err
	}
	private, err := os.MkdirTemp("/tmp", "spine") // $TMPDIR may be as deep
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(private)
	link := filepath.Join(private, "d")
	if err := os.Symlink(folder, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, filepath.Base(path)))
}

func restrict(folder string, mode os.FileMode) error {
	if mode.Perm()&0o077 == 0 {
		return nil
	}
	return os.Chmod(folder, 0o700)
}
