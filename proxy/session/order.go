package session

import (
	"sync"
	"time"
)

// turnWait is how long a call waits for an earlier one that is held up.
const turnWait = 500 * time.Millisecond

// queue holds a session's calls from when they come until they are sent. Calls
// pass the chain side by side, and without it a read would overtake the write
// before it, which waits for the trail.
type queue struct {
	mu   sync.Mutex
	last *turn
}

// turn is one call in the queue.
type turn struct {
	before, after *turn
	queued        bool
	waiting       bool
	server        string        // empty until it is known
	moved         chan struct{} // if not nil, closed when one of the above changes
}

func (q *queue) join(t *turn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t.queued, t.before = true, q.last
	if q.last != nil {
		q.last.after = t
	}
	q.last = t
}

// setServer says where a call goes, so that calls to other servers need not wait.
func (q *queue) setServer(t *turn, server string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	t.server = server
	t.move()
}

func (t *turn) move() {
	if t.moved != nil {
		close(t.moved)
		t.moved = nil
	}
}

func (q *queue) remove(t *turn) {
	if !t.queued {
		return
	}
	if t.before != nil {
		t.before.after = t.after
	}
	if t.after != nil {
		t.after.before = t.before
	} else {
		q.last = t.before
	}
	t.before, t.after, t.queued = nil, nil, false
	t.move()
}

// PassTurn implements call.Caller.
func (r *request) PassTurn() {
	q := &r.session.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(&r.turn)
}

// AwaitTurn implements call.Caller.
func (r *request) AwaitTurn(server string) {
	q, t := &r.session.queue, &r.turn
	q.mu.Lock()
	defer q.mu.Unlock()
	t.waiting = true
	for {
		ahead := t.before
		for ahead != nil && ahead.server != "" && ahead.server != server {
			ahead = ahead.before
		}
		if ahead == nil {
			return
		}
		if ahead.moved == nil {
			ahead.moved = make(chan struct{})
		}
		moved := ahead.moved
		var timeout <-chan time.Time // one that waits its own turn will move
		if !ahead.waiting {
			timeout = time.After(turnWait)
		}
		q.mu.Unlock()
		select {
		case <-moved:
			q.mu.Lock()
		case <-timeout:
			q.mu.Lock()
			if !ahead.waiting {
				q.remove(ahead)
			}
		}
	}
}

// AwaitTurn implements call.Caller.
func (p *parkedCall) AwaitTurn(server string) { p.first.AwaitTurn(server) }

// PassTurn implements call.Caller.
func (p *parkedCall) PassTurn() { p.first.PassTurn() }
