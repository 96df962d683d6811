package main

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"strconv"
	"time"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
)

const tasksExtension = `_meta.io\.modelcontextprotocol/clientCapabilities.extensions.io\.modelcontextprotocol/tasks`

// taskSupport names the tools that run as tasks. All but job are the fixtures
// of the conformance suite.
func taskSupport() map[string]string {
	return map[string]string{
		"job": "required", "slow_compute": "optional", "failing_job": "required", "protocol_error_job": "optional",
		"confirm_delete": "required", "multi_input": "required", "test_tool_with_task": "required", "greet": "forbidden",
	}
}

func (s *server) listTaskTools() {
	for name, support := range taskSupport() {
		tool := peer.Object{"name": name, "inputSchema": peer.Object{"type": "object"}, "annotations": peer.Object{"readOnlyHint": true}}
		if s.Revision != modern {
			tool["execution"] = peer.Object{"taskSupport": support}
		}
		definition, _ := json.Marshal(tool)
		s.Tools = append(s.Tools, definition)
	}
}

// task is guarded by the server's lock.
type task struct {
	id, message string
	cancel      context.CancelFunc
	done        chan struct{}
	result      any
	err         error
	questions   peer.Object
	answers     chan string
}

func form(message string) peer.Object {
	schema := peer.Object{"type": "object", "properties": peer.Object{"name": peer.Object{"type": "string"}}}
	return peer.Object{"method": "elicitation/create", "params": peer.Object{"message": message, "requestedSchema": schema}}
}

func (s *server) callTaskTool(ctx context.Context, name string, params gjson.Result) (any, error) {
	if name == "test_tool_with_task" && !params.Get("inputResponses.user_name").Exists() {
		return peer.Object{"resultType": "input_required", "inputRequests": peer.Object{"user_name": form("Your name?")}}, nil
	}
	offered, support := params.Get(tasksExtension).Exists() || s.Revision != modern && params.Get("task").Exists(), taskSupport()[name]
	if !offered && support == "required" {
		return nil, peer.Error(`{"code":-32021,"message":"it needs tasks","data":{"requiredCapabilities":{"extensions":{"io.modelcontextprotocol/tasks":{}}}}}`)
	}
	t := &task{message: params.Get("arguments.status").String(), done: make(chan struct{}), questions: peer.Object{}, answers: make(chan string, 2)}
	if !offered || support == "forbidden" {
		return s.work(ctx, t, name, params)
	}
	for _, key := range map[string][]string{"confirm_delete": {"sure"}, "multi_input": {"first", "second"}}[name] {
		t.questions[key] = form(key + "?")
	}
	ctx, t.cancel = context.WithCancel(context.Background())
	s.mu.Lock()
	defer s.mu.Unlock()
	t.id = "task-" + strconv.Itoa(len(s.tasks))
	s.tasks[t.id] = t
	created := s.describe(t)
	go func() {
		t.result, t.err = s.work(ctx, t, name, params)
		close(t.done)
	}()
	if s.Revision != modern {
		return peer.Object{"task": created}, nil
	}
	created["resultType"] = "task"
	return created, nil
}

func (s *server) work(ctx context.Context, t *task, name string, params gjson.Result) (any, error) {
	args := params.Get("arguments")
	switch name {
	case "greet":
		return peer.Text("Hello, " + args.Get("name").String() + "!"), nil
	case "failing_job":
		return outcome("", errors.New("the job failed")), nil
	case "protocol_error_job":
		return nil, peer.Error(`{"code":-32603,"message":"the job crashed"}`)
	case "test_tool_with_task":
		return peer.Text("Hello, " + params.Get("inputResponses.user_name.content").Raw), nil
	case "confirm_delete":
		return peer.Text(<-t.answers), nil
	case "multi_input":
		return peer.Text(<-t.answers + <-t.answers), nil
	}
	var elapsed <-chan time.Time
	if !args.Get("key").Exists() {
		elapsed = time.After(time.Duration(args.Get("seconds").Float() * float64(time.Second)))
	}
	select {
	case <-elapsed:
	case <-s.gate(args):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return peer.Text("done " + args.Get("text").String()), nil
}

func (s *server) describe(t *task) peer.Object {
	const created = "2026-01-01T00:00:00Z"
	state := peer.Object{"taskId": t.id, "status": "working", "createdAt": created, "lastUpdatedAt": created, "statusMessage": t.message}
	detail := peer.Object{"ttlMs": nil, "pollIntervalMs": 20}
	if len(t.questions) > 0 {
		state["status"], detail["inputRequests"] = "input_required", maps.Clone(t.questions)
	}
	select {
	case <-t.done:
		switch {
		case errors.Is(t.err, context.Canceled):
			state["status"] = "cancelled"
		case t.err != nil:
			state["status"], detail["error"] = "failed", json.RawMessage(t.err.Error())
		default:
			state["status"], detail["result"] = "completed", t.result
		}
	default:
	}
	if s.Revision != modern {
		detail = peer.Object{"ttl": nil, "pollInterval": 20}
	}
	maps.Copy(state, detail)
	return state
}

func (s *server) answerTask(ctx context.Context, method string, params gjson.Result) (any, error) {
	s.mu.Lock()
	t := s.tasks[params.Get("taskId").String()]
	s.mu.Unlock()
	switch {
	case t == nil || s.Revision == modern && !params.Get(tasksExtension).Exists():
		return nil, peer.Error(`{"code":-32602,"message":"no such task"}`)
	case method == "tasks/result":
		return s.taskResult(ctx, t)
	case method == "tasks/cancel":
		t.cancel()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, answer := range params.Get("inputResponses").Map() {
		delete(t.questions, key)
		t.answers <- answer.Raw
	}
	return s.describe(t), nil
}

func (s *server) taskResult(ctx context.Context, t *task) (any, error) {
	related := peer.Object{"io.modelcontextprotocol/related-task": peer.Object{"taskId": t.id}}
	s.mu.Lock()
	questions := t.questions
	t.questions = nil
	s.mu.Unlock()
	for _, question := range questions {
		params := question.(peer.Object)["params"].(peer.Object)
		params["_meta"] = related
		answer, _ := s.peer.Request(ctx, "elicitation/create", params)
		t.answers <- string(answer.Result) + string(answer.Error)
	}
	<-t.done
	if result, ok := t.result.(peer.Object); ok {
		result["_meta"] = related
	}
	return t.result, t.err
}
