package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/transport"
	"spine/proxy/transport/sse"
	"spine/proxy/wire"
)

const (
	firstPause = 250 * time.Millisecond // before a stream is opened again, unless the server names one
	leastPause = 10 * time.Millisecond
	maxPause   = 30 * time.Second
	maxResumes = 3 // failures in a row to take a request's stream up again
)

// brokenStream marks the failure of a stream, as against that of a message in it.
type brokenStream struct{ error }

// get opens an event stream.
func (c *conn) get(ctx context.Context, s *session, lastID string) (*http.Response, error) {
	header := s.header()
	header.Set("Accept", transport.TypeEvents)
	if lastID != "" {
		header.Set(mcp.HeaderLastEventID, lastID)
	}
	response, err := c.do(ctx, http.MethodGet, c.url, header, nil)
	if err == nil && (response.StatusCode != http.StatusOK || transport.MediaType(response.Header) != transport.TypeEvents) {
		return nil, c.unexpected(response)
	}
	return response, err
}

// relay hands events to the receiver until the response to id comes, or an
// error, which is a brokenStream if the stream has ended.
func (c *conn) relay(events *sse.Reader, id []byte) ([]byte, error) {
	for {
		event, err := events.Next()
		oversize, dropped := errors.AsType[*wire.OversizeError](err)
		switch {
		case dropped && id != nil && string(oversize.ID) == string(id):
			return nil, oversize
		case dropped:
			c.receiver.Dropped(oversize)
		case err != nil:
			return nil, brokenStream{err}
		case event.Type == "message":
			if answer, err := c.sift(bytes.TrimSpace(event.Data), id); answer != nil || err != nil {
				return answer, err
			}
		}
	}
}

// awaitEvent reads a request's stream. If that breaks after an event with an
// id, it asks for the rest, which does not repeat the request. The body of
// response becomes that of the last stream.
func (c *conn) awaitEvent(ctx context.Context, s *session, response *http.Response, id []byte) ([]byte, error) {
	var position sse.Position
	for failures := 0; ; {
		events := sse.NewReader(response.Body, c.maxMessage(), position)
		answer, err := c.relay(events, id)
		broken, ok := errors.AsType[brokenStream](err)
		if !ok {
			return answer, err
		}
		response.Body.Close()
		if events.LastID != position.LastID || events.Retry > 0 {
			failures = 0
		}
		position = events.Position
		for resumed := false; !resumed; failures++ {
			if s.ctx == nil || position.LastID == "" || failures >= maxResumes || !pause(ctx, position, failures) {
				return nil, c.cut(broken.error)
			}
			if next, err := c.get(ctx, s, position.LastID); err == nil { //nolint:bodyclose // it becomes response's
				response.Body, resumed = next.Body, true
			}
		}
	}
}

// listen keeps the session's standalone stream open, if the server has one.
func (c *conn) listen(s *session) {
	var position sse.Position
	for failures, offered := 0, false; ; failures++ {
		response, err := c.get(s.ctx, s, position.LastID)
		refusal, refused := errors.AsType[*statusError](err)
		switch {
		case err == nil:
			opened := time.Now()
			events := sse.NewReader(response.Body, c.maxMessage(), position)
			_, _ = c.relay(events, nil)
			response.Body.Close()
			if events.LastID != position.LastID || time.Since(opened) > time.Second {
				failures = 0
			}
			offered, position = true, events.Position
		case !refused:
		case offered && s.id != "" && refusal.sessionGone():
			c.lose(s, transport.ErrSessionExpired)
			return
		case !offered && refusal.wrongTransport():
			return
		case refusal.status < http.StatusInternalServerError:
			position.LastID = "" // it may have forgotten that event
		}
		if !pause(s.ctx, position, failures) {
			return
		}
	}
}

// pause waits before a stream is opened again, and reports whether ctx lasted.
func pause(ctx context.Context, position sse.Position, failures int) bool {
	base := min(max(cmp.Or(position.Retry, firstPause), leastPause), maxPause)
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(base<<min(failures, 12), maxPause)):
		return true
	}
}
