package transport

import (
	"context"
	"sync/atomic"
	"time"
)

const maxIdleWorkers = 64

// workers finishes requests on goroutines that it keeps, since their stacks
// have already grown to the depth of the chain.
type workers struct {
	idle    chan func() // closing it sends them home
	idling  atomic.Int32
	running atomic.Int32 // no WaitGroup, since requests may still come while they are waited for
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
		if finish = nil; w.idling.Add(1) <= maxIdleWorkers {
			finish = <-w.idle
		}
		w.idling.Add(-1)
	}
}

// await reports whether the last request has ended before ctx does.
func (w *workers) await(ctx context.Context) bool {
	for w.running.Load() > 0 && ctx.Err() == nil {
		time.Sleep(time.Millisecond)
	}
	return w.running.Load() == 0
}
