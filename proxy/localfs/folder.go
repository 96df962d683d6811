package localfs

import (
	"os"
	"path/filepath"
)

// NearestFolder returns the nearest folder that holds all of paths, for a grant.
// The home folder and those above it are too wide: then it returns a lone path
// itself, or "".
func NearestFolder(paths ...string) string {
	if len(paths) == 0 {
		return ""
	}
	folder := paths[0]
	if stamp, _ := StampOf(folder); !stamp.Mode.IsDir() {
		folder = filepath.Dir(folder)
	}
	for _, path := range paths {
		for !Within(path, folder) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
	}
	home, _ := os.UserHomeDir()
	switch {
	case folder != filepath.Dir(folder) && !Within(filepath.FromSlash(Real(home)), folder):
		return folder
	case len(paths) == 1:
		return paths[0]
	}
	return ""
}
