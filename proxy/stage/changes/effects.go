package changes

import (
	"cmp"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/localfs"
)

// effects divides what a call does into what can be kept and what cannot.
type effects struct {
	paths   []string
	unkept  string // what else it does, if anything
	guessed bool   // the tool may well do something else than change paths
}

func effectsOf(c *call.Call, config *configs.Config) (e effects) {
	changed := map[string]bool{}
	for _, file := range c.Access.Files {
		switch {
		case !file.Op.Changes():
		case file.Op == call.OpEdit && file.Mode.IsDir():
			e.unkept = "it works on the whole folder " + file.Path
		default:
			changed[file.Path] = true
		}
	}
	// To move or remove a link changes the link, and not what it leads to.
	for _, candidate := range c.Access.Reach.Candidates {
		if changed[filepath.FromSlash(candidate.Path)] {
			for _, link := range links(candidate) {
				changed[link] = true
			}
		}
	}
	e.paths = slices.Sorted(maps.Keys(changed))
	entry, _ := c.Tool.Profile.Tool(c.Tool.Name)
	switch {
	case c.Access.SideEffects.None && c.Folder != "": // of a server, it is not certain where it runs
	case c.Access.Opaque:
		e.unkept = "spine cannot see all that a command does"
	case len(e.paths) > 0:
		server := config.Server(c.Tool.Server)
		e.guessed = server != nil && !server.RunsHere() || entry == nil && !access.SubjectOf(c).Stores
	case entry == nil || !slices.Contains(slices.Collect(maps.Values(entry.Arguments)), "create"): // else the folder is there already
		e.unkept = cmp.Or(e.unkept, "it names no local file to keep: its effect is elsewhere")
	}
	return e
}

// links returns the symbolic links by whose names a file was reached.
func links(c call.Candidate) (paths []string) {
	for _, alias := range c.Aliases {
		if alias == c.Path {
			continue
		}
		if info, err := os.Lstat(alias); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			paths = append(paths, filepath.Join(localfs.Real(filepath.Dir(alias)), filepath.Base(alias)))
		}
	}
	return paths
}
