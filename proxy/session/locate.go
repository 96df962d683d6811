package session

import (
	"bytes"
	"context"
	"slices"
	"strings"

	"github.com/yosida95/uritemplate/v3"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

const maxLinks = 4096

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
	linked, _ := s.links.Get(uri)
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
	for _, block := range blocks {
		for _, uri := range [][]byte{wire.Get(block, "uri"), wire.Get(block, "resource", "uri")} {
			if uri != nil && len(uri) < 8<<10 {
				s.links.Add(wire.Text(uri), result.Server)
			}
		}
	}
}
