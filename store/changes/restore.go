package changes

import (
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"spine/configs"
)

// restoration turns paths into the states that are wanted. All that takes room
// is written first, under temporary names, so that only renames are left.
type restoration struct {
	blobs       *blobs
	now, wanted map[string]state
	staged      map[string]string
}

// stage always returns a restoration to clean up.
func stage(b *blobs, now, wanted map[string]state) (*restoration, error) {
	r := &restoration{blobs: b, now: now, wanted: wanted, staged: map[string]string{}}
	leaving := map[uint64]string{} // by inode
	for path, s := range wanted {
		if s.Kind == absent && now[path].Kind == file {
			leaving[now[path].Number] = path
		}
	}
	for path, s := range wanted {
		if s.Kind != file && s.Kind != symlink {
			continue
		}
		temporary := filepath.Join(r.lastingFolder(path), ".spine-undo-"+rand.Text()[:12])
		r.staged[path] = temporary
		// A file that was moved goes back itself, with its times and its other names.
		if from, moved := leaving[s.Number]; moved && s.Number != 0 && now[from].same(s) && os.Link(from, temporary) == nil {
			continue
		}
		if err := r.create(temporary, s); err != nil {
			return r, fmt.Errorf("%s cannot be put back: %w", path, err)
		}
	}
	return r, nil
}

// lastingFolder returns the nearest folder above path that is there already.
func (r *restoration) lastingFolder(path string) string {
	dir := filepath.Dir(path)
	for r.wanted[dir].Kind == folder && r.now[dir].Kind != folder {
		dir = filepath.Dir(dir)
	}
	return dir
}

func (r *restoration) create(path string, s state) error {
	if s.Kind == symlink {
		return os.Symlink(string(s.Target), path)
	}
	content, err := r.blobs.read(s.Content)
	if err == nil {
		err = writeSynced(path, content)
	}
	if err != nil {
		return err
	}
	return setOwnerAndMode(path, s)
}

func setOwnerAndMode(path string, s state) error {
	_ = os.Lchown(path, s.UID, s.GID) // only root may give a file away, and Windows has no such owner
	return os.Chmod(path, s.Mode)
}

func (r *restoration) apply() error {
	paths := slices.Sorted(maps.Keys(r.wanted))
	for _, path := range slices.Backward(paths) {
		now, wanted := r.now[path].Kind, r.wanted[path].Kind
		if now != absent && (wanted == absent || (now == folder) != (wanted == folder)) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	for _, path := range paths {
		if err := r.put(path, r.now[path], r.wanted[path]); err != nil {
			return err
		}
	}
	var err error
	for _, path := range slices.Backward(paths) { // last, since a folder may be read-only
		if s := r.wanted[path]; s.Kind == folder {
			err = errors.Join(err, setOwnerAndMode(path, s))
		}
	}
	return err
}

func (r *restoration) put(path string, now, wanted state) error {
	switch {
	case wanted.Kind == absent, wanted.Kind == folder && now.Kind == folder:
		return nil
	case wanted.Kind == folder:
		return os.Mkdir(path, 0o700)
	case wanted.Kind == file && now.Kind == file && now.Links > 1 && now.Number == wanted.Number:
		return r.create(path, wanted) // in place, or its other names would keep the change
	}
	return configs.Rename(r.staged[path], path)
}

func (r *restoration) cleanUp() {
	for _, temporary := range r.staged {
		_ = os.Remove(temporary) // most have been renamed
	}
	clear(r.staged)
}
