package session

import (
	"context"
	"maps"
	"slices"

	"spine/proxy/wire"
)

const maxSubscriptions = 10_000

func (r *request) subscribe(ctx context.Context) error {
	found, err := r.locate(ctx)
	if err != nil {
		return err
	}
	s := r.session
	if err := s.hub.acquire(ctx, found); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	_, repeated := s.subscriptions[found]
	if full := len(s.subscriptions) >= maxSubscriptions; repeated || full || s.ctx.Err() != nil {
		go s.hub.release(map[resource]string{found: ""})
		if full && !repeated {
			return wire.Errorf(wire.CodeInvalidRequest, "this session already has %d subscriptions", maxSubscriptions)
		}
		return nil
	}
	if s.subscriptions == nil {
		s.subscriptions = map[resource]string{}
	}
	s.subscriptions[found], _ = r.text("uri")
	return nil
}

func (r *request) unsubscribe() error {
	uri, err := r.text("uri")
	s, ended := r.session, map[resource]string{}
	s.mu.Lock()
	for found, named := range s.subscriptions {
		if named == uri {
			ended[found] = named
			delete(s.subscriptions, found)
		}
	}
	s.mu.Unlock()
	s.hub.release(ended)
	return err
}

func (h *Hub) acquire(ctx context.Context, found resource) error {
	server := h.Pool.Server(found.server)
	if server == nil {
		return notFound(found.uri)
	}
	return server.Subscribe(ctx, found.uri)
}

func (h *Hub) release(subscriptions map[resource]string) {
	for found := range subscriptions {
		if server := h.Pool.Server(found.server); server != nil {
			server.Unsubscribe(context.Background(), found.uri)
		}
	}
}

// resourceUpdated passes an update to whoever subscribed to that resource, or
// to one that it lies under.
func (s *session) resourceUpdated(server string, m wire.Message) {
	uri := wire.Text(wire.Get(m.Params, "uri"))
	asNamed := func(subscriptions map[resource]string) (wire.Message, bool) {
		for found, named := range subscriptions {
			if found.server == server && wire.UnderURI(uri, found.uri) {
				return wire.Message{Method: m.Method, Params: wire.Set(m.Params, "uri", wire.Quote(named+uri[len(found.uri):]))}, true
			}
		}
		return m, false
	}
	s.mu.Lock()
	update, subscribed := asNamed(s.subscriptions)
	s.mu.Unlock()
	// Some servers send updates unasked, which their only client would get.
	if subscribed || !s.hub.Registry.Shared() && s.isReady() {
		_ = s.standalone.Send(update)
	}
	for _, l := range s.listening() {
		if update, subscribed := asNamed(l.resources); subscribed {
			l.send(update)
		}
	}
}

// listener is a modern client's open subscriptions/listen. It never changes.
type listener struct {
	request   *request
	filter    []byte
	resources map[resource]string // → the URI as the client named it
}

func (l *listener) send(m wire.Message) {
	m.Params = wire.SetMeta(m.Params, wire.MetaSubscription, l.request.ID)
	_ = l.request.out.Send(m)
}

func (s *session) listening() []*listener {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.listeners))
}

// listen sends what the filter asks for until the client cancels.
func (r *request) listen(ctx context.Context) (wire.Message, error) {
	s, asked := r.session, wire.Get(r.Params, "notifications")
	uris := slices.Collect(wire.Elements(wire.Get(asked, "resourceSubscriptions")))
	if !wire.IsObject(asked) || len(uris) > maxSubscriptions {
		return wire.Message{}, wire.Errorf(wire.CodeInvalidParams, "%s needs notifications, an object with at most %d resources", r.Method, maxSubscriptions)
	}
	l := &listener{request: r, filter: []byte("{}"), resources: map[resource]string{}}
	defer func() { go s.hub.release(l.resources) }()
	for _, key := range []string{"toolsListChanged", "promptsListChanged", "resourcesListChanged"} {
		if wire.IsTrue(wire.Get(asked, key)) {
			l.filter = wire.Set(l.filter, key, []byte("true"))
		}
	}
	var granted [][]byte
	for _, uri := range uris {
		if found, ok := s.locate(ctx, wire.Text(uri)); ok && l.resources[found] == "" && s.hub.acquire(ctx, found) == nil {
			l.resources[found], granted = wire.Text(uri), append(granted, uri)
		}
	}
	if granted != nil {
		l.filter = wire.Set(l.filter, "resourceSubscriptions", wire.Array(granted...))
	}

	s.mu.Lock()
	if s.listeners == nil {
		s.listeners = map[*listener]struct{}{}
	}
	s.listeners[l] = struct{}{}
	l.send(wire.Message{Method: "notifications/subscriptions/acknowledged", Params: wire.Set(nil, "notifications", l.filter)})
	s.mu.Unlock()
	<-ctx.Done()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.listeners, l)
	return wire.Message{}, ctx.Err()
}
