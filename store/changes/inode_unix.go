//go:build unix

package changes

import (
	"io/fs"
	"syscall"
)

func inodeOf(_ string, info fs.FileInfo) inode {
	stat := info.Sys().(*syscall.Stat_t)
	return inode{Number: stat.Ino, Links: uint64(stat.Nlink), UID: int(stat.Uid), GID: int(stat.Gid)} //nolint:unconvert // Nlink's type varies
}
