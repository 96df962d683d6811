package host

import (
	"bytes"

	"spine/proxy/wire"
)

// noteTask remembers whose task a call has become, if it has.
func (h *host) noteTask(r *request, result []byte) {
	if h.hello != nil && !bytes.Contains(r.Params, []byte(`"task"`)) {
		return
	}
	id := wire.Get(result, "task", "taskId")
	if h.hello == nil && wire.TextIs(wire.Get(result, "resultType"), "task") {
		id = wire.Get(result, "taskId")
	}
	if id != nil {
		h.tasks[wire.Text(id)] = r
	}
}

// taskOf returns the call behind the task that a message names, or nil.
func (h *host) taskOf(params []byte) *request {
	if len(h.tasks) == 0 {
		return nil
	}
	return h.tasks[wire.Text(wire.TaskID(params))]
}

// taskFrom returns the call with this id if it lives on as a task, or nil.
func (h *host) taskFrom(id int64) *request {
	for _, r := range h.tasks {
		if r.id == id {
			return r
		}
	}
	return nil
}

// followTask sends a request about a task, and forgets the task at its end.
func (h *host) followTask(r *request) {
	id := wire.Text(wire.Get(r.Params, "taskId"))
	r.done = func(response wire.Message) {
		status := wire.Text(wire.Get(response.Result, "status"))
		over := status == "cancelled" || h.hello == nil && (status == "completed" || status == "failed")
		if over || r.Method == "tasks/result" || r.Method == "tasks/cancel" {
			delete(h.tasks, id)
		}
	}
	h.forward(r)
}

func (h *host) cancelTasks(w *window) {
	for id, r := range h.tasks {
		if r.window != w {
			continue
		}
		delete(h.tasks, id)
		h.recent.Note(w, r.id, true)
		params := wire.Set(nil, "taskId", wire.Quote(id))
		if h.hello == nil {
			params = wire.Set(params, "_meta", wire.Delete(wire.Get(r.Params, "_meta"), "progressToken"))
		}
		h.own("tasks/cancel", params).done = func(wire.Message) { h.recent.Answered(r.id) }
	}
}
