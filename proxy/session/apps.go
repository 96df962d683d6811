package session

import (
	"context"
	"strings"
	"sync"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// hostsApps reports whether the client says that it shows Apps. Only such a
// client is trusted to keep their tools from its model.
func (r *request) hostsApps() bool {
	return wire.Get(r.capabilities, "extensions", wire.ExtensionApps) != nil
}

// mayHostApps also counts a client that is silent on it, as some hosts are,
// unless it is known to have no Apps: what that one fetches goes to its model.
func (r *request) mayHostApps() bool { return !r.as.Program.NoApps || r.hostsApps() }

// isPage reports whether a resource is an App's page: one that a tool names,
// or that its server lists as HTML.
func (r *request) isPage(found resource) bool {
	if !strings.HasPrefix(found.uri, catalog.PageScheme) || !r.mayHostApps() {
		return false
	}
	hub := r.session.hub
	if hub.Catalog.Table().IsPage(found.server, found.uri) {
		return true
	}
	server := hub.Pool.Server(found.server)
	if server == nil {
		return false
	}
	for item := range wire.Elements(server.Catalog().Items(upstream.Resources)) {
		if wire.TextIs(wire.Get(item, "uri"), found.uri) {
			return strings.HasPrefix(wire.Text(wire.Get(item, "mimeType")), "text/html")
		}
	}
	return false
}

// withListedURI names the contents of a page as the client asked for it.
func withListedURI(result []byte, own, listed string) []byte {
	if own == listed {
		return result
	}
	var contents [][]byte
	for item := range wire.Elements(wire.Get(result, "contents")) {
		if wire.TextIs(wire.Get(item, "uri"), own) {
			item = wire.Set(item, "uri", wire.Quote(listed))
		}
		contents = append(contents, item)
	}
	return wire.Set(result, "contents", wire.Array(contents...))
}

// The evidence that a client shows a server's App. A host may fetch pages in advance.
const (
	pageFetched = iota + 1
	pageShown
)

// openApps remembers which servers' Apps a session has used. A page calls tools
// by their own names, and nothing in such a call says whose page it is.
type openApps struct {
	mu       sync.Mutex
	evidence map[string]int
}

func (o *openApps) note(server string, evidence int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.evidence == nil {
		o.evidence = map[string]int{}
	}
	o.evidence[server] = max(o.evidence[server], evidence)
}

// find returns the tool of this name at the likeliest App, or nil if two are as likely.
func (o *openApps) find(t *catalog.Table, as *call.Session, name string) (found *catalog.Entry) {
	o.mu.Lock()
	defer o.mu.Unlock()
	best := 0
	for server, evidence := range o.evidence {
		switch entry := t.FindForApp(as, server, name); {
		case entry == nil:
		case evidence > best:
			found, best = entry, evidence
		case evidence == best:
			found = nil
		}
	}
	return found
}

// findTool returns the tool that the client or one of its Apps means by name, or nil.
func (r *request) findTool(ctx context.Context, name string) *catalog.Entry {
	s := r.session
	entry := lookUp(ctx, s.hub, func(t *catalog.Table) *catalog.Entry {
		if listed := t.Find(r.as, name); listed != nil {
			return listed
		}
		return s.apps.find(t, r.as, name)
	})
	switch {
	case entry == nil || !entry.AppOnly && !entry.HasPage:
	case r.mayHostApps() && entry.HasPage:
		s.apps.note(entry.Server, pageShown)
	case !r.mayHostApps() && entry.AppOnly:
		return nil
	}
	return entry
}
