package setup

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"spine/configs"
)

// newConfig is where a config starts.
const newConfig = `# "spine verify" checks this file. Running proxies reload it when it is saved.

[approvals]
confirm_destructive = true # calls that delete or overwrite wait for you

[minifier]
level = 1 # 0 changes nothing, 1 loses nothing, 2 and 3 save more tokens

[routing]
max_tools = 0 # 0 lists every tool; otherwise the rest are found by search

[token_budget]
daily_limit = 0 # 0 only counts
`

// sampleServer ends a config that has no server yet.
const sampleServer = `
# Give each server an entry like this one:
#
# [[servers]]
# name = "files"
# command = "npx"
# args = ["-y", "@modelcontextprotocol/server-filesystem", "/path/to/project"]
`

// draft is a config that is not saved yet. After a failed edit, further ones do
// nothing, and config returns the error.
type draft struct {
	path    string
	text    []byte
	secrets map[string]string // for the vault, by name
	named   map[string]bool   // what the clients call their servers, which no other may be taken for
	err     error
}

func (d *draft) config() (*configs.Config, error) {
	if d.err != nil {
		return nil, d.err
	}
	return configs.Parse(d.path, d.text)
}

func (d *draft) set(key string, value any) {
	if d.err == nil {
		d.text, d.err = configs.SetKey(d.text, key, value)
	}
}

func (d *draft) setFor(client, key string, value any) {
	if d.err == nil {
		d.text, d.err = configs.SetClientKey(d.text, client, key, value)
	}
}

func (d *draft) rule(server, tool string, rule configs.Rule) {
	rule.Server, rule.Pattern = server, configs.Literal(tool)
	if d.err == nil {
		d.text, d.err = configs.SetRule(d.text, rule)
	}
}

// add gives the config a server, and returns its name there. An entry that starts
// the same is used instead, if it can serve this one's clients and projects and
// no others. A name that another server has is told apart by its origin.
func (d *draft) add(server configs.Server, origin string) (name string, err error) {
	cfg, err := d.config()
	if err != nil {
		return "", err
	}
	parsed, err := d.parseAlone(server)
	if err != nil {
		return "", err
	}
	base := server.Name
	for i, have := range cfg.Servers {
		related := strings.EqualFold(have.Name, base) || strings.HasPrefix(strings.ToLower(have.Name), strings.ToLower(base)+"-") && !d.named[have.Name]
		if both, ok := joined(have, parsed); ok && related && have.Enabled && sameLaunch(have, server) {
			d.text, err = configs.SetServer(d.text, i, escapeProjects(have), escapeProjects(both))
			return have.Name, err
		}
	}
	taken := func(s configs.Server) bool { return strings.EqualFold(s.Name, server.Name) }
	for n := 1; slices.ContainsFunc(cfg.Servers, taken) || strings.EqualFold(server.Name, configs.ReservedName); n++ {
		server.Name = base + "-" + origin
		if n > 1 {
			server.Name += fmt.Sprint("-", n)
		}
	}
	text, err := configs.AddServer(d.text, unplaced(cfg, server))
	if err == nil {
		d.text = text
	}
	return server.Name, err
}

// parseAlone returns a server as a config would load it.
func (d *draft) parseAlone(server configs.Server) (configs.Server, error) {
	if strings.EqualFold(server.Name, configs.ReservedName) {
		server.Name += "-2"
	}
	text, err := configs.AddServer(nil, server)
	if err != nil {
		return server, err
	}
	cfg, err := configs.Parse(d.path, text)
	if invalid, ok := errors.AsType[*configs.Error](err); ok {
		return server, errors.New(invalid.Message) // its line is in no file yet
	}
	if err != nil {
		return server, err
	}
	return cfg.Servers[0], nil
}

// joined returns have, extended to want's clients or to its projects. It reports
// false if no such entry reaches just those that the two do.
func joined(have, want configs.Server) (both configs.Server, ok bool) {
	covers := func(wider, other []string) bool {
		return wider == nil || other != nil && !slices.ContainsFunc(other, func(name string) bool { return !slices.Contains(wider, name) })
	}
	union := func(a, b []string) []string {
		if b == nil {
			return nil
		}
		return slices.Concat(a, slices.DeleteFunc(slices.Clone(b), among(a)))
	}
	sameExceptions := slices.Equal(have.ExceptProjects, want.ExceptProjects)
	switch {
	case covers(have.Clients, want.Clients) && covers(have.Projects, want.Projects) && !slices.ContainsFunc(want.Projects, among(have.ExceptProjects)):
		if slices.Equal(have.Clients, want.Clients) && len(want.ExceptProjects) > 0 {
			have.ExceptProjects = union(have.ExceptProjects, want.ExceptProjects)
		}
	case have.Timeout != want.Timeout || !sameExceptions:
		return have, false
	case slices.Equal(have.Projects, want.Projects):
		have.Clients = union(have.Clients, want.Clients)
	case slices.Equal(have.Clients, want.Clients):
		have.Projects = union(have.Projects, want.Projects)
	default:
		return have, false
	}
	return have, true
}

func escapeProjects(s configs.Server) configs.Server {
	for _, list := range []*[]string{&s.Projects, &s.ExceptProjects} {
		*list = slices.Clone(*list)
		for i, folder := range *list {
			(*list)[i] = configs.Escape(folder)
		}
	}
	return s
}

// sameLaunch reports whether a server of the config is the one that an
// entry starts, even if its credentials have moved to the vault. An entry that names
// no folder fits any.
func sameLaunch(have, want configs.Server) bool {
	if want.Cwd != "" && want.Cwd != clientDir && configs.Resolve("", want.Cwd) != configs.Resolve("", have.Cwd) {
		return false
	}
	asWritten := regexp.MustCompile(`:-\$\$\{\w+\}`) // the default of a variable that was unset at the time
	reveal := func(_, text string) string {
		if value, err := configs.Expand(text); err == nil && strings.Contains(text, "${secret:") {
			return configs.Escape(value)
		}
		return asWritten.ReplaceAllString(text, "")
	}
	have, want = have.Map(reveal), want.Map(reveal)
	return configs.Resolve("", have.Command) == configs.Resolve("", want.Command) && slices.Equal(have.Args, want.Args) &&
		have.URL == want.URL && maps.Equal(have.Env, want.Env) && maps.Equal(have.Headers, want.Headers)
}
