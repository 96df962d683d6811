package sandbox

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

// inheritData copies, once, the newest data file that the server kept before it had a sandbox.
func (p *plan) inheritData(home *os.Root) error {
	var newest string
	var changed time.Time
	for _, pattern := range p.needs.Inherits {
		matches, _ := filepath.Glob(configs.Resolve(filepath.Dir(localfs.Real(p.path)), pattern)) // a bad pattern matches nothing
		for _, match := range matches {
			if info, err := os.Lstat(match); err == nil && info.Mode().IsRegular() && info.ModTime().After(changed) {
				newest, changed = match, info.ModTime()
			}
		}
	}
	if _, err := home.Lstat(filepath.Base(newest)); newest == "" || err == nil {
		return nil
	}
	data, err := os.ReadFile(newest)
	if err != nil {
		return err
	}
	return home.WriteFile(filepath.Base(newest), data, 0o600)
}

// furnishHome makes the private folders. What is granted in the user's home gets
// a link at the same place in the private one, so that ~/.gitconfig is found.
func (p *plan) furnishHome() error {
	if err := errors.Join(os.MkdirAll(p.home(), 0o700), os.MkdirAll(p.temp(), 0o700)); err != nil {
		return err
	}
	home, err := os.OpenRoot(p.home()) // the server may have left links of its own in it
	if err != nil {
		return err
	}
	defer home.Close()
	_ = home.Mkdir(".cache", 0o700) // it lasts
	data := localfs.Real(configs.UserDirs().Data)
	for _, path := range slices.Concat(slices.Collect(maps.Keys(p.access)), slices.Collect(maps.Keys(p.links))) {
		relative, inHome := strings.CutPrefix(path, p.userHome+"/")
		_, isLink := p.links[path]
		isGranted := isLink || p.access[path] != confine.Hidden
		if inHome && isGranted && p.accessTo(filepath.Dir(path)) == confine.Hidden && !localfs.Within(path, data) {
			// Either fails if the link is there, or the server has put something else in its place.
			_ = home.MkdirAll(filepath.Dir(relative), 0o700)
			_ = home.Symlink(path, relative)
		}
	}
	return p.inheritData(home)
}
