package configs

import (
	"bytes"
	"cmp"
	"embed"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
)

// NoProfile, as Server.Profile, turns recognition off.
const NoProfile = "none"

// argumentUses are the values of ProfileTool.Arguments.
const argumentUses = "stat use read create edit write output remove folder range shell sql patch"

// Profile is what is known of one server: a file profiles/NAME.toml.
type Profile struct {
	Name     string          `toml:"-"`
	Packages []string        `toml:"packages"` // of npm or PyPI, or container images
	Programs []string        `toml:"programs"`
	URLs     []string        `toml:"urls"`                           // a host, and how the path begins
	Share    string          `toml:"share" in:"all project none"`    // none if it keeps state for a connection
	Reach    string          `toml:"reach" in:"local browser"`       // unset for a service
	Site     string          `toml:"site"`                           // the public host of its repositories
	Returns  []string        `toml:"returns" in:"untrusted private"` // from its tools that read
	OAuth    ProfileOAuth    `toml:"oauth"`
	Tools    []ProfileTool   `toml:"tools"`
	Sandbox  *ProfileSandbox `toml:"sandbox"` // nil if what it needs is not known
	Start    ProfileStart    `toml:"start"`
}

// ProfileStart is how spine add starts the server.
type ProfileStart struct {
	Command     []string `toml:"command"`
	Args        []string `toml:"args"`        // unless the user gives others
	Credentials []string `toml:"credentials"` // variables to ask for, and keep as secrets
	Settings    []string `toml:"settings"`    // variables to ask for that are no secret
}

// ProfileTool says what some tools do, or, with When, what some of their calls do.
type ProfileTool struct {
	Names     []string          `toml:"names"`
	Effect    string            `toml:"effect" in:"read write destructive"`
	When      map[string]string `toml:"when"`      // argument = its value, as text
	Arguments map[string]string `toml:"arguments"` // argument = one of argumentUses
	Returns   []string          `toml:"returns" in:"untrusted private"`
	SendsTo   []string          `toml:"sends_to"`
	Running   []string          `toml:"running"` // texts by which a result says that the work goes on
	Streams   bool              `toml:"streams"` // see call.Access
}

// Tool returns the entry for a tool, or nil, and those of its entries that have
// a condition. p may be nil.
func (p *Profile) Tool(name string) (entry *ProfileTool, cases []*ProfileTool) {
	if p == nil {
		return nil, nil
	}
	for i := range p.Tools {
		switch t := &p.Tools[i]; {
		case !slices.Contains(t.Names, name):
		case len(t.When) > 0:
			cases = append(cases, t)
		default:
			entry = cmp.Or(entry, t)
		}
	}
	return entry, cases
}

//go:embed profiles/*.toml
var profileFiles embed.FS

// builtin is one of spine's own profiles. Decoding them all would take a third of a start.
type builtin struct {
	head  Profile // with its name, and what it is recognised by
	whole func() *Profile
}

var builtinProfiles = sync.OnceValue(func() (all []builtin) {
	entries, _ := profileFiles.ReadDir("profiles")
	for _, entry := range entries {
		data, _ := profileFiles.ReadFile("profiles/" + entry.Name())
		decode := func(text []byte) *Profile {
			p := &Profile{Name: strings.TrimSuffix(entry.Name(), ".toml")}
			if err := p.parse(entry.Name(), text); err != nil {
				panic(err) // a test reads them all
			}
			return p
		}
		var head []byte
		for line := range bytes.Lines(data) {
			key, _, _ := bytes.Cut(line, []byte(" = ["))
			if slices.Contains([]string{"packages", "programs", "urls"}, string(key)) {
				head = append(head, line...)
			}
		}
		all = append(all, builtin{*decode(head), sync.OnceValue(func() *Profile { return decode(data) })})
	}
	return all
})

// profiles yields those that are wanted: the user's, and then spine's own of other names.
func (c *Config) profiles(wanted func(*Profile) bool) iter.Seq[*Profile] {
	return func(yield func(*Profile) bool) {
		for _, p := range c.UserProfiles {
			if wanted(p) && !yield(p) {
				return
			}
		}
		for i := range builtinProfiles() {
			b := &builtinProfiles()[i]
			replaced := slices.ContainsFunc(c.UserProfiles, func(p *Profile) bool { return p.Name == b.head.Name })
			if !replaced && wanted(&b.head) && !yield(b.whole()) {
				return
			}
		}
	}
}

// Profiles returns the user's profiles, and then spine's own of other names.
func (c *Config) Profiles() []*Profile {
	return slices.Collect(c.profiles(func(*Profile) bool { return true }))
}

// ProfileOf returns the profile that a server names or is recognised by, or nil.
// s may be nil.
func (c *Config) ProfileOf(s *Server) *Profile {
	if s == nil || strings.EqualFold(s.Profile, NoProfile) {
		return nil
	}
	started := s.started()
	for p := range c.profiles(func(p *Profile) bool {
		return strings.EqualFold(s.Profile, p.Name) || s.Profile == "" && p.recognises(started)
	}) {
		return p
	}
	return nil
}

func (c *Config) profileDir() string { return filepath.Join(filepath.Dir(c.Path), "profiles") }

// loadProfiles reads the user's profiles, and checks the names that servers give.
func (d *decoder) loadProfiles(c *Config) (err error) {
	c.UserProfiles, err = readProfiles(os.DirFS(c.profileDir()), c.profileDir())
	for i := range c.Servers {
		s := &c.Servers[i]
		if s.Profile == "" || strings.EqualFold(s.Profile, NoProfile) || c.ProfileOf(s) != nil {
			continue
		}
		names := []string{NoProfile}
		for _, p := range c.Profiles() {
			names = append(names, p.Name)
		}
		d.fail(index("servers", i)+".profile", "cannot be %q; did you mean %q? It takes %s", s.Profile, Nearest(s.Profile, names), strings.Join(names, ", "))
	}
	return err
}

// readProfiles reads the profiles among files, which errors place in dir.
func readProfiles(files fs.FS, dir string) (profiles []*Profile, err error) {
	entries, _ := fs.ReadDir(files, ".") // most users have no such folder
	for _, entry := range entries {
		name, isProfile := strings.CutSuffix(strings.ToLower(entry.Name()), ".toml")
		if !isProfile || strings.HasPrefix(name, ".") {
			continue
		}
		p := &Profile{Name: name}
		data, failure := fs.ReadFile(files, entry.Name())
		if failure == nil {
			failure = p.parse(filepath.Join(dir, entry.Name()), Text(data))
		}
		profiles, err = append(profiles, p), errors.Join(err, failure)
	}
	return profiles, err
}

func (p *Profile) parse(path string, data []byte) error {
	document, err := DecodeTOML(path, data)
	if err != nil {
		return err
	}
	var d decoder
	d.table("", document, reflect.ValueOf(p).Elem())
	if p.Sandbox != nil {
		d.hosts("sandbox.hosts", p.Sandbox.Hosts)
		d.hosts("sandbox.suggests", p.Sandbox.Suggests)
	}
	for i, t := range p.Tools {
		key := index("tools", i)
		if len(t.Names) == 0 || t.Effect == "" {
			d.lacks(key, "names and an effect")
		}
		for _, name := range slices.Sorted(maps.Keys(t.Arguments)) {
			t.Arguments[name] = d.text(join(key+".arguments", name), t.Arguments[name], `in:"`+argumentUses+`"`)
		}
		for _, name := range t.Names {
			if entry, _ := p.Tool(name); entry == nil || len(t.When) > 0 && len(t.Arguments) > 0 {
				d.lacks(key, "an entry for "+name+" without when, which is also the place for its arguments")
			}
		}
	}
	if len(d.problems) == 0 {
		return nil
	}
	return d.errors(path, data)
}
