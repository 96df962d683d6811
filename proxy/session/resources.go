package session

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"strings"
	"sync"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/catalog/mend"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// resource is a URI as its own server knows it.
type resource struct{ server, uri string }

// refresh fetches lists from each of the session's servers that wanted picks.
// It stops waiting as soon as enough, if given, holds.
func (s *session) refresh(ctx context.Context, wanted func(*upstream.Catalog) bool, enough func() bool, kinds ...upstream.ListKind) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var group sync.WaitGroup
	for _, server := range s.hub.servers(s.viewer()) {
		for _, kind := range kinds {
			if wanted(server.Catalog()) {
				group.Go(func() {
					server.Refresh(ctx, kind)
					if enough != nil && enough() {
						cancel()
					}
				})
			}
		}
	}
	group.Wait()
}

func hasResources(o *upstream.Catalog) bool { return o.Has("resources") }

func uriKey(kind upstream.ListKind) string {
	if kind == upstream.Templates {
		return "uriTemplate"
	}
	return "uri"
}

func (r *request) listResources(ctx context.Context, kind upstream.ListKind) wire.Message {
	s := r.session
	s.hub.Pool.Settle(ctx)
	s.saw(upstream.Resources, nil)
	s.refresh(ctx, hasResources, nil, kind)
	var items [][]byte
	t, owners := s.hub.Catalog.Table(), map[string]string{}
	for _, server := range s.hub.servers(s.viewer()) {
		for sent := range wire.Elements(server.Catalog().Items(kind)) {
			item, err := mend.Resource(sent, uriKey(kind))
			if err != nil {
				slog.Warn("server "+server.Name+": a resource is left out", "error", err)
				continue
			}
			uri := wire.Text(wire.Get(item, uriKey(kind)))
			owners[uri] = cmp.Or(owners[uri], t.AppServer(uri), server.Name)
			if owners[uri] != server.Name || kind == upstream.Resources && !isAbsolute(uri) {
				item = wire.Set(item, uriKey(kind), wire.Quote(catalog.Qualify(server.Name, uri)))
			}
			items = r.appendScanned(items, server.Name, call.KindResource, item)
		}
	}
	return r.list(kind, items)
}

// isAbsolute reports whether a URI is one that the official Python client accepts.
func isAbsolute(uri string) bool {
	parsed, err := url.Parse(strings.ReplaceAll(uri, "%", "")) // which takes a stray one
	return err == nil && parsed.IsAbs()
}
