package setup

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"spine/configs"
	"spine/views/wizard"
)

// offer is a server that could go into the config.
type offer struct {
	imported
	from   *file  // nil for a common server
	entry  string // its name there
	about  string
	chosen bool
}

func (o *offer) origin() string {
	if o.from == nil {
		return "new"
	}
	return o.from.ID
}

const filesystemPackage = "@modelcontextprotocol/server-filesystem"

// commonServers returns the ones that need no account, less any that the person has.
func commonServers(have []configs.Server) (offers []*offer) {
	for _, common := range [][3]string{
		{"filesystem", "npx -y " + filesystemPackage, "read and write files in folders that you name"},
		{"memory", "npx -y @modelcontextprotocol/server-memory", "remember facts between chats"},
		{"fetch", "uvx mcp-server-fetch", "read web pages"},
		{"git", "uvx mcp-server-git", "work in git repositories"},
		{"playwright", "npx -y @playwright/mcp", "drive a browser"},
	} {
		server, words := configs.DefaultServer(), strings.Fields(common[1])
		server.Name, server.Command, server.Args = common[0], words[0], words[1:]
		if !slices.ContainsFunc(have, func(s configs.Server) bool {
			return strings.EqualFold(s.Name, server.Name) || strings.Contains(strings.Join(s.Args, " "), words[len(words)-1])
		}) {
			offers = append(offers, &offer{imported: imported{server: server}, about: "new: " + common[2]})
		}
	}
	return offers
}

// gather offers each entry of a client's file, or says why it stays there.
func (r *run) gather(f *file, cfg *configs.Config) error {
	allowed, excluded := f.serverLists()
	if allowed != nil && !slices.Contains(allowed, entryName) && r.Connect {
		return fmt.Errorf("%s would not start spine: add %q to mcp.allowed (or allowMCPServers) in %s", f.Title, entryName, f.Path)
	}
	for _, e := range f.entries {
		if config, ok := e.runsSpine(); ok {
			if e.name == entryName && r.Connect && r.another(config) {
				return fmt.Errorf("%s already runs spine with %s: run 'spine setup --config %[2]q' to go on with that config", f.Title, config)
			}
			if r.another(config) {
				r.stays(f, e.name, "it is spine itself, with another config")
			}
			continue
		}
		result, err := f.convert(e)
		if slices.Contains(excluded, any(e.name)) || allowed != nil && !slices.Contains(allowed, any(e.name)) {
			err = errors.New("it is switched off")
		}
		if err == nil {
			err = r.Proxy.CheckCommand(cfg, result.server)
		}
		if err == nil {
			_, err = (&draft{path: r.Path}).add(result.server, f.ID)
		}
		if err != nil {
			r.stays(f, e.name, err.Error())
			continue
		}
		r.offers = append(r.offers, &offer{result, f, e.name, "from " + f.Title, true})
	}
	projects, _ := f.document["projects"].(map[string]any)
	for _, project := range slices.Sorted(maps.Keys(projects)) {
		settings, _ := projects[project].(map[string]any)
		servers, _ := settings[f.format.table()].(map[string]any)
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			r.stays(f, name, "it belongs to one project, "+project)
		}
	}
	return nil
}

// another reports whether an entry's config has servers that ours would displace.
func (r *run) another(config string) bool {
	return exists(config) && !sameFile(config, r.Path)
}

// serverLists returns Gemini CLI's lists of the servers that it may and may not start.
func (f *file) serverLists() (allowed, excluded []any) {
	settings, _ := f.document["mcp"].(map[string]any)
	list := func(key, older string) []any {
		if names, ok := settings[key].([]any); ok {
			return names
		}
		names, _ := f.document[older].([]any)
		return names
	}
	return list("allowed", "allowMCPServers"), list("excluded", "excludeMCPServers")
}

func (r *run) stays(f *file, name, reason string) {
	r.UI.Line(wizard.Warn, cmp.Or(name, `""`), fmt.Sprintf("stays in %s: %s", f.Title, reason))
}
