package session

import (
	"context"
	"slices"
	"sync"

	"spine/proxy/call"
	"spine/proxy/catalog"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

const maxTasks = 1024

// taskTable holds a session's tasks, oldest first.
type taskTable struct {
	mu    sync.Mutex
	tasks []*task
}

// add makes room by dropping the oldest task that has ended. Those that run
// are bounded by hasRoom.
func (table *taskTable) add(t *task) {
	table.mu.Lock()
	defer table.mu.Unlock()
	if i := slices.IndexFunc(table.tasks, hasEnded); i >= 0 && len(table.tasks) >= maxTasks {
		table.tasks = slices.Delete(table.tasks, i, i+1)
	}
	table.tasks = append(table.tasks, t)
}

func (table *taskTable) hasRoom() bool {
	table.mu.Lock()
	defer table.mu.Unlock()
	return len(table.tasks) < maxTasks || slices.ContainsFunc(table.tasks, hasEnded)
}

func (table *taskTable) all() []*task {
	table.mu.Lock()
	defer table.mu.Unlock()
	return slices.Clone(table.tasks)
}

func (table *taskTable) find(id string) *task {
	table.mu.Lock()
	defer table.mu.Unlock()
	if i := slices.IndexFunc(table.tasks, func(t *task) bool { return t.id == id }); i >= 0 {
		return table.tasks[i]
	}
	return nil
}

// remover returns a function that removes a task, and does not keep its result alive.
func (table *taskTable) remover(id string) func() {
	return func() {
		table.mu.Lock()
		defer table.mu.Unlock()
		table.tasks = slices.DeleteFunc(table.tasks, func(t *task) bool { return t.id == id })
	}
}

// clear frees the results at once, which would otherwise wait for their removers.
func (table *taskTable) clear() {
	table.mu.Lock()
	defer table.mu.Unlock()
	table.tasks = nil
}

func hasEnded(t *task) bool {
	select {
	case <-t.ended:
		return true
	default:
		return false
	}
}

// hasTasks reports whether a server has tasks, in either revision.
func hasTasks(s *upstream.Server) bool {
	return s.Catalog().Has("tasks", "requests", "tools", "call") || s.Catalog().Has("extensions", wire.ExtensionTasks)
}

// withTasks offers tasks in the client's revision, if any server may have them.
func (r *request) withTasks(capabilities []byte, servers []*upstream.Server) []byte {
	switch {
	case !slices.ContainsFunc(servers, func(s *upstream.Server) bool { return unknown(s) || hasTasks(s) }):
	case r.modern():
		return wire.Set(capabilities, "extensions", wire.Set(wire.Get(capabilities, "extensions"), wire.ExtensionTasks, []byte("{}")))
	case r.revision == wire.RevisionHandshake:
		return wire.Set(capabilities, "tasks", []byte(`{"list":{},"cancel":{},"requests":{"tools":{"call":{}}}}`))
	}
	return capabilities
}

func (r *request) hasTasksExtension() bool {
	return wire.Get(r.capabilities, "extensions", wire.ExtensionTasks) != nil
}

// takesTask reports whether a modern call may be answered with a task.
func (r *request) takesTask() bool {
	return r.Method == string(call.KindTool) && r.hasTasksExtension() && r.session.tasks.hasRoom()
}

// asksForTask reports whether a call of revision 2025-11-25 must be answered with a task.
func (r *request) asksForTask(ctx context.Context) bool {
	if r.Method != string(call.KindTool) || r.revision != wire.RevisionHandshake || !wire.IsObject(wire.Get(r.Params, "task")) {
		return false
	}
	entry := r.session.find(ctx, r.as, wire.Text(wire.Get(r.Params, "name")))
	if entry == nil {
		return false
	}
	if server := r.session.hub.Pool.Server(entry.Server); server != nil && server.Catalog().Has("extensions", wire.ExtensionTasks) {
		return true // such a server marks no tool
	}
	support := wire.Get(entry.Definition, "execution", "taskSupport")
	return support != nil && !wire.TextIs(support, "forbidden")
}

// callAsTask answers once the server has made a task, so that a hold or a bad
// request goes as for any call. A result that comes first makes a task that has ended.
func (r *request) callAsTask(ctx context.Context) (wire.Message, error) {
	if !r.session.tasks.hasRoom() {
		return wire.Message{}, wire.Errorf(wire.CodeInvalidRequest, "this session already has %d tasks running", maxTasks)
	}
	running, cancel := context.WithCancel(r.session.ctx)
	t, done := r.newTask(cancel), make(chan struct{})
	var response wire.Message
	var err error
	go func() {
		defer close(done)
		defer contain(&err)
		response, err = r.call(call.WithTask(running, t), r)
	}()
	select {
	case <-t.started:
		go func() {
			<-done
			t.finish(response, err)
		}()
	case <-done:
		if err != nil || response.Error != nil && !t.hasStarted() {
			cancel()
			return response, err
		}
		t.finish(response, nil)
	case <-ctx.Done():
		cancel()
		<-done
		return wire.Message{}, ctx.Err()
	}
	r.session.tasks.add(t)
	return wire.Message{Result: wire.Set(nil, "task", t.describe())}, nil
}

func (t *task) hasStarted() bool { return t.server() != "" }

func (t *task) server() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.status.Server
}

// handOver answers a modern call with its task, and lets the call go on.
func (r *request) handOver(p *parkedCall) wire.Message {
	p.current.Store(nil)
	r.session.tasks.add(p.task)
	created := wire.Set(p.task.describe(), "resultType", []byte(`"task"`))
	go func() {
		<-p.done
		p.task.finish(p.response, p.err)
	}()
	return wire.Message{Result: created}
}

// taskStarted never fires for a call that cannot become a task.
func (p *parkedCall) taskStarted() <-chan struct{} {
	if p.task == nil {
		return nil
	}
	return p.task.started
}

// isTaskMethod reports whether r is a method of tasks in its own revision.
func (r *request) isTaskMethod() bool {
	switch r.Method {
	case "tasks/get", "tasks/cancel":
		return r.revision >= wire.RevisionHandshake
	case "tasks/result", "tasks/list":
		return r.revision == wire.RevisionHandshake
	case "tasks/update":
		return r.modern()
	}
	return false
}

func (r *request) answerTask(ctx context.Context) (wire.Message, error) {
	if r.modern() && !r.hasTasksExtension() {
		err := wire.Errorf(wire.CodeMissingCapability, "%s needs the extension %s", r.Method, wire.ExtensionTasks)
		err.Data = wire.Marshal(wire.Object{"requiredCapabilities": wire.Object{"extensions": wire.Object{wire.ExtensionTasks: wire.Object{}}}})
		return wire.Message{}, err
	}
	if r.Method == "tasks/list" {
		return r.listTasks(), nil
	}
	id, err := r.text("taskId")
	if err != nil {
		return wire.Message{}, err
	}
	t := r.session.tasks.find(id)
	if t == nil || !r.sees(t) {
		return wire.Message{}, wire.Errorf(wire.CodeInvalidParams, "this session has no task %s; it may have expired", shorten(id))
	}
	switch {
	case r.Method == "tasks/cancel":
		return r.cancelTask(t)
	case r.Method == "tasks/result":
		return r.awaitTask(ctx, t)
	case r.Method == "tasks/update":
		t.answer(wire.Get(r.Params, "inputResponses"))
		return emptyResult, nil
	case r.modern():
		return wire.Message{Result: t.detail()}, nil
	}
	return wire.Message{Result: t.describe()}, nil
}

// sees reports whether the client may still use the task's server.
func (r *request) sees(t *task) bool {
	return t.origin.modern() == r.modern() && (!t.hasStarted() || catalog.Sees(r.session.hub.Config(), r.as, t.server()))
}

func (r *request) listTasks() wire.Message {
	var described [][]byte
	for _, t := range r.session.tasks.all() {
		if r.sees(t) {
			described = append(described, t.describe())
		}
	}
	return wire.Message{Result: wire.Set(nil, "tasks", wire.Array(described...))}
}

func (r *request) cancelTask(t *task) (wire.Message, error) {
	wasRunning := t.end(taskCancelled, wire.Errorf(wire.CodeInternal, "the task was cancelled").Reply(nil))
	switch {
	case r.modern():
		return emptyResult, nil
	case !wasRunning:
		return wire.Message{}, wire.Errorf(wire.CodeInvalidParams, "the task has already ended")
	}
	return wire.Message{Result: t.describe()}, nil
}

// awaitTask answers tasks/result, and carries the task's questions meanwhile.
func (r *request) awaitTask(ctx context.Context, t *task) (wire.Message, error) {
	for {
		select {
		case t.readers <- r:
		case <-ctx.Done():
			return wire.Message{}, ctx.Err()
		case <-t.ended:
			response := t.response
			if response.Result != nil {
				response.Result = t.relate(response.Result)
			}
			return response, nil
		}
	}
}

// answer takes a modern client's answers, and ignores those to no open question.
func (t *task) answer(responses []byte) {
	for key, answer := range wire.Members(responses) {
		if !wire.IsObject(answer) {
			continue
		}
		if q := t.takeQuestion(key); q != nil {
			q.answer <- answer
		}
	}
}
