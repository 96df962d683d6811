package session

import (
	"context"
	"hash/fnv"
	"math"
	"strconv"
	"sync"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// tableToList returns the current table, and notes that the client has seen it.
func (s *session) tableToList(ctx context.Context, kind upstream.ListKind) *catalog.Table {
	s.hub.Pool.Settle(ctx)
	if _, again := s.lastSeen(kind); again { // some servers change a list and say nothing
		capability := kind.Info().Capability
		s.refresh(ctx, func(o *upstream.Catalog) bool { return o.Has(capability) && !o.Has(capability, "listChanged") }, nil, kind)
	}
	t := s.hub.Catalog.Table()
	s.saw(kind, t)
	if s.hub.Catalog.Outdated(t) { // it changed before Announce knew to tell this client
		t = s.hub.Catalog.Table()
		s.saw(kind, t)
		go s.hub.Announce("", 0)
	}
	return t
}

func (r *request) listTools(ctx context.Context) wire.Message {
	s := r.session
	t := s.tableToList(ctx, upstream.Tools)
	s.listed.Store(t)
	if s.toolsOutdated.Swap(false) {
		s.hub.Changed()
	}
	tools := s.hub.ListTools(r.as, t, r.modern())
	appTools := t.AppTools(r.as)
	if r.hostsApps() {
		for _, e := range appTools {
			tools = append(tools, e.Shown)
		}
	}
	for i := range tools {
		tools[i] = r.fitTool(tools[i])
	}
	response := r.list(upstream.Tools, tools)
	if len(appTools) > 0 { // so the list depends on who asks
		response.Result = wire.Delete(response.Result, "cacheScope")
	}
	return response
}

func (r *request) listPrompts(ctx context.Context) wire.Message {
	t := r.session.tableToList(ctx, upstream.Prompts)
	var prompts [][]byte
	for _, p := range t.Prompts {
		if t.Sees(r.as, p.Server) {
			prompts = r.appendScanned(prompts, p.Server, call.KindPrompt, p.Shown)
		}
	}
	return r.list(upstream.Prompts, prompts)
}

func (r *request) appendScanned(items [][]byte, server string, kind call.Kind, item []byte) [][]byte {
	item = r.session.hub.Scan(server, []string{string(kind)}, item)
	if item != nil {
		return append(items, item)
	}
	return items
}

// list answers with one page. For a modern client it may be kept as long, and
// shared as widely, as the strictest server allows.
func (r *request) list(kind upstream.ListKind, items [][]byte) wire.Message {
	result := wire.Set(nil, kind.Info().Key, wire.Array(items...))
	if !r.modern() {
		return wire.Message{Result: result}
	}
	ttl, public := int64(math.MaxInt64), r.session.user == "" && !r.session.hub.Config().Scoped()
	for _, server := range r.session.hub.servers(r.viewer()) {
		if listed := server.Catalog(); listed == nil {
			ttl = 0
		} else if listed.Has(kind.Info().Capability) {
			ttl, public = min(ttl, listed.Lists[kind].TTL), public && listed.Lists[kind].Public
		}
	}
	if ttl > 0 && ttl < math.MaxInt64 {
		result = wire.Set(result, "ttlMs", strconv.AppendInt(nil, ttl, 10))
		if public {
			result = wire.Set(result, "cacheScope", wire.Quote("public"))
		}
	}
	return wire.Message{Result: result}
}

func eachAtOnce(servers []*upstream.Server, do func(*upstream.Server)) {
	var group sync.WaitGroup
	for _, server := range servers {
		group.Go(func() { do(server) })
	}
	group.Wait()
}

// digest changes when a list does for reasons that no server announces.
func (s *session) digest(kind upstream.ListKind, t *catalog.Table) uint64 {
	switch kind {
	case upstream.Tools:
		return t.ToolsDigest
	case upstream.Prompts:
		return t.PromptsDigest
	}
	hash := fnv.New64()
	for _, server := range s.hub.servers(s.viewer()) {
		if server.Catalog().Has("resources") {
			hash.Write([]byte(server.Name + "\x00"))
		}
	}
	return hash.Sum64()
}

// saw notes the state of a list that the client now knows of.
func (s *session) saw(kind upstream.ListKind, t *catalog.Table) {
	digest := s.digest(kind, t)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.seen == nil {
		s.seen = map[string]uint64{}
	}
	s.seen[kind.Changed()] = digest
}

func (s *session) lastSeen(kind upstream.ListKind) (digest uint64, listed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	digest, listed = s.seen[kind.Changed()]
	return digest, listed
}

// outdated reports whether a list has changed since the client saw it.
func (s *session) outdated(kind upstream.ListKind) bool {
	seen, listed := s.lastSeen(kind)
	if !listed {
		return false
	}
	t := s.hub.Catalog.Peek()
	if s.digest(kind, t) == seen {
		return false
	}
	s.saw(kind, t)
	return true
}

// Announce tells each client which of its lists have changed: those that
// differ from what it saw, and those that the named server announced.
func (h *Hub) Announce(server string, announced upstream.Lists) {
	for _, s := range h.Registry.known() {
		for _, kind := range []upstream.ListKind{upstream.Tools, upstream.Prompts, upstream.Resources} {
			outdated := s.outdated(kind)
			if outdated && kind == upstream.Tools && !s.toolsOutdated.Swap(true) {
				h.Changed()
			}
			if outdated || announced.Has(kind) && catalog.Sees(h.Config(), s.viewer(), server) {
				s.listChanged(kind)
			}
		}
	}
}

// ToolsChanged tells one client that its own list of tools has changed.
func (h *Hub) ToolsChanged(as *call.Session) {
	for _, s := range h.Registry.known() {
		if c := s.client.Load(); c.Session == as && c.revision != "" {
			s.listChanged(upstream.Tools)
		}
	}
}

func (s *session) listChanged(kind upstream.ListKind) {
	m := wire.Message{Method: kind.Changed()}
	if s.isReady() {
		_ = s.standalone.Send(m)
	}
	for _, l := range s.listening() {
		if wire.IsTrue(wire.Get(l.filter, kind.Info().Capability+"ListChanged")) {
			l.send(m)
		}
	}
}
