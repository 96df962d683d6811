package web

import (
	"embed"
	"io/fs"
	"net/http"
	"path"
	"strings"
	"sync/atomic"
)

//go:embed assets
var assets embed.FS

// With trusted types and no policy, the page cannot turn text into markup at all.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Site is the http.Handler of the page, and of whichever Dashboard it shows.
// Show or Fail must come before its first request.
type Site struct {
	CheckSite func(*http.Request) error // refuses a foreign Host or Origin
	HasToken  func(*http.Request) bool

	data atomic.Pointer[http.HandlerFunc]
}

// Show has d answer the requests for data.
func (s *Site) Show(d *Dashboard) { s.data.Store(new(http.HandlerFunc(d.ServeHTTP))) }

// Fail answers them with the reason that there is none.
func (s *Site) Fail(reason error) {
	s.data.Store(new(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, reason.Error(), http.StatusServiceUnavailable)
	})))
}

func (s *Site) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	foreign := s.CheckSite(r)
	name := path.Clean(r.URL.Path)
	switch {
	case foreign != nil:
		http.Error(w, foreign.Error(), http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		header.Set("Allow", "GET, HEAD")
		http.Error(w, "the dashboard only reads", http.StatusMethodNotAllowed)
	case name != "/metrics" && !strings.HasPrefix(name, "/api/"):
		files, _ := fs.Sub(assets, "assets")
		http.FileServerFS(files).ServeHTTP(w, r)
	case !s.HasToken(r):
		header.Set("WWW-Authenticate", "Bearer")
		http.Error(w, "this needs the token in the address that spine web printed", http.StatusUnauthorized)
	default:
		s.data.Load().ServeHTTP(w, r)
	}
}
