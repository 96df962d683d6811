// Package web serves the browser dashboard and its metrics. It only reads.
//
// A Site and a Dashboard are safe for concurrent use. They keep nothing for a visitor.
package web

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"spine/configs"
	"spine/ipc"
	"spine/store"
	"spine/store/changes"
)

// Options is what a Dashboard shows.
type Options struct {
	Store   *store.Store
	Proxies *ipc.Client // the Dashboard becomes its one reader

	Changes *changes.Store // nil where those of this machine do not belong to Store
	// Masker returns what hides the secrets in a file's text.
	Masker func(*configs.Config) func(string) string
}

// Dashboard answers /api/ and /metrics for one store.
type Dashboard struct {
	Options
	*http.ServeMux
	config   atomic.Pointer[configs.Config]
	running  atomic.Pointer[[]ipc.State] // the proxies that write to Store, as last heard
	instance string
	version  atomic.Int64 // of config and running

	stop    context.CancelFunc
	workers sync.WaitGroup
}

// New returns a Dashboard that follows the proxies until it is closed.
func New(o Options, config *configs.Config) *Dashboard {
	ctx, stop := context.WithCancel(context.Background())
	d := &Dashboard{Options: o, ServeMux: http.NewServeMux(), instance: rand.Text()[:8], stop: stop}
	d.Configure(config)
	d.running.Store(&[]ipc.State{})
	d.workers.Go(func() { d.followProxies(ctx) })

	d.Handle("/api/status", answer(d.status))
	d.Handle("/api/overview", answer(d.overview))
	d.Handle("/api/events", answer(d.events))
	d.Handle("/api/event", answer(d.event))
	d.Handle("/api/completions", answer(d.completions))
	d.Handle("/api/sessions", answer(d.sessions))
	d.Handle("/api/projects", answer(d.projects))
	d.Handle("/api/changes", answer(d.changes))
	d.Handle("/api/change", answer(d.change))
	d.Handle("/metrics", d.trailMetrics(ctx))
	return d
}

// Configure applies the limits and the masking rules of config.
func (d *Dashboard) Configure(config *configs.Config) {
	d.config.Store(config)
	d.version.Add(1)
}

// Close stops what the Dashboard runs in the background.
func (d *Dashboard) Close() {
	d.stop()
	d.workers.Wait()
}

func (d *Dashboard) proxies() []ipc.State { return *d.running.Load() }

func (d *Dashboard) followProxies(ctx context.Context) {
	for {
		select {
		case <-d.Proxies.Changed():
			d.running.Store(new(slices.DeleteFunc(d.Proxies.Take().Proxies, d.writesElsewhere)))
			d.version.Add(1)
		case <-ctx.Done():
			return
		}
	}
}

func (d *Dashboard) writesElsewhere(proxy ipc.State) bool {
	if proxy.Remote || proxy.Store == d.Store.Name() {
		return false
	}
	theirs, _ := os.Stat(proxy.Store) // with an error, the two are not the same
	ours, _ := os.Stat(d.Store.Name())
	return !os.SameFile(theirs, ours)
}
