package session

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/yosida95/uritemplate/v3"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/catalog/mend"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

const maxLinks = 4096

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

func notFound(uri string) *wire.Error {
	err := wire.Errorf(wire.CodeResourceNotFound, "Resource not found: no server offers it")
	err.Data = wire.Set(nil, "uri", wire.Quote(uri))
	return err
}

// locate finds the resource that the params name.
func (r *request) locate(ctx context.Context) (resource, error) {
	uri, err := r.text("uri")
	if err != nil {
		return resource{}, err
	}
	found, ok := r.session.locate(ctx, uri)
	if !ok {
		return found, notFound(uri)
	}
	return found, nil
}

// locate finds the server that owns a URI or a template.
func (s *session) locate(ctx context.Context, uri string) (resource, bool) {
	if found, ok := s.owner(uri, false); ok {
		return found, true
	}
	known := func() bool {
		_, ok := s.owner(uri, false)
		return ok
	}
	s.refresh(ctx, hasResources, known, upstream.Resources, upstream.Templates)
	if !known() && slices.ContainsFunc(s.hub.servers(s.viewer()), unknown) {
		s.hub.Pool.Settle(ctx)
		s.refresh(ctx, hasResources, known, upstream.Resources, upstream.Templates)
	}
	return s.owner(uri, true)
}

// owner goes by what is known: first what named the URI exactly, then
// templates and, if it may guess, the scheme, or that only one server is known
// to have resources.
func (s *session) owner(uri string, guess bool) (resource, bool) {
	servers := slices.DeleteFunc(s.hub.servers(s.viewer()), func(server *upstream.Server) bool {
		return !unknown(server) && !hasResources(server.Catalog())
	})
	for _, server := range servers {
		if own, ok := catalog.Unqualify(server.Name, uri); ok {
			return resource{server.Name, own}, true
		}
	}
	known := slices.DeleteFunc(slices.Clone(servers), unknown)
	s.mu.Lock()
	linked := s.links.owners[uri]
	s.mu.Unlock()
	scheme, _, _ := strings.Cut(uri, ":")
	lists := func(kind upstream.ListKind, matches func(listed string) bool) func(*upstream.Server) bool {
		return func(server *upstream.Server) bool {
			for item := range wire.Elements(server.Catalog().Items(kind)) {
				if matches(wire.Text(wire.Get(item, uriKey(kind)))) {
					return true
				}
			}
			return false
		}
	}
	same := func(listed string) bool { return listed == uri }
	sameScheme := func(listed string) bool { return guess && strings.HasPrefix(listed, scheme+":") }
	for _, owns := range []func(*upstream.Server) bool{
		func(*upstream.Server) bool { return len(servers) == 1 },
		func(server *upstream.Server) bool { return server.Name == s.hub.Catalog.Table().AppServer(uri) },
		func(server *upstream.Server) bool { return server.Name == linked },
		lists(upstream.Resources, same),
		lists(upstream.Templates, same),
		lists(upstream.Templates, func(listed string) bool { return fitsTemplate(uri, listed) }),
		lists(upstream.Templates, sameScheme),
		lists(upstream.Resources, sameScheme),
		func(server *upstream.Server) bool { return guess && len(known) == 1 && server == known[0] },
	} {
		if i := slices.IndexFunc(servers, owns); i >= 0 {
			return resource{servers[i].Name, uri}, true
		}
	}
	return resource{}, false
}

func fitsTemplate(uri, text string) bool {
	if literal, _, _ := strings.Cut(text, "{"); !strings.HasPrefix(uri, literal) {
		return false // without compiling it
	}
	template, err := uritemplate.New(text)
	return err == nil && template.Regexp().MatchString(uri)
}

// linkOwners remembers which server's results named which URIs.
type linkOwners struct {
	owners map[string]string
	order  []string
}

func (l *linkOwners) add(uri, server string) {
	if l.owners == nil {
		l.owners = map[string]string{}
	}
	if _, known := l.owners[uri]; !known {
		l.order = append(l.order, uri)
		if len(l.order) > maxLinks {
			delete(l.owners, l.order[0])
			l.order = l.order[1:]
		}
	}
	l.owners[uri] = server
}

// noteLinks remembers the owner of the resources that a result names, since
// no list may hold them.
func (s *session) noteLinks(result *call.Result) {
	servers := s.hub.Pool.Servers()
	if server := s.hub.Pool.Server(result.Server); len(servers) < 2 || server == nil || !hasResources(server.Catalog()) ||
		!bytes.Contains(result.Body, []byte(`"uri"`)) {
		return
	}
	blocks := slices.Collect(wire.Elements(wire.Get(result.Body, "content")))
	for message := range wire.Elements(wire.Get(result.Body, "messages")) {
		blocks = append(blocks, wire.Get(message, "content"))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, block := range blocks {
		for _, uri := range [][]byte{wire.Get(block, "uri"), wire.Get(block, "resource", "uri")} {
			if uri != nil && len(uri) < 8<<10 {
				s.links.add(wire.Text(uri), result.Server)
			}
		}
	}
}
