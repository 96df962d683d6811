// Package remote connects to MCP servers over Streamable HTTP, in every
// revision, and over the older HTTP with SSE.
//
// A connection is safe for concurrent use. Its errors name a server by its
// origin alone, since a path or query may be a credential.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

var errClosed = errors.New("the connection is closed")

type conn struct {
	*endpoint
	loginHint  string
	receiver   transport.Receiver
	maxMessage func() int
	preferSSE  bool

	ctx     context.Context // ends with the connection
	cancel  context.CancelFunc
	session atomic.Pointer[session] // never nil
	ended   sync.Once
}

// session is what one initialize opened. A request of the modern revision
// has the zero session.
type session struct {
	id       string
	postURL  *url.URL // set for HTTP with SSE alone
	revision atomic.Pointer[string]

	ctx    context.Context // of its standalone stream
	cancel context.CancelFunc
	listen sync.Once
}

// Dial prepares a connection; the first Send opens it. Over Streamable HTTP,
// Send returns from a request once its response has gone to the receiver, unless
// the server keeps that for the standalone stream. Every initialize opens a new
// session in place of the last one.
func Dial(options Options, receiver transport.Receiver) (transport.Conn, error) {
	endpoint, err := newEndpoint(options)
	if err != nil {
		return nil, err
	}
	c := &conn{endpoint: endpoint, receiver: receiver, maxMessage: options.MaxMessage, preferSSE: options.SSE}
	c.loginHint = "run `spine login " + options.Name + "`"
	if len(options.Headers) > 0 || options.Command != nil {
		c.loginHint += ", or check its headers"
	}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	c.session.Store(c.newSession())
	return c, nil
}

func (c *conn) newSession() *session {
	s := &session{}
	s.ctx, s.cancel = context.WithCancel(c.ctx)
	return s
}

func (c *conn) adopt(s *session) { c.session.Swap(s).cancel() }

// HasSession implements transport.Sessional.
func (c *conn) HasSession() bool {
	s := c.session.Load()
	return s.id != "" || s.postURL != nil
}

func (c *conn) Send(ctx context.Context, m transport.Outgoing) error {
	err := c.send(ctx, m)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case c.ctx.Err() != nil:
		return errClosed
	case errors.Is(err, transport.ErrLoginNeeded):
		return fmt.Errorf("%w: %s", err, c.loginHint)
	}
	return err
}

func (c *conn) send(ctx context.Context, m transport.Outgoing) error {
	s := c.session.Load()
	switch modern := m.Revision >= wire.RevisionModern; {
	case m.Method == "initialize":
		return c.initialize(ctx, m)
	case s.postURL != nil:
		return c.postLegacy(ctx, s, m)
	case modern && c.preferSSE:
		return errors.New("HTTP with SSE does not carry revision " + m.Revision)
	case modern && m.Method == "notifications/cancelled":
		return nil // closing the request's stream has said it
	case modern:
		return c.post(ctx, &session{}, m)
	}
	err := c.post(ctx, s, m)
	if err == nil && m.Method == "notifications/initialized" {
		s.revision.Store(&m.Revision)
		s.listen.Do(func() { go c.listen(s) })
	}
	return err
}

// initialize tries the configured transport, and the other one if the server
// turns that away: configs often name the wrong one.
func (c *conn) initialize(ctx context.Context, m transport.Outgoing) error {
	first, second := c.openStreamable, c.openLegacy
	if c.preferSSE {
		first, second = second, first
	}
	err := first(ctx, m)
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.wrongTransport() {
		other := second(ctx, m)
		if refusal, ok := errors.AsType[*statusError](other); !ok || !refusal.wrongTransport() {
			err = other
		}
	}
	return c.deliverRefusal(err, m)
}

// lose reports the end of the connection, unless s was closed or replaced.
func (c *conn) lose(s *session, err error) {
	if s.ctx.Err() == nil {
		c.ended.Do(func() { c.receiver.Lost(err) })
	}
}

// Close ends the streams and, as a courtesy, the server's session.
func (c *conn) Close() error {
	c.cancel()
	if s := c.session.Swap(c.newSession()); s.id != "" {
		ctx, cancel := context.WithTimeout(context.Background(), 250*time.Millisecond)
		defer cancel()
		header := s.header()
		if last := c.lastCredentials.Load(); last != nil { // there is no time to renew them
			last.addTo(header)
		}
		if response, err := c.follow(ctx, http.MethodDelete, c.url, header, nil); err == nil {
			response.Body.Close()
		}
	}
	c.transport.CloseIdleConnections()
	return nil
}
