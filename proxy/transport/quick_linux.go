package transport

import (
	"io"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// quickFile reads and writes a pipe that never blocks, without telling Go's
// scheduler. Each ordinary system call of an idle process first wakes the
// scheduler's monitor thread, which costs more than the call: this file saves
// about a tenth of the time of a call of 16 KiB in `make bench`.
type quickFile struct {
	raw   syscall.RawConn
	widen func() // once
}

// A pipe is widened only once a message has filled it, since all of a user's
// pipes share one allowance. A large message then takes fewer turns of each process.
const (
	usualPipe = 64 << 10
	widePipe  = 1 << 20
)

// quick returns stream as a quickFile if it is a file or a socket that never blocks.
func quick[T any](stream T) T {
	file, ok := any(stream).(syscall.Conn)
	if !ok {
		return stream
	}
	raw, err := file.SyscallConn()
	flags := 0
	if err != nil || raw.Control(func(fd uintptr) { flags, _ = unix.FcntlInt(fd, unix.F_GETFL, 0) }) != nil || flags&unix.O_NONBLOCK == 0 {
		return stream
	}
	widen := func() {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, widePipe) }) // a socket stays as it is
	}
	return any(quickFile{raw, sync.OnceFunc(widen)}).(T)
}

// transfer makes one read or write, once await finds the file ready.
func transfer(await func(func(uintptr) bool) error, call uintptr, p []byte) (int, error) {
	var n uintptr
	var errno syscall.Errno
	err := await(func(fd uintptr) bool {
		n, _, errno = syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(p))), uintptr(len(p)))
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = errno
	}
	if err != nil {
		return 0, err
	}
	return int(n), nil
}

func (f quickFile) Read(p []byte) (int, error) {
	n, err := transfer(f.raw.Read, syscall.SYS_READ, p)
	if n == 0 && err == nil && len(p) > 0 {
		err = io.EOF
	}
	if n >= usualPipe {
		f.widen()
	}
	return n, err
}

func (f quickFile) Write(p []byte) (written int, err error) {
	if len(p) > usualPipe {
		f.widen()
	}
	for n := 0; written < len(p) && err == nil; written += n {
		n, err = transfer(f.raw.Write, syscall.SYS_WRITE, p[written:])
	}
	return written, err
}

// TryWrite implements wire.Eager.
func (f quickFile) TryWrite(p []byte) int {
	n, _ := transfer(func(try func(uintptr) bool) error { return f.raw.Control(func(fd uintptr) { try(fd) }) }, syscall.SYS_WRITE, p)
	return n
}
