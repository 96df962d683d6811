package sharing

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/wait"
)

func eachEra(t *testing.T, script mock.Script, test func(t *testing.T, d desk)) {
	t.Parallel()
	for _, revision := range []string{handshake, modern} {
		t.Run(revision, func(t *testing.T) {
			script := script
			script.Revision = revision
			test(t, newDesk(t, script, shareAll+"\n[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0"))
		})
	}
}

func (d desk) wantOneCopy() {
	d.t.Helper()
	if d.starts() != 1 {
		d.t.Errorf("%d copies were started", d.starts())
	}
}

// signing answers each form with the window's name and the question.
func signing(name string) peer.Handler {
	return func(_ context.Context, m peer.Message) (any, error) {
		return object{"action": "accept", "content": object{"by": name + " answers " + gjson.GetBytes(m.Params, "message").Str}}, nil
	}
}

func TestAnswersProgressAndQuestionsReachTheirOwnWindow(t *testing.T) {
	eachEra(t, mock.Script{}, func(t *testing.T, d desk) {
		var all sync.WaitGroup
		for i, revision := range []string{handshake, handshake, modern} {
			name := fmt.Sprint("window", i)
			w := d.start("shop").can("elicitation", signing(name)).greet(revision)
			w.pid()
			defer func() {
				if heard := w.Heard("notifications/progress"); !w.modern && len(heard) != 10*(i+1) || len(w.Heard(`"progressToken":"`+name)) != len(heard) {
					t.Errorf("%s heard %v", name, heard)
				}
			}()
			all.Go(func() {
				for range 10 {
					if reply := w.call("echo", object{"from": name}); !strings.Contains(reply.Text(), name) {
						t.Errorf("%s got %s", name, reply)
					}
					w.do("tools/call", object{"name": "progress", "arguments": object{"steps": i + 1}, "_meta": object{"progressToken": name}})
					form := object{"message": name, "requestedSchema": object{"type": "object", "properties": object{}}}
					reply := w.call("ask", object{"method": "elicitation/create", "params": form})
					if !strings.Contains(reply.Text(), name+" answers "+name) {
						t.Errorf("%s got %s", name, reply)
					}
				}
			})
		}
		all.Wait()
		d.wantOneCopy()
	})
}

func TestALogLineReachesItsCallerOrNobody(t *testing.T) {
	eachEra(t, mock.Script{}, func(t *testing.T, d desk) {
		a, b := d.open("shop"), d.open("blog")
		log := func(text string) {
			a.call("notify", object{"method": "notifications/message", "params": object{"level": "error", "data": text}})
		}
		b.pid()
		log("a's own")
		a.Await("a's own")
		await, _ := b.Begin("wait", object{"key": "turn"})
		d.awaitReceived(1, "turn")
		log("whose?")
		a.call("release", object{"key": "turn"})
		await()
		if heard := append(b.Heard("notifications/message"), a.Heard("whose?")...); len(heard) > 0 {
			t.Errorf("a guess: %v", heard)
		}
	})
}

func TestACancellationEndsOnlyItsOwnCall(t *testing.T) {
	eachEra(t, mock.Script{}, func(t *testing.T, d desk) {
		a, b := d.open("shop"), d.open("blog")
		_, cancel := a.Begin("wait", object{"key": "turn-a"})
		await, _ := b.Begin("wait", object{"key": "turn-b"})
		d.awaitReceived(2, "turn-")
		cancel()
		d.awaitReceived(1, `"requestId":`+gjson.Get(d.Received("one", "turn-a")[0], "id").Raw)
		a.call("release", object{"key": "turn-b"})
		if reply := await(); reply.Failed() || len(d.Received("one", "notifications/cancelled")) != 1 {
			t.Errorf("%s, after %v", reply, d.Received("one", "notifications/cancelled"))
		}
	})
}

func TestUpdatesReachTheirSubscribersAndListChangesAll(t *testing.T) {
	eachEra(t, mock.Script{Resources: map[string]string{"note://a": "", "note://both": ""}}, func(t *testing.T, d desk) {
		a, b := d.open("shop"), d.open("blog")
		a.Do("resources/subscribe", object{"uri": "note://a"})
		a.Do("resources/subscribe", object{"uri": "note://both"})
		b.Do("resources/subscribe", object{"uri": "note://both"})
		a.Do("resources/unsubscribe", object{"uri": "note://both"})
		for _, uri := range []string{"note://both", "note://a", "note://both/part"} {
			b.call("notify", object{"method": "notifications/resources/updated", "params": object{"uri": uri}})
		}
		a.Await("note://a")
		b.Await("note://both/part")
		if strays := append(a.Heard("note://both"), b.Heard("note://a")...); len(strays) > 0 || len(d.Received("one", "unsubscribe")) > 0 {
			t.Errorf("%v, and the server got %v", strays, d.Received("one", "subscri"))
		}
		b.call("add_tool", object{"definition": mock.Tool("novel")})
		a.AwaitTool("novel")
		d.wantOneCopy()
	})
}

func TestTasksStayWithTheirWindowAndEndWithIt(t *testing.T) {
	eachEra(t, mock.Script{Tasks: true}, func(t *testing.T, d desk) {
		a := d.start("shop").can("elicitation", signing("a")).greet(handshake)
		b := d.start("blog").can("elicitation", signing("b")).greet(handshake)
		await, _ := a.Begin("job", object{"key": "first", "text": "for a"})
		d.awaitReceived(1, "tasks/get")
		if reply := b.call("confirm_delete", object{}); !strings.Contains(reply.Text(), "b answers") {
			t.Errorf("b's task gave %s", reply)
		}
		b.call("release", object{"key": "first"})
		if reply := await(); !strings.Contains(reply.Text(), "done for a") || len(a.Heard("elicitation")) > 0 {
			t.Errorf("a's task gave %s", reply)
		}
		a.Begin("job", object{"key": "never"})
		d.awaitReceived(1, "tasks/get", "task-2")
		_ = a.Process.Kill()
		d.awaitReceived(1, "tasks/cancel", "task-2")
		d.wantOneCopy()
	})
}

func TestGuardsAndApprovalsStayWithEachWindow(t *testing.T) {
	d := newDesk(t, mock.Script{}, shareAll+"\n[[security.tools]]\npattern = 'echo'\nrequire_confirmation = true")
	a, b := d.open("shop"), d.open("blog")
	for _, w := range []*window{a, b} {
		await, _ := w.Begin("echo", object{})
		d.decide(ipc.DecisionSession)
		await()
		if reply := w.call("echo", object{}); reply.Failed() {
			t.Error(reply)
		}
	}
	d.wantOneCopy()
}

// decide waits for a hold, decides it, and returns it.
func (d desk) decide(decision string) (hold ipc.Hold) {
	d.t.Helper()
	wait.Until(d.t, "a hold", func() bool {
		for _, proxy := range d.bus().Look(d.t.Context()) {
			if len(proxy.Holds) > 0 {
				hold = proxy.Holds[0]
				return d.bus().Do(d.t.Context(), proxy.ID, ipc.Command{Action: ipc.ActionDecide, Hold: hold.ID, Decision: decision}) == nil
			}
		}
		return false
	})
	return hold
}
