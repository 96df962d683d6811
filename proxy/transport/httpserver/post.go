package httpserver

import (
	"crypto/rand"
	"errors"
	"net/http"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/transport"
	"spine/proxy/wire"
)

func (h *Handler) post(w http.ResponseWriter, r *http.Request, from owner, limit int) {
	body, ok := h.readPost(w, r, from, limit)
	if !ok {
		return
	}
	if wire.IsArray(body) {
		h.postBatch(w, r, from, body)
		return
	}
	m, invalid := wire.ParseStrict(body)
	if invalid != nil {
		h.reject(r, from, invalid, m.ID, m.Method == "" && wire.LooksLikeResponse(body))
		refuse(w, http.StatusBadRequest, m.ID, invalid)
		return
	}
	wire.Unfold(body)
	switch {
	case isModern(r, m):
		h.postModern(w, r, from, m)
	case m.Method == "initialize" && m.IsRequest():
		h.initialize(w, r, from, m)
	default:
		if s := h.resume(w, r, from, m.ID); s != nil {
			defer h.sessions.release(s)
			s.serve(newReply(w, r, s), m)
		}
	}
}

func (h *Handler) readPost(w http.ResponseWriter, r *http.Request, from owner, limit int) ([]byte, bool) {
	// Any page may post a form or plain text anywhere, but not JSON.
	if transport.MediaType(r.Header) != transport.TypeJSON {
		refuse(w, http.StatusUnsupportedMediaType, nil, wire.Errorf(wire.CodeInvalidRequest, "Content-Type must be application/json"))
		return nil, false
	}
	body, err := transport.ReadBody(r.Body, r.ContentLength, limit)
	if oversize, ok := errors.AsType[*wire.OversizeError](err); ok {
		invalid := wire.Errorf(wire.CodeInvalidRequest, "%v", err)
		h.reject(r, from, invalid, oversize.ID, oversize.Response)
		refuse(w, http.StatusRequestEntityTooLarge, oversize.ID, invalid)
	} else if err != nil {
		refuse(w, http.StatusBadRequest, nil, wire.Errorf(wire.CodeParse, "the body is incomplete: %v", err))
	}
	return body, err == nil
}

// reject audits a message that could not be parsed, in the session that it
// names, or else in one that is opened just for that.
func (h *Handler) reject(r *http.Request, from owner, err *wire.Error, id []byte, response bool) {
	if s := h.sessions.find(sessionKey{owner: from, id: r.Header.Get(mcp.HeaderSessionID)}); s != nil {
		s.rejected(err, id, response)
		h.sessions.release(s)
		return
	}
	s, refused := h.sessions.open(sessionKey{owner: from, id: rand.Text()})
	if refused == nil {
		s.rejected(err, id, false)
		h.sessions.end(s)
	}
}

func (h *Handler) initialize(w http.ResponseWriter, r *http.Request, from owner, m wire.Message) {
	s := h.open(w, sessionKey{owner: from, id: rand.Text()}, m.ID)
	if s == nil {
		return
	}
	defer h.sessions.release(s)
	w.Header().Set(mcp.HeaderSessionID, s.key.id)
	out := newReply(w, r, s)
	if finish := s.Accept(out.ctx, m, handshake{out}); finish != nil {
		finish()
	}
	out.finish(m.ID)
	if s.revision.Load() == nil {
		h.sessions.end(s)
	}
}

// handshake notes the revision that the response to initialize agrees on.
type handshake struct{ *reply }

func (h handshake) Send(m wire.Message) error {
	if m.Result != nil {
		h.session.revision.Store(wire.Text(wire.Get(m.Result, "protocolVersion")))
	}
	return h.reply.Send(m)
}

// open returns the session with this key, new if need be, or answers why not.
func (h *Handler) open(w http.ResponseWriter, key sessionKey, id []byte) *session {
	s, err := h.sessions.open(key)
	if errors.Is(err, errNotAdmitted) {
		unauthorised(w)
	} else if err != nil {
		refuse(w, http.StatusServiceUnavailable, id, wire.Errorf(wire.CodeInternal, "%v", err))
	}
	return s
}

// resume returns the session that a request names, or answers why not.
func (h *Handler) resume(w http.ResponseWriter, r *http.Request, from owner, id []byte) *session {
	revision, name := r.Header.Get(mcp.HeaderProtocolVersion), r.Header.Get(mcp.HeaderSessionID)
	if revision != "" && !slices.Contains(wire.Revisions, revision) {
		refuse(w, http.StatusBadRequest, id, unsupported(revision))
		return nil
	}
	if name == "" {
		refuse(w, http.StatusBadRequest, id, wire.Errorf(wire.CodeInvalidRequest, "there is no Mcp-Session-Id: send initialize first"))
		return nil
	}
	s := h.sessions.find(sessionKey{owner: from, id: name})
	if s == nil {
		refuse(w, http.StatusNotFound, id, wire.Errorf(wire.CodeInvalidRequest, "the session has ended: send initialize again"))
	}
	return s
}
