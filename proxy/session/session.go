package session

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	lru "github.com/hashicorp/golang-lru/v2"

	"spine/proxy/catalog"
	"spine/proxy/transport"
	"spine/proxy/wire"
	"spine/store/event"
)

const (
	// maxRequests is how many requests one session may have open.
	maxRequests   = 10_000
	maxNameLength = 200
)

// session implements transport.Session.
type session struct {
	hub        *Hub
	id, user   string
	standalone transport.Sink
	started    time.Time
	ctx        context.Context
	end        context.CancelFunc

	client        atomic.Pointer[client]        // nil until its first request
	listed        atomic.Pointer[catalog.Table] // the one that its tools were last listed from
	toolsOutdated atomic.Bool
	logRank       atomic.Int32
	initialized   chan struct{} // closed once the handshake allows requests to the client
	handshake     atomic.Uint32 // the steps of it that are done
	queue         queue
	settling      sync.Once // of its project
	tasks         taskTable
	apps          openApps
	links         *lru.Cache[string, string] // which server's results named which URIs
	closing       sync.Once

	mu            sync.Mutex
	requests      []*request // the open ones, in no order
	lastQuestion  int64
	questions     map[string]*question // spine's open requests, by raw id
	parked        map[string]*parkedCall
	listeners     map[*listener]struct{}
	seen          map[string]uint64 // notification method → digest of the list as last sent
	subscriptions map[resource]string
}

func shorten(name string) string {
	return strings.ToValidUTF8(name[:min(len(name), maxNameLength)], string(utf8.RuneError))
}

// Accept implements transport.Session.
func (s *session) Accept(ctx context.Context, m wire.Message, out transport.Sink) (finish func()) {
	switch {
	case m.IsResponse():
		s.answered(m)
		return nil
	case !m.IsRequest():
		s.notified(m)
		return nil
	}
	r := &request{session: s, Message: m, out: out}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	r.refusal = r.identify()
	if r.refusal == nil {
		r.refusal = s.track(r)
	}
	return r.finish
}

// Rejected implements transport.Auditor.
func (s *session) Rejected(err *wire.Error) {
	e := event.Event{Type: event.ValidationError, User: s.user}
	if c := s.client.Load(); c != nil {
		e = c.Event(event.ValidationError)
	}
	e.Message = err.Message
	s.hub.Record(e)
}

// track opens r, and gives a call its place in the queue.
func (s *session) track(r *request) *wire.Error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return wire.Errorf(wire.CodeInternal, "the session has ended")
	}
	if len(s.requests) >= maxRequests {
		return wire.Errorf(wire.CodeInvalidRequest, "this session already has %d requests open", maxRequests)
	}
	r.index, s.requests = len(s.requests), append(s.requests, r)
	if r.isCall() {
		s.queue.join(&r.turn)
	}
	return nil
}

func (s *session) untrack(r *request) {
	r.PassTurn()
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.requests) - 1
	s.requests[r.index], s.requests[last].index = s.requests[last], r.index
	s.requests = slices.Delete(s.requests, last, last+1)
}

func (s *session) notified(m wire.Message) {
	switch m.Method {
	case "notifications/initialized":
		s.completeStep(stepConfirmed)
	case "notifications/cancelled":
		s.cancel(wire.Get(m.Params, "requestId"))
	case "notifications/progress":
		s.progressed(m.Params)
	default:
		// Only notifications pass: a request without an id would skip the
		// guards. Nor may one client speak to shared servers for all.
		if !s.hub.Registry.Shared() && strings.HasPrefix(m.Method, "notifications/") {
			for _, server := range s.hub.Pool.Servers() {
				server.Notify(m)
			}
		}
	}
}

func (s *session) cancel(id []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		if string(r.ID) == string(id) || wire.IsString(id) && wire.TextIs(r.ID, wire.Text(id)) {
			r.cancel(nil)
		}
	}
}

// InputSchema implements transport.Session.
func (s *session) InputSchema(ctx context.Context, tool string) []byte {
	if e := s.find(ctx, s.viewer(), tool); e != nil {
		return wire.Get(e.Definition, "inputSchema")
	}
	return nil
}

// Close implements transport.Session.
func (s *session) Close() {
	s.closing.Do(func() {
		s.end()
		s.hub.Registry.remove(s)
		s.tasks.clear()
		s.mu.Lock()
		for _, r := range s.requests {
			r.cancel(errSessionEnded)
		}
		subscriptions := s.subscriptions
		s.subscriptions = nil
		s.mu.Unlock()
		go s.hub.release(subscriptions)
		if s.client.Load() != nil {
			s.settleProject(nil)
			s.hub.Record(s.client.Load().Event(event.SessionEnd))
			s.hub.Changed()
		}
	})
}
