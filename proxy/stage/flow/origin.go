package flow

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// The origins of private data, besides a repository's name.
const (
	originProject   = "project"
	originElsewhere = "elsewhere"
)

// installed are the system's programs and downloaded packages, which hold nothing of the user's.
var installed = sync.OnceValue(func() localfs.Patterns {
	return localfs.Trees("", strings.Fields("/usr/{bin,include,lib,lib64,share} /usr/local/{bin,go,include,lib,share} /opt/homebrew/{cellar,include,lib}"+
		" /etc/os-release /proc/{cpuinfo,meminfo,version} ~/go/pkg/mod ~/.cargo/registry ~/.rustup ~/.m2/repository site-packages node_modules")...)
})

// originOf says whose private data c reads or attaches.
func (h *history) originOf(c *call.Call) string {
	checkout := c.Session.Scope.Project.Checkout
	isForeign := func(f call.File) bool {
		replaced := f.Op == call.OpCreate || f.Op == call.OpOverwrite
		return !replaced && !localfs.Within(f.Path, checkout) && !h.hasMade(f.Path) && installed().Match(localfs.Fold(f.Path)) == ""
	}
	switch {
	case c.Access.Repository != "" && len(c.Access.Files) == 0:
		return c.Access.Repository
	case checkout == "" || slices.ContainsFunc(c.Access.Files, isForeign):
		return originElsewhere
	case len(c.Access.Files) > 0 || c.Access.Opaque || c.Tool.Server == call.BuiltinServer || strings.HasPrefix(c.Tool.Name, "git_"):
		return originProject
	}
	return originElsewhere
}

// learnScratchFiles notes what c makes outside the project, such as a log in /tmp.
// It can hold only what the session has had already, so reading it adds no origin.
func (h *history) learnScratchFiles(c *call.Call) {
	for _, f := range c.Access.Files {
		isNew := f.Op == call.OpCreate || f.Op == call.OpOverwrite && call.Among(filepath.Dir(f.Path), " /tmp /private/tmp "+os.TempDir()+" ")
		if isNew && !localfs.Within(f.Path, c.Session.Scope.Project.Checkout) && h.originOf(c) == originProject {
			h.learn(fact{factMade, hashedName(f.Path)}, source{Time: c.Started})
		}
	}
}

// hasMade reports whether the session made a file, or a folder around it.
func (h *history) hasMade(path string) bool {
	parent := filepath.Dir(path)
	return parent != path && (h.knows(factMade, hashedName(path)) || h.hasMade(parent))
}
