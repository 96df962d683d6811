package remote

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	"spine/proxy/transport"
	"spine/proxy/transport/sse"
)

// openLegacy opens the one stream of HTTP with SSE, whose first event says
// where to post, and sends initialize there. The session ends with the stream.
func (c *conn) openLegacy(ctx context.Context, m transport.Outgoing) error {
	s := c.newSession()
	detach := context.AfterFunc(ctx, s.cancel)
	response, err := c.get(s.ctx, s, "")
	var events *sse.Reader
	if err == nil {
		context.AfterFunc(s.ctx, func() { response.Body.Close() })
		events = sse.NewReader(response.Body, c.maxMessage(), sse.Position{})
		err = c.readEndpoint(s, events, response)
	}
	detach()
	if err != nil {
		s.cancel()
		return err
	}
	c.adopt(s)
	go func() {
		_, err := c.relay(events, nil)
		c.lose(s, fmt.Errorf("the event stream of %s has ended: %w", Origin(c.url), err))
		s.cancel()
	}()
	return c.postLegacy(ctx, s, m)
}

func (c *conn) readEndpoint(s *session, events *sse.Reader, response *http.Response) error {
	for {
		event, err := events.Next()
		if err != nil || event.Type == "message" {
			return &statusError{origin: Origin(c.url), status: response.StatusCode}
		}
		if event.Type == "endpoint" {
			s.postURL, err = c.resolve(response.Request.URL, string(bytes.TrimSpace(event.Data)))
			return err
		}
	}
}

func (c *conn) postLegacy(caller context.Context, s *session, m transport.Outgoing) error {
	if s.ctx.Err() != nil {
		return transport.ErrSessionExpired
	}
	ctx, cancel := context.WithCancel(c.ctx)
	defer context.AfterFunc(caller, cancel)()
	response, err := c.do(ctx, http.MethodPost, s.postURL, postHeader(s, m), encode(m))
	if err == nil && response.StatusCode/100 == 2 {
		release(response, cancel)
		return nil
	}
	defer cancel()
	if err == nil {
		err = c.unexpected(response)
	}
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.sessionGone() {
		return transport.ErrSessionExpired
	}
	return c.deliverRefusal(err, m)
}
