package transport

import (
	"context"
	"sync/atomic"
	"time"
)

const maxIdleWorkers = 64

// workers finishes requests on goroutines that it keeps, since their stacks
// have already grown to the depth of the chain. That saves about a seventh of
// the time of a small write in `make bench`.
type workers struct {
	idle          chan func() // closing it sends them home
	idling        atomic.Int32
	running       atomic.Int32 // no WaitGroup, since requests may still come while they are waited for
	subscriptions atomic.Int32 // those of them that are endless
}

// busy counts the running requests that will end by themselves.
func (w *workers) busy() int32 { return w.running.Load() - w.subscriptions.Load() }

// endless marks a request that lasts until it is cancelled.
func (w *workers) endless(finish func()) func() {
	return func() {
		w.subscriptions.Add(1)
		defer w.subscriptions.Add(-1)
		finish()
	}
}

func (w *workers) run(finish func()) {
	if finish == nil {
		return
	}
	w.running.Add(1)
	select {
	case w.idle <- finish:
	default:
		go w.work(finish)
	}
}

func (w *workers) work(finish func()) {
	for finish != nil {
		finish()
		w.running.Add(-1)
		finish = nil
		if w.idling.Add(1) <= maxIdleWorkers {
			finish = <-w.idle
		}
		w.idling.Add(-1)
	}
}

// await reports whether a count of requests falls to zero before ctx ends.
func await(ctx context.Context, count func() int32) bool {
	for count() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return count() <= 0
}
