package httpserver

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"spine/proxy/transport"
)

const maxSessions = 4096 // of one token

var (
	errNotAdmitted = errors.New("the token is no longer valid")
	errClosing     = errors.New("spine is shutting down")
	errFull        = fmt.Errorf("this token has %d sessions, all of them busy", maxSessions)
)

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
	if oldest == nil {
		return false
	}
	t.remove(oldest)
	go oldest.Close()
	return true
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

// review ends the sessions that the settings no longer admit, and has the others check their idle time.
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
