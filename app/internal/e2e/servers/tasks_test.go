package servers_test

import (
	"context"
	"testing"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// taskClient takes tasks in the manner of its revision.
type taskClient struct {
	*harness.Client
	t      *testing.T
	modern bool
}

func startTaskClient(t *testing.T, home *harness.Home, revision string) taskClient {
	c := taskClient{home.Start(), t, revision == modern}
	if !c.modern {
		c.Answer(answerForms)
		c.Initialize(handshake, object{"elicitation": object{}})
	}
	return c
}

func answerForms(context.Context, peer.Message) (any, error) {
	return object{"action": "accept", "content": object{"name": "Ada"}}, nil
}

func (c taskClient) do(method string, params object) harness.Reply {
	if c.modern {
		params = harness.Modern(object{"elicitation": object{}, "extensions": object{"io.modelcontextprotocol/tasks": object{}}}, params)
	}
	return c.Do(method, params)
}

func (c taskClient) start(tool string, args object) (id string) {
	c.t.Helper()
	reply := c.do("tools/call", object{"name": tool, "arguments": args, "task": object{}})
	id = reply.Get("result.taskId").Str + reply.Get("result.task.taskId").Str
	if id == "" {
		c.t.Fatalf("%s gave no task: %s", tool, reply)
	}
	return id
}

func (c taskClient) await(id, status string) (state harness.Reply) {
	c.t.Helper()
	wait.Until(c.t, "a task that is "+status, func() bool {
		state = c.do("tasks/get", object{"taskId": id})
		return state.Get("result.status").Str == status
	})
	return state
}

func (c taskClient) result(id, status string) harness.Reply {
	c.t.Helper()
	state := c.await(id, status)
	if c.modern {
		return state
	}
	return c.do("tasks/result", object{"taskId": id})
}

func eachPair(t *testing.T, test func(t *testing.T, home *harness.Home, client taskClient)) {
	t.Parallel()
	for _, server := range []string{handshake, modern} {
		for _, client := range []string{handshake, modern} {
			t.Run("server "+server+", client "+client, func(t *testing.T) {
				t.Parallel()
				home := harness.NewHome(t)
				home.Config(home.Mock("jobs", mock.Script{Revision: server, Tasks: true}))
				test(t, home, startTaskClient(t, home, client))
			})
		}
	}
}

func TestResultOfATaskPassesTheGuards(t *testing.T) {
	eachPair(t, func(t *testing.T, home *harness.Home, client taskClient) {
		id := client.start("job", object{"key": "k", "text": secret, "status": "using " + secret})
		working := client.await(id, "working")
		harness.WantIn(t, working, "using ")
		lacks(t, working, secret, "task-0")

		client.do("tools/call", object{"name": "release", "arguments": object{"key": "k"}})
		result := client.result(id, "completed")
		harness.WantIn(t, result, "done SPINE_SECRET")
		lacks(t, result, secret, "task-0")
		wait.Until(t, "its row, with its tokens", func() bool {
			var rows int
			_ = home.DB().QueryRow(`SELECT count(*) FROM events WHERE tool_name = 'job' AND outcome = 'ok' AND tokens > 0`).Scan(&rows)
			return rows == 1
		})
		harness.WantIn(t, client.do("tasks/get", object{"taskId": "task-0"}), "-32602")
	})
}

func TestTaskAsksAndFails(t *testing.T) {
	eachPair(t, func(t *testing.T, _ *harness.Home, client taskClient) {
		id := client.start("confirm_delete", object{})
		asking := client.await(id, "input_required")
		if client.modern {
			key := asking.Get("result.inputRequests.@keys.0").Str
			client.do("tasks/update", object{"taskId": id, "inputResponses": object{key: object{"action": "accept", "content": object{"name": "Ada"}}}})
		} else {
			client.do("tasks/result", object{"taskId": id})
			harness.WantIn(t, client.Heard("elicitation/create"), id)
		}
		harness.WantIn(t, client.result(id, "completed"), "Ada")
		harness.WantIn(t, client.result(client.start("protocol_error_job", object{}), "failed"), "the job crashed")
	})
}

func TestCancellingReachesTheServer(t *testing.T) {
	eachPair(t, func(t *testing.T, home *harness.Home, client taskClient) {
		id := client.start("job", object{"key": "never"})
		client.do("tasks/cancel", object{"taskId": id})
		client.await(id, "cancelled")
		wait.Until(t, "the server's cancellation", func() bool { return len(home.Received("jobs", "tasks/cancel", "task-0")) == 1 })
	})
}

func TestClientWithoutTasksWaitsForTheResult(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{handshake, modern} {
		home := harness.NewHome(t)
		client := home.Config(home.Mock("jobs", mock.Script{Revision: revision, Tasks: true}), "timeout_seconds = 60\nlazy = true").Start()
		client.Answer(answerForms)
		client.Initialize("2025-06-18", object{"elicitation": object{}})
		lacks(t, client.Do("tools/list", nil), `"required"}`)
		harness.WantIn(t, client.Call("job", object{"text": "at last"}).Text(), "done at last")
		harness.WantIn(t, client.Call("multi_input", nil).Text(), "Ada")
		harness.WantIn(t, client.Call("failing_job", nil), "the job failed", `"isError":true`)
		lacks(t, client.Call("job", nil), "task-")

		await, _ := client.Begin("job", object{"key": "never"})
		wait.Until(t, "the task", func() bool { return len(home.Received("jobs", "tasks/get", "task-4")) > 0 })
		client.Call("crash", nil)
		harness.WantIn(t, await(), "became a task", `"isError":true`)
		if calls := home.Received("jobs", `"never"`, "task"); len(calls) != 1 {
			t.Errorf("the call was sent as a task %d times", len(calls))
		}
	}
}

func TestTasksOfTwoServersStayApart(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Config(home.Mock("a", mock.Script{Tasks: true}), home.Mock("b", mock.Script{Tasks: true}))
	client := startTaskClient(t, home, handshake)
	first, second := client.start("a__job", object{"text": "by a"}), client.start("b__job", object{"text": "by b"})
	harness.WantIn(t, client.result(first, "completed"), "by a")
	harness.WantIn(t, client.result(second, "completed"), "by b")
	harness.WantIn(t, client.do("tasks/list", object{}), first, second)
}

// The inner spine insists on the headers that the extension prescribes.
func TestTaskOfARemoteServer(t *testing.T) {
	t.Parallel()
	inner := harness.NewHome(t)
	url := inner.Config(inner.Mock("jobs", mock.Script{Tasks: true})).Listen("--no-auth").URL
	for _, revision := range []string{handshake, modern} {
		client := startTaskClient(t, harness.NewHome(t).Config("[[servers]]\nname = 'remote'\nurl = '"+url+"'"), revision)
		harness.WantIn(t, client.result(client.start("job", object{"text": "far away", "seconds": 0.1}), "completed"), "done far away")
	}
}

func TestALazyServerOutlastsItsTask(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	client := home.Config(home.Mock("jobs", mock.Script{Tasks: true}), "lazy = true\nidle_seconds = 0.01").Serve()
	harness.WantIn(t, client.Call("job", object{"seconds": 0.3}).Text(), "done")
}
