package localfs

import "golang.org/x/sys/unix"

// stampWithoutLinks succeeds for a path that exists and has no link in it, in
// three system calls however deep it is.
func stampWithoutLinks(name string) (Stamp, bool) {
	fd, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return Stamp{}, false
	}
	defer unix.Close(fd)
	var stat unix.Stat_t
	err = unix.Fstat(fd, &stat)
	return stampFrom(&stat), err == nil
}
