package confine

import (
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spine/proxy/localfs"
)

// commonMount lets the supervisor move a file from one guarded folder to another.
// Each is a mount of its own, and the kernel moves nothing between two mounts.
type commonMount struct {
	tree    int // a detached mount of path, which no program inside can name
	path    string
	folders []string
}

// newCommonMounts has one for the folders under each folder of the root. It precedes the new root.
func newCommonMounts(folders []string) map[string]*commonMount {
	groups, mounts := map[string][]string{}, map[string]*commonMount{}
	for _, folder := range folders {
		groups[topFolder(folder)] = append(groups[topFolder(folder)], folder)
	}
	for top, group := range groups {
		mounts[top] = newCommonMount(group)
	}
	return mounts
}

func topFolder(name string) string {
	top, _, _ := strings.Cut(strings.TrimPrefix(name, "/"), "/")
	return top
}

// newCommonMount returns nil if there is nothing to join.
func newCommonMount(folders []string) *commonMount {
	if len(folders) < 2 {
		return nil
	}
	above := folders[0]
	for slices.ContainsFunc(folders, func(folder string) bool { return !localfs.Within(folder, above) }) {
		above = path.Dir(above)
	}
	if above == "/" {
		return nil
	}
	tree, err := clone(unix.AT_FDCWD, above, writable)
	if err != nil {
		return nil
	}
	return &commonMount{tree, above, folders}
}

// rename returns EXDEV for whatever it cannot move. The kernel still refuses
// to move or replace a protected file, which is a mount point.
func (m *commonMount) rename(from, to entry, flags uint) error {
	if m == nil || topFolder(from.path) != topFolder(to.path) || flags&unix.RENAME_EXCHANGE != 0 || hasMountsBelow(from.path) {
		return unix.EXDEV
	}
	return m.withFolder(from, func(source int) error {
		return m.withFolder(to, func(target int) error { return unix.Renameat2(source, from.name, target, to.name, flags) })
	})
}

// withFolder gives use the folder of e in the common mount, if the program may write to it in its own.
func (m *commonMount) withFolder(e entry, use func(folder int) error) error {
	if err := unix.Faccessat(e.folder, ".", unix.W_OK, 0); err != nil {
		return err
	}
	folder, err := open(m.tree, "/"+strings.TrimPrefix(path.Dir(e.path), m.path))
	if err != nil {
		return unix.EXDEV
	}
	defer unix.Close(folder)
	inside, _ := os.Stat(fdPath(e.folder))
	outside, _ := os.Stat(fdPath(folder))
	if !localfs.WithinAny(path.Dir(e.path), m.folders) || !os.SameFile(inside, outside) {
		return unix.EXDEV
	}
	return use(folder)
}

// hasMountsBelow reports whether a folder holds protected files, whose covers would stay behind.
func hasMountsBelow(folder string) bool {
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	escaped := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(folder)
	return err != nil || strings.Contains(string(mounts), " "+escaped+"/")
}
