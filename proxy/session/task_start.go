package session

import (
	"context"
	"slices"

	"spine/proxy/call"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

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
		defer recoverAsError(&err)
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
