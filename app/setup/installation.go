package setup

import (
	"errors"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"

	"spine/configs"
	"spine/configs/project"
)

// installation is one client as it stands on this machine: its servers in every
// project that is known, and what it allows them.
type installation struct {
	Client
	user        *file
	folders     []string
	servers     []*clientServer // in rising order of precedence
	permissions []permission
	allowList   *list   // where an entry's own "always allow" goes, if not into spine's entry
	refusal     error   // why it would not start spine
	problems    []error // files of projects that cannot be read
}

// clientServer is one entry of a client, with where and whether it runs.
type clientServer struct {
	entry
	file    *file
	project string   // the folder that it is for; empty for all
	except  []string // the folders in which it is off
	off     bool
	stays   string // why it cannot move
	asks    string // why it moves only if the person says so
	// inert is set if the client falls back on a server of the same name while this one is off.
	inert bool
	// switchOff is where the client can be told to leave out this name in this project.
	switchOff *list
	keep      bool            // its file is left as it is, and switchOff is used instead
	hides     []*clientServer // of the same name, and lower precedence
}

// label tells a server from those of its name in other projects.
func (s *clientServer) label() string {
	if s.project == "" {
		return s.name
	}
	return s.name + " (in " + s.project + ")"
}

// origin is the suffix that tells a project's server from others of its name in the config.
func (s *clientServer) origin() string { return safeName(filepath.Base(s.project)) }

// knownFolders returns the current project, and those that the clients have on record.
func knownFolders() []string {
	var folders []string
	for _, client := range allClients() {
		document, _ := readDocument(client.format, client.projectList) // whoever connects the client reports it
		folders = slices.AppendSeq(folders, maps.Keys(objectAt(document, "projects")))
	}
	if here := project.Current(); here.Root != "" {
		folders = append(folders, here.Root)
		if here.Root == here.Checkout {
			folders = append(folders, here.Folder)
		}
	}
	for i, folder := range folders {
		folders[i] = project.Find(folder).Folder
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return !exists(folder) })
}

// load reads all that a client has, in its own file and in these folders.
func (c Client) load(folders []string) (*installation, error) {
	user, err := c.read(c.Path, nil)
	if err != nil {
		return nil, err
	}
	in := &installation{Client: c, user: user, folders: folders}
	in.add(user, "")
	for _, folder := range folders {
		for _, name := range c.projectFiles {
			in.addProjectFile(folder, filepath.Join(folder, name))
		}
	}
	if c.restrict != nil {
		if err := c.restrict(in); err != nil {
			return nil, err
		}
	}
	in.applyPrecedence()
	return in, nil
}

func (in *installation) add(f *file, folder string) []*clientServer {
	first := len(in.servers)
	for _, e := range f.entries {
		fields, _ := e.decode()
		in.servers = append(in.servers, &clientServer{entry: e, file: f, project: folder, off: fields.off()})
	}
	return in.servers[first:]
}

func (in *installation) addProjectFile(folder, path string) {
	if !exists(path) || configs.SameFile(path, in.Path) {
		return
	}
	f, err := in.read(path, nil)
	if err != nil {
		in.problems = append(in.problems, err)
		return
	}
	if len(f.entries) == 0 {
		return
	}
	shared := !in.addsThere || committed(path)
	for _, s := range in.add(f, folder) {
		if shared {
			s.asks = "others may share " + path + ", which it would have to leave"
		}
	}
}

// committed reports whether a file is, or may be, under version control.
func committed(path string) bool {
	if !exists(filepath.Join(project.Find(filepath.Dir(path)).Checkout, ".git")) {
		return false
	}
	// The repository's config must not get to run a program.
	git := exec.Command("git", "-c", "core.fsmonitor=false", "ls-files", "--error-unmatch", "--", filepath.Base(path))
	git.Dir = filepath.Dir(path)
	exit, failed := errors.AsType[*exec.ExitError](git.Run())
	return !failed || exit.ExitCode() != 1
}

// applyPrecedence takes a server out of the projects that have their own of its name.
func (in *installation) applyPrecedence() {
	for i, s := range in.servers {
		for _, lower := range in.servers[:i] {
			if s.project == "" || s.inert || lower.name != s.name || lower.project != "" && lower.project != s.project {
				continue
			}
			s.hides = append(s.hides, lower)
			switch {
			case in.patches:
				s.stays = "it changes the server of its name in " + lower.file.Path
				lower.stays = s.file.Path + " changes it"
			case lower.project == "":
				lower.except = append(lower.except, s.project)
			default:
				lower.off = true
			}
		}
	}
}

// switchOffNamed marks the servers of a name as off, in one folder or in all.
func (in *installation) switchOffNamed(matches func(name string) bool, folder string) {
	for _, s := range in.servers {
		switch {
		case !matches(s.name):
		case folder == "" || s.project == folder:
			s.off = true
		case s.project == "":
			s.except = append(s.except, folder)
		}
	}
}

func among(names []string) func(string) bool {
	return func(name string) bool { return slices.Contains(names, name) }
}

// addOnServers names the servers that the client's extensions and other
// profiles bring, which setup cannot move.
func (c Client) addOnServers() (names []string) {
	for _, pattern := range c.addOns {
		paths, _ := doublestar.FilepathGlob(pattern)
		for _, path := range paths {
			document, _ := readDocument(c.format, path)
			servers := objectAt(document, c.table)
			if name, ok := document["name"].(string); ok && objectAt(document, "server") != nil { // a bundle is one server
				servers = map[string]any{name: nil}
			} else if servers == nil && filepath.Base(path) == ".mcp.json" {
				servers = document
			}
			for _, name := range slices.Sorted(maps.Keys(servers)) {
				names = append(names, name+" (from "+filepath.Dir(path)+")")
			}
		}
	}
	return names
}
