package ipc

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/user"

	"github.com/Microsoft/go-winio"

	"spine/configs"
)

// ListenSocket opens a pipe that only this user may use. Pipes have no folder, so the
// file at path names it; the name is random, so that nobody can take it first.
func ListenSocket(path string) (net.Listener, error) {
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	name := `\\.\pipe\spine-` + rand.Text()
	listener, err := winio.ListenPipe(name, &winio.PipeConfig{
		SecurityDescriptor: "D:P(A;;GA;;;" + me.Uid + ")",
		InputBufferSize:    64 << 10,
		OutputBufferSize:   64 << 10,
	})
	if err != nil {
		return nil, err
	}
	// The pipe's first instance only holds its name. Windows lets nobody open it, but
	// Wine would hand it to the first visitor, who would wait there for ever.
	if first, err := os.OpenFile(name, os.O_RDWR, 0); err == nil {
		first.Close()
	}
	if err := errors.Join(os.WriteFile(path+".new", []byte(name), 0o600), configs.Rename(path+".new", path)); err != nil {
		listener.Close()
		return nil, err
	}
	return listener, nil
}

// DialSocket connects to what ListenSocket has opened.
func DialSocket(path string) (net.Conn, error) {
	name, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return winio.DialPipe(string(name), new(peerTimeout))
}

// stale reports whether a dial failed because nothing listens any more.
func stale(err error) bool { return errors.Is(err, fs.ErrNotExist) }

// restrict has nothing to do: each pipe has an access list of its own.
func restrict(string, os.FileMode) error { return nil }

// peerAccount need not ask: a pipe's access list admits only its owner.
func peerAccount(net.Conn) (string, error) { return OwnAccount(), nil }
