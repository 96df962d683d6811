//go:build linux || darwin

package store

import (
	"log/slog"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// walWriteLock is the byte of the -shm file that SQLite locks while it writes.
const walWriteLock = 120

// lockProbes holds a descriptor for each fileID. None is ever closed, since
// that would drop the locks which SQLite holds on the file for this process.
var lockProbes sync.Map

type fileID struct{ device, inode any }

// resumeLockHolder continues a spine that was stopped, by Ctrl-Z in its client
// for example, while it had the store locked. It is not stopped again: that
// could come just after the user's fg. Other programs are left as they are.
func resumeLockHolder(path string) {
	for _, pid := range [...]int{lockHolder(path+"-shm", walWriteLock, 1), lockHolder(path, 0, 0)} {
		if pid <= 0 {
			continue
		}
		name, stopped := processState(pid)
		own, _ := processState(os.Getpid())
		if stopped && (name == own || strings.HasPrefix(name, "spine")) && unix.Kill(pid, unix.SIGCONT) == nil {
			slog.Info("resumed a stopped spine that had the store locked", "pid", pid)
		}
	}
}

// lockHolder returns the process that has a write lock on some bytes of a file, or 0.
func lockHolder(path string, start, length int64) int {
	var info unix.Stat_t
	if unix.Stat(path, &info) != nil {
		return 0
	}
	id := fileID{info.Dev, info.Ino}
	probe, known := lockProbes.Load(id)
	if !known {
		descriptor, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		if err != nil {
			return 0
		}
		probe, _ = lockProbes.LoadOrStore(id, uintptr(descriptor))
	}
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: start, Len: length}
	if unix.FcntlFlock(probe.(uintptr), unix.F_GETLK, &lock) != nil || lock.Type == unix.F_UNLCK {
		return 0
	}
	return int(lock.Pid)
}
