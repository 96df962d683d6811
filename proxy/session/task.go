package session

import (
	"context"
	"maps"
	"strconv"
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

type taskQuestion struct {
	call.Request
	answer chan []byte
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
		response = wire.Errorf(wire.CodeInternal, "%v", err).Reply(nil)
		response.Error = t.origin.session.hub.Scrub(response.Error)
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

// Ask implements call.Caller.
func (t *task) Ask(ctx context.Context, requests ...call.Request) ([][]byte, error) {
	if t.origin.modern() {
		return t.askByPoll(ctx, requests)
	}
	defer t.countQuestion(-1)
	t.countQuestion(1)
	related := make([]call.Request, len(requests))
	for i, request := range requests {
		request.Params = t.relate(request.Params)
		related[i] = request
	}
	select {
	case reader := <-t.readers:
		answers, err := reader.Ask(ctx, related...)
		for i := range answers {
			answers[i] = wire.DeleteMeta(answers[i], wire.MetaRelatedTask)
		}
		return answers, err
	case <-t.ended:
		return nil, context.Canceled
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (t *task) countQuestion(change int) {
	t.mu.Lock()
	t.asking += change
	t.updated = time.Now()
	t.mu.Unlock()
	t.announce()
}

// askByPoll shows the questions in tasks/get until tasks/update answers them.
func (t *task) askByPoll(ctx context.Context, requests []call.Request) ([][]byte, error) {
	questions := make([]*taskQuestion, len(requests))
	t.mu.Lock()
	if t.questions == nil {
		t.questions, t.usedKeys = map[string]*taskQuestion{}, map[string]bool{}
	}
	for i, request := range requests {
		for t.usedKeys[request.Key] { // a key names one question for good
			request.Key += "-" + strconv.Itoa(len(t.usedKeys))
		}
		questions[i] = &taskQuestion{request, make(chan []byte, 1)}
		t.questions[request.Key], t.usedKeys[request.Key] = questions[i], true
	}
	t.updated = time.Now()
	t.mu.Unlock()

	answers := make([][]byte, len(questions))
	for i, q := range questions {
		defer t.takeQuestion(q.Key)
		select {
		case answers[i] = <-q.answer:
		case <-t.ended:
			return nil, context.Canceled
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return answers, nil
}

func (t *task) takeQuestion(key string) *taskQuestion {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.questions[key]
	delete(t.questions, key)
	return q
}

// Notify implements call.Caller. The modern revision has no stream left for it.
func (t *task) Notify(m wire.Message) {
	if !t.origin.modern() {
		m.Params = t.relate(m.Params)
		t.origin.Notify(m)
	}
}

// Capabilities implements call.Caller.
func (t *task) Capabilities() []byte { return t.origin.capabilities }

// AwaitTurn implements call.Caller: the call had its turn before it was a task.
func (*task) AwaitTurn(string) {}

// PassTurn implements call.Caller.
func (*task) PassTurn() {}
