package localfs

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxLinks is more than any system follows.
const maxLinks = 64

// ErrLoop says that a path has too many symbolic links in it to lead anywhere.
var ErrLoop = errors.New("its symbolic links form a loop")

// Place is where a path leads. Its paths are clean, with slashes.
type Place struct {
	Path    string
	Mode    fs.FileMode // the type of what is there
	Size    int64
	Missing int      // how many names at the end of Path do not exist
	Via     []string // the path as it read at each link that was followed
	Respelt bool     // a name was taken for another
}

// Exists reports whether anything is there.
func (p Place) Exists() bool { return p.Missing == 0 }

// Resolver follows paths. The zero value reads them as POSIX does.
type Resolver struct {
	// Equivalents lets a missing name stand for an entry that differs only in
	// Unicode normalisation, as some servers and file systems do.
	Equivalents bool
	// ShortNames turns a Windows 8.3 name into the long one.
	ShortNames bool
}

// Real returns where a path leads, or the path itself if it leads nowhere.
func Real(name string) string {
	name = filepath.ToSlash(name)
	if place, err := (Resolver{ShortNames: filepath.Separator == '\\'}).Resolve(name); err == nil {
		return place.Path
	}
	return name
}

// Resolve follows an absolute path with slashes as the system would: ".." leaves
// the folder that a link led to. Unlike filepath.EvalSymlinks it goes on past
// names that are missing, since a tool may be about to create them.
func (r Resolver) Resolve(name string) (Place, error) {
	if !r.ShortNames && !strings.Contains(name, "..") {
		if stamp, ok := stampWithoutLinks(name); ok {
			return Place{Path: path.Clean(name), Mode: stamp.Mode, Size: stamp.Size}, nil
		}
	}
	var place Place
	var info fs.FileInfo        // of at, if known
	at, rest := splitRoot(name) // at ends in a slash, and has no links in it
	for rest != "" {
		var next string
		next, rest, _ = strings.Cut(rest, "/")
		switch {
		case next == "" || next == ".":
			continue
		case next == "..":
			if root, inside := splitRoot(at); inside != "" {
				parent, _ := path.Split(inside[:len(inside)-1])
				at, place.Missing, info = root+parent, max(0, place.Missing-1), nil
			}
			continue
		case place.Missing == 0:
			written := next
			next, info = r.lookup(at, written)
			place.Respelt = place.Respelt || next != written
		}
		if info == nil {
			place.Missing++
		} else if target := linkTarget(at+next, info); target != "" {
			if len(place.Via) == maxLinks {
				return place, ErrLoop
			}
			place.Via, info = append(place.Via, path.Join(at+next, rest)), nil
			if filepath.IsAbs(target) {
				at, target = splitRoot(target)
			} else if target[0] == '/' { // on Windows, the root of the same drive
				at, _ = splitRoot(at)
			}
			rest = target + "/" + rest
			continue
		}
		at += next + "/"
	}
	root, inside := splitRoot(at)
	place.Path = root + strings.TrimSuffix(inside, "/")
	if info == nil && place.Missing == 0 {
		info = lstat(place.Path)
	}
	if info != nil {
		place.Mode, place.Size = info.Mode().Type(), info.Size()
	}
	return place, nil
}

func splitRoot(name string) (root, rest string) {
	volume := len(filepath.VolumeName(name))
	if volume < len(name) && name[volume] == '/' {
		return name[:volume+1], name[volume+1:]
	}
	return name[:volume] + "/", name[volume:]
}

// lookup finds a name in dir, and returns it as the folder spells it.
func (r Resolver) lookup(dir, name string) (string, fs.FileInfo) {
	info := lstat(dir + name)
	var same func(fs.DirEntry) bool
	switch {
	case info == nil && r.Equivalents && !isASCII(name):
		normal := norm.NFC.String(name)
		same = func(entry fs.DirEntry) bool { return norm.NFC.String(entry.Name()) == normal }
	case info != nil && r.ShortNames && strings.Contains(name, "~"):
		same = func(entry fs.DirEntry) bool {
			return entry.Name() != name && os.SameFile(info, lstat(dir+entry.Name()))
		}
	default:
		return name, info
	}
	entries, _ := os.ReadDir(dir)
	if i := slices.IndexFunc(entries, same); i >= 0 {
		return entries[i].Name(), lstat(dir + entries[i].Name())
	}
	return name, info
}

// lstat returns nil for whatever this user cannot reach, as a server cannot either.
func lstat(name string) fs.FileInfo {
	info, _ := os.Lstat(name)
	return info
}

// linkTarget returns "" for anything but a symbolic link or a Windows junction.
func linkTarget(name string, info fs.FileInfo) string {
	if info.Mode()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
		return ""
	}
	target, _ := os.Readlink(name)
	return filepath.ToSlash(target)
}
