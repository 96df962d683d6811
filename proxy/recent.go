package proxy

import (
	"sync"

	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/stage/audit"
)

// How many of its latest calls a proxy remembers, and how many bytes of their arguments.
const (
	maxRecentCalls = 500
	maxRecentBytes = 4 << 20
)

// recentCalls keeps what the trail does not: each stage's time, and long arguments.
type recentCalls struct {
	mu     sync.Mutex
	ring   []recentCall
	count  int // of all calls so far
	oldest int // the first of them that may still have its arguments
	bytes  int
}

type recentCall struct {
	id    string
	args  []byte      // as the client sent them
	times *call.Times // nil if no cockpit was open
}

func (r *recentCalls) keep(c *call.Call, args []byte) {
	if len(args) <= audit.StoredArguments || len(args) > maxRecentBytes || c.Kind != call.KindTool {
		args = nil
	}
	if args == nil && c.Times == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.bytes += len(args)
	for ; r.bytes > maxRecentBytes || r.count-r.oldest >= maxRecentCalls; r.oldest++ {
		old := &r.ring[r.oldest%maxRecentCalls]
		r.bytes -= len(old.args)
		old.args = nil
	}
	if len(r.ring) < maxRecentCalls {
		r.ring = append(r.ring, recentCall{})
	}
	r.ring[r.count%maxRecentCalls] = recentCall{c.ID, args, c.Times}
	r.count++
}

func (r *recentCalls) find(id string) (recentCall, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.ring {
		if r.ring[i].id == id {
			return r.ring[i], true
		}
	}
	return recentCall{}, false
}

// Recall implements ipc.CallBackend.
func (p *Proxy) Recall(id string, withArguments bool) ipc.CallDetail {
	known, ok := p.recent.find(id)
	if !ok {
		return ipc.CallDetail{}
	}
	detail := ipc.CallDetail{ID: id}
	for name, took := range known.times.All(ipc.ServerStage) {
		detail.Stages = append(detail.Stages, ipc.StageTime{Name: name, Took: took})
	}
	if withArguments {
		detail.Arguments = p.trail.Excerpt(known.args, 2*maxRecentBytes)
	}
	return detail
}
