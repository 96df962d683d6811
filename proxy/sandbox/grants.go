package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/localfs"
	"spine/proxy/sandbox/confine"
)

// grant is a path as the config or a profile gives it.
type grant struct {
	path   string
	access confine.Access
	// atLeast leaves the path writable if the folder around it is.
	atLeast bool
}

// optionValue returns the value of --name=value, "" for another option, and any other word itself.
func optionValue(arg string) string {
	if strings.HasPrefix(arg, "-") {
		_, arg, _ = strings.Cut(arg, "=")
	}
	return arg
}

func (p *plan) grants() (grants []grant, err error) {
	settings := p.Server.Sandbox
	for _, path := range settings.Read {
		grants = append(grants, grant{path: path, access: confine.Read})
	}
	for _, path := range settings.Write {
		if _, err := os.Stat(path); err != nil {
			return nil, fmt.Errorf("its sandbox.write names what is not there: %w", err)
		}
		grants = append(grants, grant{path: path, access: confine.Write})
	}
	for _, pattern := range p.needs.Read {
		matches, _ := filepath.Glob(configs.Resolve(p.dir, pattern)) // a bad pattern matches nothing
		for _, match := range matches {
			grants = append(grants, grant{path: match, access: confine.Read, atLeast: true})
		}
	}
	if settings.Project != "" && !slices.Contains(settings.Read, settings.Project) {
		grants = append(grants, grant{path: settings.Project, access: confine.Write})
	}
	for _, folder := range p.dataPaths(p.needs.Folders) {
		_ = os.MkdirAll(folder, 0o700) // the server reports it
		grants = append(grants, grant{path: folder, access: confine.Write})
	}
	grants = append(grants, p.argumentGrants()...)
	for _, file := range p.dataPaths(p.needs.Files) { // journals and drafts go beside it
		folder := filepath.Dir(file)
		if localfs.Within(p.userHome, localfs.Real(folder)) {
			return nil, fmt.Errorf("its sandbox would have to open all of %s to let it keep %s there: move that file to a folder of its own", folder, filepath.Base(file))
		}
		grants = append(grants, grant{path: folder, access: confine.Write})
	}
	return grants, nil
}

// argumentGrants lets the folders among the arguments be written, unless the
// config lists them to be read, and the files be read.
func (p *plan) argumentGrants() (grants []grant) {
	for i, arg := range p.args {
		value := optionValue(arg)
		path := configs.Resolve(p.dir, value)
		info, err := os.Stat(path)
		if value == "" || err != nil || i > 0 && p.args[i-1] == "-m" { // a module is code
			continue
		}
		if strings.HasPrefix(value, "~") { // inside, ~ is the private home
			p.args[i] = strings.TrimSuffix(arg, value) + path
		}
		if info.IsDir() && !slices.Contains(p.Server.Sandbox.Read, path) {
			grants = append(grants, grant{path: path, access: confine.Write})
		} else {
			grants = append(grants, grant{path: path, access: confine.Read, atLeast: true})
		}
	}
	return grants
}

// dataPaths returns where the server keeps data. Each name is a path from ~, a variable or an option.
func (p *plan) dataPaths(names []string) (paths []string) {
	for _, name := range names {
		if strings.HasPrefix(name, "~") {
			paths = append(paths, configs.Resolve("", name))
		}
		if value := p.Server.Env[name]; filepath.IsAbs(value) {
			paths = append(paths, value)
		}
		for i, arg := range p.args {
			value, joined := strings.CutPrefix(arg, name+"=")
			if joined || i > 0 && p.args[i-1] == name {
				paths = append(paths, configs.Resolve(p.dir, value))
				p.args[i] = strings.TrimSuffix(arg, value) + paths[len(paths)-1]
			}
		}
	}
	return paths
}

// addGrants refuses a path that leads out of a writable folder by a link there.
// The server may have made that link the last time that it ran.
func (p *plan) addGrants(grants []grant) error {
	var writable []string
	slices.SortStableFunc(grants, func(a, b grant) int { return int(b.access - a.access) }) // writable folders first
	for _, g := range grants {
		if g.access == confine.Write {
			writable = append(writable, localfs.Real(g.path))
		}
	}
	for _, g := range grants {
		real, links := p.follow(g.path)
		for _, link := range links {
			leadsOut := func(folder string) bool {
				return localfs.Within(link, folder) && !localfs.Within(real, folder) && !p.staysClosed(link)
			}
			if slices.ContainsFunc(writable, leadsOut) {
				return fmt.Errorf("its sandbox does not follow the link %s, which the server could change: name %s instead", link, real)
			}
		}
		switch {
		case real == "":
		case localfs.Within(real, "/proc"):
			p.needs.Processes = true
		case p.isOwn(real):
			return fmt.Errorf("its sandbox cannot open %s, which is one of spine's own files", g.path)
		case g.atLeast && p.accessTo(real) != confine.Hidden:
			p.named = append(p.named, real)
		default:
			p.named = append(p.named, real)
			p.addUserPath(real, g.access)
			p.addWorktree(real, g.access)
		}
	}
	return nil
}

func (p *plan) isOwn(path string) bool {
	return slices.ContainsFunc(p.Config.OwnPaths(), func(own string) bool { return localfs.Within(path, localfs.Real(own)) })
}

// addUserPath grants a file or folder. The home folder stands for what is
// visible in it: a new file there, such as .zshenv, may run at the next login.
func (p *plan) addUserPath(path string, access confine.Access) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		p.links[path], _ = os.Readlink(path)
	case localfs.Within(p.userHome, path):
		entries, _ := os.ReadDir(path) // what cannot be listed stays closed
		for _, entry := range entries {
			if child := filepath.Join(path, entry.Name()); !p.staysClosed(child) {
				p.addUserPath(child, access)
			}
		}
	case info.Mode().Type() == fs.ModeSocket:
		if slices.Contains(p.named, path) && access == confine.Write {
			p.sockets = append(p.sockets, path)
			p.add(path, access)
		}
	default:
		p.add(path, access)
		p.folders = append(p.folders, path)
	}
}

// staysClosed reports whether a path is left out when the folder above it is granted.
func (p *plan) staysClosed(path string) bool {
	switch folder, name := filepath.Dir(path), filepath.Base(path); {
	case localfs.Within(p.userHome, path):
		return false
	case folder == p.userHome:
		return strings.HasPrefix(name, ".") || name == "Library"
	default:
		return folder == "/" && among(systemFolders, name)
	}
}

// addWorktree grants the repository that a git worktree belongs to. That must
// name the worktree in turn, which no server can have arranged.
func (p *plan) addWorktree(folder string, access confine.Access) {
	own := gitDir(folder)
	repository, _, isWorktree := strings.Cut(own, "/.git/worktrees/")
	if !isWorktree {
		return
	}
	back := strings.TrimSpace(string(readStart(filepath.Join(own, "gitdir"), 4096)))
	if localfs.Real(configs.Resolve(own, back)) == filepath.Join(folder, ".git") {
		p.addUserPath(filepath.Join(repository, ".git"), access)
	}
}
