// Package session is spine as an MCP server: it answers each client in that
// client's revision, and turns its requests into calls that show none.
// Everything exported is safe for concurrent use.
package session

import (
	"context"
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/transport"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// Deps is what a Hub needs of the proxy around it.
type Deps struct {
	Identity []byte // spine's own serverInfo
	Client   string // what --client says, if anything
	// Project is that of a session whose client names no folder.
	Project project.Project
	// Rescope is told who and where a client is, before anything is listed for it.
	Rescope  func(configs.Scope)
	Registry *Registry
	Config   func() *configs.Config
	Pool     *upstream.Pool
	Catalog  *catalog.Catalog
	Dispatch call.Handler
	// ListTools returns the definitions to list. With fixed, they must not
	// follow from the session's earlier requests.
	ListTools func(s *call.Session, t *catalog.Table, fixed bool) [][]byte
	// Instructions returns what a session's model is told.
	Instructions func(*call.Session) string
	// Scrub masks the secrets in JSON that reaches a client outside the chain.
	Scrub func([]byte) []byte
	// Scan applies the injection guard to an item of a server's list, and
	// returns nil if it is blocked.
	Scan    func(server string, names []string, item []byte) []byte
	Record  call.Recorder
	Changed func() // Sessions has changed
}

// Hub opens sessions, and gives them what they share. It implements transport.Host.
type Hub struct {
	Deps
	greeted  atomic.Bool // a client has shown how the servers should be greeted
	starting sync.Once
	toolName atomic.Int64 // the sole client's limit

	greeting sync.Mutex
}

// sharedCapabilities is what servers are told when any client may come.
const sharedCapabilities = `{"sampling":{},"elicitation":{"form":{},"url":{}},"roots":{},` +
	`"extensions":{"io.modelcontextprotocol/ui":{"mimeTypes":["text/html;profile=mcp-app"]}}}`

// clientWait is how long the servers wait for a client on stdio to introduce itself.
const clientWait = time.Second

// Begin starts the servers: at once if they are shared, and otherwise when the
// client has said what it can do, or has stayed silent for a while.
func (h *Hub) Begin() {
	if h.Registry.Shared() {
		h.Pool.Greet(upstream.Hello{Revision: wire.RevisionModern, Capabilities: []byte(sharedCapabilities)})
		h.Pool.Start()
		return
	}
	time.AfterFunc(clientWait, func() {
		h.greeting.Lock()
		defer h.greeting.Unlock()
		if !h.Pool.Greeted() {
			h.Pool.Greet(upstream.PlainHello())
		}
		h.Pool.Start()
	})
}

// headStart is how long the servers' start leaves the processors to a first list.
const headStart = 20 * time.Millisecond

// startSoon starts the servers for a client that needs none of them yet. If all
// that they offer is known, the catalog is built first.
func (h *Hub) startSoon() {
	h.starting.Do(func() {
		if !h.Pool.Known() {
			h.Pool.Start()
			return
		}
		h.Catalog.Peek()
		time.AfterFunc(headStart, h.Pool.Start)
	})
}

// greet presents spine to the servers in the manner of the first client. A
// probe is not final, since its sender may go on in another revision.
func (h *Hub) greet(r *request) {
	if h.greeted.Load() {
		return
	}
	h.greeting.Lock()
	defer h.greeting.Unlock()
	if h.greeted.Load() {
		return
	}
	hello := upstream.Hello{Revision: r.revision, Capabilities: wire.Delete(r.capabilities, "tasks")}
	if h.Registry.Shared() {
		hello = upstream.Hello{Revision: max(r.revision, wire.RevisionHandshake), Capabilities: []byte(sharedCapabilities)}
	} else {
		program := r.viewer().Program
		h.FitNames(program)
		h.Pool.Expect(program)
	}
	h.Pool.Greet(hello)
	h.greeted.Store(r.Method != "server/discover")
}

// FitNames keeps the names of tools within what the sole client takes.
func (h *Hub) FitNames(client clients.Client) {
	if h.toolName.Swap(int64(client.ToolName)) != int64(client.ToolName) {
		h.Catalog.Invalidate()
	}
}

// NameLength returns the longest name of a tool that the clients take, or 0 for no known limit.
func (h *Hub) NameLength() int {
	if h.Registry.Shared() {
		return clients.ShortestToolName()
	}
	return int(h.toolName.Load())
}

// Open implements transport.Host.
func (h *Hub) Open(client string, standalone transport.Sink) transport.Session {
	s := &session{
		hub: h, id: strings.ToLower(rand.Text()[:12]), user: client, standalone: standalone, started: time.Now(),
		questions: map[string]*question{}, initialized: make(chan struct{}),
	}
	s.links, _ = lru.New[string, string](maxLinks) // it fails only for a size below one
	s.ctx, s.end = context.WithCancel(context.Background())
	h.Registry.add(s)
	return s
}

// Close ends every session.
func (h *Hub) Close() {
	for _, s := range h.Registry.known() {
		s.Close()
	}
}

// Sessions describes the connected clients.
func (h *Hub) Sessions() []ipc.Session {
	described := []ipc.Session{}
	for _, s := range h.Registry.known() {
		c := s.client.Load()
		described = append(described, ipc.Session{
			ID: s.id, Client: c.Client, ClientVersion: c.ClientVersion, User: s.user, Project: c.Project, Started: s.started,
			NeedsRestart: s.toolsOutdated.Load() && c.Program.IgnoresListChanged, Grants: c.Grants().All(),
		})
	}
	return described
}
