package upstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"spine/configs"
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

// era is a way to open a connection.
type era string

const (
	eraHandshake era = "initialize"
	eraModern    era = "server/discover"
)

func (h *Hello) era() era {
	if h.Revision == wire.RevisionModern {
		return eraModern
	}
	return eraHandshake
}

// connect returns a link whose offer is published. It opens in the client's
// era, so that a server of both behaves as it would without spine, unless the
// server is known to have only the other.
func (s *Server) connect() (*link, error) {
	limit := max(minConnectTimeout, s.timeout())
	ctx, cancel := context.WithTimeoutCause(s.ctx, limit, fmt.Errorf("it did not start within %v", limit))
	defer cancel()
	hello := s.pool.hello.Load()
	s.mu.Lock()
	first := s.only
	s.mu.Unlock()
	if first == "" {
		first = hello.era()
	}
	l, err := s.attempt(ctx, hello, first)
	if errors.Is(err, errLostOnProbe) { // some old servers exit on a method that they do not know
		if l, err = s.attempt(ctx, hello, eraHandshake); err == nil {
			s.remember(eraHandshake)
		}
	}
	return l, err
}

var errLostOnProbe = errors.New("it exited when asked for its revision")

func (s *Server) attempt(ctx context.Context, hello *Hello, first era) (*link, error) {
	l := newLink(s, hello)
	conn, err := s.dial(l)
	if err != nil {
		return nil, err
	}
	l.attach(conn)
	offer, err := l.open(ctx, first)
	if err == nil {
		s.interests.replay(ctx, l, offer)
		err = s.load(ctx, l, offer)
	}
	if err != nil {
		l.close(err)
		return nil, err
	}
	return l, nil
}

func (s *Server) dial(l *link) (transport.Conn, error) {
	settings, err := s.settings.Load().Expanded()
	if err != nil {
		return nil, err
	}
	if settings.Transport != configs.TransportStdio {
		return s.pool.deps.Dial(settings, s.pool.maxMessage, l)
	}
	if err := process.CheckCommand(settings.Command, s.pool.config.Load().Security.AllowedCommands); err != nil {
		return nil, err
	}
	s.health.newRun()
	spec := process.Spec{Command: settings.Command, Args: settings.Args, Env: settings.Env, Dir: settings.Cwd}
	return transport.Spawn(spec, s.pool.maxMessage, l, s.heard)
}

// open agrees on a revision, and returns the offer without its lists.
func (l *link) open(ctx context.Context, first era) (*Offer, error) {
	if first == eraModern {
		return l.probe(ctx)
	}
	offer, err := l.initialize(ctx)
	if err == nil || l.ctx.Err() != nil || unreached(err) {
		return offer, err
	}
	offer, probeErr := l.discover(ctx)
	if errors.Is(probeErr, transport.ErrLoginNeeded) {
		return nil, probeErr
	}
	if probeErr != nil {
		return nil, err
	}
	offer.Only = eraModern
	return l.agree(offer), nil
}

func unreached(err error) bool {
	return errors.Is(err, transport.ErrUnreachable) || errors.Is(err, transport.ErrLoginNeeded)
}

// probe opens with server/discover. Silence may mean an old server or a slow
// start, so initialize follows while the probe stays open.
func (l *link) probe(ctx context.Context) (*Offer, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var modern *Offer
	var probeErr error
	probed := make(chan struct{})
	go func() {
		defer close(probed)
		modern, probeErr = l.discover(ctx)
	}()
	if within(ctx, probePatience, probed) && probeErr == nil {
		return l.agree(modern), nil
	}
	offer, err := l.initialize(ctx)
	if err == nil {
		if !within(ctx, probeLag, probed) || probeErr != nil {
			offer.Only = eraHandshake
		}
		return offer, nil
	}
	switch answered := within(ctx, probePatience, probed); {
	case answered && probeErr == nil:
		modern.Only = eraModern
		return l.agree(modern), nil
	case answered && errors.Is(probeErr, transport.ErrLoginNeeded):
		return nil, probeErr
	case l.ctx.Err() != nil:
		return nil, errLostOnProbe
	}
	return nil, err
}

func (l *link) initialize(ctx context.Context) (*Offer, error) {
	propose := func(revision string) ([]byte, error) {
		return l.own(ctx, "", "initialize", wire.Marshal(wire.Object{
			"protocolVersion": revision, "capabilities": wire.Raw(l.hello.Capabilities), "clientInfo": wire.Raw(l.server.pool.deps.Identity),
		}))
	}
	result, err := propose(min(l.hello.Revision, wire.RevisionHandshake))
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
	offer := newOffer(revision, result)
	if conn, ok := l.conn.(transport.Sessional); ok && !conn.HasSession() { // so it has no way to announce anything
		for _, list := range []string{"tools", "prompts"} {
			if offer.Has(list, "listChanged") {
				offer.Capabilities = wire.Set(offer.Capabilities, list, []byte("{}"))
			}
		}
	}
	return l.agree(offer), l.conn.Send(ctx, l.outgoing(wire.Message{Method: "notifications/initialized"}))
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

func (l *link) discover(ctx context.Context) (*Offer, error) {
	result, err := l.own(ctx, wire.RevisionModern, "server/discover", l.modernParams(Request{}))
	if err != nil {
		return nil, err
	}
	versions := slices.Collect(wire.Elements(wire.Get(result, "supportedVersions")))
	if !slices.ContainsFunc(versions, func(v []byte) bool { return wire.TextIs(v, wire.RevisionModern) }) {
		return nil, fmt.Errorf("it does not speak revision %s", wire.RevisionModern)
	}
	offer := newOffer(wire.RevisionModern, result)
	if !slices.ContainsFunc(versions, func(v []byte) bool { return wire.Text(v) < wire.RevisionModern }) {
		offer.Only = eraModern
	}
	return offer, nil
}

// own makes a request of the opening, which only ctx limits.
func (l *link) own(ctx context.Context, revision, method string, params []byte) ([]byte, error) {
	response, err := l.exchange(ctx, &pending{opening: true}, transport.Outgoing{Message: wire.Message{Method: method, Params: params}, Revision: revision})
	if err == nil && response.Error != nil {
		err = fmt.Errorf("it refused %s: %w", method, wire.ErrorOf(response.Error))
	}
	return response.Result, err
}

func (l *link) agree(offer *Offer) *Offer {
	l.agreed.Store(offer)
	return offer
}

// suits reports whether greeting the server as hello would change nothing.
func (l *link) suits(hello *Hello) bool {
	if hello == l.hello {
		return true
	}
	if only := l.server.Offer().Only; only == "" && l.modern() != (hello.era() == eraModern) {
		return false
	}
	return l.modern() || bytes.Equal(hello.Capabilities, l.hello.Capabilities) &&
		min(hello.Revision, wire.RevisionHandshake) == min(l.hello.Revision, wire.RevisionHandshake)
}
