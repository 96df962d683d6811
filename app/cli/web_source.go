package cli

import (
	"context"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/ipc/team"
	"spine/store/changes"
	"spine/views/web"
)

const webRecheck = 500 * time.Millisecond

// webSource keeps a site on the config and the store that a report would open now.
type webSource struct {
	options *options
	db      string
	site    web.Site
	config  atomic.Pointer[configs.Config]

	dashboard *web.Dashboard // nil while there is no store
}

func (w *webSource) open() error {
	trail, cfg, err := w.options.openStore(w.db)
	if err != nil {
		return err
	}
	shown := web.Options{Store: trail, Masker: maskFor}
	var remote []ipc.Source
	if trail.Shared() {
		remote = append(remote, team.Source{Store: trail})
	} else if w.db == "" {
		shown.Changes = changes.Open(cfg.Changes)
	}
	shown.Proxies = ipc.Attach(ipc.Observer, ipc.Dir(configs.UserDirs().Run), remote...)
	w.config.Store(cfg)
	w.dashboard = web.New(shown, cfg)
	w.site.Show(w.dashboard)
	return nil
}

func (w *webSource) close() {
	d := w.dashboard
	d.Close()
	d.Proxies.Close()
	if d.Changes != nil {
		_ = d.Changes.Close() // nothing was written
	}
	_ = d.Store.Close()
}

// follow opens the store anew whenever it is outdated, and closes it when ctx ends.
func (w *webSource) follow(ctx context.Context) {
	for {
		path, moved := w.awaitOutdated(ctx)
		if moved {
			w.site.Fail(fmt.Errorf("the store %s was moved or deleted. This page goes on once a proxy has begun a new one", path))
		}
		w.close()
		for moved && rest(ctx) { // to create it here could get in the way of the move
			_, err := os.Stat(path)
			moved = err != nil
		}
		if ctx.Err() != nil {
			return
		}
		for err := w.open(); err != nil; err = w.open() {
			w.site.Fail(err)
			if !rest(ctx) {
				return
			}
		}
	}
}

// awaitOutdated applies each valid form of the config. It returns when the store's
// file has moved, a first config has appeared, the config names another store, or ctx ends.
func (w *webSource) awaitOutdated(ctx context.Context) (path string, moved bool) {
	ctx, outdated := context.WithCancel(ctx)
	defer outdated()
	d, opened := w.dashboard, w.config.Load()
	if opened.Path != "" {
		go configs.Watch(ctx, opened.Path, func(cfg *configs.Config, err error) {
			switch {
			case err != nil:
			case w.db == "" && (cfg.Spine.AuditDB != opened.Spine.AuditDB || cfg.Store.URL != opened.Store.URL):
				outdated()
			default:
				w.config.Store(cfg)
				d.Configure(cfg)
			}
		})
	}
	for rest(ctx) {
		if !d.Store.Shared() && d.Store.Moved() {
			return d.Store.Name(), true
		}
		if opened.Path == "" {
			if _, err := w.options.load(); err == nil {
				break
			}
		}
	}
	return "", false
}

// rest reports whether webRecheck passed before ctx ended.
func rest(ctx context.Context) bool {
	select {
	case <-time.After(webRecheck):
		return true
	case <-ctx.Done():
		return false
	}
}
