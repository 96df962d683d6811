package setup

import (
	"errors"
	"fmt"
	"maps"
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

func (d *draft) rule(server, tool string, rule configs.Rule) {
	rule.Server, rule.Pattern = server, configs.Literal(tool)
	if d.err == nil {
		d.text, d.err = configs.SetRule(d.text, rule)
	}
}

// add gives the config a server, unless it has that one, and returns its name
// there. A name that another server has is told apart by its origin.
func (d *draft) add(server configs.Server, origin string) (name string, err error) {
	cfg, err := d.config()
	if err != nil {
		return "", err
	}
	for n, base := 1, server.Name; ; n++ {
		i := slices.IndexFunc(cfg.Servers, func(s configs.Server) bool { return strings.EqualFold(s.Name, server.Name) })
		if i >= 0 && cfg.Servers[i].Enabled && sameLaunch(cfg.Servers[i], server) {
			return cfg.Servers[i].Name, nil
		}
		if i < 0 && !strings.EqualFold(server.Name, configs.ReservedName) {
			break
		}
		server.Name = base + "-" + origin
		if n > 1 {
			server.Name += fmt.Sprint("-", n)
		}
	}
	text, err := configs.AddServer(d.text, server)
	if err == nil {
		_, err = configs.Parse(d.path, text)
	}
	if invalid, ok := errors.AsType[*configs.Error](err); ok {
		err = errors.New(invalid.Message) // its line is in no file yet
	}
	if err == nil {
		d.text = text
	}
	return server.Name, err
}

// sameLaunch reports whether a server of the config is the one that an
// entry starts, even if its tokens have moved to the vault. An entry that names
// no folder fits any.
func sameLaunch(have, want configs.Server) bool {
	if want.Cwd != "" && want.Cwd != clientDir && configs.Resolve("", want.Cwd) != configs.Resolve("", have.Cwd) {
		return false
	}
	if expanded, err := have.Expanded(); err == nil {
		have = expanded
	}
	if expanded, err := want.Expanded(); err == nil {
		want = expanded
	}
	return configs.Resolve("", have.Command) == configs.Resolve("", want.Command) && have.URL == want.URL &&
		slices.Equal(have.Args, want.Args) && maps.Equal(have.Env, want.Env) && maps.Equal(have.Headers, want.Headers)
}
