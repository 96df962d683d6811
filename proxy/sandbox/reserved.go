package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/access"
	"spine/proxy/localfs"
	"spine/proxy/stage/jail"
)

// reserved returns the globs for the names that a server may not create unasked:
// those that it is refused, and those that the watcher must know to be its own.
func (p *plan) reserved() []string {
	return slices.Concat(jail.ClientConfigs(), strings.Fields(access.RunsLater), []string{".git"})
}

// mayCreate decides on a path with a reserved name.
func (p *plan) mayCreate(path string) bool {
	isConfig := p.protected(path, false) || slices.Contains(p.linkedConfigs, path)
	if !isConfig || !p.isUsersWork(path) || p.isNamed(path) {
		p.noteOwn(path)
		return true
	}
	if !exists(filepath.Dir(path)) {
		path = "the link " + filepath.Dir(path)
	}
	p.Gate.Violated(Violation{Message: "the sandbox did not let it create " + path + ", which could make a client run code"})
	return false
}

// isUsersWork reports whether a path is in a granted folder, and not among its
// installed packages. Some of those ship their authors' settings.
func (p *plan) isUsersWork(path string) bool {
	return slices.Contains(p.linkedConfigs, path) || slices.ContainsFunc(p.folders, func(folder string) bool {
		inside := strings.Split(strings.TrimPrefix(path, folder), "/")
		return localfs.Within(path, folder) && !slices.ContainsFunc(inside, func(name string) bool { return among(unsearched, name) })
	})
}

// noteOwn remembers a path that the server is about to create. To make that read-only
// would keep nothing out of it, and would break git init or a checkout halfway.
func (p *plan) noteOwn(path string) {
	if _, err := os.Lstat(path); err != nil {
		p.own.Add(path, struct{}{})
	}
}

const maxOwn = 4096
