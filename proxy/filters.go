package proxy

import (
	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/stage/policy"
	"spine/proxy/wire"
)

// catalogFilters states the order in which definitions are judged.
func (p *Proxy) catalogFilters() []catalog.Filter {
	return []catalog.Filter{filterByPolicy, p.filterByScan, p.filterByPins, p.filterByPlugins, p.indexForRouter}
}

func toolsOf(entries []*catalog.Entry, keep func(*catalog.Entry) bool) []*call.Tool {
	tools := make([]*call.Tool, 0, len(entries))
	for _, e := range entries {
		if keep(e) {
			tools = append(tools, e.Tool)
		}
	}
	return tools
}

func filterByPolicy(cfg *configs.Config, entries []*catalog.Entry) {
	if cfg.Scoped() { // each session has its own rules
		return
	}
	for _, e := range entries {
		e.Hide(policy.Judge(cfg, e.Tool).Denied)
	}
}

// filterByScan lets the injection guard's action decide about poisoned
// definitions, where no pins withhold them.
func (p *Proxy) filterByScan(cfg *configs.Config, entries []*catalog.Entry) {
	if cfg.Security.PinTools != "off" {
		return
	}
	for _, e := range entries {
		if scanned := p.scanListed(e.Server, e.Names, e.Definition); scanned != nil {
			e.Redefine(scanned)
		} else {
			e.Hide("the definition of " + e.Name + " tries to instruct the model, and injection.action is block.")
		}
	}
}

// filterByPins withholds changed and poisoned definitions.
func (p *Proxy) filterByPins(cfg *configs.Config, entries []*catalog.Entry) {
	if cfg.Security.PinTools == "off" {
		return
	}
	for len(entries) > 0 {
		server, count := entries[0].Server, 1
		for count < len(entries) && entries[count].Server == server {
			count++
		}
		changes := p.pins.Review(server, toolsOf(entries[:count], everyEntry))
		for _, e := range entries[:count] {
			e.Change = changes[e.Name].Diff
			e.Hide(changes[e.Name].Withheld)
		}
		entries = entries[count:]
	}
}

// pinVariants pins the tools that a server lists differently only because of the client.
func (p *Proxy) pinVariants(server string, reference, listed []byte) {
	parse := func(list []byte) (tools []*call.Tool) {
		for definition := range wire.Elements(list) {
			name := wire.Text(wire.Get(definition, "name"))
			tools = append(tools, &call.Tool{Server: server, Name: name, Listed: name, Names: []string{name, server + "__" + name}, Definition: definition})
		}
		return tools
	}
	p.pins.AcceptVariants(server, parse(reference), parse(listed))
}

func everyEntry(*catalog.Entry) bool { return true }

func (p *Proxy) filterByPlugins(_ *configs.Config, entries []*catalog.Entry) {
	for i, verdict := range p.plugins.Filter(p.ctx, toolsOf(entries, everyEntry)) {
		entries[i].Hide(verdict.Hidden)
		if verdict.Definition != nil {
			entries[i].Redefine(verdict.Definition)
		}
	}
}

func (p *Proxy) indexForRouter(_ *configs.Config, entries []*catalog.Entry) {
	p.router.SetCatalog(toolsOf(entries, func(e *catalog.Entry) bool { return e.Hidden == "" && !e.AppOnly }))
}
