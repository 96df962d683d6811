package confine

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// maxCovers bounds the descriptors that are kept for reveal.
const maxCovers = 512

// fileID names a file itself, since a program inside can move the folders above it.
type fileID struct{ Device, Inode uint64 }

func idOf(file fs.FileInfo) fileID {
	stat := file.Sys().(*syscall.Stat_t)
	return fileID{stat.Dev, stat.Ino}
}

// hide mounts blank over a file. A read-only mount of the file goes between
// them, so that it is not writable for a moment when it is revealed.
func (r *root) hide(name string) error {
	cover, err := clone(r.fd, blank, readOnly)
	if err != nil {
		return err
	}
	below := r.makeReadOnly(name)
	if below < 0 {
		defer unix.Close(cover)
		return r.move(cover, name)
	}
	defer unix.Close(below)
	file, err := os.Stat(fdPath(below))
	if err == nil {
		err = unix.MoveMount(cover, "", below, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	}
	if err != nil {
		unix.Close(cover)
		return err
	}
	if replaced, ok := r.covers[idOf(file)]; ok {
		unix.Close(replaced)
	}
	r.covers[idOf(file)] = cover
	return nil
}

func isCover(name string) bool {
	file, _ := os.Lstat(name)
	cover, _ := os.Lstat(blank)
	return os.SameFile(file, cover)
}

// makeReadOnly returns the new mount, or -1.
func (r *root) makeReadOnly(name string) int {
	if len(r.covers) >= maxCovers {
		return -1
	}
	tree, err := clone(r.fd, name, readOnly)
	if err != nil {
		return -1
	}
	if r.move(tree, name) != nil {
		unix.Close(tree)
		return -1
	}
	return tree
}

func (r *root) reveal(file fileID) {
	if cover, ok := r.covers[file]; ok {
		_ = unix.Unmount(fdPath(cover), unix.MNT_DETACH) // it has gone if the file was replaced
		unix.Close(cover)
		delete(r.covers, file)
	}
}
