package plugins

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
)

// folder is one look at the plugins folder.
type folder struct {
	files   []file // in name order
	missing bool
	err     error
}

// file is a plugin or a Python module that plugins may import.
type file struct {
	path           string
	size, modified int64
}

func readFolder(config configs.Plugins) folder {
	if !config.Enabled {
		return folder{}
	}
	entries, err := os.ReadDir(config.Directory)
	if errors.Is(err, fs.ErrNotExist) {
		return folder{missing: true}
	}
	found := folder{err: err}
	for _, entry := range entries {
		f := file{path: filepath.Join(config.Directory, entry.Name())}
		if entry.IsDir() || strings.HasPrefix(f.name(), ".") || f.kind() != ".star" && f.kind() != ".py" {
			continue
		}
		// A file that cannot be read is kept, and fails to load.
		if info, err := os.Stat(f.path); err == nil {
			f.size, f.modified = info.Size(), info.ModTime().UnixNano()
		}
		found.files = append(found.files, f)
	}
	return found
}

func (f folder) equal(other folder) bool {
	return slices.Equal(f.files, other.files) && f.missing == other.missing && (f.err == nil) == (other.err == nil)
}

func (f folder) plugins() []file {
	return slices.DeleteFunc(slices.Clone(f.files), func(f file) bool { return strings.HasPrefix(f.name(), "_") })
}

func (f file) name() string { return filepath.Base(f.path) }
func (f file) kind() string { return strings.ToLower(filepath.Ext(f.path)) }
func (f file) stem() string { return strings.TrimSuffix(f.name(), filepath.Ext(f.path)) }
