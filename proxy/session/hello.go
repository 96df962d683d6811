package session

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// helloWait is how long the very first start waits for the servers'
// instructions, which a client asks for only once. Later starts do not wait.
const helloWait = 400 * time.Millisecond

// hello answers initialize and server/discover.
func (r *request) hello(ctx context.Context) wire.Message {
	hub := r.session.hub
	servers := hub.servers(r.viewer())
	if uncached := slices.DeleteFunc(slices.Clone(servers), func(s *upstream.Server) bool { return !unknown(s) }); len(uncached) > 0 {
		r.session.awaitUncached(ctx, uncached)
	}
	var result []byte
	if r.modern() {
		result = wire.Set(result, "supportedVersions", wire.Marshal(wire.Revisions))
	} else {
		result = wire.Set(result, "protocolVersion", wire.Quote(r.revision))
		result = wire.Set(result, "serverInfo", hub.Identity)
	}
	result = wire.Set(result, "capabilities", r.withTasks(capabilities(servers), servers))
	if instructions := hub.Instructions(r.viewer()); instructions != "" {
		result = wire.Set(result, "instructions", wire.Quote(instructions))
	}
	return wire.Message{Result: result}
}

// awaitUncached gives servers that have never been seen a moment to start.
func (s *session) awaitUncached(ctx context.Context, servers []*upstream.Server) {
	s.hub.Pool.Start()
	ctx, cancel := context.WithTimeout(ctx, helloWait)
	defer cancel()
	for _, server := range servers {
		server.AwaitCatalog(ctx)
		if unknown(server) {
			go s.reportMissedInstructions(server)
		}
	}
}

func (s *session) reportMissedInstructions(server *upstream.Server) {
	server.AwaitCatalog(s.ctx)
	if !unknown(server) && server.Catalog().Instructions != "" {
		slog.Warn("server " + server.Name + ": on this first start its instructions came too late for the client; restart the client to give them to the model")
	}
}

func unknown(s *upstream.Server) bool { return s.Catalog() == nil }

// capabilities is what the servers have between them. One that has never been
// seen may have anything, and spine answers for all of it meanwhile.
func capabilities(servers []*upstream.Server) []byte {
	has := func(path ...string) bool {
		return slices.ContainsFunc(servers, func(s *upstream.Server) bool { return unknown(s) || s.Catalog().Has(path...) })
	}
	const changing = `{"listChanged":true}`
	all := wire.Set(nil, "tools", []byte(changing))
	if has("prompts") {
		all = wire.Set(all, "prompts", []byte(changing))
	}
	if has("resources", "subscribe") {
		all = wire.Set(all, "resources", []byte(`{"subscribe":true,"listChanged":true}`))
	} else if has("resources") {
		all = wire.Set(all, "resources", []byte(changing))
	}
	for _, name := range []string{"logging", "completions"} {
		if has(name) {
			all = wire.Set(all, name, []byte("{}"))
		}
	}
	const apps = wire.ExtensionApps
	for _, s := range servers {
		if s.Catalog().Has("extensions", apps) {
			return wire.Set(all, "extensions", wire.Set(nil, apps, wire.Get(s.Catalog().Capabilities, "extensions", apps)))
		}
	}
	return all
}
