package upstream

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"spine/proxy/wire"
)

// acknowledgeTimeout is how long a new subscription is waited for.
const acknowledgeTimeout = time.Second

// interests is what clients have asked a server to tell them. It outlasts the
// server's restarts.
type interests struct {
	mu           sync.Mutex
	level        string
	resources    map[string]int // URI → subscribers
	stopListen   context.CancelFunc
	acknowledged context.CancelFunc
}

func (i *interests) inherit(from *interests) {
	from.mu.Lock()
	defer from.mu.Unlock()
	i.level, i.resources = from.level, maps.Clone(from.resources)
}

func (i *interests) logLevel() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.level
}

func (i *interests) uris() []string {
	i.mu.Lock()
	defer i.mu.Unlock()
	return slices.Sorted(maps.Keys(i.resources))
}

func (i *interests) subscribed() bool { return len(i.uris()) > 0 }

// count changes the number of subscribers to uri, and returns it.
func (i *interests) count(uri string, by int) int {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.resources == nil {
		i.resources = map[string]int{}
	}
	i.resources[uri] += by
	if i.resources[uri] <= 0 {
		delete(i.resources, uri)
	}
	return i.resources[uri]
}

// replay tells a new connection what the last one knew.
func (i *interests) replay(ctx context.Context, c *conn, catalog *Catalog) {
	if i.subscribed() {
		c.called.Store(true)
	}
	if c.modern() {
		i.listen(ctx, c)
		return
	}
	if level := i.logLevel(); level != "" && catalog.Has("logging") {
		c.tell(ctx, "logging/setLevel", "level", level)
	}
	for _, uri := range i.uris() {
		c.tell(ctx, "resources/subscribe", "uri", uri)
	}
}

// tell makes a request whose failure only the log need hear of.
func (c *conn) tell(ctx context.Context, method, key, value string) {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	if _, err := c.request(ctx, Request{Method: method, Params: wire.Set(nil, key, wire.Quote(value))}); err != nil {
		slog.Debug("server "+c.server.Name+": "+method+" failed", "error", err)
	}
}

// listen opens a modern server's stream of notifications, in place of the last.
func (i *interests) listen(ctx context.Context, c *conn) {
	catalog, filter := c.agreed.Load(), wire.Object{}
	for _, capability := range []string{"tools", "prompts", "resources"} {
		if catalog.Has(capability, "listChanged") {
			filter[capability+"ListChanged"] = true
		}
	}
	if uris := i.uris(); len(uris) > 0 {
		filter["resourceSubscriptions"] = uris
	}
	listening, stop := context.WithCancel(c.ctx)
	settled, acknowledged := context.WithCancel(listening) // by the server's word, or by the end of the stream
	i.mu.Lock()
	stopLast := i.stopListen
	i.stopListen, i.acknowledged = stop, acknowledged
	i.mu.Unlock()
	if stopLast != nil {
		defer stopLast()
	}
	if len(filter) == 0 {
		return
	}
	go func() {
		defer stop()
		c.keepListening(listening, c.modernParams(Request{Params: wire.Marshal(wire.Object{"notifications": filter})}))
	}()
	within(ctx, acknowledgeTimeout, settled.Done())
}

func (i *interests) acknowledge() {
	i.mu.Lock()
	defer i.mu.Unlock()
	if i.acknowledged != nil {
		i.acknowledged()
	}
}

// keepListening opens the stream again whenever it breaks, unless it is refused.
func (c *conn) keepListening(ctx context.Context, params []byte) {
	for pause := time.Second; ctx.Err() == nil; pause = min(2*pause, maxBackoff) {
		began := time.Now()
		response, _ := c.exchange(ctx, &pending{endless: true}, c.outgoing(wire.Message{Method: "subscriptions/listen", Params: params}))
		if response.Error != nil {
			return
		}
		within(ctx, pause-time.Since(began), nil)
	}
}

// SetLogLevel asks the server for log messages from this level up.
func (s *Server) SetLogLevel(ctx context.Context, level string) {
	s.interests.mu.Lock()
	s.interests.level = level
	s.interests.mu.Unlock()
	if c := s.conn.Load(); c != nil && !c.modern() && s.Catalog().Has("logging") {
		c.tell(ctx, "logging/setLevel", "level", level)
	}
}

// LowerLogLevel is SetLogLevel for one of several listeners: it takes nothing from the others.
func (s *Server) LowerLogLevel(ctx context.Context, level string) {
	if rank, current := wire.LogRank(level), s.interests.logLevel(); rank >= 0 && (current == "" || rank < wire.LogRank(current)) {
		s.SetLogLevel(ctx, level)
	}
}

// Subscribe adds a subscriber to a resource. A refusal is a *wire.Error.
func (s *Server) Subscribe(ctx context.Context, uri string) error {
	s.use()
	c, err := s.acquire(ctx)
	if err != nil {
		return err
	}
	c.called.Store(true)
	s.interests.count(uri, 1)
	if c.modern() {
		s.interests.listen(ctx, c)
		return nil
	}
	response, err := s.Request(ctx, Request{Method: "resources/subscribe", Params: wire.Set(nil, "uri", wire.Quote(uri))})
	if err == nil && response.Error != nil {
		err = wire.ErrorOf(response.Error)
	}
	if err != nil {
		s.interests.count(uri, -1)
	}
	return err
}

// Unsubscribe undoes one Subscribe.
func (s *Server) Unsubscribe(ctx context.Context, uri string) {
	switch left, c := s.interests.count(uri, -1), s.conn.Load(); {
	case left > 0 || c == nil:
	case c.modern():
		s.interests.listen(ctx, c)
	default:
		c.tell(ctx, "resources/unsubscribe", "uri", uri)
	}
}
