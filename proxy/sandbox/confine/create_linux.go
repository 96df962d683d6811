package confine

import (
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"spine/proxy/localfs"
)

// Neither a mount nor Landlock can keep one name from being created. So in a
// guarded folder Landlock lets the program create nothing, and the supervisor
// creates for it whatever is not reserved. A call that the supervisor leaves to the
// kernel is therefore harmless, even if its path has changed in the meantime.

// guard prepares the supervisor for the policy's guarded folders.
func (s *supervisor) guard() {
	s.reserved = localfs.Files(s.policy.Reserved...)
	if !waitsThroughSignals() { // a call that is started again would find what the supervisor made for it
		s.policy.Guarded = nil
	}
	if s.policy.Level != Namespaces {
		return
	}
	s.common = newCommonMounts(s.policy.Guarded)
	// A folder has all the rights of those above it, so these must be guarded with it.
	for above, mounts := range map[string][]string{"/tmp": {"/tmp", s.policy.Temp}, "/dev/shm": {"/dev/shm"}} {
		isBelow := func(folder string) bool { return localfs.Within(folder, above) }
		if slices.ContainsFunc(s.policy.Guarded, isBelow) {
			s.policy.Guarded = append(s.policy.Guarded, mounts...)
		}
	}
}

// entry is a name in a guarded folder.
type entry struct {
	folder int
	name   string // as the caller wrote it, with any slashes after it
	path   string // the real one
}

// withEntry gives use the entry that a path names. Outside the guarded folders it returns errContinue.
func (s *supervisor) withEntry(r *syscallRequest, dir int, name string, use func(entry) error) error {
	parent, _ := path.Split(strings.TrimRight(name, "/"))
	folder, err := r.open(dir, parent+".", 0)
	if err != nil {
		return errContinue
	}
	defer unix.Close(folder)
	real := pathOf(folder)
	if !localfs.WithinAny(real, s.policy.Guarded) {
		return errContinue
	}
	// The supervisor has capabilities that the caller lacks. This call leaves them out.
	if err := unix.Faccessat(folder, ".", unix.W_OK, 0); errors.Is(err, unix.EACCES) {
		return errContinue
	}
	return use(entry{folder, name[len(parent):], path.Join(real, name[len(parent):])})
}

// withNewEntry is withEntry for the folder and path in two arguments, and refuses a reserved name.
// Only an empty folder may take a name like .claude: anything else could bring a reserved file with it.
func (s *supervisor) withNewEntry(r *syscallRequest, arg int, use func(entry) error) error {
	return s.withEntry(r, r.int(arg), r.text(arg+1), func(e entry) error {
		inside := s.reservedIn(e.path)
		switch {
		case !s.mayCreate(e.path):
			return unix.EACCES
		case len(inside) == 0 || r.number == unix.SYS_MKDIRAT:
		case r.number == unix.SYS_RENAMEAT2:
			return unix.EXDEV // mv then copies, and each file is judged
		case slices.ContainsFunc(inside, func(name string) bool { return !s.mayCreate(name) }):
			return unix.EACCES
		}
		return use(e)
	})
}

// reservedIn returns the configs that a folder of this name could hold.
func (s *supervisor) reservedIn(folder string) (inside []string) {
	for _, glob := range s.policy.Configs {
		first, rest, deeper := strings.Cut(glob, "/")
		if deeper && first[0] == '.' && localfs.Fold(first) == localfs.Fold(path.Base(folder)) {
			inside = append(inside, path.Join(folder, rest))
		}
	}
	for _, name := range s.policy.ReservedPaths {
		if name != folder && localfs.Within(name, folder) {
			inside = append(inside, name)
		}
	}
	return inside
}

// mayCreate asks spine about a reserved name. Consent is a byte on the socket that goes with the question.
func (s *supervisor) mayCreate(name string) bool {
	if s.reserved.Match(localfs.Fold(name)) == "" && !slices.Contains(s.policy.ReservedPaths, name) {
		return true
	}
	ours, theirs, err := socketPair(unix.SOCK_STREAM)
	if err != nil {
		return false
	}
	defer ours.Close()
	_ = sendFile(s.network.spine, name, int(theirs.Fd())) // then no consent comes
	theirs.Close()
	consent, _ := io.ReadAll(ours)
	return len(consent) > 0
}

// create makes a call that adds a name to a folder.
func (s *supervisor) create(r *syscallRequest) error {
	switch r.number {
	case unix.SYS_OPENAT:
		return s.createFile(r, r.int(0), r.text(1), 0)
	case unix.SYS_MKDIRAT:
		return s.withNewEntry(r, 0, func(e entry) error { return unix.Mkdirat(e.folder, e.name, r.mode(2, e)) })
	case unix.SYS_MKNODAT:
		if kind := r.args[2] & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
			return unix.EPERM
		}
		return s.withNewEntry(r, 0, func(e entry) error { return unix.Mknodat(e.folder, e.name, r.mode(2, e), 0) })
	case unix.SYS_SYMLINKAT:
		return s.withNewEntry(r, 1, func(e entry) error { return unix.Symlinkat(r.text(0), e.folder, e.name) })
	case unix.SYS_LINKAT:
		return s.withNewEntry(r, 2, func(e entry) error { return s.link(r, e) })
	}
	return s.withNewEntry(r, 2, func(e entry) error { return s.rename(r, e) })
}

// createFile opens only a file that it has just made. The kernel opens the others.
func (s *supervisor) createFile(r *syscallRequest, dir int, name string, links int) error {
	const maxLinks = 40
	flags := r.int(2)
	return s.withEntry(r, dir, name, func(e entry) error {
		target, err := os.Readlink(fdPath(e.folder) + "/" + e.name)
		if err == nil && flags&(unix.O_EXCL|unix.O_NOFOLLOW) == 0 && links < maxLinks {
			if !path.IsAbs(target) {
				target = path.Dir(e.path) + "/" + target
			}
			return s.createFile(r, unix.AT_FDCWD, target, links+1)
		}
		if !errors.Is(err, unix.ENOENT) || flags&unix.O_PATH != 0 {
			return errContinue
		}
		if !s.mayCreate(e.path) {
			return unix.EACCES
		}
		file, err := unix.Openat(e.folder, e.name, flags|unix.O_EXCL|unix.O_CLOEXEC, r.mode(3, e))
		if errors.Is(err, unix.EEXIST) {
			return errContinue
		}
		if err != nil {
			return err
		}
		defer unix.Close(file)
		return r.returnFile(file, flags&unix.O_CLOEXEC)
	})
}

// link and rename take nothing from outside the guarded folders, where a tree may
// hold any name. Programs copy instead, as they do between disks.
func (s *supervisor) link(r *syscallRequest, to entry) error {
	name, flags := r.text(1), unix.O_NOFOLLOW
	if name == "" && r.int(4)&unix.AT_EMPTY_PATH != 0 {
		name = fdPath(r.int(0))
	}
	if r.int(4)&unix.AT_SYMLINK_FOLLOW != 0 {
		flags = 0
	}
	source, err := r.open(r.int(0), name, flags)
	if err != nil {
		return err
	}
	defer unix.Close(source)
	if !localfs.WithinAny(pathOf(source), s.policy.Guarded) {
		return unix.EXDEV
	}
	return unix.Linkat(unix.AT_FDCWD, fdPath(source), to.folder, to.name, unix.AT_SYMLINK_FOLLOW)
}

func (s *supervisor) rename(r *syscallRequest, to entry) error {
	flags := uint(r.int(4))
	if flags&unix.RENAME_WHITEOUT != 0 {
		return unix.EPERM
	}
	move := func(from entry) error {
		err := unix.Renameat2(from.folder, from.name, to.folder, to.name, flags)
		if errors.Is(err, unix.EXDEV) {
			return s.common[topFolder(from.path)].rename(from, to, flags)
		}
		return err
	}
	var err error
	if flags&unix.RENAME_EXCHANGE != 0 {
		err = s.withNewEntry(r, 0, move)
	} else {
		err = s.withEntry(r, r.int(0), r.text(1), move)
	}
	if !errors.Is(err, errContinue) {
		return err
	}
	source, err := r.open(r.int(0), r.text(1), unix.O_NOFOLLOW)
	if err != nil {
		return err
	}
	unix.Close(source)
	return unix.EXDEV
}

// mode applies the caller's umask to an argument, unless the folder has a default ACL. The supervisor has none.
func (r *syscallRequest) mode(arg int, e entry) uint32 {
	var umask uint64
	if _, err := unix.Getxattr(fdPath(e.folder), "system.posix_acl_default", nil); err != nil {
		umask, _ = strconv.ParseUint(statusText(int(r.tid), "Umask"), 8, 32)
	}
	return uint32(r.args[arg]&^umask) &^ unix.S_ISUID
}
