package proxy

import (
	"slices"
	"strconv"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/stage/policy"
	"spine/proxy/stage/savings"
	"spine/proxy/upstream"
	"spine/proxy/wire"
	"spine/store/event"
)

func (p *Proxy) sources() []catalog.Source {
	var sources []catalog.Source
	for _, server := range p.pool.Servers() {
		listed := server.Catalog()
		settings := p.Config().Server(server.Name)
		sources = append(sources, catalog.Source{
			Server: server.Name, Tools: listed.Items(upstream.Tools), Prompts: listed.Items(upstream.Prompts),
			MirrorsHeaders: listed != nil && listed.Revision == wire.RevisionModern && settings != nil && settings.Transport != configs.TransportStdio,
		})
	}
	return sources
}

func (p *Proxy) metaTools() (tools []*call.Tool) {
	for _, provider := range call.Implementing[call.ToolProvider](p.stages) {
		tools = append(tools, provider.Tools()...)
	}
	return append(tools, p.newInstructionsTool())
}

func (p *Proxy) serverCatalogChanged(server *upstream.Server, announced upstream.Lists) {
	p.catalogChanged(server.Name, announced)
}

func (p *Proxy) pluginsChanged() {
	p.cache.Purge()
	p.catalogChanged("", 0)
}

// catalogChanged has the catalog built again, and tells whom it concerns.
func (p *Proxy) catalogChanged(server string, announced upstream.Lists) {
	p.catalog.Invalidate()
	go func() {
		p.hub.Announce(server, announced)
		p.changed(ipc.TopicTools | ipc.TopicServers)()
	}()
}

func (p *Proxy) visible(s *call.Session) []*call.Tool { return p.catalog.Table().Visible(s) }

func (p *Proxy) resolve(s *call.Session, name string) *call.Tool {
	if entry := p.catalog.Table().Find(s, name); entry != nil && !entry.AppOnly {
		return entry.Tool
	}
	return nil
}

// usable reports whether a session may still use a tool, or a server's resources.
func (p *Proxy) usable(s *call.Session, tool *call.Tool) bool {
	t := p.catalog.Table()
	if entry := t.Entry(tool); entry != nil {
		return entry.Hidden == "" && t.Sees(s, tool.Server) && !t.Denies(s, tool)
	}
	return t.Reader(tool.Server, call.Kind(tool.Name)) != nil && t.Sees(s, tool.Server) && policy.Judge(s.Config(t.Config), tool).Denied == ""
}

// listTools returns what a session is shown, and records what that saves.
func (p *Proxy) listTools(s *call.Session, t *catalog.Table, fixed bool) [][]byte {
	visible := t.Visible(s)
	shown := p.shownTools(s, t, visible, fixed)
	listed := slices.Clone(shown)
	p.listRows.Go(func() {
		e := s.Event(event.ToolList)
		direct := make([][]byte, len(visible))
		for i, tool := range visible {
			direct[i] = tool.Definition
		}
		e.Message = strconv.Itoa(len(listed)) + " tools listed"
		e.Tokens, e.Saved = savings.List(s, direct, listed)
		p.trail.Record(e)
	})
	return shown
}

func (p *Proxy) shownTools(s *call.Session, t *catalog.Table, visible []*call.Tool, fixed bool) [][]byte {
	listed, meta := p.router.List(s, visible, fixed)
	shown := make([][]byte, 0, len(listed)+len(t.Meta))
	for _, tool := range listed {
		shown = append(shown, t.ShownTo(s, t.Entry(tool)))
	}
	for _, entry := range t.Meta {
		if entry.Name == instructionsTool && !p.shortensInstructions(s) {
			continue
		}
		definition := entry.Shown
		if i := slices.IndexFunc(meta, func(tool *call.Tool) bool { return tool.Name == entry.Name }); i >= 0 {
			definition = meta[i].Definition
		} else if p.router.Owns(entry.Tool) { // it is for other clients
			continue
		}
		if policy.Judge(s.Config(t.Config), entry.Tool).Denied == "" {
			shown = append(shown, definition)
		}
	}
	return shown
}
