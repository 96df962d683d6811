package changes

import (
	"log/slog"
	"sync"
	"time"
)

const (
	// batchInterval is the least time between two writes in the background.
	batchInterval = 50 * time.Millisecond
	// maxQueued bounds what waits while the store cannot be written. The trail has those calls too.
	maxQueued = 50_000
)

// queue holds the changes that keep no content, so that their calls need not
// wait for the disk. The goroutine that writes them also prunes.
type queue struct {
	mu      sync.Mutex
	changes []*Change
	wanted  bool          // there is work
	done    chan struct{} // not nil while the goroutine runs
	closing chan struct{}
}

// Record lists a change of which nothing can be kept. It does not block.
func (s *Store) Record(c Change) {
	c.Status = NotUndoable
	s.queue.mu.Lock()
	if len(s.queue.changes) < maxQueued {
		s.queue.changes = append(s.queue.changes, &c)
	}
	s.queue.mu.Unlock()
	s.wake()
}

func (q *queue) waiting() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.changes) > 0
}

func (q *queue) take() []*Change {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := q.changes
	q.changes = nil
	return taken
}

func (q *queue) putBack(changes []*Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.changes = append(changes, q.changes...)
}

func (s *Store) wake() {
	q := &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wanted = true
	if q.done == nil {
		q.done, q.closing = make(chan struct{}), make(chan struct{})
		go s.work(q.closing)
	}
}

func (s *Store) work(closing <-chan struct{}) {
	for s.queue.next() {
		if err := s.Prune(); err != nil {
			slog.Warn("the list of changes cannot be written", "error", err)
		}
		select {
		case <-closing:
		case <-time.After(batchInterval):
		}
	}
}

// next reports whether there is work. If not, the goroutine counts as ended.
func (q *queue) next() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	wanted := q.wanted
	q.wanted = false
	if !wanted {
		close(q.done)
		q.done = nil
	}
	return wanted
}

func (s *Store) closeQueue() {
	q := &s.queue
	q.mu.Lock()
	done := q.done
	if done != nil && q.closing != nil {
		close(q.closing)
		q.closing = nil
	}
	q.mu.Unlock()
	if done != nil {
		<-done
	}
}
