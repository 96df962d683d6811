// Package upstream keeps the configured servers running, and speaks to each in
// its own revision. What leaves the package shows no revision. Everything
// exported is safe for concurrent use.
package upstream

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/sandbox"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

// Deps is what a Pool needs of the proxy around it.
type Deps struct {
	Identity []byte // spine's own clientInfo
	Cache    Cache
	Clients  Clients
	Record   call.Recorder
	Mask     func(string) string
	// Gate returns the gate of a sandboxed server.
	Gate func(server string) sandbox.Gate
	// AskedSince reports whether a sandboxed server has waited for a person since a moment.
	AskedSince func(server string, moment time.Time) bool
	// Dial connects to a remote server, whose variables are expanded.
	Dial func(server configs.Server, maxMessage func() int, receiver transport.Receiver) (transport.Conn, error)
	// CatalogChanged is called when what a server offers has changed, before any call
	// can reach the new catalog. announced holds the lists that the server
	// itself said had changed.
	CatalogChanged func(server *Server, announced Lists)
	// Variants is called when a server lists other tools to this client than it
	// does, at the same moment, to the client before. Both are raw arrays.
	Variants func(server string, reference, tools []byte)
	// Changed is called when a server's Status has changed.
	Changed func()
	// Window says who and where this proxy is, to the hosts of shared servers.
	Window func() (ipc.Window, project.Project)
	// OneShot keeps a command that soon exits from sharing, and from doing anything in the background.
	OneShot bool
}

// Cache keeps catalogs between starts.
type Cache interface {
	Get(bucket, key string) ([]byte, error)
	Put(bucket, key string, value []byte) error
	// Update is atomic across processes. An error of change is returned, and changes nothing.
	Update(bucket, key string, change func(old []byte) ([]byte, error)) error
}

// Clients takes what a server says outside any call.
type Clients interface {
	// Notify passes on a notification.
	Notify(server string, m wire.Message)
	// Shared reports whether the servers serve more than one client.
	Shared() bool
	// Sole returns the one client, if there is one that can be asked at any time.
	Sole() call.Caller
}

// Pool is the set of servers.
type Pool struct {
	deps    Deps
	began   time.Time
	config  atomic.Pointer[configs.Config]
	hello   atomic.Pointer[Hello] // nil until Greet
	client  atomic.Pointer[clients.Client]
	servers atomic.Pointer[[]*Server]
	ctx     context.Context
	close   context.CancelFunc
	running sync.WaitGroup
	started atomic.Bool
	roots   soleRoots

	mu       sync.Mutex // orders Configure, Greet, Start and Close
	starting bool
}

// NewPool returns an empty Pool.
func NewPool(deps Deps) *Pool {
	p := &Pool{deps: deps, began: time.Now()}
	p.ctx, p.close = context.WithCancel(context.Background())
	p.servers.Store(new([]*Server))
	p.client.Store(&clients.Client{})
	return p
}

// Servers returns the enabled servers, in the order of the config.
func (p *Pool) Servers() []*Server { return *p.servers.Load() }

// Server returns the server of this name, or nil.
func (p *Pool) Server(name string) *Server {
	for _, s := range p.Servers() {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Configure adds, removes and replaces servers one by one. The others, and
// every call in flight, carry on.
func (p *Pool) Configure(cfg *configs.Config) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.config.Store(cfg)
	var servers []*Server
	for _, settings := range cfg.Servers {
		if !settings.Enabled {
			continue
		}
		s := p.Server(settings.Name)
		if launch := launchKey(settings, cfg); s == nil || s.launch != launch {
			s = newServer(p, settings, launch, s)
		}
		s.configure(settings)
		servers = append(servers, s)
	}
	for _, s := range *p.servers.Swap(&servers) {
		if !slices.Contains(servers, s) {
			s.retire()
		}
	}
	p.advance()
}

// Expect says which program the sole client is. It precedes Greet.
func (p *Pool) Expect(client clients.Client) { p.client.Store(&client) }

// Greet sets how spine presents itself, and recalls what the servers offered
// to such a client before. Servers that were greeted otherwise connect again.
func (p *Pool) Greet(hello Hello) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := p.hello.Load(); last != nil && last.era() == eraModern && hello.era() == eraModern {
		return // such a client brings its capabilities with each request
	}
	if p.hello.Swap(&hello) != nil {
		for _, s := range p.Servers() {
			s.greetAgain(&hello)
		}
	}
	p.advance()
}

// Start starts the servers that cannot wait for their first use, side by side.
// It follows Greet, and does not wait.
func (p *Pool) Start() {
	if p.started.Load() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.starting = true
	p.advance()
	p.started.Store(true)
}

// Known reports whether what each server offers to this kind of client is known.
func (p *Pool) Known() bool { return !slices.ContainsFunc(p.Servers(), (*Server).inDoubt) }

// Greeted reports whether Greet has been called.
func (p *Pool) Greeted() bool { return p.hello.Load() != nil }

func (p *Pool) advance() {
	if p.hello.Load() == nil || p.ctx.Err() != nil {
		return
	}
	for _, s := range p.Servers() {
		s.recalled.Do(s.recall)
		if p.starting {
			p.launch(s)
		}
	}
}

func (p *Pool) launch(s *Server) {
	s.started.Do(func() {
		s.expectCatalog()
		p.running.Go(s.supervise)
		if !p.deps.OneShot {
			p.running.Go(s.keepCurrent)
		}
	})
}

// refreshWait is how long Settle waits for the lists that servers have announced.
const refreshWait = 2 * time.Second

// Settle waits, for a bounded time, until each server's catalog is current. That
// takes no time for a server whose catalog is known from an earlier start.
func (p *Pool) Settle(ctx context.Context) {
	for _, s := range p.Servers() {
		s.AwaitCatalog(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, refreshWait)
	defer cancel()
	for _, s := range p.Servers() {
		s.await(ctx, func() bool { return !s.refreshing })
		if s.awaitsFirstLogin() {
			_ = s.Ready(ctx) // the person may have logged in since
		}
	}
}

// Connect starts every server, lazy ones too, and waits for each one's first attempt.
func (p *Pool) Connect(ctx context.Context) {
	p.Start()
	for _, s := range p.Servers() {
		s.use()
		s.demand()
	}
	for _, s := range p.Servers() {
		s.await(ctx, func() bool { return s.attempts > 0 })
	}
}

// ConnectUncached is Connect for the servers that have been seen, but not by this
// kind of client. It starts no others.
func (p *Pool) ConnectUncached(ctx context.Context) {
	servers := slices.DeleteFunc(slices.Clone(p.Servers()), func(s *Server) bool { return s.Catalog() == nil || !s.inDoubt() })
	for _, s := range servers {
		s.use()
		s.demand()
		p.launch(s)
	}
	for _, s := range servers {
		s.await(ctx, func() bool { return s.attempts > 0 })
		if s.Running() && s.Catalog().Has("resources") { // clients ask as they start
			s.Refresh(ctx, Resources)
			s.Refresh(ctx, Templates)
		}
	}
}

// ConnectOne is Connect for one server. It starts no others.
func (p *Pool) ConnectOne(ctx context.Context, s *Server) {
	s.demand()
	p.launch(s)
	s.await(ctx, func() bool { return s.attempts > 0 })
}

// Close stops every server, and returns when their processes have gone.
func (p *Pool) Close() {
	p.mu.Lock()
	p.close()
	p.mu.Unlock()
	p.running.Wait()
}

func (p *Pool) maxMessage() int { return p.config.Load().Security.MaxMessageSize }
