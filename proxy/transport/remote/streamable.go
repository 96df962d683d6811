package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

func (s *session) header() http.Header {
	header := make(http.Header, 8)
	if s.id != "" {
		header.Set(mcp.HeaderSessionID, s.id)
	}
	if revision := s.revision.Load(); revision != nil && *revision != "" {
		header.Set(mcp.HeaderProtocolVersion, *revision)
	}
	return header
}

func postHeader(s *session, m transport.Outgoing) http.Header {
	header := s.header()
	header.Set("Content-Type", transport.TypeJSON)
	header.Set("Accept", transport.TypeJSON+", "+transport.TypeEvents)
	if m.Revision != "" {
		header.Set(mcp.HeaderProtocolVersion, m.Revision)
	}
	modern := m.Revision >= wire.RevisionModern
	if modern || m.Method == "initialize" { // a modern server can then say that it has no handshake
		header.Set(mcp.HeaderMethod, m.Method)
	}
	if !modern {
		return header
	}
	if name, ok := transport.Subject(m.Message); ok {
		name, _ = mcp.EncodeHeaderValue(name)
		header.Set(mcp.HeaderName, name)
	}
	for name, value := range mcp.GenerateParamHeaders(transport.Mirrored(m.InputSchema), m.Params) {
		header.Set(name, value)
	}
	return header
}

func encode(m transport.Outgoing) []byte {
	return m.Encode(make([]byte, 0, len(m.Params)+len(m.Result)+128))
}

func (c *conn) openStreamable(ctx context.Context, m transport.Outgoing) error {
	return c.exchange(ctx, &session{}, m)
}

func (c *conn) post(ctx context.Context, s *session, m transport.Outgoing) error {
	err := c.exchange(ctx, s, m)
	if refusal, ok := errors.AsType[*statusError](err); ok && s.id != "" && c.expired(ctx, s, m, refusal) {
		return transport.ErrSessionExpired
	}
	return c.deliverRefusal(err, m)
}

// expired reports whether m was refused for its session, and so did not run.
// Only a 404 that does not answer m says that for certain. Anything else may be
// the failure of a call that ran, unless a ping gets the same.
func (c *conn) expired(ctx context.Context, s *session, m transport.Outgoing, refusal *statusError) bool {
	if !refusal.sessionGone() {
		return false
	}
	if !m.IsRequest() || refusal.status == http.StatusNotFound && string(refusal.rpcID) != string(m.ID) {
		return true
	}
	ping := transport.Outgoing{Message: wire.Message{ID: []byte(`"spine-ping"`), Method: "ping"}, Revision: m.Revision}
	response, err := c.do(ctx, http.MethodPost, c.url, postHeader(s, ping), encode(ping))
	if err != nil {
		return false
	}
	again := c.unexpected(response)
	return again.status == refusal.status && wire.ErrorOf(again.rpcError).Message == wire.ErrorOf(refusal.rpcError).Message
}

// exchange posts m and, if it is a request, reads until its response.
func (c *conn) exchange(caller context.Context, s *session, m transport.Outgoing) error {
	// The request outlives its caller by the moment that the rest of a stream
	// takes to arrive. Cutting it there would cost the connection.
	ctx, cancel := context.WithCancel(c.ctx)
	detach := context.AfterFunc(caller, cancel)
	defer detach()

	response, err := c.do(ctx, http.MethodPost, c.url, postHeader(s, m), encode(m))
	if err != nil {
		cancel()
		return err
	}
	var answer []byte
	switch {
	case response.StatusCode/100 != 2:
		err = c.unexpected(response)
	case response.StatusCode == http.StatusAccepted && s.revision.Load() != nil: // a response comes on the standalone stream
	case m.IsRequest():
		if m.Method == "initialize" {
			s = c.newSession()
			s.id = response.Header.Get(mcp.HeaderSessionID)
			c.adopt(s)
		}
		answer, err = c.await(ctx, s, response, m.ID)
	}
	detach()
	if err != nil {
		cancel()
		response.Body.Close()
		return err
	}
	if answer != nil {
		c.receiver.Receive(answer, m.ID)
	}
	release(response, cancel)
	return nil
}

// release reads a response to its end, so that its connection is used again.
func release(response *http.Response, cancel context.CancelFunc) {
	drain := func() {
		timeout := time.AfterFunc(time.Second, cancel)
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		timeout.Stop()
		cancel()
	}
	if transport.MediaType(response.Header) == transport.TypeEvents {
		go drain()
	} else {
		drain()
	}
}

// await returns the response to the request with this id, and hands whatever
// comes before it to the receiver.
func (c *conn) await(ctx context.Context, s *session, response *http.Response, id []byte) ([]byte, error) {
	switch transport.MediaType(response.Header) {
	case transport.TypeEvents:
		return c.awaitEvent(ctx, s, response, id)
	case "text/html":
		return nil, c.unexpected(response)
	}
	body, err := transport.ReadBody(response.Body, response.ContentLength, c.maxMessage())
	if _, oversize := errors.AsType[*wire.OversizeError](err); oversize {
		return nil, err
	} else if err != nil {
		return nil, c.cut(err)
	}
	answer, err := c.sift(body, id)
	if answer == nil && err == nil {
		err = fmt.Errorf("%s answered HTTP %d without a response to the request", Origin(c.url), response.StatusCode)
	}
	return answer, err
}

// sift picks the response to id out of a message or a batch, and hands the
// rest to the receiver. With no id it hands over everything.
func (c *conn) sift(data, id []byte) (answer []byte, err error) {
	wire.Unfold(data)
	take := func(line []byte) {
		if id == nil {
			c.receiver.Receive(line, nil)
			return
		}
		m, invalid := wire.Parse(line)
		switch ours := m.Method == "" && string(m.ID) == string(id); {
		case ours && invalid != nil:
			err = fmt.Errorf("%s answered with broken JSON-RPC: %w", Origin(c.url), invalid)
		case ours:
			answer = line
		case invalid != nil: // not MCP: a keep-alive, or a page
		case m.ID == nil && m.Error != nil:
			answer = wire.Message{ID: id, Error: m.Error}.Encode(nil)
		default:
			c.receiver.Receive(line, id)
		}
	}
	if !wire.IsArray(data) {
		take(data)
	}
	for line := range wire.Elements(data) {
		take(line)
	}
	return answer, err
}
