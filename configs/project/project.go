// Package project finds the project that a folder belongs to. It reads git's
// own files and runs nothing, so it is quick and safe in a folder that nobody trusts.
package project

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"spine/configs/internal/disk"
)

// Project places a session. Its paths are absolute, with symlinks resolved.
// Root and Checkout are empty for the home folder and /, which are no project.
type Project struct {
	Root     string // the top of the repository, or Folder outside one; rows carry this
	Checkout string // the top of the working tree: Root, unless that is a git worktree
	Folder   string // where the session started
}

// FolderVariable is how Claude Code names its folder to servers and hooks.
const FolderVariable = "CLAUDE_PROJECT_DIR"

// Current returns the project of this process: of $CLAUDE_PROJECT_DIR, or else
// of its working folder.
func Current() Project {
	if named := os.Getenv(FolderVariable); named != "" {
		return Find(named)
	}
	return Find(".")
}

// Find returns the project of a path, which need not exist.
func Find(folder string) Project {
	folder, home := resolve(folder), resolve(disk.Home())
	isProject := func(dir string) bool { return dir != home && dir != filepath.Dir(dir) }
	if !isProject(folder) {
		return Project{Folder: folder}
	}
	for dir := folder; isProject(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
			continue
		}
		if root := repositoryOf(dir); isProject(root) {
			return Project{Root: root, Checkout: dir, Folder: folder}
		}
		return Project{Root: dir, Checkout: dir, Folder: folder}
	}
	return Project{Root: folder, Checkout: folder, Folder: folder}
}

// InMainCheckout returns the counterpart of a path in its repository's main
// checkout, if the path is in a git worktree.
func InMainCheckout(path string) (counterpart string, ok bool) {
	p := Find(path)
	if p.Root == p.Checkout {
		return "", false
	}
	return filepath.Join(p.Root, strings.TrimPrefix(p.Folder, p.Checkout)), true
}

// repositoryOf returns the repository of a worktree, and any other checkout
// itself. The repository must point back, or any folder could claim to belong to it.
func repositoryOf(checkout string) string {
	link := filepath.Join(checkout, ".git")
	private := follow(link, "gitdir: ")
	if private == "" || follow(filepath.Join(private, "gitdir"), "") != link {
		return checkout
	}
	common := follow(filepath.Join(private, "commondir"), "")
	if common != filepath.Dir(filepath.Dir(private)) {
		return checkout
	}
	if strings.HasPrefix(filepath.Base(common), ".") { // .git, or a bare one such as .bare
		return filepath.Dir(common)
	}
	return common
}

// follow returns the path that one of git's pointer files holds, or "".
func follow(pointer, prefix string) string {
	const maxPointerSize = 8 << 10
	if info, err := os.Stat(pointer); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(pointer)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, maxPointerSize))
	target, ok := strings.CutPrefix(strings.TrimRight(string(data), "\r\n"), prefix)
	if !ok || target == "" {
		return ""
	}
	if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(pointer), target)
	}
	return resolve(target)
}

// resolve makes a path absolute, and follows the symlinks in the part that exists.
func resolve(path string) string {
	path, _ = filepath.Abs(path)
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); err != nil {
			continue
		}
		if target, err := filepath.EvalSymlinks(dir); err == nil {
			return filepath.Join(target, path[len(dir):])
		}
	}
	return path
}
