package changes

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// asSpelledOnDisk gives paths the letter case that their folders list, on the systems
// that ignore it. Otherwise one file would pass for several, and an undo would rename it.
func asSpelledOnDisk(paths []string) (spelled []string) {
	if runtime.GOOS != "windows" && runtime.GOOS != "darwin" {
		return paths
	}
	for _, path := range paths {
		path = listedPath(path)
		if !slices.Contains(spelled, path) {
			spelled = append(spelled, path)
		}
	}
	return spelled
}

func listedPath(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == path {
		return path
	}
	dir = listedPath(dir)
	if _, err := os.Lstat(path); err != nil { // also where this disk does tell the cases apart
		return filepath.Join(dir, name)
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed leaves the name as it is
	listed := name
	for _, entry := range entries {
		if entry.Name() == name {
			return filepath.Join(dir, name)
		}
		if strings.EqualFold(entry.Name(), name) {
			listed = entry.Name()
		}
	}
	return filepath.Join(dir, listed)
}
