package httpserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

const maxPending = 64 // messages kept for a session that has no stream open

var errNoStream = errors.New("the client has no stream open")

// sessionKey holds the owner, so that a session id is worthless to any other.
type sessionKey struct {
	owner
	id        string            // Mcp-Session-Id; or, for the modern revision,
	caller    [sha256.Size]byte // the digest of all that tells callers apart
	anonymous bool              // it has given itself no Mcp-Session-Id
}

type session struct {
	transport.Session
	key      sessionKey
	ctx      context.Context // ends with the session
	cancel   context.CancelFunc
	revision atomic.Value // a string, once initialize has succeeded

	// Guarded by sessions.mu.
	requests  int
	idleSince time.Time
	expiry    *time.Timer

	mu       sync.Mutex
	listener *reply
	pending  []wire.Message
}

// Anonymous implements transport.Anonymous.
func (s *session) Anonymous() bool { return s.key.anonymous }

// Send takes the messages that belong to no request.
func (s *session) Send(m wire.Message) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listener != nil {
		return s.listener.Send(m)
	}
	if s.key.id == "" || len(s.pending) == maxPending {
		return errNoStream
	}
	s.pending = append(s.pending, m)
	return nil
}

// rejected audits a message that could not be parsed. If that was a response,
// whatever waits for it gets the error instead.
func (s *session) rejected(err *wire.Error, id []byte, response bool) {
	if auditor, ok := s.Session.(transport.Auditor); ok {
		auditor.Rejected(err)
	}
	if response {
		s.Accept(s.ctx, err.Reply(id), s)
	}
}

// listen serves the standalone stream. A newer one takes over, since the older
// is most likely dead.
func (s *session) listen(w http.ResponseWriter, r *http.Request) {
	out := newReply(w, r, s)
	out.streams = true
	out.keepAlive() // sends the headers
	s.mu.Lock()
	if s.listener != nil {
		s.listener.cancel()
	}
	for _, m := range s.pending {
		_ = out.Send(m) // it fails only if the client has gone
	}
	s.listener, s.pending = out, nil
	s.mu.Unlock()

	<-out.ctx.Done()
	s.mu.Lock()
	if s.listener == out {
		s.listener = nil
	}
	s.mu.Unlock()
	out.finish()
}

// serve runs one message and answers its POST.
func (s *session) serve(out *reply, m wire.Message) {
	if finish := s.Accept(out.ctx, m, out); finish != nil {
		finish()
	}
	if m.IsRequest() {
		out.finish(m.ID)
	} else {
		out.finish()
	}
}
