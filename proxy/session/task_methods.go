package session

import (
	"context"

	"spine/proxy/catalog"
	"spine/proxy/wire"
)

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
