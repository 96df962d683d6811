package session

import (
	"maps"
	"slices"
	"sync"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/wire"
)

// Registry is the set of open sessions, and the servers' way to them. It
// implements upstream.Clients.
type Registry struct {
	multiClient bool
	config      func() *configs.Config

	mu       sync.Mutex
	sessions map[*session]struct{}
}

// NewRegistry returns an empty Registry. With multiClient, several clients share the servers.
func NewRegistry(multiClient bool, config func() *configs.Config) *Registry {
	return &Registry{multiClient: multiClient, config: config, sessions: map[*session]struct{}{}}
}

func (r *Registry) add(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.sessions[s] = struct{}{}
}

func (r *Registry) remove(s *session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.sessions, s)
}

// known returns the sessions whose clients have introduced themselves, oldest first.
func (r *Registry) known() []*session {
	r.mu.Lock()
	sessions := slices.Collect(maps.Keys(r.sessions))
	r.mu.Unlock()
	sessions = slices.DeleteFunc(sessions, func(s *session) bool { return s.client.Load() == nil })
	slices.SortFunc(sessions, func(a, b *session) int { return a.started.Compare(b.started) })
	return sessions
}

// Shared implements upstream.Clients.
func (r *Registry) Shared() bool { return r.multiClient }

// Sole implements upstream.Clients.
func (r *Registry) Sole() call.Caller {
	if r.multiClient {
		return nil
	}
	for _, s := range r.known() {
		if c := s.client.Load(); c.revision != "" {
			return &request{session: s, out: s.standalone, revision: c.revision, capabilities: c.capabilities}
		}
	}
	return nil
}

// SoleSession returns the session of the one client on stdio, or nil until it has introduced itself.
func (r *Registry) SoleSession() *call.Session {
	if known := r.known(); !r.multiClient && len(known) == 1 {
		return known[0].client.Load().Session
	}
	return nil
}

// Notify implements upstream.Clients. What cannot be placed reaches no client
// of a shared server, since it may concern another's call.
func (r *Registry) Notify(server string, m wire.Message) {
	if m.Method == "notifications/resources/updated" {
		for _, s := range r.known() {
			if catalog.Sees(r.config(), s.viewer(), server) {
				s.resourceUpdated(server, m)
			}
		}
	} else if sole := r.Sole(); sole != nil {
		sole.Notify(m)
	}
}

// Find returns the open session with this id, or nil.
func (r *Registry) Find(id string) *call.Session {
	for _, s := range r.known() {
		if s.id == id {
			return s.client.Load().Session
		}
	}
	return nil
}
