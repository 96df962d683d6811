package secrets

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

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

// The words in the names of tools and arguments that tell what they are for.
const (
	storing    = " write edit editor update put set save patch replace modify append insert apply store push upsert overwrite file files "
	publishing = " send post upload share publish mail email comment comments reply review message gist "
	searching  = " list search query find grep history "

	// An argument names a thing, or the place that the thing is in, or is
	// something besides the content: a secret has no business in any of these.
	things = " path paths file filename filepath uri url id ids key name number slug document doc note page "
	places = " owner repo repository project org organization bucket namespace database table collection folder directory dir" +
		" workspace channel to recipient destination target host "
	besides = " message title subject summary pattern regex query command branch ref label labels tag tags "
)

func hasWord(name, list string) bool { return call.AnyAmong(call.Words(name), list) }

func endsIn(name, list string) bool {
	words := call.Words(name)
	return len(words) > 0 && call.Among(words[len(words)-1], list)
}

// identity returns the arguments that say which thing a call is about, as
// sorted "name=value", and whether they name one thing, not just a place.
func identity(c *call.Call) (parts []string, specific bool) {
	if c.Kind == call.KindResource {
		return []string{"uri=" + c.Target}, true
	}
	var collect func(object []byte)
	collect = func(object []byte) {
		for name, value := range wire.Members(object) {
			switch {
			case wire.IsArray(value) && !endsIn(name, things+places):
				for element := range wire.Elements(value) { // such as files: [{path, content}]
					collect(element)
				}
			case wire.IsAbsent(value) || !wire.IsString(value) && endsIn(name, " page "): // a page number
			case endsIn(name, things+places):
				specific = specific || !hasWord(name, places)
				if wire.IsString(value) {
					value = []byte(wire.Text(value))
				}
				parts = append(parts, strings.Join(call.Words(name), "_")+"="+string(value))
			}
		}
	}
	collect(c.Args)
	slices.Sort(parts)
	return slices.Compact(parts), specific
}

// originsOf returns where the secrets in the result of a call come from.
func originsOf(c *call.Call) (origins []origin) {
	if len(c.Paths) > maxOrigins/2 {
		return []origin{{server: c.Tool.Server, path: commonFolder(c.Paths), among: true}}
	}
	for _, path := range c.Paths {
		stamp, exists := localfs.StampOf(path)
		origins = append(origins, origin{server: c.Tool.Server, path: path, among: len(c.Paths) > 1 || !exists || !stamp.Mode.IsRegular()})
	}
	if thing, ok := thingOf(c); ok && len(origins) == 0 && !hasWord(c.Tool.Name, searching) {
		origins = append(origins, thing)
	}
	return origins
}

func thingOf(c *call.Call) (origin, bool) {
	parts, specific := identity(c)
	return origin{server: c.Tool.Server, thing: sha256.Sum256(wire.Marshal(parts))}, specific && c.Kind != call.KindPrompt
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
	thing, specific := thingOf(c)
	stores := c.Kind == call.KindTool && c.Tool.Effect != call.Read && (specific || len(c.Paths) > 0) &&
		hasWord(c.Tool.Name, storing) && !hasWord(c.Tool.Name, publishing) && declaresAll(c)
	return destination{stores, c.Paths, thing, files{}}
}

// declaresAll reports whether a tool declares each argument that could name a
// thing. A server ignores any other, so it could only be there for show.
func declaresAll(c *call.Call) bool {
	declared := wire.Get(c.Tool.Definition, "inputSchema", "properties")
	if !wire.IsObject(declared) || len(bytes.TrimSpace(declared[1:])) == len("}") { // it takes anything
		return true
	}
	for name, value := range wire.Members(c.Args) {
		if wire.Get(declared, name) == nil && (wire.IsString(value) || wire.IsArray(value) || wire.IsObject(value) || endsIn(name, things)) {
			return false
		}
	}
	return true
}

// isOriginOf reports whether a placeholder only goes back where its secret came from.
func (d destination) isOriginOf(u *use) bool {
	if !d.stores || u.name == "" || endsIn(u.name, things+places+besides) {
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
		if o.server != d.thing.server || o.path == "" {
			return false
		}
		_, exists := localfs.StampOf(o.path)
		return o.among && localfs.Within(path, o.path) || !o.among && !exists
	}
	return slices.Contains(s.origins, origin{server: d.thing.server, path: path}) || slices.ContainsFunc(s.origins, mayBe) && d.files.hold(path, s)
}

// maxFile is the size of the largest file that is searched for a secret.
const maxFile = 16 << 20

// files holds the content of local files by path, so that a call reads each once.
type files map[string][]byte

// hold reports whether a file has a secret in it.
func (f files) hold(path string, s *secret) bool {
	if _, read := f[path]; !read {
		f[path] = nil
		if stamp, exists := localfs.StampOf(path); exists && stamp.Mode.IsRegular() && stamp.Size <= maxFile {
			f[path], _ = os.ReadFile(path) // what cannot be read confirms nothing
		}
	}
	return bytes.Contains(f[path], []byte(s.value))
}

// describe names a call and its target for a person.
func describe(c *call.Call) string {
	targets := c.Paths
	if len(targets) == 0 {
		targets, _ = identity(c)
	}
	if len(targets) == 0 {
		return fmt.Sprintf("%s on %s", c.Tool.Name, c.Tool.Server)
	}
	return fmt.Sprintf("%s on %s: %.300s", c.Tool.Name, c.Tool.Server, strings.Join(targets, ", "))
}
