package sandbox

import (
	"context"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/fsnotify/fsnotify"

	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

// maxWatched bounds the folders that are watched, but for those with a rule in
// them. The user's other programs draw on the same limit.
const maxWatched = 2000

// maxTracked bounds the protected files that are read again whenever git writes its index.
const maxTracked = 256

// watcher keeps protected files covered while a server runs. A mount stays with
// one file, and both git and editors save by replacing it.
type watcher struct {
	*plan
	box     *confine.Box
	notify  *fsnotify.Watcher
	folders map[string]bool
	tracked map[string]bool // the protected files that are shown for as long as git has them
}

func (p *plan) watch(ctx context.Context, box *confine.Box) {
	folders := p.watchedFolders()
	if len(folders) == 0 {
		return
	}
	notify, err := fsnotify.NewWatcher()
	if err != nil {
		slog.Warn("protected files that appear or are replaced stay open until the server restarts", "server", p.Server.Name, "error", err)
		return
	}
	defer notify.Close()
	w := watcher{p, box, notify, map[string]bool{}, map[string]bool{}}
	for _, folder := range folders {
		w.folders[folder] = true
	}
	for _, folder := range folders {
		w.follow(folder) // it may have changed since the search
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-notify.Errors: // events were lost
			for folder := range w.folders {
				w.follow(folder)
			}
		case change := <-notify.Events:
			if change.Has(fsnotify.Create) {
				w.created(change.Name)
			} else if change.Has(fsnotify.Write) && w.tracked[change.Name] {
				w.followGit(change.Name)
			}
		}
	}
}

func (w watcher) created(path string) {
	if filepath.Base(path) == "commondir" {
		w.removeRedirects()
	}
	delete(w.folders, path) // if it was watched, it is another folder now
	if info, err := os.Lstat(path); err == nil {
		w.cover(path, info.Mode().Type())
	}
}

func (w watcher) follow(folder string) {
	if w.notify.Add(folder) != nil { // it has gone
		return
	}
	entries, _ := readFolder(folder)
	for _, entry := range entries {
		w.cover(filepath.Join(folder, entry.Name()), entry.Type())
	}
}

func (w watcher) cover(path string, kind fs.FileMode) {
	if w.machine.Level != confine.Namespaces { // no other level can add a rule
		return
	}
	if filepath.Base(path) == "index" {
		for tracked := range w.tracked {
			w.followGit(tracked)
		}
	}
	access := w.ceiling(path, kind)
	if access == confine.Read && w.own.Contains(path) && !w.protected(path, kind.IsDir()) {
		access = confine.Write
	}
	if planned, ok := w.access[path]; ok {
		access = min(access, planned)
	}
	if access < w.accessTo(filepath.Dir(path)) {
		w.box.Restrict(confine.Rule{Path: path, Access: access})
	} else if kind.IsDir() && !w.folders[path] && isSearched(path) && len(w.folders) < maxWatched {
		w.folders[path] = true
		w.follow(path)
	}
	if kind.IsRegular() && len(w.tracked) < maxTracked && w.dependsOnGit(path) {
		w.tracked[path] = true
		w.followGit(path)
	}
}

// followGit makes a protected file read-only while git has its content, and hides
// it otherwise. A checkout writes its files before the index.
func (w watcher) followGit(path string) {
	if file := w.committedFile(path); file != nil {
		w.box.Reveal(file)
	} else if exists(path) {
		w.box.Restrict(confine.Rule{Path: path, Access: confine.Hidden})
	} else {
		delete(w.tracked, path)
	}
}

// dependsOnGit reports whether a file is one that only git's having it can open to the server.
func (p *plan) dependsOnGit(path string) bool {
	isSpines := func(own string) bool { return localfs.Within(path, localfs.Real(own)) }
	return p.protected(path, false) && !p.isNamed(path) && p.accessTo(filepath.Dir(path)) != confine.Hidden &&
		!slices.ContainsFunc(p.Config.OwnPaths(), isSpines)
}

func (p *plan) watchedFolders() []string {
	folders := slices.Clone(p.repositories)
	if p.machine.Level != confine.Namespaces {
		return folders
	}
	folders = append(folders, p.searched[:min(len(p.searched), maxWatched/2)]...)
	for path := range p.access {
		if folder := filepath.Dir(path); p.access[path] < p.accessTo(folder) {
			folders = append(folders, folder)
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}

// removeRedirects undoes the one way around a read-only .git/config and
// .git/hooks. Git never writes a commondir there, but would take both from where it points.
func (p *plan) removeRedirects() {
	for _, repository := range p.repositories {
		if redirect := filepath.Join(repository, "commondir"); os.Remove(redirect) == nil {
			p.Gate.Violated(Violation{Message: "the sandbox removed " + redirect + ", which would have made git run another folder's hooks"})
		}
	}
}
