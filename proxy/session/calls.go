package session

import (
	"context"
	"fmt"
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// call passes r through the chain, on behalf of caller.
func (r *request) call(ctx context.Context, caller call.Caller) (wire.Message, error) {
	c := &call.Call{Kind: call.Kind(r.Method), Session: r.as, Caller: caller, Params: r.Params, Extra: r.Extra}
	c.Args = wire.Get(r.Params, "arguments")
	if wire.IsAbsent(c.Args) {
		c.Args = nil
	} else if !wire.IsObject(c.Args) {
		return wire.Message{}, wire.Errorf(wire.CodeInvalidParams, "arguments must be an object")
	}
	var err error
	switch c.Kind {
	case call.KindTool:
		err = r.resolveTool(ctx, c)
	case call.KindPrompt:
		err = r.resolvePrompt(ctx, c)
	case call.KindResource:
		err = r.resolveResource(ctx, c)
	}
	if err != nil {
		return wire.Message{}, err
	}
	tool, target := c.Tool, c.Target
	if tool.Run == nil { // a meta-tool may call any server
		r.session.queue.setServer(&r.turn, tool.Server)
	}
	r.session.hub.Pool.ShareRoots(ctx, tool.Server, caller) // ahead of the jail, which goes by them
	result := r.session.hub.Dispatch(ctx, c)
	response := wire.Message{Result: result.Body, Error: result.Error, Extra: result.Extra}
	if response.Result != nil {
		r.session.noteLinks(result)
		response.Result = r.fitResult(result.Server, response.Result)
	}
	if c.Kind == call.KindResource && response.Result != nil && strings.HasPrefix(target, catalog.PageScheme) {
		response.Result = withListedURI(response.Result, target, wire.Text(wire.Get(r.Params, "uri")))
	}
	if len(result.Notices) > 0 && !c.Page {
		response = r.withNotices(response, tool, result)
	}
	return response, nil
}

func (s *session) find(ctx context.Context, as *call.Session, name string) *catalog.Entry {
	return lookUp(ctx, s.hub, func(t *catalog.Table) *catalog.Entry { return t.Find(as, name) })
}

// lookUp looks in the catalog. What is missing may be in a list that is on its
// way, and once that has come, slower servers are not waited for.
func lookUp[T any](ctx context.Context, h *Hub, find func(*catalog.Table) *T) *T {
	if found := find(h.Catalog.Table()); found != nil {
		return found
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	eachInParallel(h.Pool.Servers(), func(server *upstream.Server) {
		server.AwaitLiveCatalog(ctx)
		if find(h.Catalog.Peek()) != nil {
			cancel()
		}
	})
	h.Pool.Settle(ctx)
	return find(h.Catalog.Table())
}

func (r *request) resolveTool(ctx context.Context, c *call.Call) error {
	name, err := r.text("name")
	if err != nil {
		return err
	}
	if entry := r.findTool(ctx, name); entry != nil {
		c.Tool = entry.Tool
		return nil
	}
	var listed []string
	for _, tool := range r.session.hub.Catalog.Table().Visible(r.as) {
		listed = append(listed, tool.Listed)
		if tool.Name == name {
			return wire.Errorf(wire.CodeInvalidParams, "Unknown tool: %s. Call it by its listed name, such as %s.", name, tool.Listed)
		}
	}
	message := "Unknown tool: " + shorten(name) + "."
	if listed != nil {
		message += " The nearest is " + configs.Nearest(shorten(name), listed) + "."
	}
	for _, server := range r.session.hub.servers(r.viewer()) {
		if unknown(server) {
			status := server.Status()
			cause, _, _ := strings.Cut(status.Error, "\n")
			message += strings.TrimSuffix(fmt.Sprintf("\nThe server %s has listed no tools (%s): %s", server.Name, status.State, cause), ": ")
		}
	}
	return wire.Errorf(wire.CodeInvalidParams, "%s", message)
}

func (r *request) findPrompt(ctx context.Context, name string) *catalog.Prompt {
	return lookUp(ctx, r.session.hub, func(t *catalog.Table) *catalog.Prompt { return t.FindPrompt(r.as, name) })
}

func (r *request) resolvePrompt(ctx context.Context, c *call.Call) error {
	name, err := r.text("name")
	if err != nil {
		return err
	}
	if prompt := r.findPrompt(ctx, name); prompt != nil {
		c.Tool, c.Target = r.session.hub.Catalog.Table().Reader(prompt.Server, c.Kind), prompt.Name
	}
	if c.Tool == nil {
		return wire.Errorf(wire.CodeInvalidParams, "Unknown prompt: %s", shorten(name))
	}
	return nil
}

func (r *request) resolveResource(ctx context.Context, c *call.Call) error {
	found, err := r.locate(ctx)
	if err != nil {
		return err
	}
	c.Tool, c.Target = r.session.hub.Catalog.Table().Reader(found.server, c.Kind), found.uri
	if c.Tool == nil {
		return notFound(found.uri)
	}
	c.Page = r.isPage(found)
	if c.Page {
		r.session.apps.note(found.server, pageFetched)
	}
	return nil
}

// complete asks the server that owns a prompt or a template.
func (r *request) complete(ctx context.Context) (wire.Message, error) {
	s, ref := r.session, wire.Get(r.Params, "ref")
	var server *upstream.Server
	switch wire.Text(wire.Get(ref, "type")) {
	case "ref/prompt":
		if prompt := r.findPrompt(ctx, wire.Text(wire.Get(ref, "name"))); prompt != nil {
			server, ref = s.hub.Pool.Server(prompt.Server), wire.Set(ref, "name", wire.Quote(prompt.Name))
		}
	case "ref/resource":
		if found, ok := s.locate(ctx, wire.Text(wire.Get(ref, "uri"))); ok {
			server, ref = s.hub.Pool.Server(found.server), wire.Set(ref, "uri", wire.Quote(found.uri))
		}
	}
	if server == nil {
		return wire.Message{}, wire.Errorf(wire.CodeInvalidParams, "ref names no known prompt or resource template")
	}
	// The oldest revision has completion, but no capability to declare it by.
	if listed := server.Catalog(); !listed.Has("completions") && listed.Revision != wire.RevisionOldest {
		return wire.Message{Result: []byte(`{"completion":{"values":[]}}`)}, nil
	}
	response, err := server.Request(ctx, upstream.Request{Method: r.Method, Params: wire.Set(r.Params, "ref", ref), Session: r.as, Caller: r})
	if response.Result != nil {
		response.Result = s.hub.Scrub(response.Result)
	}
	return response, err
}
