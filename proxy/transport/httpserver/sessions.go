package httpserver

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

const (
	maxSessions = 4096 // of one token
	maxUnheard  = 64   // messages kept for a session that has no stream open
)

var (
	errNotAdmitted = errors.New("the token is no longer valid")
	errClosing     = errors.New("spine is shutting down")
	errFull        = fmt.Errorf("this token has %d sessions, all of them busy", maxSessions)
	errUnheard     = errors.New("the client has no stream open")
)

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
	unheard  []wire.Message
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
	if s.key.id == "" || len(s.unheard) == maxUnheard {
		return errUnheard
	}
	s.unheard = append(s.unheard, m)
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
	for _, m := range s.unheard {
		_ = out.Send(m) // it fails only if the client has gone
	}
	s.listener, s.unheard = out, nil
	s.mu.Unlock()

	<-out.ctx.Done()
	s.mu.Lock()
	if s.listener == out {
		s.listener = nil
	}
	s.mu.Unlock()
	out.finish()
}

// sessions is the table of open sessions. Whoever gets one from open or find
// releases or ends it; until then it is not idle.
type sessions struct {
	host     transport.Host
	settings func() *Settings

	mu     sync.Mutex
	byKey  map[sessionKey]*session
	counts map[owner]int
	closed bool
}

func newSessions(host transport.Host, settings func() *Settings) *sessions {
	return &sessions{host: host, settings: settings, byKey: map[sessionKey]*session{}, counts: map[owner]int{}}
}

func (t *sessions) find(key sessionKey) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byKey[key]
	if s != nil {
		s.requests++
	}
	return s
}

func (t *sessions) open(key sessionKey) (*session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.byKey[key]
	switch {
	case s != nil:
		s.requests++
		return s, nil
	case t.closed:
		return nil, errClosing
	case !t.settings().admits(key.owner): // a reload has overtaken the request
		return nil, errNotAdmitted
	case t.counts[key.owner] >= maxSessions && !t.evict(key.owner):
		return nil, errFull
	}
	s = &session{key: key, requests: 1}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	s.Session = t.host.Open(key.name, s)
	s.expiry = time.AfterFunc(t.settings().SessionIdle, func() { t.expire(s) })
	t.byKey[key] = s
	t.counts[key.owner]++
	return s, nil
}

func (t *sessions) release(s *session) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s.requests--
	s.idleSince = time.Now()
}

// expire ends s if it has been idle for long enough, and otherwise looks again
// when it could have been.
func (t *sessions) expire(s *session) {
	t.mu.Lock()
	left := t.settings().SessionIdle
	if s.requests == 0 {
		left -= time.Since(s.idleSince)
	}
	expired := left <= 0 && s.requests == 0 && t.remove(s)
	if t.byKey[s.key] == s {
		s.expiry.Reset(max(left, time.Millisecond))
	}
	t.mu.Unlock()
	if expired {
		s.Close()
	}
}

// evict ends the owner's session that has been idle longest, if any is.
func (t *sessions) evict(o owner) bool {
	var oldest *session
	for key, s := range t.byKey {
		if key.owner == o && s.requests == 0 && (oldest == nil || s.idleSince.Before(oldest.idleSince)) {
			oldest = s
		}
	}
	if oldest != nil && t.remove(oldest) {
		go oldest.Close()
	}
	return oldest != nil
}

// remove takes s out of the table, and reports whether it was there. The
// caller holds the lock, and closes s once it does not.
func (t *sessions) remove(s *session) bool {
	if t.byKey[s.key] != s {
		return false
	}
	delete(t.byKey, s.key)
	t.counts[s.key.owner]--
	if t.counts[s.key.owner] == 0 {
		delete(t.counts, s.key.owner)
	}
	s.expiry.Stop()
	s.cancel()
	return true
}

func (t *sessions) end(s *session) {
	t.mu.Lock()
	removed := t.remove(s)
	t.mu.Unlock()
	if removed {
		s.Close()
	}
}

// review holds every session against the current settings.
func (t *sessions) review() {
	var ended []*session
	t.mu.Lock()
	for key, s := range t.byKey {
		if t.closed || !t.settings().admits(key.owner) {
			t.remove(s)
			ended = append(ended, s)
		} else {
			s.expiry.Reset(0)
		}
	}
	t.mu.Unlock()
	for _, s := range ended {
		s.Close()
	}
}

func (t *sessions) close() {
	t.mu.Lock()
	t.closed = true
	t.mu.Unlock()
	t.review()
}
