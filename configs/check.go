package configs

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"unicode"
)

// ReservedName is the name under which spine lists its own tools.
const ReservedName = "spine"

// complete checks what no single key shows, and fills in what follows from others.
func (d *decoder) complete(c *Config) {
	servers := map[string]bool{}
	for i := range c.Servers {
		key := index("servers", i)
		d.name(key, c.Servers[i].Name, servers)
		d.server(key, &c.Servers[i])
	}
	d.clients(c)
	for i, rule := range c.Security.Tools {
		if rule.Pattern == "" {
			d.lacks(index("security.tools", i), `a pattern, such as "write_*"`)
		}
		if rule.Paths != nil && (rule.Effect != "" || rule.RateLimit != 0 || rule.Returns != nil || rule.SendsTo != nil) {
			d.fail(index("security.tools", i)+".paths", "cannot go with effect, rate_limit, returns or sends_to, which hold for a whole tool; give those a rule of their own")
		}
	}
	for i, hook := range c.Webhooks.Hooks {
		key := index("webhooks.hooks", i)
		if hook.URL != "" || c.Webhooks.Enabled { // a hook that is off may be left to fill in
			d.url(key+".url", hook.URL, "https", "http")
		}
		d.distinct(key+".headers", hook.Headers)
	}
	for i, exception := range c.Injection.Exceptions {
		if exception == (Exception{}) {
			d.lacks(index("injection.exceptions", i), "a server, a tool or a category")
		}
	}
	d.aliases(c.ToolAliases.Aliases)
	d.bindings(c.UI)
	if c.Store.URL != "" {
		d.url("store.url", c.Store.URL, "postgres", "postgresql")
	}
	if (c.HTTP.TLSCert == "") != (c.HTTP.TLSKey == "") {
		d.fail("http", "needs both tls_cert and tls_key, or neither")
	}
	c.Plugins.Python = d.program(d.expand("plugins.python", c.Plugins.Python))
	c.Routing.EmbeddingModel = d.model(c.Routing.EmbeddingModel)
}

// model returns "none", DefaultModel under any of its names, or a folder.
func (d *decoder) model(name string) string {
	switch short := strings.TrimPrefix(strings.TrimPrefix(name, "sentence-transformers/"), "Xenova/"); {
	case strings.EqualFold(name, "none"):
		return "none"
	case strings.EqualFold(short, DefaultModel):
		return DefaultModel
	}
	return d.path("routing.embedding_model", name)
}

// name checks that an entry has a name, and that none in taken is like it.
func (d *decoder) name(key, name string, taken map[string]bool) {
	switch folded := strings.ToLower(name); {
	case strings.TrimSpace(name) == "":
		d.lacks(key, "a name")
	case strings.ContainsFunc(name, unicode.IsControl):
		d.fail(key+".name", "%q holds a control character", name)
	case taken[folded]:
		d.fail(key+".name", "%q is a duplicate: each entry needs a name of its own", name)
	default:
		taken[folded] = true
	}
}

func (d *decoder) server(key string, s *Server) {
	if strings.EqualFold(s.Name, ReservedName) {
		d.fail(key+".name", "%q is reserved for spine's own tools", s.Name)
	}
	if s.Transport == TransportStdio && s.Command == "" && s.URL != "" {
		s.Transport = TransportHTTP
	}
	if s.Transport != TransportStdio {
		d.url(key+".url", s.URL, "https", "http")
	} else if strings.TrimSpace(s.Command) == "" {
		d.lacks(key, "a command or a url")
	}
	d.distinct(key+".headers", s.Headers)
	d.sandbox(key, s)
	d.remote(key, s)
	if runtime.GOOS == "windows" {
		d.distinct(key+".env", s.Env)
	}
	for name := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			d.fail(key+".env", "cannot have a variable named %q", name)
		}
	}
	s.Command = d.program(s.Command)
	if !strings.HasPrefix(s.Cwd, "${") {
		s.Cwd = Resolve(d.dir, s.Cwd)
	}
}

// program makes a command absolute if it is a path, not a name to look up.
func (d *decoder) program(command string) string {
	if !strings.Contains(filepath.ToSlash(command), "/") || strings.HasPrefix(command, "${") {
		return command
	}
	return Resolve(d.dir, command)
}

func (d *decoder) clients(c *Config) {
	names, tokens := map[string]bool{}, map[string]bool{}
	for i, client := range c.Clients {
		key := index("clients", i)
		d.name(key, client.Name, names)
		if client.Token == "" && (client.Servers != nil || client.DailyLimit != 0) {
			d.fail(key+".token", "must be set for servers and daily_limit, which are for clients over HTTP")
		}
		if client.Token != "" && tokens[client.Token] {
			d.fail(key+".token", "must differ from every other client's")
		}
		tokens[client.Token] = true
		for j, server := range client.Servers {
			if c.Server(server) == nil {
				d.fail(index(key+".servers", j), "names no server: %q%s", server, c.suggestServer(server))
			}
		}
	}
}

func (c *Config) suggestServer(name string) string {
	if len(c.Servers) == 0 {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", Nearest(name, c.serverNames()))
}

func (c *Config) serverNames() []string {
	names := make([]string, len(c.Servers))
	for i := range c.Servers {
		names[i] = c.Servers[i].Name
	}
	return names
}

func (d *decoder) aliases(aliases map[string]string) {
	owners := map[string]string{}
	for _, original := range slices.Sorted(maps.Keys(aliases)) {
		key, shown := "tool_aliases.aliases."+original, aliases[original]
		if other, taken := owners[shown]; taken {
			d.fail(key, "has the same alias as %q", other)
		} else if shown == "" {
			d.fail(key, "cannot be empty")
		}
		owners[shown] = original
	}
}

func (d *decoder) bindings(ui UI) {
	for action := range ui.Keys {
		if actions := slices.Sorted(maps.Keys(DefaultKeys())); !slices.Contains(actions, action) {
			d.fail("ui.keys."+action, "is no action of the cockpit; did you mean %q?", Nearest(action, actions))
		} else if err := ui.checkKeys(action); err != nil {
			d.fail("ui.keys."+action, "is not usable: %v", err)
		}
	}
}

// distinct refuses names that the receiver would merge.
func (d *decoder) distinct(key string, pairs map[string]string) {
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(pairs)) {
		if other, ok := seen[strings.ToLower(name)]; ok {
			d.fail(join(key, name), "differs from %q only by case", other)
		}
		seen[strings.ToLower(name)] = name
	}
}

// url never repeats the address, which may be a credential.
func (d *decoder) url(key, address string, schemes ...string) {
	if strings.Contains(address, "${") {
		return
	}
	u, err := url.Parse(address)
	if err != nil || !slices.Contains(schemes, u.Scheme) || cmp.Or(u.Host, u.Path, u.RawQuery) == "" {
		d.fail(key, "must be a URL that starts with %s://", strings.Join(schemes, ":// or "))
	}
}
