package cache

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"

	"spine/proxy/localfs"
)

// maxFolder is how many entries a folder may hold, at any depth, for a call
// that names it to be cached. Each hit looks at them all.
const maxFolder = 256

// file is the state of a local path that a call names.
type file struct {
	path string
	localfs.Snapshot
}

func (f file) same(other file) bool {
	return f.path == other.path && f.Stamp == other.Stamp && f.Sum == other.Sum
}

// look returns the state of paths, and whether any change to them would show in it.
func look(paths []string, previous []file) (files []file, known bool) {
	for i, path := range paths {
		f := file{path: path}
		if i < len(previous) && previous[i].path == path {
			f = previous[i]
		}
		f.Snapshot = localfs.Take(path, f.Snapshot)
		if f.Mode.IsDir() {
			f.Sum = folderSum(path)
		}
		if f.Exists && f.Sum == (localfs.Sum{}) {
			return nil, false
		}
		files = append(files, f)
	}
	return files, true
}

// folderSum covers the names and stamps of all that is inside, or is zero if there is too much.
func folderSum(dir string) (sum localfs.Sum) {
	hash, count := sha256.New(), 0
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		count++
		if count > maxFolder+1 {
			return fs.ErrInvalid
		}
		stamp, _ := localfs.StampOf(name)
		fmt.Fprintln(hash, name, stamp)
		return err
	})
	if err == nil {
		hash.Sum(sum[:0])
	}
	return sum
}
