package upstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

// trialInterval is how often an open breaker lets a call try the server again.
const trialInterval = 2 * time.Second

// ownTimeout stands in for timeout_seconds in requests that no client can cancel.
const ownTimeout = 2 * time.Minute

// ErrRetired means that a server was stopped for good: by a reload, or by shutting down.
var ErrRetired = errors.New("it was stopped")

// Server is one configured server, through all its restarts.
type Server struct {
	Name string

	pool        *Pool
	launch      string // differs when a change of the config needs a new process
	predecessor *Server
	settings    atomic.Pointer[configs.Server]
	catalog     atomic.Pointer[Catalog]
	conn        atomic.Pointer[conn] // nil unless ready
	failures    atomic.Int64         // since it last answered
	asks        atomic.Int64
	wantsRoots  atomic.Bool // it has asked outside any call, and has no answer
	used        atomic.Bool // for more than its lists
	resident    atomic.Bool // it is of use just by running
	health      health
	interests   interests
	serializer  serializer

	recalled, started, overdue sync.Once

	ctx     context.Context
	retire  context.CancelFunc
	poked   chan struct{} // the supervisor should look again
	stopped chan struct{}

	mu           sync.Mutex
	changed      chan struct{} // closed and replaced when a field below changes
	state        string
	err          error
	toolsErr     error // why it is up without a current list of tools
	attempts     int   // of connecting, that have ended
	restarts     int
	demanded     bool // someone waits for the next attempt
	searched     bool // it was started to look for what its cached lists lack
	restartNow   bool
	abortConnect context.CancelCauseFunc // of the latest attempt
	breakerOpen  bool
	nextTrial    time.Time
	knownBy      time.Time                // until when a first catalog is waited for
	trust        trust                    // in the catalog
	fetching     [listKinds]chan struct{} // closed when a Refresh ends
	refreshing   bool
	unsaved      bool  // the catalog is not in the cache under its own key
	servedCached Lists // that a client has been given from the cache
	roots        []string
	only         era
	place        string // where a host has moved this window to
}

func newServer(pool *Pool, settings configs.Server, launch string, predecessor *Server) *Server {
	s := &Server{
		Name: settings.Name, pool: pool, launch: launch, predecessor: predecessor, state: ipc.ServerStarting,
		poked: make(chan struct{}, 1), stopped: make(chan struct{}), changed: make(chan struct{}),
		knownBy: time.Now().Add(firstStartWait), serializer: serializer{turn: make(chan struct{}, 1)},
	}
	s.ctx, s.retire = context.WithCancel(pool.ctx)
	if predecessor != nil {
		s.interests.inherit(&predecessor.interests)
		s.used.Store(predecessor.used.Load())
		if known := predecessor.Catalog(); known != nil {
			s.catalog.Store(known)
			s.trust = trustInherited
		}
	}
	return s
}

func (s *Server) configure(settings configs.Server) {
	s.settings.Store(&settings)
	s.poke()
}

func (s *Server) onStdio() bool { return s.settings.Load().Command != "" }

// callTimeout limits a client's request. It is 0 unless the config sets one: the
// client knows how long it wants to wait.
func (s *Server) callTimeout() time.Duration { return s.settings.Load().Timeout.Duration() }

// timeout limits what spine does on its own account, such as listing.
func (s *Server) timeout() time.Duration { return cmp.Or(s.callTimeout(), ownTimeout) }

func (s *Server) poke() { wake(s.poked) }

// wake fills a channel with room for one, unless it is full.
func wake(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

func (s *Server) demand() {
	s.update(func() { s.demanded = true })
	s.poke()
}

// Restart connects anew at once, whatever the breaker says.
func (s *Server) Restart() {
	s.use()
	s.update(func() {
		s.restartNow = s.state == ipc.ServerReady
		if s.abortConnect != nil {
			s.abortConnect(errRestartAsked)
		}
	})
	s.demand()
}

// greetAgain ends a connection that would have gone otherwise under hello.
func (s *Server) greetAgain(hello *Hello) {
	s.update(func() {
		if c := s.conn.Load(); c != nil && !c.suits(hello) {
			c.end(errRestart)
			s.trust, s.knownBy = trustOtherClient, time.Now().Add(firstStartWait)
		}
	})
	if s.conn.Load() == nil {
		s.recall()
	}
}

// update changes the state, and wakes those who await it.
func (s *Server) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(s.changed)
	s.changed = make(chan struct{})
}

// await reports whether condition, which runs under the lock, came to hold.
func (s *Server) await(ctx context.Context, condition func() bool) bool {
	for {
		s.mu.Lock()
		holds, changed := condition(), s.changed
		s.mu.Unlock()
		if holds {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		case <-s.ctx.Done():
			return false
		}
	}
}

// within reports whether done is closed before limit has passed or ctx has ended.
func within(ctx context.Context, limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-ctx.Done():
	case <-time.After(limit):
	}
	return false
}

func (s *Server) awaitsFirstLogin() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state == ipc.ServerLogin && s.Catalog() == nil
}

// Running reports whether the server is connected.
func (s *Server) Running() bool {
	c := s.conn.Load()
	return c != nil && c.ctx.Err() == nil
}

// Ready waits until the server can take a request, and starts it if need be.
func (s *Server) Ready(ctx context.Context) error {
	s.use()
	_, err := s.acquire(ctx)
	return err
}

func (s *Server) acquire(ctx context.Context) (*conn, error) {
	if c := s.conn.Load(); c != nil && c.ctx.Err() == nil {
		return c, nil
	}
	s.mu.Lock()
	earlier := s.attempts
	s.mu.Unlock()
	lastAttempt, err := s.admit()
	if err != nil {
		return nil, err
	}
	waiting, cancel := context.WithTimeout(ctx, s.timeout())
	defer cancel()
	var c *conn
	ended := s.await(waiting, func() bool {
		c = s.conn.Load()
		if c != nil && c.ctx.Err() == nil {
			return true
		}
		c, err = nil, s.err
		if s.state == ipc.ServerIdle && !s.demanded {
			s.demanded = true
			s.poke()
		}
		if s.state == ipc.ServerLogin && s.attempts > earlier { // trying again would not help
			return true
		}
		return s.attempts >= lastAttempt && err != nil && s.state != ipc.ServerReady && s.state != ipc.ServerIdle
	})
	switch {
	case c != nil:
		return c, nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case s.ctx.Err() != nil:
		return nil, ErrRetired
	case !ended && err == nil:
		return nil, errors.New("it is still starting")
	}
	return nil, err
}

// admit says through which attempt to connect a call may wait. An open
// breaker refuses it, but for one trial now and then.
func (s *Server) admit() (lastAttempt int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := time.Now(); {
	case s.state == ipc.ServerLogin: // the person may have logged in since
	case !s.breakerOpen:
		return s.attempts + 1 + s.settings.Load().MaxRetries, nil
	case now.Before(s.nextTrial):
		return 0, fmt.Errorf("its circuit breaker is open after %d failures, and spine keeps trying to restart it: %w", s.failures.Load(), s.err)
	default:
		s.nextTrial = now.Add(trialInterval)
	}
	s.demanded = true
	s.poke()
	return s.attempts + 1, nil
}

// Request is a request for a server, free of any revision.
type Request struct {
	Method     string
	Params     []byte
	Extra      []byte
	Definition []byte // of the tool that is called

	// Who it is for; nil for spine's own requests.
	Session *call.Session
	Caller  call.Caller

	asTask bool // it declares the tasks extension, whatever its client has
}

// Request returns the server's response, be it a result or an error. It is
// sent again only when it certainly did not run.
func (s *Server) Request(ctx context.Context, r Request) (wire.Message, error) {
	s.use()
	for retries := 0; ; retries++ {
		c, err := s.acquire(ctx)
		if err != nil {
			return wire.Message{}, err
		}
		request := c.request
		if r.Method == string(call.KindTool) {
			request = c.callTool
		}
		response, err := request(ctx, r)
		if err == nil {
			return response, nil
		}
		expired := errors.Is(err, transport.ErrSessionExpired)
		if !expired && !errors.Is(err, transport.ErrUnreachable) && !errors.Is(err, transport.ErrLoginNeeded) {
			return response, err
		}
		if errors.Is(err, transport.ErrUnreachable) && c.hasSession() {
			if s.outlast(ctx, c, err, retries) {
				continue
			}
			return response, err
		}
		// An expired session is routine, and worth one retry in any case.
		c.end(err)
		if expired {
			c.failAccepted()
		}
		if errors.Is(err, transport.ErrLoginNeeded) || retries >= s.settings.Load().MaxRetries && (!expired || retries > 0) {
			return response, err
		}
	}
}

// outlast keeps a remote session, with its state, through a fault of the network until
// the breaker opens. It pauses, and reports whether the request should be sent again.
func (s *Server) outlast(ctx context.Context, c *conn, fault error, retries int) (again bool) {
	settings := s.settings.Load()
	if retries < settings.MaxRetries {
		within(ctx, backoff(int64(retries)+1), c.ctx.Done())
		return ctx.Err() == nil
	}
	if s.failures.Add(1) >= int64(settings.BreakerThreshold) {
		c.end(fault)
	}
	return false
}

// Notify passes a client's notification to the server, if it is running and
// its revision has such notifications.
func (s *Server) Notify(m wire.Message) {
	if c := s.conn.Load(); c != nil && !c.modern() {
		c.post(m)
	}
}
