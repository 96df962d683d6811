package web

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"spine/ipc"
	"spine/ipc/metrics"
	"spine/store"
	"spine/store/event"
)

// trailMetrics counts the whole trail, so that its counters outlast a restart.
// Counting begins at the first scrape, and each scrape waits until it has caught up.
func (d *Dashboard) trailMetrics(ctx context.Context) http.Handler {
	m := metrics.New(func() []ipc.Server { return ipc.MergeServers(d.proxies()) })
	var counted atomic.Int64 // the highest ID so far
	count := func(e *event.Event) {
		m.Observe(e)
		counted.Store(max(counted.Load(), e.ID))
	}
	follow := func() {
		// Follow reads whatever this leaves, after an error too.
		tally, _ := d.Store.Tally(ctx)
		for i := range tally.Groups {
			m.Add(&tally.Groups[i])
		}
		counted.Store(tally.LastID)
		for {
			_, err := d.Store.Follow(ctx, store.Filter{}, counted.Load(), func(events []event.Event) error {
				for i := range events {
					count(&events[i])
				}
				return nil
			})
			if !sleep(ctx, time.Second) {
				return
			}
			slog.Warn("the trail cannot be read for metrics", "error", err)
		}
	}
	start := sync.OnceFunc(func() { d.workers.Go(follow) })

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start()
		last, err := d.Store.LastID(r.Context())
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		for counted.Load() < last {
			if !sleep(r.Context(), 2*time.Millisecond) {
				http.Error(w, "the trail is still being counted", http.StatusServiceUnavailable)
				return
			}
		}
		m.ServeHTTP(w, r)
	})
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}
