package session

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/catalog"
	"spine/proxy/transport"
	"spine/proxy/upstream"
	"spine/proxy/wire"
	"spine/store/event"
	"spine/testdata/wait"
)

// memoryServer is a server with one tool, in place of a connection to one.
type memoryServer struct{ receiver transport.Receiver }

func (s memoryServer) Close() error { return nil }

func (s memoryServer) Send(_ context.Context, m transport.Outgoing) error {
	answer := `"error":{"code":-32601,"message":"no such method"}`
	switch m.Method {
	case "initialize":
		answer = `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}}}`
	case "tools/list":
		answer = `"result":{"tools":[{"name":"greet","inputSchema":{"type":"object"}}]}`
	}
	if m.IsRequest() {
		s.receiver.Receive(fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,%s}`, m.ID, answer), m.ID)
	}
	return nil
}

type noCache struct{ upstream.Cache }

func (noCache) Get(string, string) ([]byte, error) { return nil, nil }
func (noCache) Put(string, string, []byte) error   { return nil }

// newHub returns a hub over one memoryServer, with dispatch in place of the chain.
func newHub(t *testing.T, multiClient bool, dispatch call.Handler) *Hub {
	cfg := calltest.Config(t, t.TempDir(), "[[servers]]\nname = 's'\ntransport = 'streamable-http'\nurl = 'http://127.0.0.1/mcp'")
	config, record, identity := func() *configs.Config { return cfg }, func(event.Event) {}, []byte(`{"name":"spine"}`)
	var pool *upstream.Pool
	tools := catalog.New(catalog.Deps{
		NameLength: func() int { return 0 },
		Config:     config,
		Meta:       func() []*call.Tool { return nil },
		Sources: func() []catalog.Source {
			return []catalog.Source{{Server: "s", Tools: pool.Server("s").Catalog().Items(upstream.Tools)}}
		},
	})
	registry := NewRegistry(multiClient, config)
	pool = upstream.NewPool(upstream.Deps{
		Identity: identity, Cache: noCache{}, Clients: registry, Record: record, Mask: strings.Clone, Changed: func() {}, OneShot: true,
		CatalogChanged: func(*upstream.Server, upstream.Lists) { tools.Invalidate() },
		Dial: func(_ configs.Server, _ func() int, receiver transport.Receiver) (transport.Conn, error) {
			return memoryServer{receiver}, nil
		},
	})
	pool.Configure(cfg)
	t.Cleanup(pool.Close)
	hub := &Hub{Deps: Deps{
		Identity: identity, Registry: registry, Config: config, Pool: pool, Catalog: tools, Dispatch: dispatch,
		Record: record, Changed: func() {},
		Scrub:        func(value []byte) []byte { return value },
		Rescope:      func(configs.Scope) {},
		Instructions: func(*call.Session) string { return "" },
	}}
	t.Cleanup(hub.Close)
	return hub
}

// memoryClient drives one session as a transport would.
type memoryClient struct {
	t        *testing.T
	session  transport.Session
	received chan wire.Message
}

func (c *memoryClient) Send(m wire.Message) error {
	c.received <- m
	return nil
}

func open(t *testing.T, hub *Hub) *memoryClient {
	c := &memoryClient{t: t, received: make(chan wire.Message, 16)}
	c.session = hub.Open("", c)
	return c
}

// initialized opens a session in an older revision, for a client that has forms.
func initialized(t *testing.T, hub *Hub) *memoryClient {
	c := open(t, hub)
	c.ask(`"id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"tester"}}`)
	c.send(`"method":"notifications/initialized"`)
	return c
}

// send takes the members of a message. Its channel closes once the session is done with it.
func (c *memoryClient) send(members string) <-chan struct{} {
	c.t.Helper()
	m, err := wire.ParseStrict([]byte(`{"jsonrpc":"2.0",` + members + `}`))
	if err != nil {
		c.t.Fatal(err)
	}
	finish, done := c.session.Accept(c.t.Context(), m, c), make(chan struct{})
	go func() {
		defer close(done)
		if finish != nil {
			finish()
		}
	}()
	return done
}

func (c *memoryClient) next() wire.Message {
	c.t.Helper()
	return wait.Next(c.t, c.received)
}

func (c *memoryClient) ask(members string) wire.Message {
	c.t.Helper()
	c.send(members)
	return c.next()
}
