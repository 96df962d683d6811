// Package webhook tells Slack, Discord and other HTTP receivers about events.
//
// A Notifier is safe for concurrent use. Each hook has a bounded queue and one
// goroutine that empties it, so no receiver delays a call or another receiver.
package webhook

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/store/event"
)

// pace holds the waits of delivery.
type pace struct {
	gather  time.Duration // for more events of a kind, before the first is sent
	quiet   time.Duration // between two messages about one type of event
	storm   time.Duration // the same, after a message that folded several
	backoff time.Duration // before the first retry; it doubles
	flush   time.Duration // for what is queued at shutdown
}

// Notifier sends events to the configured hooks.
type Notifier struct {
	pace    pace
	hooks   atomic.Pointer[[]*hook]
	senders sync.WaitGroup
	ctx     context.Context
	abort   context.CancelFunc

	mu     sync.Mutex // serialises Configure and Close
	closed bool
}

// New returns a Notifier with no hooks.
func New() *Notifier {
	n := &Notifier{pace: pace{
		gather: 200 * time.Millisecond, quiet: time.Second, storm: 5 * time.Second,
		backoff: 500 * time.Millisecond, flush: 250 * time.Millisecond,
	}}
	n.ctx, n.abort = context.WithCancel(context.Background())
	n.hooks.Store(new([]*hook))
	return n
}

// Configure applies a config. An unchanged hook keeps its queue, and one that
// is gone still sends what it holds.
func (n *Notifier) Configure(config *configs.Config) {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.closed:
	case config.Webhooks.Enabled:
		n.replace(config.Webhooks.Hooks)
	default:
		n.replace(nil)
	}
}

func (n *Notifier) replace(wanted []configs.Hook) {
	old := slices.Clone(*n.hooks.Load())
	hooks := make([]*hook, len(wanted))
	for i, config := range wanted {
		if at := slices.IndexFunc(old, func(h *hook) bool { return reflect.DeepEqual(h.config, config) }); at >= 0 {
			hooks[i] = old[at]
			hooks[i].number.Store(int32(i + 1))
			old = slices.Delete(old, at, at+1)
			continue
		}
		hooks[i] = newHook(config, i+1, n.pace)
		n.senders.Go(func() { hooks[i].run(n.ctx) })
	}
	n.hooks.Store(&hooks)
	for _, h := range old {
		close(h.retired)
	}
}

// Notify queues e for each hook that wants it. The texts of e are already
// masked. It does not block, and does not keep e.
func (n *Notifier) Notify(e *event.Event) {
	for _, h := range *n.hooks.Load() {
		if h.wants(e) {
			h.queue.add(e, time.Now())
		}
	}
}

// Close sends what is queued, and gives up after a quarter of a second.
func (n *Notifier) Close() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.closed = true
	n.replace(nil)
	defer time.AfterFunc(n.pace.flush, n.abort).Stop()
	n.senders.Wait()
	n.abort()
}
