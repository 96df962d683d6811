// Package web serves the browser dashboard and its metrics. It only reads.
//
// A Dashboard is safe for concurrent use. It keeps nothing for a visitor.
package web

import (
	"context"
	"embed"
	"io/fs"
	"net/http"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/ipc"
	"spine/store"
)

//go:embed assets
var assets embed.FS

// With trusted types and no policy, the page cannot turn text into markup at all.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// Options is what a Dashboard shows, and to whom.
type Options struct {
	Store   *store.Store
	Proxies *ipc.Client // the Dashboard becomes its one reader
	Config  func() *configs.Config

	CheckSite func(*http.Request) error // refuses a foreign Host or Origin
	HasToken  func(*http.Request) bool
}

// Dashboard is an http.Handler.
type Dashboard struct {
	Options
	routes *http.ServeMux
	live   atomic.Pointer[live]

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// live is the running proxies, as last heard.
type live struct {
	proxies []ipc.State
	version int64
}

// New returns a Dashboard that follows the proxies until it is closed.
func New(o Options) *Dashboard {
	ctx, stop := context.WithCancel(context.Background())
	d := &Dashboard{Options: o, routes: http.NewServeMux(), stop: stop}
	d.live.Store(&live{})
	d.workers.Go(func() { d.followProxies(ctx) })

	api := http.NewServeMux()
	api.Handle("GET /api/status", answer(d.status))
	api.Handle("GET /api/overview", answer(d.overview))
	api.Handle("GET /api/events", answer(d.events))
	api.Handle("GET /api/sessions", answer(d.sessions))
	api.Handle("GET /metrics", d.trailMetrics(ctx))
	d.routes.Handle("/api/", d.private(api))
	d.routes.Handle("/metrics", d.private(api))

	public := http.NewServeMux()
	files, _ := fs.Sub(assets, "assets")
	public.Handle("GET /", http.FileServerFS(files))
	d.routes.Handle("/", public)
	return d
}

// Close stops what the Dashboard runs in the background.
func (d *Dashboard) Close() {
	d.stop()
	d.workers.Wait()
}

func (d *Dashboard) followProxies(ctx context.Context) {
	for version := int64(1); ; version++ {
		select {
		case <-d.Proxies.Changed():
			d.live.Store(&live{d.Proxies.Take().Proxies, version})
		case <-ctx.Done():
			return
		}
	}
}

func (d *Dashboard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", contentPolicy)
	header.Set("Cache-Control", "no-store")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("X-Content-Type-Options", "nosniff")
	if err := d.CheckSite(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	d.routes.ServeHTTP(w, r)
}

func (d *Dashboard) private(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !d.HasToken(r) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, "this needs the token in the address that spine web printed", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}
