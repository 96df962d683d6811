package proxy

import (
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/stage/policy"
	"spine/proxy/upstream"
)

// catalogScreens states the order in which definitions are judged.
func (p *Proxy) catalogScreens() []catalog.Screen {
	return []catalog.Screen{screenPolicy, p.screenPlugins, p.index}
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

func screenPolicy(cfg *configs.Config, entries []*catalog.Entry) {
	for _, e := range entries {
		e.Hide(policy.Judge(cfg, e.Tool).Denied)
	}
}

func (p *Proxy) screenPlugins(_ *configs.Config, entries []*catalog.Entry) {
	for i, verdict := range p.stages.plugins.Filter(p.ctx, toolsOf(entries, func(*catalog.Entry) bool { return true })) {
		if entries[i].Hide(verdict.Hidden); verdict.Definition != nil {
			entries[i].Definition = verdict.Definition
		}
	}
}

func (p *Proxy) index(_ *configs.Config, entries []*catalog.Entry) {
	p.stages.router.SetCatalog(toolsOf(entries, func(e *catalog.Entry) bool { return e.Hidden == "" }))
}

// instructions joins the servers' instructions, labelled where there are several servers.
func (p *Proxy) instructions(servers []*upstream.Server) string {
	var parts []string
	for _, server := range servers {
		offer := server.Offer()
		if offer == nil || offer.Instructions == "" {
			continue
		}
		text := offer.Instructions
		if len(servers) > 1 {
			text = "## " + server.Name + "\n" + text
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, "\n\n")
}
