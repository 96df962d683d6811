package httpserver

import (
	"crypto/sha256"
	"net"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

// isModern reports whether a message is outside any handshake's session.
func isModern(r *http.Request, m wire.Message) bool {
	revision := r.Header.Get(mcp.HeaderProtocolVersion)
	if r.Header.Get(mcp.HeaderSessionID) != "" && revision != wire.RevisionModern {
		return false
	}
	return wire.Get(m.Params, "_meta", wire.MetaVersion) != nil || revision == wire.RevisionModern && m.Method != "initialize"
}

func (h *Handler) postModern(w http.ResponseWriter, r *http.Request, from owner, m wire.Message) {
	if !m.IsRequest() { // there is nothing to answer, and a request is cancelled by closing its stream
		w.WriteHeader(http.StatusAccepted)
		return
	}
	meta := wire.Get(m.Params, "_meta")
	if invalid := checkModern(r, m, meta); invalid != nil {
		refuse(w, http.StatusBadRequest, m.ID, invalid)
		return
	}
	s := h.open(w, callerKey(r, from, meta), m.ID)
	if s == nil {
		return
	}
	defer h.sessions.release(s)
	if invalid := checkMirrored(r, m, s); invalid != nil {
		refuse(w, http.StatusBadRequest, m.ID, invalid)
		return
	}
	out := newReply(w, r, s)
	out.modern = true
	s.serve(out, m)
}

// callerKey names the session that stands for a modern caller, who has none in
// the protocol: memory and approvals must outlast a request. It takes in all
// that stays the same from one request of a client to the next, which its
// connection does not. A header can only split sessions, so none needs trust.
func callerKey(r *http.Request, from owner, meta []byte) sessionKey {
	forwarded, _, _ := strings.Cut(r.Header.Get("X-Forwarded-For"), ",")
	traits := strings.Join([]string{
		withoutPort(r.RemoteAddr), withoutPort(forwarded), r.UserAgent(), r.Header.Get(mcp.HeaderSessionID), string(wire.Get(meta, wire.MetaClient)),
	}, "\n")
	return sessionKey{owner: from, caller: sha256.Sum256([]byte(traits)), anonymous: r.Header.Get(mcp.HeaderSessionID) == ""}
}

func withoutPort(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}

func checkModern(r *http.Request, m wire.Message, meta []byte) *wire.Error {
	revision := wire.Text(wire.Get(meta, wire.MetaVersion))
	switch header := r.Header.Get(mcp.HeaderProtocolVersion); {
	case revision == "":
		return wire.Errorf(wire.CodeInvalidParams, "_meta lacks %s", wire.MetaVersion)
	case header != revision:
		return wire.Errorf(wire.CodeHeaderMismatch, "the header MCP-Protocol-Version is %.40q, but _meta says %.40q", header, revision)
	case revision != wire.RevisionModern:
		return unsupported(revision)
	case !wire.IsObject(wire.Get(meta, wire.MetaCapabilities)):
		return wire.Errorf(wire.CodeInvalidParams, "_meta lacks %s", wire.MetaCapabilities)
	}
	subject := func() (string, bool) { return transport.Subject(m) }
	if err := mcp.ValidateStandardHeadersFunc(r.Header.Get, revision, mcp.MCPMethod(m.Method), subject); err != nil {
		return mismatch(err)
	}
	return checkTaskHeader(r, m)
}

// checkTaskHeader compares Mcp-Name with a task's id, which mcp's check leaves out.
func checkTaskHeader(r *http.Request, m wire.Message) *wire.Error {
	if m.Method != "tasks/get" && m.Method != "tasks/update" && m.Method != "tasks/cancel" {
		return nil
	}
	id, _ := transport.Subject(m)
	if name, _ := mcp.DecodeHeaderValue(r.Header.Get(mcp.HeaderName)); name != id {
		return wire.Errorf(wire.CodeHeaderMismatch, "the header Mcp-Name is %.100q, but taskId is %.100q", name, id)
	}
	return nil
}

// checkMirrored compares the Mcp-Param headers of a call with its arguments.
func checkMirrored(r *http.Request, m wire.Message, s *session) *wire.Error {
	if m.Method != string(mcp.MethodToolsCall) {
		return nil
	}
	name, _ := transport.Subject(m)
	lookup := func(header string) (string, bool) {
		values := r.Header.Values(header)
		return strings.Join(values, ", "), values != nil
	}
	return mismatch(mcp.ValidateParamHeadersLookup(lookup, transport.Mirrored(s.InputSchema(r.Context(), name)), m.Params))
}

func mismatch(err error) *wire.Error {
	if err == nil {
		return nil
	}
	return wire.Errorf(wire.CodeHeaderMismatch, "%.300s", err)
}

func unsupported(revision string) *wire.Error {
	err := wire.Errorf(wire.CodeUnsupportedVersion, "spine does not speak revision %.40q here", revision)
	err.Data = wire.Marshal(wire.Object{"supported": wire.Revisions, "requested": revision})
	return err
}

// modernStatus is the HTTP status that the modern revision gives a response.
func modernStatus(m wire.Message) int {
	if m.Error == nil {
		return http.StatusOK
	}
	switch wire.ErrorOf(m.Error).Code {
	case wire.CodeMethodNotFound:
		return http.StatusNotFound
	case wire.CodeHeaderMismatch, wire.CodeMissingCapability, wire.CodeUnsupportedVersion:
		return http.StatusBadRequest
	}
	return http.StatusOK
}
