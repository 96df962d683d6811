package session

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
	"spine/store/event"
	"spine/testdata/wait"
)

const (
	greet      = `"method":"tools/call","params":{"name":"greet"}`
	modernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}}`
	accepted   = `{"action":"accept","content":{"name":"ada"}}`
)

// askName answers a call with what the client puts into a form.
func askName(ctx context.Context, c *call.Call) *call.Result {
	form := []byte(`{"message":"Who?","requestedSchema":{"type":"object","properties":{"name":{"type":"string"}}}}`)
	answers, err := c.Caller.Ask(ctx, call.Request{Key: "who", Method: "elicitation/create", Params: form})
	if err != nil {
		return c.Fail(event.OutcomeFailed, "%v", err)
	}
	return call.Text(wire.Text(wire.Get(answers[0], "content", "name")))
}

// blocking returns a chain that reports each call, and ends it only when it is cancelled.
func blocking() (call.Handler, <-chan *call.Call) {
	calls := make(chan *call.Call, 2)
	return func(ctx context.Context, c *call.Call) *call.Result {
		calls <- c
		<-ctx.Done()
		return c.Fail(event.OutcomeCancelled, "cancelled")
	}, calls
}

func textOf(m wire.Message) string {
	return calltest.Text(&call.Result{Body: m.Result, Error: m.Error})
}

func TestBadRequestsNeverReachTheChain(t *testing.T) {
	c := initialized(t, newHub(t, false, func(context.Context, *call.Call) *call.Result { return call.Text("reached") }))
	for members, want := range map[string]string{
		greet: "reached",
		`"method":"tools/call","params":{"name":"great"}`:                "The nearest is greet",
		`"method":"tools/call","params":{"name":7}`:                      "needs name, a string",
		`"method":"tools/call","params":{"name":"greet","arguments":[]}`: "arguments must be an object",
		`"method":"prompts/get","params":{"name":"greet"}`:               "Unknown prompt",
		`"method":"vendor/run"`:                                          "Method not found",
	} {
		if answer := c.ask(`"id":"a",` + members); string(answer.ID) != `"a"` || !strings.Contains(textOf(answer), want) {
			t.Errorf("%s: got %q for id %s, want %q", members, textOf(answer), answer.ID, want)
		}
	}
}

func TestAnOlderClientIsAskedDirectly(t *testing.T) {
	c := initialized(t, newHub(t, false, askName))
	question := c.ask(`"id":1,` + greet)
	if question.Method != "elicitation/create" {
		t.Fatalf("got %+v", question)
	}
	if got := textOf(c.ask(fmt.Sprintf(`"id":%s,"result":%s`, question.ID, accepted))); got != "ada" {
		t.Errorf("got %q", got)
	}
}

func TestAModernClientsCallIsParkedAndResumesOnce(t *testing.T) {
	c := open(t, newHub(t, false, askName))
	parked := c.ask(`"id":1,"method":"tools/call","params":{"name":"greet",` + modernMeta + `}`)
	var key string
	for key = range wire.Members(wire.Get(parked.Result, "inputRequests")) {
	}
	retry := fmt.Sprintf(`"method":"tools/call","params":{"name":"greet","requestState":%s,"inputResponses":{%q:%s},%s}`,
		wire.Get(parked.Result, "requestState"), key, accepted, modernMeta)
	if got := textOf(c.ask(`"id":2,` + retry)); got != "ada" {
		t.Errorf("got %q after %s", got, parked.Result)
	}
	if again := c.ask(`"id":3,` + retry); again.Error == nil {
		t.Errorf("the handle worked twice: %s", again.Result)
	}
}

func TestACancelledCallGetsNoAnswerAndSparesOtherSessions(t *testing.T) {
	chain, calls := blocking()
	hub := newHub(t, true, chain)
	first, second := initialized(t, hub), initialized(t, hub)
	cancelled := first.send(`"id":1,` + greet)
	second.send(`"id":1,` + greet)
	one, other := wait.Next(t, calls), wait.Next(t, calls)
	if one.Session == other.Session {
		t.Error("two clients share a session")
	}
	first.send(`"method":"notifications/cancelled","params":{"requestId":1}`)
	wait.Next(t, cancelled)
	if len(first.received)+len(second.received) > 0 {
		t.Error("a cancellation brought an answer")
	}
	second.session.Close()
	if got := textOf(second.next()); !strings.Contains(got, "the session ended") {
		t.Errorf("the other session's call ended with %q", got)
	}
	if left := hub.Sessions(); len(left) != 1 {
		t.Errorf("sessions left: %v", left)
	}
}

func TestCallsTakeTheirTurnsInTheOrderSent(t *testing.T) {
	const count = 10
	order := make(chan string, count)
	c := initialized(t, newHub(t, false, func(_ context.Context, c *call.Call) *call.Result {
		c.Caller.AwaitTurn(c.Tool.Server)
		order <- string(wire.Get(c.Args, "n"))
		return call.Text("")
	}))
	c.ask(`"id":1,` + greet) // so that the server is up
	<-order
	for n := range count {
		c.send(fmt.Sprintf(`"id":%d,"method":"tools/call","params":{"name":"greet","arguments":{"n":%[1]d}}`, n))
	}
	for n := range count {
		if got := wait.Next(t, order); got != fmt.Sprint(n) {
			t.Fatalf("call %s took turn %d", got, n)
		}
	}
}
