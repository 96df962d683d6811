package confine

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// filter is a seccomp program. The first of its rules that matches decides.
type filter []unix.SockFilter

// condition tests 32 bits of a call: that value is what mask leaves of them, or is not.
type condition struct {
	offset, mask, value uint32
	not                 bool
}

// Where the kernel's seccomp_data has its fields. Both architectures are little-endian.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

func masked(arg, mask, value uint32) condition {
	return condition{offset: argsOffset + 8*arg, mask: mask, value: value}
}
func is(arg, value uint32) condition    { return masked(arg, ^uint32(0), value) }
func hasFlag(arg, bit uint32) condition { return masked(arg, bit, bit) }

func not(c condition) condition {
	c.not = true
	return c
}

func (f *filter) when(action uint32, conditions ...condition) {
	for i, c := range conditions {
		skip := uint8(3*(len(conditions)-1-i) + 1)
		jump := unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: c.value, Jf: skip}
		if c.not {
			jump.Jt, jump.Jf = skip, 0
		}
		*f = append(*f, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: c.offset},
			unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: c.mask}, jump)
	}
	*f = append(*f, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
}

func (f *filter) on(number, action uint32, conditions ...condition) {
	f.when(action, append([]condition{{offset: numberOffset, mask: ^uint32(0), value: number}}, conditions...)...)
}

// each gives one action to several calls, in few instructions: the kernel tries the program on every number as it loads it.
func (f *filter) each(action uint32, numbers ...uint32) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: numberOffset})
	for i, number := range numbers {
		*f = append(*f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: number, Jt: uint8(len(numbers) - i)})
	}
	*f = append(*f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: 1}, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action})
}

const (
	refuse    = unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)
	absent    = unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS) // programs fall back to an older call
	unoffered = unix.SECCOMP_RET_ERRNO | uint32(unix.EOPNOTSUPP)
	noFamily  = unix.SECCOMP_RET_ERRNO | uint32(unix.EAFNOSUPPORT)
	notify    = unix.SECCOMP_RET_USER_NOTIF // the supervisor makes the call instead

	x32Bit   = 0x40000000
	typeMask = 0xf // of a socket's type, without its flags

	// The calls that amd64 has and arm64 lacks.
	sysOpen, sysRename, sysMkdir, sysCreat, sysLink, sysSymlink = 2, 82, 83, 85, 86, 88
	sysChmod, sysChown, sysLchown, sysMknod                     = 90, 92, 94, 133
	// The ioctls that name a process to be signalled.
	fioSetOwn = 0x8901
)

func (p Policy) filter() (f filter) {
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	f.when(absent, not(condition{offset: archOffset, mask: ^uint32(0), value: arch}))
	f.when(absent, condition{offset: numberOffset, mask: x32Bit, value: x32Bit})

	f.each(refuse,
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
		unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT, unix.SYS_FANOTIFY_INIT, unix.SYS_SYSLOG,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
		unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
		unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER) // its calls pass no filter
	// A user namespace would bring capabilities back. clone3 hides its flags in memory.
	f.on(unix.SYS_UNSHARE, refuse, hasFlag(0, unix.CLONE_NEWUSER))
	f.on(unix.SYS_CLONE, refuse, hasFlag(0, unix.CLONE_NEWUSER))
	f.each(absent, unix.SYS_CLONE3)
	// A later listener would be asked instead of the supervisor.
	f.on(unix.SYS_SECCOMP, refuse, hasFlag(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER))
	// These type into the user's terminal.
	f.on(unix.SYS_IOCTL, refuse, is(1, unix.TIOCSTI))
	f.on(unix.SYS_IOCTL, refuse, is(1, unix.TIOCLINUX))

	f.each(notify, unix.SYS_CONNECT)
	f.on(unix.SYS_SOCKET, noFamily, not(is(0, unix.AF_UNIX)), not(is(0, unix.AF_INET)), not(is(0, unix.AF_INET6)), not(is(0, unix.AF_NETLINK)))
	// Datagrams and TCP Fast Open reach an address without connect.
	for _, number := range []uint32{unix.SYS_SOCKET, unix.SYS_SOCKETPAIR} {
		f.on(number, refuse, is(0, unix.AF_UNIX), not(masked(1, typeMask, unix.SOCK_STREAM)), not(masked(1, typeMask, unix.SOCK_SEQPACKET)))
	}
	f.on(unix.SYS_SOCKETPAIR, noFamily, not(is(0, unix.AF_UNIX)))
	f.on(unix.SYS_SENDTO, unoffered, hasFlag(3, unix.MSG_FASTOPEN))
	f.on(unix.SYS_SENDMSG, unoffered, hasFlag(2, unix.MSG_FASTOPEN))
	f.on(unix.SYS_SENDMMSG, unoffered, hasFlag(3, unix.MSG_FASTOPEN))

	if len(p.Guarded) > 0 {
		f.notifyOfNewNames()
	}
	if p.Level == Landlock {
		f.withoutNamespaces(p.landlockABI())
	}
	f.when(unix.SECCOMP_RET_ALLOW)
	return f
}

func (f *filter) notifyOfNewNames() {
	f.on(unix.SYS_OPENAT, notify, hasFlag(2, unix.O_CREAT))
	f.each(notify, unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_SYMLINKAT, unix.SYS_LINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2)
	f.each(absent, unix.SYS_OPENAT2) // its flags are in memory
	if runtime.GOARCH == "amd64" {
		f.on(sysOpen, notify, hasFlag(1, unix.O_CREAT))
		f.each(notify, sysCreat, sysMkdir, sysMknod, sysSymlink, sysLink, sysRename)
	}
}

// withoutNamespaces closes what namespaces would, and Landlock does not.
func (f *filter) withoutNamespaces(abi int) {
	for _, family := range []uint32{unix.AF_INET, unix.AF_INET6} {
		f.on(unix.SYS_SOCKET, refuse, is(0, family), not(masked(1, typeMask, unix.SOCK_STREAM)))
		f.on(unix.SYS_SOCKET, unix.SECCOMP_RET_ERRNO|uint32(unix.EPROTONOSUPPORT), is(0, family), not(is(2, 0)), not(is(2, unix.IPPROTO_TCP)))
	}
	f.on(unix.SYS_SOCKET, noFamily, is(0, unix.AF_NETLINK), not(is(2, unix.NETLINK_ROUTE)))
	f.each(notify, unix.SYS_LISTEN, unix.SYS_FCHMOD, unix.SYS_FCHMODAT)
	f.each(absent, unix.SYS_FCHMODAT2, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL,
		unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK)
	// Attributes hold access lists.
	f.each(unoffered, unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR)
	// Without capabilities these could only change a file's group. They succeed and do nothing.
	f.each(unix.SECCOMP_RET_ERRNO, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT)
	if runtime.GOARCH == "amd64" {
		f.each(notify, sysChmod)
		f.each(unix.SECCOMP_RET_ERRNO, sysChown, sysLchown)
	}
	f.on(unix.SYS_PRLIMIT64, refuse, not(is(0, 0)))
	if abi >= scopedABI {
		return
	}
	f.each(notify, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO)
	// Go interrupts its own threads with SIGURG all the time, which other programs ignore.
	f.on(unix.SYS_TGKILL, notify, not(is(2, uint32(unix.SIGURG))))
	f.each(absent, unix.SYS_PIDFD_SEND_SIGNAL)
	f.on(unix.SYS_FCNTL, refuse, is(1, unix.F_SETOWN))
	f.on(unix.SYS_FCNTL, refuse, is(1, unix.F_SETOWN_EX))
	f.on(unix.SYS_IOCTL, refuse, is(1, fioSetOwn))
	f.on(unix.SYS_IOCTL, refuse, is(1, unix.SIOCSPGRP))
}

func (p Policy) applySeccomp() (notifications int, err error) {
	f := p.filter()
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	flags := uintptr(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW)
	if waitsThroughSignals() {
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	return int(fd), errorOf(errno)
}

// waitsThroughSignals reports whether a call can be kept waiting for the supervisor when
// a signal comes, as from Linux 5.19 on. The kernel checks the flags before the missing filter.
func waitsThroughSignals() bool {
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, 0)
	return errno != unix.EINVAL
}
