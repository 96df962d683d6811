// Package proxy assembles spine: sessions in front, servers behind, and the
// chain of stages between them. chain.go is the table of stages.
// A Proxy is safe for concurrent use.
package proxy

import (
	"context"
	"crypto/rand"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/ipc/team"
	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/catalog/pins"
	"spine/proxy/catalog/router"
	"spine/proxy/pace"
	"spine/proxy/sandbox"
	"spine/proxy/scan"
	"spine/proxy/session"
	"spine/proxy/stage/approval"
	"spine/proxy/stage/audit"
	"spine/proxy/stage/cache"
	"spine/proxy/stage/changes"
	"spine/proxy/stage/flow"
	"spine/proxy/stage/gates"
	"spine/proxy/stage/injection"
	"spine/proxy/stage/plugins"
	"spine/proxy/trail"
	"spine/proxy/transport"
	"spine/proxy/upstream"
	"spine/proxy/wire"
	"spine/store"
	"spine/store/event"
)

// Options say how a Proxy is used.
type Options struct {
	Version string
	// Client is what --client says, if anything.
	Client string
	// Scope is what is known of the client and the project before a session says
	// more. With nil, the config is taken as it stands.
	Scope *configs.Scope
	// Address is the URL at which many clients share the servers. Without one
	// there is a single client.
	Address string
	// OneShot marks a command that soon exits: nothing starts in the background,
	// and nothing notifies the desktop.
	OneShot bool
	// Threads, if set, is told of each call. It is for a process that is only a proxy.
	Threads *pace.Threads
	// Observe, if set, sees every row, stored or not.
	Observe func(*event.Event)
	// Reloaded, if set, is given each config that a reload applies.
	Reloaded func(*configs.Config)
}

// Proxy is one running spine. It implements transport.Host.
type Proxy struct {
	options  Options
	id       string
	started  time.Time
	ctx      context.Context
	stop     context.CancelFunc
	config   atomic.Pointer[configs.Config]
	source   configSource
	reload   atomic.Pointer[ipc.Reload]
	calls    atomic.Int64
	recent   recentCalls
	serving  bool
	listRows taskGroup // each list of tools is counted for the trail after it is sent
	renewals taskGroup // of logins, whose old refresh token may be void already

	store   *store.Store
	scanner *scan.Scanner
	trail   *trail.Trail
	team    atomic.Pointer[team.Member] // nil does nothing
	pool    *upstream.Pool
	catalog *catalog.Catalog
	hub     *session.Hub
	pins    *pins.Pins
	flagged sync.Map // what scanListed has already reported

	stages              []call.Stage
	chain               call.Handler
	metaChain           call.Handler
	appChain, pageChain call.Handler
	// For a client's own tools.
	beforeChain, afterChain call.Handler
	builtinTools            builtinTools
	claims                  sync.Map // the keys by which hooks find this proxy
	showHolds               func()   // opens the bus of a hook that runs alone
	// The stages that the proxy also uses outside the chain.
	audit     *audit.Stage
	plugins   *plugins.Stage
	approval  *approval.Stage
	router    *router.Router
	cache     *cache.Stage
	changes   *changes.Stage
	injection *injection.Stage
	flow      *flow.Stage
	gates     *gates.Stage
}

// New opens the store and builds the chain. It starts no server yet.
func New(cfg *configs.Config, options Options) (*Proxy, error) {
	db, err := store.Open(cfg)
	if err != nil {
		return nil, err
	}
	p := &Proxy{options: options, id: strings.ToLower(rand.Text()[:8]), started: time.Now(), store: db}
	p.ctx, p.stop = context.WithCancel(context.Background())
	p.reload.Store(&ipc.Reload{})
	p.scanner = scan.New()
	p.trail = trail.New(db, p.scanner, options.Observe)

	identity := wire.Marshal(wire.Object{"name": "spine", "version": options.Version})
	p.catalog = catalog.New(catalog.Deps{
		Config: p.Config, Sources: p.sources, Meta: p.metaTools, Filters: p.catalogFilters(),
		NameLength: func() int { return p.hub.NameLength() },
	})
	registry := session.NewRegistry(options.Address != "", p.Config)
	p.pool = upstream.NewPool(upstream.Deps{
		Identity: identity, Cache: db, Clients: registry, Record: p.trail.Record, Mask: p.Mask, Dial: p.dial,
		Gate:           func(server string) sandbox.Gate { return p.gates.Of(server) },
		AskedSince:     func(server string, moment time.Time) bool { return p.gates.Of(server).AskedSince(moment) },
		CatalogChanged: p.serverCatalogChanged, Variants: p.pinVariants, Changed: p.changed(ipc.TopicServers), OneShot: options.OneShot, Window: p.window,
	})
	p.hub = &session.Hub{Deps: session.Deps{
		Identity: identity, Client: options.Client, Project: p.startProject(), Rescope: p.rescope,
		Registry: registry, Pool: p.pool, Config: p.Config, Catalog: p.catalog,
		Dispatch: p.dispatch, ListTools: p.listTools, Instructions: p.instructions, Scrub: p.scrub, Scan: p.scanListed,
		Record: p.trail.Record, Changed: p.changed(ipc.TopicProxy),
	}}
	p.buildChain()
	p.pins = pins.New(db, p.trail.Record, p.injection.IsPoisoned, p.Mask)
	p.source.file, p.source.scope = cfg, options.Scope
	p.configure(p.resolveConfig())
	return p, nil
}

// Serve makes the proxy known to cockpits, follows its config, and gets the
// servers going. It does not block.
func (p *Proxy) Serve() error {
	member, err := team.Join(p.store, p.id, p)
	if err != nil {
		return err
	}
	p.team.Store(member)
	bus, err := ipc.Listen(configs.UserDirs().Run, p.id, p)
	if err != nil {
		slog.Warn("no cockpit can attach to this proxy", "error", err)
	}
	p.trail.Publish(bus)
	p.claimHooks()
	go pace.ReleaseMemory(p.ctx)
	p.serving = true
	// Not through Record, whose masking would have start-up wait for the scanner's tables.
	p.trail.Add(&event.Event{Type: event.Startup, Time: p.started, Message: "spine " + p.options.Version + " with " + p.Config().Path})
	p.hub.Begin()
	if !p.options.OneShot {
		go configs.Watch(p.ctx, p.Config().Path, p.reloaded)
		go configs.WatchProjectFile(p.ctx, p.projectFilePath, func() { p.reloaded(nil, nil) })
		go p.pins.Watch(p.ctx, func() { p.catalogChanged("", 0) })
	}
	return nil
}

// Config returns the config in force.
func (p *Proxy) Config() *configs.Config { return p.config.Load() }

// Open implements transport.Host.
func (p *Proxy) Open(client string, standalone transport.Sink) transport.Session {
	return p.hub.Open(client, standalone)
}

const (
	// drainLimit is how long cancelled calls get to leave their rows.
	drainLimit = 100 * time.Millisecond
	// lastRowsLimit is how long the row about the shutdown waits for those about the servers.
	lastRowsLimit = 150 * time.Millisecond
)

// Close stops the servers and flushes the trail. The trail does not wait for
// the servers, since some clients kill spine half a second after asking.
func (p *Proxy) Close() error {
	p.stop()
	p.approval.Close() // first, so that its rows blame the shutdown and not the sessions' end
	p.hub.Close()
	var closing sync.WaitGroup
	for _, stage := range call.Implementing[call.Closer](p.stages) {
		closing.Go(stage.Close)
	}
	for _, closer := range []func(){p.pool.Close, p.trail.CloseWebhooks, p.team.Load().Close, p.listRows.Close, p.renewals.Close} {
		closing.Go(closer)
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainLimit)
	defer cancel()
	p.audit.Drain(ctx)
	_ = p.store.Flush() // Close reports what still fails
	closed := make(chan struct{})
	go func() {
		closing.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(lastRowsLimit):
	}
	if p.serving {
		p.trail.Record(event.Event{Type: event.Shutdown})
	}
	p.trail.Bus().Close()
	_ = p.store.Flush()
	<-closed
	return p.store.Close()
}

func (p *Proxy) changed(topics ipc.Topic) func() {
	return func() {
		p.trail.Bus().Changed(topics)
		p.team.Load().Changed(topics)
	}
}
