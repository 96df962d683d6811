package confine

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"runtime"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// syscallRequest is the kernel's seccomp_notif: a call that waits for the supervisor.
//
// Another thread can change the caller's memory and descriptors at any moment.
// So the supervisor copies what the call names, judges the copy, and makes the
// call itself. It lets through only a call that is all numbers, or that Landlock judges.
type syscallRequest struct {
	id     uint64
	tid    uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64

	// The kernel's part ends here.
	notifications int
	result        int64
}

// syscallResponse is the kernel's seccomp_notif_resp.
type syscallResponse struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// maxPending bounds the calls that are answered at once, since each may hold a thread.
const maxPending = 256

var errContinue = errors.New("the kernel makes the call")

func ioctl[T any](fd int, request uintptr, value *T) error {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(value)))
	return errorOf(errno)
}

func (s *supervisor) answer(notifications int) {
	pending := make(chan struct{}, maxPending)
	for {
		// Once the last process has gone, newer kernels fail the ioctl at once.
		ready := []unix.PollFd{{Fd: int32(notifications), Events: unix.POLLIN}}
		_, _ = unix.Poll(ready, -1)
		if ready[0].Revents&unix.POLLHUP != 0 {
			return
		}
		r := &syscallRequest{notifications: notifications}
		if ioctl(notifications, unix.SECCOMP_IOCTL_NOTIF_RECV, r) != nil { // its caller was interrupted
			continue
		}
		pending <- struct{}{}
		go func() {
			_ = ioctl(notifications, unix.SECCOMP_IOCTL_NOTIF_SEND, responseTo(r, s.perform(r))) // its caller may have gone
			<-pending
		}()
	}
}

func responseTo(r *syscallRequest, err error) *syscallResponse {
	response := &syscallResponse{id: r.id, value: r.result}
	errno, isErrno := errors.AsType[unix.Errno](err)
	switch {
	case errors.Is(err, errContinue):
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	case isErrno:
		response.errno = -int32(errno)
	case err != nil:
		response.errno = -int32(unix.EACCES)
	}
	return response
}

func (s *supervisor) perform(r *syscallRequest) error {
	r.modernize()
	switch r.number {
	case unix.SYS_CONNECT:
		return r.withFile(func(socket int) error { return s.connect(r, socket) })
	case unix.SYS_LISTEN:
		return r.withFile(func(socket int) error { return listen(socket, r.int(1)) })
	case unix.SYS_FCHMOD:
		return r.withFile(func(file int) error { return s.chmod(file, r.int(1)) })
	case unix.SYS_FCHMODAT:
		return s.chmodPath(r)
	case unix.SYS_KILL:
		return kill(r)
	case unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO:
		return checkSignal(r.int(0))
	}
	return s.create(r)
}

// modernize turns a call into the newest of its kind, which takes folders and flags.
func (r *syscallRequest) modernize() {
	const here = unix.AT_FDCWD & math.MaxUint32
	a := r.args
	as := func(number int32, args ...uint64) {
		r.number, r.args = number, [6]uint64{}
		copy(r.args[:], args)
	}
	if r.number == unix.SYS_RENAMEAT {
		as(unix.SYS_RENAMEAT2, a[:4]...)
	}
	if runtime.GOARCH != "amd64" {
		return
	}
	switch r.number {
	case sysChmod:
		as(unix.SYS_FCHMODAT, here, a[0], a[1])
	case sysOpen:
		as(unix.SYS_OPENAT, here, a[0], a[1], a[2])
	case sysCreat:
		as(unix.SYS_OPENAT, here, a[0], unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, a[1])
	case sysMkdir:
		as(unix.SYS_MKDIRAT, here, a[0], a[1])
	case sysMknod:
		as(unix.SYS_MKNODAT, here, a[0], a[1], a[2])
	case sysSymlink:
		as(unix.SYS_SYMLINKAT, a[0], here, a[1])
	case sysLink:
		as(unix.SYS_LINKAT, here, a[0], here, a[1])
	case sysRename:
		as(unix.SYS_RENAMEAT2, here, a[0], here, a[1])
	}
}

func (r *syscallRequest) int(arg int) int { return int(int32(r.args[arg])) }

// text copies the path that an argument points to. What cannot be read is "", which names nothing.
func (r *syscallRequest) text(arg int) string {
	data, _ := r.read(r.args[arg], unix.PathMax)
	return unix.ByteSliceToString(data)
}

// returnFile gives the caller a copy of a descriptor as the result of its call.
func (r *syscallRequest) returnFile(fd, flags int) error {
	request := struct { // the kernel's seccomp_notif_addfd
		id                      uint64
		_, source, _, openFlags uint32
	}{id: r.id, source: uint32(fd), openFlags: uint32(flags)}
	theirs, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(r.notifications), unix.SECCOMP_IOCTL_NOTIF_ADDFD, uintptr(unsafe.Pointer(&request)))
	if errno == 0 {
		r.result = int64(theirs)
	}
	return errorOf(errno)
}

// read copies the caller's memory, as far as it is mapped.
func (r *syscallRequest) read(address uint64, size int) ([]byte, error) {
	data := make([]byte, size)
	local := []unix.Iovec{{Base: &data[0]}}
	local[0].SetLen(size)
	count, err := unix.ProcessVMReadv(int(r.tid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: size}}, 0)
	return data[:max(0, count)], err
}

// withFile gives use a copy of the descriptor in the first argument.
func (r *syscallRequest) withFile(use func(fd int) error) error {
	process, err := unix.PidfdOpen(statusField(int(r.tid), "Tgid"), 0)
	if err != nil {
		return err
	}
	defer unix.Close(process)
	fd, err := unix.PidfdGetfd(process, r.int(0), 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

// open finds a path as the caller would. Whatever it finds is judged by its real path.
// It follows no link in /proc but to the caller's files, since others lead to the supervisor's.
func (r *syscallRequest) open(dir int, name string, flags int) (int, error) {
	start := fmt.Sprintf("/proc/%d/fd/%d", r.tid, dir)
	if dir == unix.AT_FDCWD || path.IsAbs(name) {
		start = fmt.Sprintf("/proc/%d/cwd", r.tid)
	}
	rest, byDescriptor := strings.CutPrefix(name, "/proc/self/fd/")
	if byDescriptor {
		var number string
		number, name, _ = strings.Cut(rest, "/")
		start = fmt.Sprintf("/proc/%d/fd/%s", r.tid, number)
	}
	from, err := unix.Open(start, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil || byDescriptor && name == "" {
		return from, err
	}
	defer unix.Close(from)
	return unix.Openat2(from, name, &unix.OpenHow{Flags: uint64(flags) | unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS})
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// pathOf returns the real path of a descriptor, or "".
func pathOf(fd int) string {
	real, _ := os.Readlink(fdPath(fd))
	return real
}

func (s *supervisor) chmodPath(r *syscallRequest) error {
	file, err := r.open(r.int(0), r.text(1), 0)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	return s.chmod(file, r.int(2))
}

// chmod is here because Landlock does not govern modes.
func (s *supervisor) chmod(file, mode int) error {
	if s.policy.Rules.For(pathOf(file)).Access != Write {
		return unix.EACCES
	}
	return unix.Chmod(fdPath(file), uint32(mode)&^unix.S_ISUID)
}

// listen allows only a socket in the file system: without a network namespace,
// anybody could connect to another.
func listen(socket, backlog int) error {
	address, err := unix.Getsockname(socket)
	if err != nil {
		return err
	}
	if named, ok := address.(*unix.SockaddrUnix); !ok || named.Name == "" || named.Name[0] == '@' {
		return unix.EACCES
	}
	return unix.Listen(socket, backlog)
}

func kill(r *syscallRequest) error {
	pid := r.int(0)
	if pid > 0 {
		return checkSignal(pid)
	}
	group := -pid
	if pid == 0 {
		group, _ = unix.Getpgid(int(r.tid))
	}
	if group <= 1 || group != os.Getpid() && !isInside(group) {
		return denial(-group)
	}
	return unix.Kill(-group, unix.Signal(r.int(1)))
}

func checkSignal(tid int) error {
	if isInside(tid) {
		return errContinue
	}
	return denial(tid)
}

// denial keeps ESRCH for what has gone, which is how programs learn that a child has.
func denial(pid int) error {
	if errors.Is(unix.Kill(pid, 0), unix.ESRCH) {
		return unix.ESRCH
	}
	return unix.EPERM
}

// isInside reports whether a thread descends from the supervisor, which adopts every orphan.
func isInside(tid int) bool {
	for tid > 1 {
		tid = statusField(tid, "PPid")
		if tid == os.Getpid() {
			return true
		}
	}
	return false
}
