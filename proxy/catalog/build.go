package catalog

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"slices"

	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/catalog/mend"
	"spine/proxy/wire"
)

// metaNames are never given to a server's tool, even while spine does not list them.
var metaNames = []string{"spine_set_context", "spine_call", "spine_recall", "spine_budget", "spine_confirm", "spine_deny", "spine_instructions"}

var digestSeed = maphash.MakeSeed()

func (c *Catalog) build() *Table {
	t := &Table{
		Config: c.deps.Config(), tools: map[owner]*Entry{}, prompts: map[owner]*Prompt{},
		readers: map[owner]*call.Tool{}, Faults: map[string][]string{},
		pageNames: names{}, pages: map[owner]bool{}, appServers: map[string]bool{},
	}
	sources := c.deps.Sources()
	for _, name := range metaNames {
		c.tools[name] = owner{call.MetaServer, name}
	}
	t.addTools(sources, c.tools, cmp.Or(c.deps.NameLength(), maxNameLength))
	t.addPrompts(sources, c.prompts)
	for _, filter := range c.deps.Filters {
		filter(t.Config, t.Entries)
	}
	t.revalidate()
	for _, e := range t.Entries {
		e.Shown = e.listedAt(t.Config.Minifier)
	}
	t.addApps(c.pages)
	for _, tool := range c.deps.Meta() {
		e := &Entry{Tool: tool, Shown: tool.Definition}
		t.Meta = append(t.Meta, e)
		t.toolNames[tool.Name], t.tools[owner{tool.Server, tool.Name}] = owner{tool.Server, tool.Name}, e
	}
	t.digest()
	return t
}

func (t *Table) addTools(sources []Source, promised names, nameLength int) {
	var claims []*claim
	for _, source := range sources {
		profile := t.Config.ProfileOf(t.Config.Server(source.Server))
		t.eachNamed(source.Server, "tool", source.Tools, func(o owner, definition []byte) {
			claims = append(claims, &claim{owner: o, wanted: cmp.Or(t.alias(o), o.name)})
			t.tools[o] = &Entry{Tool: &call.Tool{Server: o.server, Name: o.name, Definition: definition, Profile: profile}}
			t.validate(t.tools[o], source.MirrorsHeaders, "")
		})
	}
	t.toolNames = assign(claims, promised, fitToolName)
	shorten(claims, t.toolNames, promised, nameLength)
	for _, c := range claims {
		e := t.tools[c.owner]
		e.Listed = c.listed
		for _, name := range []string{c.name, c.listed, c.full, c.wanted, c.qualified, c.server + "__" + c.name} {
			if !slices.Contains(e.Names, name) {
				e.Names = append(e.Names, name)
			}
		}
		access.Classify(e.Tool, e.Rule(t.Config))
		t.Entries = append(t.Entries, e)
	}
}

func (t *Table) alias(o owner) string {
	if aliases := t.Config.ToolAliases; aliases.Enabled && len(aliases.Aliases) > 0 {
		return cmp.Or(aliases.Aliases[o.server+"__"+o.name], aliases.Aliases[o.name])
	}
	return ""
}

func (t *Table) addPrompts(sources []Source, promised names) {
	var claims []*claim
	for _, source := range sources {
		for _, kind := range []call.Kind{call.KindResource, call.KindPrompt} {
			name := string(kind)
			t.readers[owner{source.Server, name}] = &call.Tool{Server: source.Server, Name: name, Listed: name, Names: []string{name}, Effect: call.Read}
		}
		t.eachNamed(source.Server, "prompt", source.Prompts, func(o owner, sent []byte) {
			definition, err := mend.Prompt(sent)
			if err != nil {
				t.report(o.server, "the prompt %.64q is left out: %v", o.name, err)
				return
			}
			claims = append(claims, &claim{owner: o, wanted: o.name})
			t.prompts[o] = &Prompt{Server: o.server, Name: o.name, Shown: definition}
		})
	}
	t.promptNames = assign(claims, promised, func(name string) string { return name })
	for _, c := range claims {
		p := t.prompts[c.owner]
		if c.listed != c.name {
			p.Shown = wire.Set(p.Shown, "name", wire.Quote(c.listed))
		}
		t.Prompts = append(t.Prompts, p)
	}
}

func (t *Table) digest() {
	var hash maphash.Hash
	hash.SetSeed(digestSeed)
	for _, client := range t.Config.Clients {
		fmt.Fprint(&hash, client.Name, client.Servers)
	}
	prompts := hash
	for _, p := range t.Prompts {
		_, _ = prompts.Write(p.Shown)
	}
	for _, client := range t.Config.Clients {
		_, _ = hash.Write(wire.Marshal([]*int{client.MaxTools, client.MinifierLevel}))
	}
	fmt.Fprint(&hash, t.Config.Routing.MaxTools, t.Config.Routing.AlwaysInclude)
	for _, e := range slices.Concat(t.Entries, t.Meta) {
		if e.Hidden == "" {
			_, _ = hash.Write(e.Shown)
		}
	}
	t.ToolsDigest, t.PromptsDigest = hash.Sum64(), prompts.Sum64()
}
