package sandbox

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

const (
	// unsearched are the folders of installed packages, whose test keys and
	// certificates are not the user's.
	unsearched = "node_modules site-packages __pycache__"

	// maxEntries bounds the search for protected files, at about a second.
	maxEntries = 500_000
)

var runsLater = sync.OnceValue(func() localfs.Patterns { return localfs.Files(strings.Fields(access.RunsLater)...) })

// search is what the search for protected files has found.
type search struct {
	entries       int
	searched      []string // the folders, shallowest first
	repositories  []string // the writable .git folders that had no commondir
	linkedConfigs []string // the missing files that a client would read through a link
	tooLarge      string   // the folder at which the search stopped
}

// protect takes out of the grants what no server may have.
func (p *plan) protect() {
	slices.Sort(p.folders)
	var roots []string
	for _, folder := range p.folders {
		if !localfs.WithinAny(folder, roots) {
			roots = append(roots, folder)
			p.searchTree(folder)
		}
	}
	p.protectSpine()
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if real := localfs.Real(folder); filepath.IsAbs(folder) && exists(real) && !slices.Contains(p.Server.Sandbox.Write, folder) {
			p.limit(real, confine.Read)
		}
	}
}

func (p *plan) limit(path string, access confine.Access) {
	if access < confine.Write && p.accessTo(path) > access {
		p.access[path] = access
	}
}

func (p *plan) protectSpine() {
	if self, err := os.Executable(); err == nil {
		p.limit(localfs.Real(self), confine.Read)
	}
	if folder := localfs.Real(configs.UserDirs().Config); exists(folder) {
		p.limit(folder, confine.Read)
	}
	// What spine would load from a folder that is missing must not be the server's to make.
	for _, folder := range p.Config.LoadedFolders() {
		if p.accessTo(localfs.Real(folder)) == confine.Write {
			_ = os.MkdirAll(folder, 0o700) // if spine cannot, nor can the server
		}
	}
	for _, own := range p.Config.OwnPaths() {
		if real := localfs.Real(own); p.accessTo(real) != confine.Hidden && exists(real) {
			p.access[real] = confine.Hidden
		}
	}
}

func (p *plan) searchTree(root string) {
	info, err := os.Lstat(root)
	if err != nil || !p.judge(root, info.Mode().Type()) {
		return
	}
	for queue := []string{root}; len(queue) > 0; queue = queue[1:] {
		if p.entries > maxEntries {
			p.tooLarge = root
			return
		}
		queue = append(queue, p.searchFolder(queue[0])...)
	}
}

// searchFolder returns the folders in it that must be searched in turn.
func (p *plan) searchFolder(folder string) (below []string) {
	entries, err := readFolder(folder)
	if err != nil { // a server could close a folder for the search, and open it again later
		p.limit(folder, confine.Hidden)
		return nil
	}
	p.searched = append(p.searched, folder)
	p.entries += len(entries)
	for _, entry := range entries {
		if path := folder + "/" + entry.Name(); p.judge(path, entry.Type()) {
			below = append(below, path)
		}
	}
	return below
}

// readFolder does not sort.
func readFolder(folder string) ([]fs.DirEntry, error) {
	opened, err := localfs.Open(folder)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return opened.ReadDir(-1)
}

// judge limits one path as it needs, and reports whether it is a folder to search.
func (p *plan) judge(path string, kind fs.FileMode) bool {
	access := p.ceiling(path, kind)
	p.limit(path, access)
	if kind == fs.ModeSymlink && (access == confine.Read || strings.Contains(path, "/.git/hooks/")) && exists(path) {
		p.limit(localfs.Real(path), confine.Read)
	}
	if kind == fs.ModeSymlink {
		p.protectLinked(path)
	}
	if !kind.IsDir() || access == confine.Hidden {
		return false
	}
	if filepath.Base(path) == ".git" && p.accessTo(path) == confine.Write && exists(path, "HEAD") {
		_ = os.Mkdir(path+"/hooks", 0o755) // only what exists can be made read-only
		if !exists(path, "commondir") {
			p.repositories = append(p.repositories, path)
		}
	}
	return isSearched(path)
}

func isSearched(path string) bool {
	name := filepath.Base(path)
	inGit := strings.Contains(path, "/.git/") && (name == "objects" || name == "refs" || name == "logs")
	return !inGit && !among(unsearched, name)
}

// ceiling returns the most that a server may do with a path inside a grant.
func (p *plan) ceiling(path string, kind fs.FileMode) confine.Access {
	if kind != fs.ModeSymlink && p.protected(path, kind.IsDir()) && !p.isNamed(path) {
		if kind.IsRegular() && p.committedFile(path) != nil {
			return confine.Read
		}
		return confine.Hidden
	}
	if !strings.Contains(path, "/.") || slices.Contains(p.Server.Sandbox.Write, path) {
		return confine.Write
	}
	if !kind.IsDir() && filepath.Base(path) == ".git" || runsLater().Match(localfs.Fold(path)) != "" {
		return confine.Read
	}
	return confine.Write
}

// isNamed reports whether the config names a protected path, or a protected folder around it.
func (p *plan) isNamed(path string) bool {
	return slices.ContainsFunc(p.named, func(named string) bool {
		return path == named || localfs.Within(path, named) && p.protected(named, true)
	})
}

// readStart returns what it can of a file's first bytes. A server may have put a pipe in its place.
func readStart(path string, limit int64) []byte {
	file, err := localfs.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := io.ReadAll(io.LimitReader(file, limit))
	return data
}

// gaps returns what of the plan cannot be enforced on this machine.
func (p *plan) gaps() (gaps []string) {
	if p.tooLarge != "" {
		gaps = append(gaps, fmt.Sprintf("%s has more than %d files, too many to search for protected ones, so give it smaller folders", p.tooLarge, maxEntries))
	}
	if unenforced := p.rules().Unenforced(p.machine.Level); len(unenforced) > 0 {
		more := ""
		if len(unenforced) > 1 {
			more = fmt.Sprintf(" and %d more", len(unenforced)-1)
		}
		gaps = append(gaps, fmt.Sprintf("it takes user namespaces to protect %s%s inside a writable folder, and %s", unenforced[0].Path, more, p.machine.Why))
	}
	return gaps
}
