package configs

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"spine/configs/project"
)

// Scope is who uses a config, and where.
type Scope struct {
	// Clients holds the names that the client goes by. It is nil for spine's own
	// commands, which reach every client's servers.
	Clients []string
	Project project.Project
}

// Scoped reports whether some of c is only for certain clients or projects.
// Until For has settled that, RuleFor passes over such rules.
func (c *Config) Scoped() bool { return c.scoped }

func (c *Config) hasScopes() bool {
	return slices.ContainsFunc(c.Security.Tools, Rule.scoped) || slices.ContainsFunc(c.Clients, Client.tunes) || slices.ContainsFunc(c.Servers, func(s Server) bool {
		return s.Clients != nil || s.Projects != nil || s.ExceptProjects != nil
	})
}

func (r Rule) scoped() bool { return r.Clients != nil || r.Projects != nil }

// For returns c as it holds in one scope: the servers of others are switched
// off, their rules are gone, and its client's settings are in force.
func (c *Config) For(scope Scope) *Config {
	if !c.scoped {
		return c
	}
	view := *c
	view.scoped, view.Servers, view.Security.Tools = false, slices.Clone(c.Servers), nil
	for i, s := range view.Servers {
		view.Servers[i].Enabled = s.Enabled && (scope.Clients == nil || namesClient(s.Clients, scope.Clients)) && s.UsedIn(scope.Project)
	}
	for _, rule := range c.Security.Tools {
		if c.ruleHolds(rule, scope) {
			rule.Clients, rule.Projects = nil, nil
			view.Security.Tools = append(view.Security.Tools, rule)
		}
	}
	view.tune(scope)
	return &view
}

func (c *Config) ruleHolds(rule Rule, scope Scope) bool {
	if rule.Projects != nil && !namesProject(rule.Projects, scope.Project) {
		return false
	}
	// For a command, a rule holds if it does for every client that has the server.
	if server := c.Server(Unescape(rule.Server)); scope.Clients == nil && server != nil && server.Clients != nil {
		return !slices.ContainsFunc(server.Clients, func(client string) bool { return !namesClient(rule.Clients, []string{client}) })
	}
	return namesClient(rule.Clients, scope.Clients)
}

// UsedBy reports whether the client of this name has the server.
func (s Server) UsedBy(client string) bool { return namesClient(s.Clients, []string{client}) }

// UsedIn reports whether projects and except_projects give the server to p.
func (s Server) UsedIn(p project.Project) bool {
	return (s.Projects == nil || namesProject(s.Projects, p)) && !namesProject(s.ExceptProjects, p)
}

func namesClient(patterns, names []string) bool {
	return patterns == nil || slices.ContainsFunc(names, func(name string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool { return Match(strings.ToLower(pattern), strings.ToLower(name)) })
	})
}

// namesProject reports whether one of entries is p's name or one of its folders,
// or a pattern for that.
func namesProject(entries []string, p project.Project) bool {
	folders := slices.Compact([]string{p.Root, p.Checkout, p.Folder})
	return slices.ContainsFunc(entries, func(entry string) bool {
		if !filepath.IsAbs(entry) {
			return p.Root != "" && Match(entry, filepath.Base(p.Root))
		}
		return slices.ContainsFunc(folders, func(folder string) bool { return folder != "" && namesFolder(entry, folder) })
	})
}

func namesFolder(entry, folder string) bool {
	if entry == folder || SameFile(entry, folder) {
		return true
	}
	base, pattern := doublestar.SplitPattern(filepath.ToSlash(entry))
	base, _ = filepath.EvalSymlinks(filepath.FromSlash(base))
	below, err := filepath.Rel(base, folder)
	if err != nil || below == "." || !filepath.IsLocal(below) {
		return false
	}
	matched, _ := doublestar.Match(pattern, filepath.ToSlash(below))
	return matched
}

// SameFile reports whether two paths lead to one file that exists.
func SameFile(a, b string) bool {
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// project reads an entry of projects: a bare name stays one, and the rest are paths.
func (d *decoder) project(key, text string) string {
	if text != "" && !strings.ContainsAny(text, `/\$`) && text != "~" && text != "." && text != ".." {
		return text
	}
	return d.path(key, text)
}

// projectVariable is ${PROJECT}, which In fills in.
const projectVariable = "PROJECT"

// withProject replaces ${PROJECT} in text, and leaves the rest to Expand. It
// reports false if text needs a folder, and there is none.
func withProject(text, folder string) (_ string, ok bool) {
	const escaped = "\x00" // stands in for $${, which must outlast this pass
	ok = true
	replaced, err := substitute(strings.ReplaceAll(text, "$${", escaped), func(reference string) (string, error) {
		name, fallback, hasFallback := strings.Cut(reference, ":-")
		switch {
		case name != projectVariable:
			return "${" + reference + "}", nil
		case folder != "":
			return Escape(folder), nil
		}
		ok = ok && hasFallback
		return fallback, nil
	})
	if err != nil {
		return text, true // Expand reports it
	}
	return strings.ReplaceAll(replaced, escaped, "$${"), ok
}

func mentionsProject(text string) bool {
	if !strings.Contains(text, "${"+projectVariable) {
		return false
	}
	replaced, _ := withProject(text, "/")
	return replaced != text
}

// In returns c with ${PROJECT} filled in. A server gets the checkout that the
// session works in; a list of paths gets the repository's main one too. Outside
// a project, the servers and paths that need one are left out.
func (c *Config) In(p project.Project) *Config {
	view := *c
	view.Checkout, view.Servers = p.Checkout, slices.Clone(c.Servers)
	for i, s := range view.Servers {
		view.Servers[i] = s.In(p)
		view.Servers[i].Sandbox = c.sandboxIn(&s, p.Checkout)
	}
	if c.projectPaths {
		expandPaths(reflect.ValueOf(&view).Elem(), filepath.Dir(c.Path), slices.Compact([]string{p.Root, p.Checkout}))
	}
	return &view
}

// Everywhere returns c with the servers of every client and project, to check
// them all at once. One that is not for this project is placed in its own.
func (c *Config) Everywhere(here project.Project) *Config {
	view := c.For(Scope{Project: here}).In(here)
	for i, s := range c.Servers {
		sandbox := view.Servers[i].Sandbox
		view.Servers[i] = s.In(s.Place(here))
		view.Servers[i].Sandbox = sandbox // with its paths filled in
	}
	return view
}

// Place returns where to try a server: here, unless it is only for other
// projects, and names one that exists.
func (s Server) Place(here project.Project) project.Project {
	for _, entry := range s.Projects {
		if _, err := os.Stat(entry); err == nil && filepath.IsAbs(entry) && !s.UsedIn(here) {
			return project.Find(entry)
		}
	}
	return here
}

// In is Config.In for one server's command line, environment and address.
func (s Server) In(p project.Project) Server {
	complete := true
	s = s.Map(func(_, text string) string {
		if !mentionsProject(text) {
			return text
		}
		text, ok := withProject(text, p.Checkout)
		complete = complete && ok
		return text
	})
	s.Enabled = s.Enabled && complete
	return s
}

// expandPaths fills in the lists of paths in a table. It copies what it descends
// into, which other configs share.
func expandPaths(table reflect.Value, dir string, folders []string) {
	for _, field := range keys(table.Type()) {
		value := table.FieldByIndex(field.Index)
		switch kind := value.Kind(); {
		case value.IsZero():
		case kind == reflect.Struct:
			expandPaths(value, dir, folders)
		case kind == reflect.Pointer && value.Elem().Kind() == reflect.Struct:
			copied := reflect.New(value.Type().Elem())
			copied.Elem().Set(value.Elem())
			value.Set(copied)
			expandPaths(value.Elem(), dir, folders)
		case kind == reflect.Slice && value.Type().Elem().Kind() == reflect.Struct:
			value.Set(reflect.AppendSlice(reflect.MakeSlice(value.Type(), 0, value.Len()), value))
			for _, entry := range value.Seq2() {
				expandPaths(entry, dir, folders)
			}
		case kind == reflect.Slice && strings.HasPrefix(field.Tag.Get("is"), "path"):
			value.Set(reflect.ValueOf(projectPaths(value.Interface().([]string), field.Tag.Get("is") == "path glob", dir, folders)))
		}
	}
}

func projectPaths(entries []string, globs bool, dir string, folders []string) []string {
	paths := []string{} // never nil, which would lift allowed_roots
	for _, entry := range entries {
		if !mentionsProject(entry) {
			paths = append(paths, entry)
			continue
		}
		for _, folder := range folders {
			if globs {
				folder = escapeGlob(folder)
			}
			text, ok := withProject(entry, folder)
			path, err := Expand(text)
			switch {
			case !ok || err != nil || path == "":
			case globs:
				paths = append(paths, path)
			default:
				paths = append(paths, Resolve(dir, path))
			}
		}
	}
	return paths
}

func escapeGlob(path string) string {
	return strings.NewReplacer("[", "[[]", "{", "[{]", "}", "[}]", "*", "[*]", "?", "[?]").Replace(path)
}

// defersProject reports whether an entry in a list of paths holds ${PROJECT},
// and so stays as written until In.
func (d *decoder) defersProject(key, text string) bool {
	inList := strings.HasSuffix(strings.TrimRight(key, "0123456789"), ".")
	if !inList || !mentionsProject(text) {
		return false
	}
	sample, _ := withProject(text, "/project")
	d.expand(key, sample)
	d.projectPaths = true
	return true
}
