package proxy

import (
	"context"
	"errors"
	"slices"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/catalog/router"
	"spine/proxy/tokens"
	"spine/proxy/upstream"
)

// Connect starts every server with no client present, and waits for each one's
// first attempt. That fills the catalog cache.
func (p *Proxy) Connect(ctx context.Context) {
	p.pool.Greet(upstream.PlainHello())
	p.pool.Connect(ctx)
}

// Search ranks the catalog for a request, once the router's index is complete.
// With an error it may still return the ranking by keywords.
func (p *Proxy) Search(ctx context.Context, query string) ([]router.Match, error) {
	p.catalog.Table()
	return p.router.Search(ctx, query)
}

// ListCost returns the tokens of the list of tools that a new client gets.
func (p *Proxy) ListCost() int {
	s, t := &call.Session{Context: p.ctx}, p.catalog.Table()
	return tokens.ListIn(clients.Context{}, p.shownTools(s, t, t.Visible(s), true))
}

// Inspect starts each server of cfg, and reports on the servers and their tools.
func Inspect(ctx context.Context, cfg *configs.Config, version string) (ipc.Update, error) {
	p, err := New(cfg, Options{Version: version, OneShot: true})
	if err != nil {
		return ipc.Update{}, err
	}
	p.Connect(ctx)
	update := p.State(ipc.TopicServers | ipc.TopicTools)
	return update, errors.Join(p.Close(), context.Cause(ctx))
}

// Prepare lists the servers of cfg in a client's name, unless that is cached, so
// that its first list is complete and immediate. It returns how many tools that
// has in the current project.
func Prepare(ctx context.Context, cfg *configs.Config, version string, client clients.Client) (tools int, err error) {
	own := *cfg
	own.Servers = slices.DeleteFunc(slices.Clone(cfg.Servers), func(s configs.Server) bool { return !s.UsedBy(client.ID) })
	p, err := New(&own, Options{Version: version, Client: client.ID, OneShot: true})
	if err != nil {
		return 0, err
	}
	p.pool.Greet(upstream.HelloOf(client))
	p.pool.ConnectUncached(ctx)
	scope := configs.Scope{Clients: []string{client.ID}, Project: project.Current()}
	s, t := &call.Session{Context: p.ctx, Program: client, Scope: scope}, p.catalog.Table()
	tools = len(p.shownTools(s, t, t.Visible(s), true))
	return tools, errors.Join(p.Close(), context.Cause(ctx))
}

// ListCost returns what the list of tools would cost under cfg, from the
// cached catalogs. It starts no server.
func ListCost(cfg *configs.Config) (int, error) {
	p, err := New(cfg, Options{OneShot: true})
	if err != nil {
		return 0, err
	}
	p.pool.Greet(upstream.PlainHello())
	return p.ListCost(), p.Close()
}

// Listed returns the tools of cfg under the names that a client sees, from the
// cached catalogs. It starts no server.
func Listed(cfg *configs.Config, client string) ([]ipc.Tool, error) {
	p, err := New(cfg, Options{Client: client, OneShot: true})
	if err != nil {
		return nil, err
	}
	p.hub.FitNames(clients.Identify(client, ""))
	p.pool.Greet(upstream.PlainHello())
	p.catalog.Table()
	return p.tools(), p.Close()
}
