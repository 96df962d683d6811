package secrets

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// origin is a file or a resource that a secret came from.
type origin struct {
	server string
	path   string            // of a local file, or
	thing  [sha256.Size]byte // a digest of what names anything else
	among  bool              // the call named path and others, or path is a folder that it searched
}

// originsOf returns where the secrets in the result of a call come from.
func originsOf(c *call.Call) (origins []origin) {
	paths := c.Access.Paths()
	if len(paths) > maxOrigins/2 {
		return []origin{{server: c.Tool.Server, path: commonFolder(paths), among: true}}
	}
	for _, path := range paths {
		stamp, exists := localfs.StampOf(path)
		among := len(paths) > 1 || !exists || !stamp.Mode.IsRegular() || c.Access.Files[0].Operand
		origins = append(origins, origin{server: c.Tool.Server, path: path, among: among})
	}
	if subject := access.SubjectOf(c); subject.Specific && !subject.Searches && len(origins) == 0 {
		origins = append(origins, thingOf(c, subject))
	}
	return origins
}

func thingOf(c *call.Call, subject access.Subject) origin {
	return origin{server: c.Tool.Server, thing: sha256.Sum256(wire.Marshal(subject.Names))}
}

func commonFolder(paths []string) string {
	folder := paths[0]
	for _, path := range paths {
		for !localfs.Within(path, folder) && folder != filepath.Dir(folder) {
			folder = filepath.Dir(folder)
		}
	}
	return folder
}

// destination is where a call puts its arguments.
type destination struct {
	stores bool // the call only stores content in the files or the thing that it names
	paths  []string
	thing  origin
	files  files
}

func destinationOf(c *call.Call) destination {
	subject := access.SubjectOf(c)
	return destination{subject.Stores, c.Access.Paths(), thingOf(c, subject), files{}}
}

// isOriginOf reports whether a placeholder only goes back where its secret came from.
func (d destination) isOriginOf(u *use) bool {
	if !d.stores || !access.IsContent(u.name) {
		return false
	}
	if len(d.paths) == 0 {
		return slices.Contains(u.secret.origins, d.thing)
	}
	// Nothing says which of the files gets the secret.
	return !slices.ContainsFunc(d.paths, func(path string) bool { return !d.gave(u.secret, path) })
}

// gave reports whether the server gave a secret from a local file. That is one
// which was read alone; or one which holds the secret now, if it was read among
// others, or the file that was read is gone, as after a move.
func (d destination) gave(s *secret, path string) bool {
	mayBe := func(o origin) bool {
		if !d.reaches(o) {
			return false
		}
		_, exists := localfs.StampOf(o.path)
		return o.among && localfs.Within(path, o.path) || !o.among && !exists
	}
	alone := func(o origin) bool { return d.reaches(o) && o.path == path && !o.among }
	return slices.ContainsFunc(s.origins, alone) || slices.ContainsFunc(s.origins, mayBe) && d.files.hold(path, s.value)
}

// reaches reports whether o is a file of the server that the call goes to. The client's own tools reach any.
func (d destination) reaches(o origin) bool {
	return o.path != "" && (o.server == d.thing.server || d.thing.server == call.BuiltinServer)
}

// maxFile is the size of the largest file that is searched for a secret.
const maxFile = 16 << 20

// files holds the content of local files by path, so that a call reads each once.
type files map[string][]byte

func (f files) content(path string) []byte {
	if _, read := f[path]; !read {
		f[path] = nil
		if stamp, exists := localfs.StampOf(path); exists && stamp.Mode.IsRegular() && stamp.Size <= maxFile {
			f[path], _ = os.ReadFile(path) // what cannot be read confirms nothing
		}
	}
	return f[path]
}

// hold reports whether a file has a text in it.
func (f files) hold(path, text string) bool { return bytes.Contains(f.content(path), []byte(text)) }

// describe names a call and its target for a person.
func describe(c *call.Call) string {
	targets := c.Access.Paths()
	if len(targets) == 0 {
		targets = access.SubjectOf(c).Names
	}
	if len(targets) == 0 {
		return fmt.Sprintf("%s on %s", c.Tool.Name, c.Tool.Server)
	}
	return fmt.Sprintf("%s on %s: %.300s", c.Tool.Name, c.Tool.Server, strings.Join(targets, ", "))
}
