package confine

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"

	"spine/proxy/localfs"
)

const (
	listAccess = unix.LANDLOCK_ACCESS_FS_READ_DIR
	readAccess = listAccess | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// writeAccess is all that ABI 3 knows. Devices take a capability to make.
	writeAccess = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	// createAccess is what a guarded folder lacks. No client takes a socket for its config.
	createAccess = unix.LANDLOCK_ACCESS_FS_MAKE_REG | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_SYM | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO
	// fileAccess is what a rule may say of anything but a folder.
	fileAccess = readAccess&^listAccess | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE

	// scopedABI is the first version that keeps signals inside.
	scopedABI = 6

	// systemFacts is what /proc says of the machine, and of no process.
	systemFacts = "cpuinfo meminfo stat loadavg uptime version filesystems sys/vm sys/fs sys/net/core sys/kernel/osrelease sys/kernel/random"
)

func (p Policy) landlockABI() int {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0
	}
	return min(int(abi), cmp.Or(p.MaxABI, int(abi)))
}

// ruleset is a Landlock ruleset in the making. It keeps its first error.
type ruleset struct {
	fd      uintptr
	handled uint64
	err     error
}

func (p Policy) applyLandlock() error {
	abi := p.landlockABI()
	// The first version refuses every move between folders, which is no price for a second fence.
	if p.Level == Namespaces && abi < 2 {
		return nil
	}
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeAccess}
	if abi < 2 {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_REFER
	}
	if abi < 3 {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi >= scopedABI {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return errno
	}
	defer unix.Close(int(fd))
	set := &ruleset{fd: fd, handled: attr.Handled_access_fs}
	for device := range strings.FieldsSeq(devices) {
		set.grant(device, fileAccess)
	}
	if p.Level == Namespaces {
		p.grantMounted(set)
	} else {
		p.grantInPlace(set)
	}
	if set.err != nil {
		return set.err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// grantMounted is for a root that holds only what may be read.
func (p Policy) grantMounted(set *ruleset) {
	set.grant("/", readAccess)
	p.grantWrite(set, "/tmp")
	p.grantWrite(set, "/dev/shm")
	for _, rule := range p.Rules {
		if rule.Access == Write {
			p.grantWrite(set, rule.Path)
		}
	}
}

func (p Policy) grantInPlace(set *ruleset) {
	if p.Processes {
		set.grant("/proc", readAccess)
	}
	for name := range strings.FieldsSeq(systemFacts + " " + strconv.Itoa(os.Getpid())) {
		set.grant("/proc/"+name, readAccess)
	}
	for _, folder := range p.Listed {
		set.grant(folder, listAccess)
	}
	for _, rule := range p.Rules {
		switch rule.Access {
		case Write:
			p.grantWrite(set, rule.Path)
		case Read:
			set.grantAround(rule.Path, p.Rules)
		}
	}
}

func (p Policy) grantWrite(set *ruleset, name string) {
	if localfs.WithinAny(name, p.Guarded) {
		set.grant(name, writeAccess&^createAccess)
	} else {
		set.grant(name, writeAccess)
	}
}

// grantAround lets a folder be read but for what is hidden in it, by granting the rest piece by piece.
func (set *ruleset) grantAround(name string, rules Rules) {
	hidden := slices.DeleteFunc(slices.Clone(rules), func(rule Rule) bool { return rule.Access != Hidden || !localfs.Within(rule.Path, name) })
	if len(hidden) == 0 {
		set.grant(name, readAccess)
		return
	}
	if hidden[0].Path == name {
		return
	}
	set.grant(name, listAccess)
	entries, _ := os.ReadDir(name) // what cannot be listed stays closed
	for _, entry := range entries {
		if entry.Type() != fs.ModeSymlink {
			set.grantAround(path.Join(name, entry.Name()), hidden)
		}
	}
}

func (set *ruleset) grant(name string, access uint64) {
	fd, err := open(unix.AT_FDCWD, name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return
	}
	var stat unix.Stat_t
	if err == nil {
		defer unix.Close(fd)
		err = unix.Fstat(fd, &stat)
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	if err == nil {
		attr := unix.LandlockPathBeneathAttr{Allowed_access: access & set.handled, Parent_fd: int32(fd)}
		_, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, set.fd, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&attr)), 0, 0, 0)
		err = errorOf(errno)
	}
	if err != nil && set.err == nil {
		set.err = fmt.Errorf("%s: %w", name, err)
	}
}

func errorOf(errno unix.Errno) error {
	if errno == 0 {
		return nil
	}
	return errno
}
