package changes

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// asSpelledOnDisk gives paths the letter case that their folders list, on the systems
// that ignore it. Otherwise one file would pass for several, and an undo would rename it.
func asSpelledOnDisk(paths []string) (spelled []string) {
	if runtime.GOOS != "windows" && runtime.GOOS != "darwin" {
		return paths
	}
	folders, seen := listings{}, map[string]bool{}
	for _, path := range paths {
		path = folders.spell(path)
		if !seen[path] {
			seen[path] = true
			spelled = append(spelled, path)
		}
	}
	return spelled
}

// listings has each folder's names, by themselves and by their lower case.
type listings map[string]map[string]string

func (l listings) spell(path string) string {
	dir, name := filepath.Dir(path), filepath.Base(path)
	if dir == path {
		return path
	}
	dir = l.spell(dir)
	if _, err := os.Lstat(path); err != nil { // also where this disk does tell the cases apart
		return filepath.Join(dir, name)
	}
	names := l.of(dir)
	return filepath.Join(dir, cmp.Or(names[name], names[strings.ToLower(name)], name))
}

func (l listings) of(dir string) map[string]string {
	if l[dir] == nil {
		entries, _ := os.ReadDir(dir) // a folder that cannot be listed leaves its names as they are
		l[dir] = map[string]string{}
		for _, entry := range entries {
			l[dir][strings.ToLower(entry.Name())] = entry.Name()
		}
		for _, entry := range entries {
			l[dir][entry.Name()] = entry.Name()
		}
	}
	return l[dir]
}
