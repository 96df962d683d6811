package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
	"spine/proxy/stage/jail"
)

var clientConfigs = sync.OnceValue(func() localfs.Patterns { return localfs.Files(jail.ClientConfigs()...) })

// protectLinked covers what a client finds through a link: a config that is one,
// or the files of a folder that is, such as .claude to .agents.
func (p *plan) protectLinked(link string) {
	name, isConfig := filepath.Base(link), clientConfigs().Match(localfs.Fold(link)) != ""
	if !isConfig && name[0] != '.' {
		return
	}
	target, _ := os.Readlink(link) // it was just listed
	target = configs.Resolve(filepath.Dir(link), target)
	if isConfig && p.protected(link, false) {
		p.protectConfig(target)
	}
	for _, glob := range jail.ClientConfigs() {
		if folder, rest, ok := strings.Cut(glob, "/"); ok && folder == name && p.protected(filepath.Join(link, rest), false) {
			p.protectConfig(filepath.Join(target, rest))
		}
	}
	entries, _ := readFolder(target) // it need not be a folder
	for _, entry := range entries {
		if path := filepath.Join(target, entry.Name()); runsLater().Match(localfs.Fold(link+"/"+entry.Name())) != "" && exists(path) {
			p.limit(localfs.Real(path), confine.Read)
		}
	}
}

// protectConfig makes a config read-only. If it is missing, or a link that a server can remove, its name is reserved.
func (p *plan) protectConfig(path string) {
	const maxLinks = 40
	for range maxLinks {
		path = filepath.Join(localfs.Real(filepath.Dir(path)), filepath.Base(path))
		target, notLink := os.Readlink(path)
		if notLink != nil && exists(path) {
			p.limit(path, confine.Read)
			return
		}
		if p.accessTo(path) == confine.Write && !slices.Contains(p.linkedConfigs, path) {
			p.linkedConfigs = append(p.linkedConfigs, path)
		}
		if notLink != nil {
			return
		}
		path = configs.Resolve(filepath.Dir(path), target)
	}
}
