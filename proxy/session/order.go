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
	last *place
}

// place is one call in the queue.
type place struct {
	before, after *place
	queued        bool
	waiting       bool
	server        string        // empty until it is known
	moved         chan struct{} // if not nil, closed when one of the above changes
}

func (q *queue) join(p *place) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p.queued, p.before = true, q.last
	if q.last != nil {
		q.last.after = p
	}
	q.last = p
}

// aim says where a call goes, so that calls to other servers need not wait.
func (q *queue) aim(p *place, server string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	p.server = server
	p.move()
}

func (p *place) move() {
	if p.moved != nil {
		close(p.moved)
		p.moved = nil
	}
}

func (q *queue) remove(p *place) {
	if !p.queued {
		return
	}
	if p.before != nil {
		p.before.after = p.after
	}
	if p.after != nil {
		p.after.before = p.before
	} else {
		q.last = p.before
	}
	p.before, p.after, p.queued = nil, nil, false
	p.move()
}

// PassTurn implements call.Caller.
func (r *request) PassTurn() {
	q := &r.session.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.remove(&r.place)
}

// AwaitTurn implements call.Caller.
func (r *request) AwaitTurn(server string) {
	q, p := &r.session.queue, &r.place
	q.mu.Lock()
	defer q.mu.Unlock()
	for p.waiting = true; ; {
		ahead := p.before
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
		var patience <-chan time.Time // one that waits its own turn will move
		if !ahead.waiting {
			patience = time.After(turnWait)
		}
		q.mu.Unlock()
		select {
		case <-moved:
			q.mu.Lock()
		case <-patience:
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
