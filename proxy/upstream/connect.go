package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"spine/configs"
	"spine/proxy/sandbox"
	"spine/proxy/transport"
	"spine/proxy/transport/process"
	"spine/proxy/wire"
)

const (
	// minConnectTimeout leaves a launcher time to download its server.
	minConnectTimeout = time.Minute
	// probePatience is how long a probe may go unanswered before initialize follows it.
	probePatience = time.Second
	// probeLag is how far its answer may trail that to initialize.
	probeLag = 10 * time.Millisecond
)

// connect returns a conn whose catalog is published.
func (s *Server) connect() (*conn, error) {
	limit := max(minConnectTimeout, s.timeout())
	ctx, cancel := context.WithTimeoutCause(s.ctx, limit, fmt.Errorf("%w within %v", errNoStart, limit))
	defer cancel()
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	hello := s.pool.hello.Load()
	s.mu.Lock()
	first := hello.firstEra(s.only)
	s.abortConnect = abort
	s.mu.Unlock()
	c, err := s.attempt(ctx, hello, first)
	if errors.Is(err, errLostOnProbe) { // some old servers exit on a method that they do not know
		c, err = s.attempt(ctx, hello, eraHandshake)
		if err == nil {
			s.remember(eraHandshake)
		}
	}
	return c, err
}

var (
	errNoStart     = errors.New("it did not start")
	errLostOnProbe = errors.New("it exited when asked for its revision")
)

func (s *Server) attempt(ctx context.Context, hello *Hello, first era) (*conn, error) {
	c := newConn(s, hello)
	c.share = s.share()
	dialed, err := s.dial(ctx, c)
	if err != nil {
		return nil, err
	}
	c.attach(dialed)
	catalog, err := c.open(ctx, first)
	if err == nil {
		s.interests.replay(ctx, c, catalog)
		err = s.load(ctx, c, catalog)
	}
	if c.moved.Load() {
		c.close(errMoved)
		return s.attempt(ctx, hello, first)
	}
	if err != nil {
		c.close(err)
		if s.settings.Load().Sandboxed() {
			err = fmt.Errorf("in its sandbox, %w", err)
		}
		return nil, err
	}
	return c, nil
}

func (s *Server) dial(ctx context.Context, c *conn) (transport.Conn, error) {
	settings, err := s.settings.Load().Expanded()
	if err != nil {
		return nil, err
	}
	if err := process.CheckCommand(settings.Program(), s.pool.config.Load().Security.AllowedCommands); err != nil && settings.Program() != "" {
		return nil, err
	}
	if settings.Transport != configs.TransportStdio {
		return s.pool.deps.Dial(settings, s.pool.maxMessage, c)
	}
	s.health.newRun()
	request := sandbox.Request{Config: s.pool.config.Load(), Server: settings}
	if settings.Sandboxed() {
		request.Gate = s.pool.deps.Gate(s.Name)
	}
	if c.shared() {
		return s.join(ctx, c, request)
	}
	spec, err := sandbox.Spec(c.ctx, request)
	if err != nil {
		return nil, err
	}
	return transport.Spawn(spec, s.pool.maxMessage, c, s.heard)
}

// open agrees on a revision, and returns the catalog without its lists.
func (c *conn) open(ctx context.Context, first era) (*Catalog, error) {
	if first == eraModern {
		return c.probe(ctx)
	}
	catalog, err := c.initialize(ctx)
	if err == nil || c.ctx.Err() != nil || unreached(err) {
		return catalog, err
	}
	catalog, probeErr := c.discover(ctx)
	if errors.Is(probeErr, transport.ErrLoginNeeded) {
		return nil, probeErr
	}
	if probeErr != nil {
		return nil, err
	}
	if !inOtherEra(err) {
		catalog.Only = eraModern
	}
	return c.agree(catalog), nil
}

func unreached(err error) bool {
	return errors.Is(err, transport.ErrUnreachable) || errors.Is(err, transport.ErrLoginNeeded)
}

// probe opens with server/discover. Silence may mean an old server or a slow
// start, so initialize follows while the probe stays open.
func (c *conn) probe(ctx context.Context) (*Catalog, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var modern *Catalog
	var probeErr error
	probed := make(chan struct{})
	go func() {
		defer close(probed)
		modern, probeErr = c.discover(ctx)
	}()
	if within(ctx, probePatience, probed) && probeErr == nil {
		return c.agree(modern), nil
	}
	catalog, err := c.initialize(ctx)
	if err == nil {
		if !within(ctx, probeLag, probed) || probeErr != nil && !inOtherEra(probeErr) {
			catalog.Only = eraHandshake
		}
		return catalog, nil
	}
	switch answered := within(ctx, probePatience, probed); {
	case answered && probeErr == nil:
		if !inOtherEra(err) {
			modern.Only = eraModern
		}
		return c.agree(modern), nil
	case answered && errors.Is(probeErr, transport.ErrLoginNeeded):
		return nil, probeErr
	case c.ctx.Err() != nil:
		return nil, errLostOnProbe
	}
	return nil, err
}

func (c *conn) initialize(ctx context.Context) (*Catalog, error) {
	propose := func(revision string) ([]byte, error) {
		return c.own(ctx, "", "initialize", wire.Marshal(wire.Object{
			"protocolVersion": revision, "capabilities": wire.Raw(c.hello.Capabilities), "clientInfo": wire.Raw(c.server.pool.deps.Identity),
		}))
	}
	proposal := min(c.hello.Revision, wire.RevisionHandshake)
	if c.shared() { // a later window may be newer than this one
		proposal = wire.RevisionHandshake
	}
	result, err := propose(proposal)
	if other := supportedInstead(err); other != "" {
		result, err = propose(other)
	}
	if err != nil {
		return nil, err
	}
	revision := wire.Text(wire.Get(result, "protocolVersion"))
	if revision == "" || revision >= wire.RevisionModern {
		return nil, fmt.Errorf("it answered initialize with the revision %q, which has no handshake", revision)
	}
	catalog := newCatalog(revision, result)
	if sessional, ok := c.transport.(transport.Sessional); ok && !sessional.HasSession() { // so it has no way to announce anything
		for _, list := range []string{"tools", "prompts"} {
			if catalog.Has(list, "listChanged") {
				catalog.Capabilities = wire.Set(catalog.Capabilities, list, []byte("{}"))
			}
		}
	}
	return c.agree(catalog), c.transport.Send(ctx, c.outgoing(wire.Message{Method: "notifications/initialized"}))
}

// supportedInstead returns the newest revision with a handshake that a refusal
// of initialize lists, or "".
func supportedInstead(err error) (newest string) {
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		for listed := range wire.Elements(wire.Get(refusal.Data, "supported")) {
			if revision := wire.Text(listed); revision <= wire.RevisionHandshake {
				newest = max(newest, revision)
			}
		}
	}
	return newest
}

func (c *conn) discover(ctx context.Context) (*Catalog, error) {
	result, err := c.own(ctx, wire.RevisionModern, "server/discover", c.modernParams(Request{}))
	if err != nil {
		return nil, err
	}
	versions := slices.Collect(wire.Elements(wire.Get(result, "supportedVersions")))
	if !slices.ContainsFunc(versions, func(v []byte) bool { return wire.TextIs(v, wire.RevisionModern) }) {
		return nil, fmt.Errorf("it does not speak revision %s", wire.RevisionModern)
	}
	catalog := newCatalog(wire.RevisionModern, result)
	if !slices.ContainsFunc(versions, func(v []byte) bool { return wire.Text(v) < wire.RevisionModern }) {
		catalog.Only = eraModern
	}
	return catalog, nil
}

// own makes a request of the opening, which only ctx limits.
func (c *conn) own(ctx context.Context, revision, method string, params []byte) ([]byte, error) {
	response, err := c.exchange(ctx, &pending{opening: true}, transport.Outgoing{Message: wire.Message{Method: method, Params: params}, Revision: revision})
	if err == nil && response.Error != nil {
		err = fmt.Errorf("it refused %s: %w", method, wire.ErrorOf(response.Error))
	}
	return response.Result, err
}

func (c *conn) agree(catalog *Catalog) *Catalog {
	c.agreed.Store(catalog)
	return catalog
}

// suits reports whether greeting the server as hello would change nothing.
func (c *conn) suits(hello *Hello) bool {
	if hello == c.hello {
		return true
	}
	if only := c.server.Catalog().Only; only == "" && c.modern() != (hello.era() == eraModern) {
		return false
	}
	return c.modern() || bytes.Equal(hello.Capabilities, c.hello.Capabilities) &&
		min(hello.Revision, wire.RevisionHandshake) == min(c.hello.Revision, wire.RevisionHandshake)
}
