package confine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// syscallRequest is the kernel's seccomp_notif: a call that waits for the supervisor.
//
// Another thread can change the caller's memory and descriptors at any moment.
// So the supervisor copies what the call names, judges the copy, and makes the
// call itself. Only a call that is all numbers is ever let through.
type syscallRequest struct {
	id     uint64
	tid    uint32
	_      uint32
	number int32
	_      uint32
	_      uint64
	args   [6]uint64
}

// syscallResponse is the kernel's seccomp_notif_resp.
type syscallResponse struct {
	id    uint64
	_     int64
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
		r := new(syscallRequest)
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
	response := &syscallResponse{id: r.id}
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
	switch r.number {
	case unix.SYS_CONNECT:
		return r.withFile(func(socket int) error { return s.connect(r, socket) })
	case unix.SYS_LISTEN:
		return r.withFile(func(socket int) error { return listen(socket, r.int(1)) })
	case unix.SYS_FCHMOD:
		return r.withFile(func(file int) error { return s.chmod(file, r.int(1)) })
	case unix.SYS_FCHMODAT:
		return s.chmodPath(r, r.int(0), r.args[1], r.int(2))
	case unix.SYS_KILL:
		return kill(r)
	case unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO:
		return checkSignal(r.int(0))
	}
	return s.chmodPath(r, unix.AT_FDCWD, r.args[0], r.int(1)) // sysChmod, whose number means another call on arm64
}

func (r *syscallRequest) int(arg int) int { return int(int32(r.args[arg])) }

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
func (r *syscallRequest) open(dir int, name []byte) (int, error) {
	name, _, _ = bytes.Cut(name, []byte{0})
	full, caller := string(name), "/proc/"+strconv.Itoa(int(r.tid))
	switch rest, own := strings.CutPrefix(full, "/proc/self/"); {
	case full == "":
		return 0, unix.ENOENT
	case own:
		full = caller + "/" + rest
	case path.IsAbs(full):
	case dir == unix.AT_FDCWD:
		full = caller + "/cwd/" + full
	default:
		full = fmt.Sprintf("%s/fd/%d/%s", caller, dir, full)
	}
	return unix.Open(full, unix.O_PATH|unix.O_CLOEXEC, 0)
}

func fdPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func (s *supervisor) chmodPath(r *syscallRequest, dir int, address uint64, mode int) error {
	name, err := r.read(address, unix.PathMax)
	if err != nil {
		return err
	}
	file, err := r.open(dir, name)
	if err != nil {
		return err
	}
	defer unix.Close(file)
	return s.chmod(file, mode)
}

// chmod is here because Landlock does not govern modes.
func (s *supervisor) chmod(file, mode int) error {
	real, err := os.Readlink(fdPath(file))
	if err != nil || s.policy.Rules.For(real).Access != Write {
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
