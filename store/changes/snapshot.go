package changes

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"
)

// The most that is kept of one call.
const (
	maxFiles = 10_000
	maxBytes = 256 << 20
)

// maxSplits is how deep a folder that is too large is taken apart.
const maxSplits = 4

// target is a path to look at.
type target struct {
	Path rawPath `json:"path"`
	Tree bool    `json:"tree,omitempty"` // with all that is inside
}

// snapshot is some paths as they are now. It follows no link.
type snapshot struct {
	states   map[string]state
	contents map[string][]byte // by the name of the blob
	problems map[string]string // why a path is unknown

	blobs   *blobs // if nil, no file is read
	limit   int64
	used    int64
	files   int
	blocker map[string]string // see blockerOf
}

// limit is the most that is kept of one call, in bytes.
func (s *Store) limit() int64 { return min(s.settings.Load().MaxBytes, maxBytes) }

func newSnapshot(b *blobs, limit int64) *snapshot {
	return &snapshot{
		states: map[string]state{}, contents: map[string][]byte{}, problems: map[string]string{}, blocker: map[string]string{},
		blobs: b, limit: limit,
	}
}

// add looks at targets: first those that fit whole, and then parts of the others.
// What does not fit is unknown.
func (s *snapshot) add(targets ...target) *snapshot {
	left := map[string]error{}
	for _, t := range targets {
		path := string(t.Path)
		if s.blockerOf(filepath.Dir(path)) != "" {
			s.states[path] = state{}
		} else if err := s.addWhole(path, t.Tree); err != nil {
			left[path] = err
		}
	}
	s.addParts(left, maxSplits)
	return s
}

func (s *snapshot) addParts(reasons map[string]error, splits int) {
	for _, path := range slices.Sorted(maps.Keys(reasons)) {
		s.addPart(path, reasons[path], splits)
	}
}

func (s *snapshot) addWhole(path string, tree bool) error {
	found, err := s.list(path, tree)
	for name, info := range found {
		s.read(name, info)
	}
	return err
}

// addPart keeps what it can of a folder that cannot be kept whole for a reason:
// first the things in it that fit, and then parts of the others.
func (s *snapshot) addPart(path string, reason error, splits int) {
	info, _ := os.Lstat(path)
	var items []os.DirEntry
	if info != nil && info.IsDir() && splits > 0 && !isInstalled(path) {
		items, _ = os.ReadDir(path) // without them it is given up
	}
	if len(items) == 0 || s.files+len(items) > maxFiles {
		s.giveUp(path, info, reason)
		return
	}
	s.read(path, info)
	left := map[string]error{}
	for _, item := range items {
		inner, err := filepath.Join(path, item.Name()), reason
		if !isInstalled(inner) {
			err = s.addWhole(inner, true)
		}
		if err != nil {
			left[inner] = err
		}
	}
	s.addParts(left, splits-1)
}

// isInstalled reports whether a folder has the name of those that a package manager or a compiler fills.
func isInstalled(path string) bool {
	return slices.Contains([]string{"node_modules", ".venv", "venv", "site-packages", "target", ".next", ".gradle", "Pods"}, filepath.Base(path))
}

// blockerOf returns the path above or at dir where something other than a folder stands, or "".
func (s *snapshot) blockerOf(dir string) string {
	blocker, known := s.blocker[dir]
	if known || dir == filepath.Dir(dir) {
		return blocker
	}
	blocker = s.blockerOf(filepath.Dir(dir))
	if info, err := os.Lstat(dir); blocker == "" && err == nil && !info.IsDir() {
		blocker = dir
	}
	s.blocker[dir] = blocker
	return blocker
}

// list returns what is new to s at root, or an error if that is too much.
func (s *snapshot) list(root string, tree bool) (map[string]fs.FileInfo, error) {
	found, size := map[string]fs.FileInfo{}, int64(0)
	err := filepath.WalkDir(root, func(path string, item fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil {
			info, err = item.Info()
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if _, seen := s.states[path]; !seen {
			found[path] = info
			if info != nil && info.Mode().IsRegular() {
				size += info.Size()
			}
		}
		switch {
		case s.used+size > s.limit:
			return fmt.Errorf("it is over the %s that spine keeps of one call", humanize.IBytes(uint64(s.limit)))
		case tree && len(found) > 1 && s.files+len(found) > maxFiles:
			return fmt.Errorf("it holds over %d files", maxFiles)
		case !tree:
			return fs.SkipAll
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	s.used += size
	s.files += len(found)
	return found, nil
}

func (s *snapshot) read(path string, info fs.FileInfo) {
	if info == nil {
		s.states[path] = state{}
		return
	}
	now := state{Mode: info.Mode() &^ fs.ModeType, inode: inodeOf(path, info)}
	var err error
	switch info.Mode().Type() {
	case fs.ModeDir:
		now.Kind = folder
	case fs.ModeSymlink:
		var to string
		to, err = os.Readlink(path)
		now.Kind, now.Mode, now.Target = symlink, 0, rawPath(to)
	case 0:
		now.Kind, now.Size = file, info.Size()
		now.Content, err = s.readFile(path, info.Size())
	default:
		err = errors.New("it is not a regular file")
	}
	s.states[path] = now
	if err != nil {
		s.giveUp(path, info, err)
	}
}

// readFile returns the name of the content. It does not wait if a pipe has taken the file's place.
func (s *snapshot) readFile(path string, size int64) (string, error) {
	in, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer in.Close()
	if s.blobs == nil {
		return "", nil
	}
	content := bytes.NewBuffer(make([]byte, 0, size+bytes.MinRead))
	if _, err := content.ReadFrom(io.LimitReader(in, s.limit)); err != nil {
		return "", err
	}
	name := s.blobs.name(content.Bytes())
	s.contents[name] = content.Bytes()
	return name, nil
}

// stamp notes only whether a path that was not kept has been touched.
func (s *snapshot) stamp(path string) {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		s.states[path] = state{}
	} else {
		s.giveUp(path, info, errors.New("it was not kept before"))
	}
}

func (s *snapshot) giveUp(path string, info fs.FileInfo, err error) {
	now := state{Kind: unknown}
	if info != nil {
		now.Mode, now.Content = info.Mode(), fmt.Sprint(info.ModTime().UnixNano(), info.Size())
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok && failure.Path == path {
		err = failure.Err
	}
	s.states[path], s.problems[path] = now, fmt.Sprintf("%s cannot be kept: %s", path, err)
}

// insideUnknown reports whether s could not look into a folder above path.
func insideUnknown(states map[string]state, path string) bool {
	for dir := filepath.Dir(path); dir != path; path, dir = dir, filepath.Dir(dir) {
		if above := states[dir]; above.Kind == unknown && above.Mode.IsDir() {
			return true
		}
	}
	return false
}

// withMissingParents adds the folders that a call would have to create.
func withMissingParents(targets []target) []target {
	seen := map[string]bool{}
	for _, t := range targets {
		for dir := filepath.Dir(string(t.Path)); !seen[dir]; dir = filepath.Dir(dir) {
			seen[dir] = true
			if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
				break
			}
			targets = append(targets, target{Path: rawPath(dir)})
		}
	}
	return targets
}
