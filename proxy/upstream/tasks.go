package upstream

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"spine/proxy/call"
	"spine/proxy/transport"
	"spine/proxy/wire"
)

const (
	defaultPollInterval = time.Second
	minPollInterval     = 20 * time.Millisecond
	maxPollInterval     = time.Minute
	// maxPollFailures is how many polls in a row may get no answer.
	maxPollFailures = 5
	cancelPatience  = time.Second
)

// callTool makes a call, and follows it to its result if it becomes a task.
func (c *conn) callTool(ctx context.Context, r Request) (wire.Message, error) {
	r.Params, r.asTask = c.withTaskParam(ctx, r), call.TaskOf(ctx) != nil
	response, err := c.request(ctx, r)
	if err == nil && c.modern() && !r.asTask && lacksTasks(response) { // so it has not run
		r.asTask = true
		response, err = c.request(ctx, r)
	}
	if err != nil {
		return response, err
	}
	if state := c.createdTask(r, response.Result); state != nil {
		return c.newFollower(ctx, r, response.ID, state).follow(ctx, state)
	}
	return response, nil
}

// withTaskParam asks a server of revision 2025-11-25 for a task, if the tool
// needs one, or allows one and the client would take it.
func (c *conn) withTaskParam(ctx context.Context, r Request) []byte {
	var support []byte
	if !c.modern() && bytes.Contains(r.Definition, []byte("taskSupport")) {
		support = wire.Get(r.Definition, "execution", "taskSupport")
	}
	wanted := wire.TextIs(support, "optional") && call.TaskOf(ctx) != nil && c.agreed.Load().Has("tasks", "requests", "tools", "call")
	switch {
	case !wanted && !wire.TextIs(support, "required"):
		return wire.Delete(r.Params, "task")
	case wire.IsObject(wire.Get(r.Params, "task")):
		return r.Params
	}
	return wire.Set(r.Params, "task", []byte("{}"))
}

func lacksTasks(response wire.Message) bool {
	return response.Error != nil && wire.Get(response.Error, "data", "requiredCapabilities", "extensions", wire.ExtensionTasks) != nil
}

// withTasks adds the tasks extension to a client's capabilities.
func withTasks(capabilities []byte) []byte {
	return wire.Set(capabilities, "extensions", wire.Set(wire.Get(capabilities, "extensions"), wire.ExtensionTasks, []byte("{}")))
}

// createdTask returns the task that a result stands for, or nil.
func (c *conn) createdTask(r Request, result []byte) (state []byte) {
	switch {
	case c.modern() && wire.TextIs(wire.Get(result, "resultType"), "task"):
		return result
	case !c.modern() && wire.Get(r.Params, "task") != nil && wire.Get(result, "task", "taskId") != nil:
		return wire.Get(result, "task")
	}
	return nil
}

// follower follows one task of a server. Its id never reaches a client.
type follower struct {
	conn    *conn
	id      []byte
	session *call.Session
	caller  call.Caller
	task    call.Task // nil while the client waits for the call

	requestID   []byte // of the call, which is its progress token at the server
	clientToken []byte
	changed     chan struct{}
	answered    map[string]bool // the keys of its input requests
}

func (c *conn) newFollower(ctx context.Context, r Request, requestID, state []byte) *follower {
	f := &follower{
		conn: c, id: wire.Get(state, "taskId"), session: r.Session, caller: r.Caller, task: call.TaskOf(ctx),
		requestID: requestID, clientToken: wire.Get(r.Params, "_meta", "progressToken"),
		changed: make(chan struct{}, 1), answered: map[string]bool{},
	}
	if f.task != nil {
		f.caller = f.task
	}
	return f
}

// follow returns the response that the call would have had without a task.
func (f *follower) follow(ctx context.Context, state []byte) (wire.Message, error) {
	c := f.conn
	// Open and never sent, it keeps a lazy or replaced server running.
	running := &pending{opening: true}
	if _, err := c.register(running); err == nil {
		defer c.fail(running, errIdle)
	}
	c.tasks.Store(wire.Text(f.id), f)
	defer c.tasks.CompareAndDelete(wire.Text(f.id), f)

	response, err := f.await(ctx, state)
	if err == nil {
		return response, nil
	}
	cancelling, cancel := context.WithTimeout(context.WithoutCancel(ctx), cancelPatience)
	defer cancel()
	_, _ = f.request(cancelling, "tasks/cancel", nil) // it may have ended by itself
	// Not wrapped, so that nothing takes it for a reason to call again.
	return wire.Message{}, errors.New("the call became a task, and " + err.Error())
}

func (f *follower) await(ctx context.Context, state []byte) (wire.Message, error) {
	f.report(state)
	for failures := 0; ; {
		response, err := f.request(ctx, "tasks/get", nil)
		if err == nil && response.Error == nil {
			state, failures = response.Result, 0
			f.report(state)
			response, err = f.advance(ctx, state)
		}
		switch {
		case err == nil && response.IsResponse():
			return response, nil
		case err != nil && (ctx.Err() != nil || !f.mayRecover(err) || failures == maxPollFailures):
			return wire.Message{}, err
		case err != nil:
			failures++
		}
		within(ctx, f.interval(state)<<failures, f.changed)
	}
}

// advance acts on a task's state, and returns its response once there is one.
func (f *follower) advance(ctx context.Context, state []byte) (response wire.Message, err error) {
	switch status := wire.Text(wire.Get(state, "status")); {
	case status == "working":
	case status == "cancelled":
		err = finalError{fmt.Errorf("the server cancelled it: %s", statusMessage(state))}
	case !f.conn.modern(): // the questions of input_required come while this waits
		response, err = f.request(ctx, "tasks/result", nil)
		response.Result = wire.DeleteMeta(response.Result, wire.MetaRelatedTask)
		if reason := wire.Text(wire.Get(state, "statusMessage")); status == "failed" && response.Error != nil && reason != "" {
			response.Error = withReason(response.Error, reason)
		}
	case status == "input_required":
		err = f.answer(ctx, wire.Get(state, "inputRequests"))
	case status == "completed" && wire.IsObject(wire.Get(state, "result")):
		response.Result = completeResult(wire.Get(state, "result"))
	case wire.IsObject(wire.Get(state, "error")):
		response.Error = wire.Get(state, "error")
	default:
		err = finalError{fmt.Errorf("it ended as %.40q with no result: %s", status, statusMessage(state))}
	}
	if response.Result != nil || response.Error != nil {
		response.ID = f.requestID
	}
	return response, err
}

// withReason adds why a task failed to an error that may only say that it has no result.
func withReason(rpcError []byte, reason string) []byte {
	message := wire.ErrorOf(rpcError).Message
	if strings.Contains(message, reason) {
		return rpcError
	}
	return wire.Set(rpcError, "message", wire.Quote(message+": "+reason))
}

// finalError is one that another poll would not mend.
type finalError struct{ error }

// mayRecover reports whether the task may still be there. One belongs to its
// process or session, where another task could come to have its id.
func (f *follower) mayRecover(err error) bool {
	_, final := errors.AsType[finalError](err)
	return !final && !errors.Is(err, transport.ErrSessionExpired) && (f.conn.ctx.Err() == nil || f.stateless())
}

func (f *follower) stateless() bool { return f.conn.modern() && !f.conn.server.onStdio() }

// answer puts the questions that are new to the client, and passes on its answers.
func (f *follower) answer(ctx context.Context, requests []byte) error {
	responses, err := f.conn.server.gatherInput(ctx, f.caller, requests, f.answered)
	if err != nil {
		return finalError{err}
	}
	if responses == nil {
		return nil
	}
	response, err := f.request(ctx, "tasks/update", wire.Set(nil, "inputResponses", responses))
	if err != nil {
		return err
	}
	if response.Error != nil {
		return finalError{fmt.Errorf("the server refused its input: %w", wire.ErrorOf(response.Error))}
	}
	for key := range wire.Members(responses) {
		f.answered[key] = true
	}
	wake(f.changed)
	return nil
}

func (f *follower) request(ctx context.Context, method string, params []byte) (wire.Message, error) {
	r := Request{Method: method, Params: wire.Set(params, "taskId", f.id), asTask: true}
	if method == "tasks/result" {
		r.Session, r.Caller = f.session, f.caller
	}
	if f.conn.ctx.Err() != nil && f.stateless() {
		return f.conn.server.Request(ctx, r)
	}
	return f.conn.request(ctx, r)
}

func (f *follower) report(state []byte) {
	if f.task != nil {
		f.task.Update(call.TaskStatus{
			Server: f.conn.server.Name, Message: wire.Text(wire.Get(state, "statusMessage")), PollInterval: f.interval(state),
			Cancelled: wire.TextIs(wire.Get(state, "status"), "cancelled"),
		})
	}
}

func statusMessage(state []byte) string {
	return cmp.Or(wire.Text(wire.Get(state, "statusMessage")), "it gave no reason")
}

func (f *follower) interval(state []byte) time.Duration {
	key := "pollInterval"
	if f.conn.modern() {
		key = "pollIntervalMs"
	}
	milliseconds, err := strconv.ParseFloat(string(wire.Get(state, key)), 64)
	if err != nil {
		return defaultPollInterval
	}
	return max(time.Duration(min(milliseconds, float64(maxPollInterval.Milliseconds())))*time.Millisecond, minPollInterval)
}

// followers holds a connection's by the id of their task.
type followers struct{ sync.Map }

// of returns the follower of the task that a message names, or nil.
func (t *followers) of(params []byte) *follower {
	id := wire.TaskID(params)
	if id == nil {
		return nil
	}
	found, _ := t.Load(wire.Text(id))
	f, _ := found.(*follower)
	return f
}

// notifiedOfTask takes a notification that is about a task, and reports whether m was one.
func (c *conn) notifiedOfTask(m wire.Message) bool {
	f := c.tasks.of(m.Params)
	switch {
	case m.Method == "notifications/tasks/status" || m.Method == "notifications/tasks":
		if f != nil {
			wake(f.changed)
		}
		return true
	case m.Method == "notifications/progress":
		return c.taskProgressed(m)
	case m.Method != "notifications/message" || wire.Get(m.Params, "_meta", wire.MetaRelatedTask) == nil:
		return false
	case f != nil:
		m.Params = wire.DeleteMeta(m.Params, wire.MetaRelatedTask)
		f.caller.Notify(m)
	}
	return true
}

func (c *conn) taskProgressed(m wire.Message) (ours bool) {
	token := wire.Number(wire.Get(m.Params, "progressToken"))
	for _, value := range c.tasks.Range {
		f := value.(*follower)
		if wire.Number(f.requestID) == token && f.clientToken != nil {
			m.Params = wire.Set(wire.DeleteMeta(m.Params, wire.MetaRelatedTask), "progressToken", f.clientToken)
			f.caller.Notify(m)
			return true
		}
	}
	return false
}

// relayForTask puts a task's question to its client. While that is open, the
// calls that wait for the task do not time out.
func (c *conn) relayForTask(ctx context.Context, m wire.Message, f *follower, candidates []*pending) ([]byte, error) {
	var own []*pending
	for _, p := range candidates {
		if p.caller == f.caller {
			own = append(own, p)
		}
	}
	defer c.stopClocks(own)()
	defer wake(f.changed)
	m.Params = wire.DeleteMeta(m.Params, wire.MetaRelatedTask)
	return c.put(ctx, m, f.caller)
}
