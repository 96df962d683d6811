package session

import (
	"context"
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

func eachInParallel(servers []*upstream.Server, do func(*upstream.Server)) {
	var group sync.WaitGroup
	for _, server := range servers {
		group.Go(func() { do(server) })
	}
	group.Wait()
}
