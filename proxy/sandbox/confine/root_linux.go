package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"spine/proxy/localfs"
)

const (
	// stage is where the new root is built. What it covers has been cloned by then.
	stage = "/tmp"
	// blank is a file that nobody inside may open. It is mounted over hidden ones.
	blank = "/dev/.hidden"
	// devices are those that any program may need.
	devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom"

	readOnly = unix.MOUNT_ATTR_RDONLY | unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
)

// root is the file system of a mount namespace: nothing but what its policy grants.
type root struct {
	fd        int
	temp      string
	scaffolds []int          // folders of our own, which turn read-only once all is mounted
	covers    map[fileID]int // the mounts of blank that can be taken away
}

// mount is a detached tree of mounts, and where it goes.
type mount struct {
	path string
	tree int
}

func newRoot(p Policy) (*root, error) {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return nil, fmt.Errorf("user namespaces may not mount: %w", err)
	}
	r := &root{temp: p.Temp, covers: map[fileID]int{}}
	mounts, err := r.collect(p)
	if err != nil {
		return nil, err
	}
	r.fd, err = r.scaffold("755")
	if err != nil {
		return nil, err
	}
	if err := unix.MoveMount(r.fd, "", unix.AT_FDCWD, stage, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
		return nil, err
	}
	if err := r.furnish(); err != nil {
		return nil, err
	}
	pinned := p.Rules.pinned()
	for _, m := range mounts {
		if err := r.attach(m, pinned); err != nil {
			return nil, fmt.Errorf("mounting %s: %w", m.path, err)
		}
	}
	return r, r.enter(p)
}

// collect makes a mount for each rule, parents first.
func (r *root) collect(p Policy) (mounts []mount, err error) {
	add := func(path string, tree int, failure error) {
		mounts = append(mounts, mount{path, tree})
		if failure != nil && err == nil {
			err = fmt.Errorf("mounting %s: %w", path, failure)
		}
	}
	for device := range strings.FieldsSeq(devices) {
		tree, err := clone(unix.AT_FDCWD, device, unix.MOUNT_ATTR_RDONLY)
		add(device, tree, err)
	}
	tree, failure := newFS("proc", "", readOnly)
	add("/proc", tree, failure)
	tree, failure = newFS("tmpfs", "1777", writable)
	add("/dev/shm", tree, failure)
	for _, rule := range p.Rules {
		if slices.Contains([]string{"/etc/hosts", "/etc/resolv.conf"}, rule.Path) { // furnish writes them
			continue
		}
		tree, err := r.treeFor(unix.AT_FDCWD, rule)
		add(rule.Path, tree, err)
	}
	// Programs write to /tmp whatever TMPDIR says. What is granted below it must
	// not be mounted in a folder that they can change.
	if p.Rules.For("/tmp").Path == "" {
		r.temp = "/tmp"
		tree, err := clone(unix.AT_FDCWD, p.Temp, writable)
		add("/tmp", tree, err)
		for _, folder := range p.foldersInTemp() {
			tree, err := r.scaffold("755")
			add(folder, tree, err)
		}
	}
	slices.SortStableFunc(mounts, func(a, b mount) int { return strings.Compare(a.path, b.path) })
	return mounts, err
}

// foldersInTemp lists the folders directly in /tmp that lead to something of the policy's.
func (p Policy) foldersInTemp() (folders []string) {
	paths := []string{p.Dir + "/"}
	for _, rule := range p.Rules {
		paths = append(paths, rule.Path)
	}
	for link := range p.Links {
		paths = append(paths, link)
	}
	for _, name := range paths {
		rest, inTemp := strings.CutPrefix(name, "/tmp/")
		first, _, deeper := strings.Cut(rest, "/")
		if folder := "/tmp/" + first; inTemp && deeper && p.Rules.For(folder).Path == "" && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

// hiddenFile stands for a clone of blank, which can be made only once that exists.
const hiddenFile = -1

func (r *root) treeFor(from int, rule Rule) (int, error) {
	switch rule.Access {
	case Write:
		return clone(from, rule.Path, writable)
	case Read:
		return clone(from, rule.Path, readOnly)
	}
	info, err := os.Lstat(rule.Path)
	if err != nil || !info.IsDir() {
		return hiddenFile, err
	}
	return r.scaffold("111")
}

// open follows no link, so that none can be slipped in after a path was judged.
func open(from int, name string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	if from != unix.AT_FDCWD {
		how.Resolve |= unix.RESOLVE_IN_ROOT
	}
	for {
		fd, err := unix.Openat2(from, name, &how)
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

func clone(from int, name string, attributes uint64) (int, error) {
	source, err := open(from, name)
	if err != nil {
		return 0, err
	}
	defer unix.Close(source)
	tree, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err != nil {
		return 0, err
	}
	return tree, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes})
}

func newFS(kind, mode string, attributes int) (int, error) {
	context, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(context)
	if mode != "" {
		err = unix.FsconfigSetString(context, "mode", mode)
	}
	if err := errors.Join(err, unix.FsconfigCreate(context)); err != nil {
		return 0, err
	}
	return unix.Fsmount(context, unix.FSMOUNT_CLOEXEC, attributes)
}

func (r *root) scaffold(mode string) (int, error) {
	tree, err := newFS("tmpfs", mode, writable)
	r.scaffolds = append(r.scaffolds, tree)
	return tree, err
}

// furnish writes the files that are the sandbox's own.
func (r *root) furnish() error {
	hostname, _ := os.Hostname()
	return errors.Join(
		os.Mkdir(stage+"/dev", 0o755), os.Mkdir(stage+"/etc", 0o755),
		os.WriteFile(stage+blank, nil, 0),
		os.WriteFile(stage+"/etc/resolv.conf", []byte("nameserver "+ownAddress+"\n"), 0o644),
		os.WriteFile(stage+"/etc/hosts", []byte("127.0.0.1 localhost "+hostname+"\n::1 localhost\n"), 0o644),
		os.Symlink("/proc/self/fd", stage+"/dev/fd"), os.Symlink("fd/0", stage+"/dev/stdin"),
		os.Symlink("fd/1", stage+"/dev/stdout"), os.Symlink("fd/2", stage+"/dev/stderr"),
	)
}

// ensure opens a path in the new root, and first makes it if it is missing.
func (r *root) ensure(name string, kind uint32) (int, error) {
	fd, err := open(r.fd, name)
	if !errors.Is(err, fs.ErrNotExist) {
		return fd, err
	}
	parent, err := r.ensure(path.Dir(name), unix.S_IFDIR)
	if err != nil {
		return 0, err
	}
	defer unix.Close(parent)
	if kind == unix.S_IFDIR {
		err = unix.Mkdirat(parent, path.Base(name), 0o755)
	} else {
		err = unix.Mknodat(parent, path.Base(name), unix.S_IFREG, 0)
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return 0, err
	}
	return open(r.fd, name)
}

// attach mounts m, and pins those of the folders that are inside it.
//
// A folder cannot be renamed while anything in the namespace is mounted on it.
// So the pins go on a first copy of the tree, which a second one then covers:
// visible mounts would stop files from being moved between those folders.
func (r *root) attach(m mount, pinned []string) (err error) {
	if m.tree == hiddenFile {
		return r.hide(m.path)
	}
	err = r.move(m.tree, m.path)
	if !slices.Contains(r.scaffolds, m.tree) {
		defer unix.Close(m.tree)
	}
	inside := slices.DeleteFunc(slices.Clone(pinned), func(folder string) bool { return !localfs.Within(folder, m.path) })
	var mounted unix.Statfs_t
	if err != nil || len(inside) == 0 || slices.Contains(r.scaffolds, m.tree) || m.path == r.temp {
		return err
	}
	if err := unix.Fstatfs(m.tree, &mounted); err != nil || mounted.Flags&unix.ST_RDONLY != 0 {
		return err
	}
	cover, err := clone(r.fd, m.path, writable)
	if err != nil {
		return err
	}
	defer unix.Close(cover)
	for _, folder := range slices.Backward(inside) {
		pin, err := clone(r.fd, folder, readOnly)
		if err != nil {
			return err
		}
		if err := errors.Join(r.move(pin, folder), unix.Close(pin)); err != nil {
			return err
		}
	}
	return r.move(cover, m.path)
}

func (r *root) move(tree int, to string) error {
	var stat unix.Stat_t
	if err := unix.Fstat(tree, &stat); err != nil {
		return err
	}
	target, err := r.ensure(to, stat.Mode&unix.S_IFMT)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

// enter adds the links and the working folder, and leaves the old root behind.
func (r *root) enter(p Policy) error {
	for link, target := range p.Links {
		if p.Rules.For(link).Access != Hidden { // it is there already
			continue
		}
		if parent, err := r.ensure(path.Dir(link), unix.S_IFDIR); err == nil {
			_ = unix.Symlinkat(target, parent, path.Base(link)) // without it, one path fails to open
			unix.Close(parent)
		}
	}
	dir, err := r.ensure(p.Dir, unix.S_IFDIR)
	if err != nil {
		return fmt.Errorf("its working folder %s: %w", p.Dir, err)
	}
	unix.Close(dir)
	return errors.Join(r.seal(), unix.Fchdir(r.fd), unix.PivotRoot(".", "."), unix.Unmount(".", unix.MNT_DETACH), unix.Chdir("/"))
}

func (r *root) seal() (err error) {
	for _, tree := range r.scaffolds {
		err = errors.Join(err, unix.MountSetattr(tree, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: readOnly}))
	}
	r.scaffolds = nil
	return err
}

// restrict applies a rule in the running sandbox.
func (r *root) restrict(rule Rule) error {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, rule.Path, unix.AT_SYMLINK_NOFOLLOW, 0, &stat)
	hidesShown := rule.Access == Hidden && stat.Mode&unix.S_IFMT == unix.S_IFREG && !isCover(rule.Path)
	if err != nil || stat.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 && !hidesShown { // it has its rule still
		return err
	}
	tree, err := r.treeFor(r.fd, rule)
	if err == nil {
		err = r.attach(mount{rule.Path, tree}, nil)
	}
	return errors.Join(err, r.seal())
}
