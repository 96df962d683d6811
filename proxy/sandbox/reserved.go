package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
	"spine/proxy/stage/jail"
)

// reserved returns the globs for the names that a server may not create unasked:
// those that it is refused, and those that the watcher must know to be its own.
func (p *plan) reserved() []string {
	globs := slices.Concat(jail.ClientConfigs(), strings.Fields(access.RunsLater), []string{".git"})
	for _, path := range p.linkedConfigs {
		globs = append(globs, filepath.Base(path))
	}
	return globs
}

// mayCreate decides on a path with a reserved name.
func (p *plan) mayCreate(path string) bool {
	isConfig := p.protected(path, false) || slices.Contains(p.linkedConfigs, path)
	if !isConfig || !localfs.WithinAny(path, p.folders) || p.isNamed(path) {
		p.noteOwn(path)
		return true
	}
	p.Gate.Violated(Violation{Message: "the sandbox did not let it create " + path + ", which could make a client run code"})
	return false
}

// noteOwn remembers a path that the server is about to create. To make that read-only
// would keep nothing out of it, and would break git init or a checkout halfway.
func (p *plan) noteOwn(path string) {
	if _, err := os.Lstat(path); err != nil {
		p.own.Add(path, struct{}{})
	}
}

const maxOwn = 4096

// protectLinkedConfigs covers the configs that a client finds through a link, such as .claude to .agents.
func (p *plan) protectLinkedConfigs(link string) {
	for _, glob := range jail.ClientConfigs() {
		first, rest, _ := strings.Cut(glob, "/")
		if first != filepath.Base(link) || first[0] != '.' || !p.protected(filepath.Join(link, rest), false) {
			continue
		}
		target, _ := os.Readlink(link) // it was just listed
		path := localfs.Real(filepath.Join(configs.Resolve(filepath.Dir(link), target), rest))
		if exists(path) {
			p.limit(path, confine.Read)
		} else {
			p.linkedConfigs = append(p.linkedConfigs, path)
		}
	}
}
