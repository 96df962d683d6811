//go:build unix

package transport

import (
	"os"
	"syscall"
	"time"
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

// restoreBlocking undoes Pollable, for whoever else holds the same pipes. It
// first ends all use of them: a quickFile that blocked would freeze the process.
func restoreBlocking(streams ...any) {
	for _, stream := range streams {
		file, ok := stream.(*os.File)
		if !ok || file.SetDeadline(time.Now()) != nil {
			continue
		}
		_, _ = file.Read(nil) // each waits for the one under way
		_, _ = file.Write(nil)
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = syscall.SetNonblock(int(fd), false) })
		}
	}
}
