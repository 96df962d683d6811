//go:build unix

package localfs

import (
	"io/fs"

	"golang.org/x/sys/unix"
)

const nonBlocking = unix.O_NONBLOCK

// StampOf returns the stamp of a path, and whether anything is there.
func StampOf(name string) (Stamp, bool) {
	var stat unix.Stat_t
	if unix.Stat(name, &stat) != nil {
		return Stamp{}, false
	}
	return stampFrom(&stat), true
}

func stampFrom(stat *unix.Stat_t) Stamp {
	stamp := Stamp{Mode: fs.ModeIrregular, Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
	switch stat.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		stamp.Mode = 0
	case unix.S_IFDIR:
		stamp.Mode = fs.ModeDir
	}
	return stamp
}
