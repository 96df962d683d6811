package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

// statusError is an HTTP response that is not what MCP prescribes. Its text
// leaves the body out, which may repeat a credential.
type statusError struct {
	origin     string
	status     int
	mediaType  string
	retryAfter string
	body       []byte
	rpcError   []byte // the JSON-RPC error in the body, if any
	rpcID      []byte // and the id that it answers
}

// unexpected reads and closes a response.
func (e *endpoint) unexpected(response *http.Response) *statusError {
	defer response.Body.Close()
	failure := &statusError{
		origin: Origin(e.url), status: response.StatusCode,
		mediaType: transport.MediaType(response.Header), retryAfter: response.Header.Get("Retry-After"),
	}
	if failure.mediaType != transport.TypeEvents {
		failure.body, _ = transport.ReadBody(response.Body, -1, 1<<20) // the status alone will do
	}
	wire.Unfold(failure.body)
	if m, err := wire.Parse(failure.body); err == nil && wire.Get(failure.body, "jsonrpc") != nil && wire.Get(m.Error, "code") != nil {
		failure.rpcError, failure.rpcID = m.Error, m.ID
	}
	return failure
}

func (e *statusError) Error() string {
	text := fmt.Sprintf("%s answered HTTP %d %s", e.origin, e.status, http.StatusText(e.status))
	switch {
	case e.mediaType == "text/html":
		text += " with an HTML page, not MCP"
	case e.status/100 == 2:
		text += " with something other than MCP"
	}
	if seconds, err := strconv.Atoi(e.retryAfter); err == nil {
		return fmt.Sprintf("%s; try again in %d s", text, seconds)
	}
	if e.wrongTransport() {
		text += "; check the url"
	}
	return text
}

// wrongTransport reports whether the server may want the other transport.
func (e *statusError) wrongTransport() bool {
	switch e.status {
	case http.StatusOK, http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotAcceptable:
		return true
	case http.StatusBadRequest: // unless it has understood the request, and refuses that
		return e.rpcError == nil || e.sessionGone()
	}
	return false
}

// sessionGone reports whether a server no longer knows the session that the
// request named. It should say so with 404, but many say it with 400.
func (e *statusError) sessionGone() bool {
	if e.status != http.StatusBadRequest {
		return e.status == http.StatusNotFound
	}
	body := bytes.ToLower(e.body)
	return wire.ErrorOf(e.rpcError).Code != wire.CodeInvalidParams &&
		(bytes.Contains(body, []byte("session")) || bytes.Contains(body, []byte("not initialized")))
}

// deliverRefusal makes a JSON-RPC error under a failing status the answer to
// m, whose id the server may not have read. Any other error is returned.
func (c *conn) deliverRefusal(err error, m transport.Outgoing) error {
	refusal, ok := errors.AsType[*statusError](err)
	if !ok || refusal.rpcError == nil || !m.IsRequest() {
		return err
	}
	c.receiver.Receive(wire.Message{ID: m.ID, Error: refusal.rpcError}.Encode(nil), m.ID)
	return nil
}
