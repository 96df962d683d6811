package session

import (
	"hash/fnv"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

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
