//go:build unix

package transport

import (
	"os"
	"syscall"
)

// Pollable returns a standard stream in a form that Go's poller serves, if it
// is a pipe or a socket. A blocking read keeps its thread, and each message
// would then wait for another one to wake.
func Pollable(stream *os.File) *os.File {
	info, err := stream.Stat()
	if err != nil || info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
		return stream
	}
	fd, err := syscall.Dup(int(stream.Fd()))
	if err != nil {
		return stream
	}
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true) // if it fails, the stream just blocks
	return os.NewFile(uintptr(fd), stream.Name())
}
