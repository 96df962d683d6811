package session

import (
	"context"
	"maps"
	"sync"
	"time"

	"spine/proxy/call"
	"spine/proxy/wire"
)

const (
	// taskRetention is how long a task is kept once it has ended.
	taskRetention = time.Hour
	// maxPollInterval caps what a client is told, since its polls reach no server.
	maxPollInterval = time.Second
)

// The states of a task.
const (
	taskWorking   = "working"
	taskAsking    = "input_required"
	taskCompleted = "completed"
	taskFailed    = "failed"
	taskCancelled = "cancelled"
)

// task is a call that goes on after its request has been answered. It is
// spine's own, with an id that means nothing to any server or other session.
// It implements call.Task.
type task struct {
	id      string
	origin  *request
	cancel  context.CancelFunc // ends the call
	created time.Time

	started chan struct{} // closed when the server has made a task of the call
	ended   chan struct{}
	readers chan *request // each open tasks/result, which can carry a question

	mu        sync.Mutex
	status    call.TaskStatus
	updated   time.Time
	outcome   string // the final state; "" until then
	response  wire.Message
	asking    int
	questions map[string]*taskQuestion // open to a modern client, by the key that it sees
	usedKeys  map[string]bool
}

func (r *request) newTask(cancel context.CancelFunc) *task {
	now := time.Now()
	return &task{
		id: newHandle(), origin: r, cancel: cancel, created: now, updated: now,
		started: make(chan struct{}), ended: make(chan struct{}), readers: make(chan *request),
	}
}

// Update implements call.Task.
func (t *task) Update(status call.TaskStatus) {
	t.mu.Lock()
	first, changed := t.status.Server == "", t.status != status
	if changed {
		t.status, t.updated = status, time.Now()
	}
	t.mu.Unlock()
	if first {
		close(t.started)
	}
}

// end gives t its final state, unless it has one, and reports whether it did.
func (t *task) end(outcome string, response wire.Message) bool {
	t.mu.Lock()
	open := t.outcome == ""
	if open {
		t.outcome, t.response, t.updated = outcome, response, time.Now()
	}
	t.mu.Unlock()
	if open {
		close(t.ended)
		t.cancel()
		t.announce()
		time.AfterFunc(taskRetention, t.origin.session.tasks.remover(t.id))
	}
	return open
}

// finish ends t with what its call returned.
func (t *task) finish(response wire.Message, err error) {
	if err != nil {
		response = t.origin.session.hub.internalError(err)
	}
	t.mu.Lock()
	cancelled := t.status.Cancelled
	t.mu.Unlock()
	switch {
	case cancelled:
		t.end(taskCancelled, response)
	case response.Error != nil, !t.origin.modern() && wire.IsTrue(wire.Get(response.Result, "isError")):
		t.end(taskFailed, response)
	default:
		t.end(taskCompleted, response)
	}
}

// describe returns the Task object of the client's revision.
func (t *task) describe() []byte {
	t.mu.Lock()
	status, state, updated, end := t.status, t.outcome, t.updated, t.updated
	if state == "" {
		state, end = taskWorking, time.Now()
	}
	if state == taskWorking && t.asking+len(t.questions) > 0 {
		state = taskAsking
	}
	t.mu.Unlock()
	ttlKey, intervalKey := "ttl", "pollInterval"
	if t.origin.modern() {
		ttlKey, intervalKey = "ttlMs", "pollIntervalMs"
	}
	const layout = "2006-01-02T15:04:05.000Z"
	described := wire.Object{
		"taskId": t.id, "status": state, "createdAt": t.created.UTC().Format(layout), "lastUpdatedAt": updated.UTC().Format(layout),
		ttlKey: (end.Sub(t.created) + taskRetention).Milliseconds(),
	}
	if status.PollInterval > 0 {
		described[intervalKey] = min(status.PollInterval, maxPollInterval).Milliseconds()
	}
	if hub := t.origin.session.hub; status.Message != "" { // it may reach the model, and passes no stage
		if message := hub.Scan(status.Server, nil, wire.Quote(status.Message)); message != nil {
			described["statusMessage"] = wire.Raw(hub.Scrub(message))
		}
	}
	return wire.Marshal(described)
}

// detail adds what the modern tasks/get carries besides.
func (t *task) detail() []byte {
	described := t.describe()
	t.mu.Lock()
	response, questions := t.response, maps.Clone(t.questions)
	t.mu.Unlock()
	switch wire.Text(wire.Get(described, "status")) {
	case taskCompleted:
		return wire.Set(described, "result", t.origin.modernResponse(response).Result)
	case taskFailed:
		return wire.Set(described, "error", t.origin.modernResponse(response).Error)
	case taskAsking:
		requests := wire.Object{}
		for key, q := range questions {
			request := wire.Object{"method": q.Method}
			if params := t.origin.fitQuestion(q.Request); params != nil {
				request["params"] = wire.Raw(params)
			}
			requests[key] = request
		}
		return wire.Set(described, "inputRequests", wire.Marshal(requests))
	}
	return described
}

// announce tells a client of revision 2025-11-25 that the state has changed.
func (t *task) announce() {
	if s := t.origin.session; !t.origin.modern() && s.tasks.find(t.id) != nil {
		_ = s.standalone.Send(wire.Message{Method: "notifications/tasks/status", Params: t.describe()}) // it can poll instead
	}
}

func (t *task) relate(params []byte) []byte {
	return wire.SetMeta(params, wire.MetaRelatedTask, wire.Set(nil, "taskId", wire.Quote(t.id)))
}
