// Package httpserver serves MCP over Streamable HTTP at /mcp, in every revision, to
// many clients at once.
//
// A Handler is safe for concurrent use. No client waits for another: whatever is
// sent to one is queued, and a client that stops reading is cut off.
package httpserver

import (
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"spine/proxy/transport"
	"spine/proxy/transport/auth"
	"spine/proxy/wire"
)

// Settings are what a reload may change. They are not modified once passed on.
type Settings struct {
	Site        auth.Site
	Callers     map[auth.Key]Caller // by token
	NoAuth      bool                // anyone may call, under no name
	MaxMessage  int
	SessionIdle time.Duration
}

// Caller is what the holder of a token may do.
type Caller struct {
	Name    string // from [[clients]], or empty
	MCP     bool
	Metrics bool
}

// Handler is an http.Handler.
type Handler struct {
	metrics  http.Handler
	settings atomic.Pointer[Settings]
	sessions *sessions
}

// New serves host, and metrics at /metrics unless that is nil.
func New(host transport.Host, metrics http.Handler, settings *Settings) *Handler {
	h := &Handler{metrics: metrics}
	h.settings.Store(settings)
	h.sessions = newSessions(host, h.settings.Load)
	return h
}

// Configure applies new settings, and ends the sessions and streams of every
// token that they no longer admit.
func (h *Handler) Configure(settings *Settings) {
	h.settings.Store(settings)
	h.sessions.review()
}

// Close ends every session and refuses new ones.
func (h *Handler) Close() { h.sessions.close() }

// owner is who opened a session.
type owner struct {
	name  string
	token auth.Key
}

func (s *Settings) admits(o owner) bool {
	caller := s.Callers[o.token]
	return s.NoAuth && o == owner{} || caller.MCP && caller.Name == o.name
}

func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	settings := h.settings.Load()
	if err := settings.Site.Check(r); err != nil {
		refuse(w, http.StatusForbidden, nil, wire.Errorf(wire.CodeInvalidRequest, "%v", err))
		return
	}
	if origin := r.Header.Get("Origin"); origin != "" && settings.Site.Shares(origin) && shareWith(w, r, origin) {
		return
	}
	caller, from := Caller{MCP: true, Metrics: true}, owner{}
	if !settings.NoAuth {
		from.token = auth.KeyOf(auth.Bearer(r))
		caller = settings.Callers[from.token]
		from.name = caller.Name
	}
	switch path := strings.TrimSuffix(r.URL.Path, "/"); {
	case path == "/mcp" && caller.MCP:
		h.serveMCP(w, r, from, settings)
	case path == "/metrics" && caller.Metrics && h.metrics != nil:
		h.metrics.ServeHTTP(w, r)
	case path == "/mcp" || path == "/metrics" && !caller.Metrics:
		unauthorised(w)
	default:
		http.Error(w, "spine serves MCP at /mcp", http.StatusNotFound)
	}
}

// shareWith lets a page of an allowed origin read the response, and reports
// whether the request was only a browser's preflight.
func shareWith(w http.ResponseWriter, r *http.Request, origin string) (preflight bool) {
	header := w.Header()
	header.Set("Access-Control-Allow-Origin", origin)
	header.Set("Access-Control-Expose-Headers", mcp.HeaderSessionID+", WWW-Authenticate")
	header.Set("Vary", "Origin")
	if r.Method != http.MethodOptions {
		return false
	}
	header.Set("Access-Control-Allow-Methods", "GET, POST, DELETE")
	header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
	w.WriteHeader(http.StatusNoContent)
	return true
}

func (h *Handler) serveMCP(w http.ResponseWriter, r *http.Request, from owner, settings *Settings) {
	switch named := r.Header.Get(mcp.HeaderSessionID) != ""; {
	case r.Method == http.MethodPost:
		h.post(w, r, from, settings.MaxMessage)
	case r.Method == http.MethodGet && named:
		if s := h.resume(w, r, from, nil); s != nil {
			defer h.sessions.release(s)
			s.listen(w, r)
		}
	case r.Method == http.MethodDelete && named:
		if s := h.resume(w, r, from, nil); s != nil {
			h.sessions.end(s)
			w.WriteHeader(http.StatusNoContent)
		}
	default:
		w.Header().Set("Allow", http.MethodPost)
		refuse(w, http.StatusMethodNotAllowed, nil, wire.Errorf(wire.CodeInvalidRequest,
			"this is Streamable HTTP: POST a request; GET and DELETE need an Mcp-Session-Id"))
	}
}

func unauthorised(w http.ResponseWriter) {
	w.Header().Set("Www-Authenticate", `Bearer realm="spine"`)
	refuse(w, http.StatusUnauthorized, nil, wire.Errorf(wire.CodeInvalidRequest,
		"send a valid token in the header Authorization: Bearer TOKEN"))
}

func refuse(w http.ResponseWriter, status int, id []byte, err *wire.Error) {
	writeJSON(w, status, err.Reply(id))
}
