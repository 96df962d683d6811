// Package pace fits Go's runtime to a proxy's load, which is mostly one small
// call at a time, with long rests between.
package pace

import (
	"runtime"
	"sync"
	"time"
)

const (
	largeMessage = 64 << 10
	// busyFor is how long all threads stay on after a burst, whose rows are yet to be stored.
	busyFor = 3 * time.Second
)

// Threads runs the process on one thread while its calls are small and come one
// at a time. A second thread would only be woken at each step, to find nothing
// to do. It is safe for concurrent use, and a nil Threads does nothing.
type Threads struct {
	most int

	mu        sync.Mutex
	allowed   int
	running   int
	busyUntil time.Time
}

// NewThreads takes over GOMAXPROCS, and never raises it above its present value.
func NewThreads() *Threads {
	most := runtime.GOMAXPROCS(0)
	return &Threads{most: most, allowed: most}
}

// Begin notes a call, with the size of its arguments. End must follow.
func (t *Threads) Begin(size int) { t.note(1, size) }

// Answered notes the size of a result that is yet to be read.
func (t *Threads) Answered(size int) { t.note(0, size) }

// End notes that a call is over.
func (t *Threads) End() { t.note(-1, 0) }

func (t *Threads) note(calls, size int) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.running += calls
	switch {
	case t.running > 1 || size >= largeMessage:
		t.busyUntil = time.Now().Add(busyFor)
		t.allow(t.most)
	case t.allowed > 1 && calls < 0 && time.Now().After(t.busyUntil):
		t.allow(1)
	}
}

func (t *Threads) allow(threads int) {
	if threads != t.allowed {
		t.allowed = threads
		runtime.GOMAXPROCS(threads)
	}
}
