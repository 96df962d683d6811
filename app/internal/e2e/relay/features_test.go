package relay

import (
	"context"
	"fmt"
	"testing"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

func twoLibraries(t *testing.T) (*harness.Home, *harness.Client) {
	h := harness.NewHome(t)
	return h, h.Config(
		h.Mock("one", mock.Script{
			Tools: mock.Tools("notify"), Resources: map[string]string{"doc://a": "A", "memo://notes": "one's"},
			Templates: []string{"db://{table}/rows"}, Prompts: map[string]string{"review": "one reviews", "plan": "one plans"},
		}),
		h.Mock("two", mock.Script{
			Tools:     append(mock.Tools("reply"), raw(`{"name":"chart","inputSchema":{"type":"object"},"_meta":{"ui":{"resourceUri":"ui://chart"}}}`)),
			Resources: map[string]string{"doc://b": "B", "memo://notes": "two's"},
			Templates: []string{"db://{table}/schema"}, Prompts: map[string]string{"review": "two reviews"},
		}),
		"[flow]\naction = 'off'", // the mock's reply would count as mail
	).Serve()
}

func read(c *harness.Client, uri string) harness.Reply {
	return c.Do("resources/read", object{"uri": uri})
}

func TestResourcesAreMergedAndRouted(t *testing.T) {
	t.Parallel()
	h, c := twoLibraries(t)
	wantEqual(t, read(c, "doc://b").Get("result.contents.0.text").Str, "B")
	wantEqual(t, c.Do("resources/list", nil).Get("result.resources.#.uri").Raw, `["doc://a","memo://notes","doc://b","spine://two/memo://notes"]`)
	wantEqual(t, read(c, "memo://notes").Get("result.contents.0.text").Str, "one's")
	wantEqual(t, read(c, "spine://two/memo://notes").Get("result.contents.0.text").Str, "two's")
	wantEqual(t, c.Do("resources/templates/list", nil).Get("result.resourceTemplates.#").Int(), 2)

	harness.WantIn(t, read(c, "blob://7"), "-32002", `"uri":"blob://7"`)
	c.Call("reply", object{"result": raw(`{"content":[{"type":"resource_link","uri":"blob://7","name":"seven"}]}`)})
	for uri, server := range map[string]string{"db://users/rows": "one", "db://users/schema": "two", "blob://7": "two", "ui://chart": "two"} {
		harness.WantIn(t, read(c, uri), "contents of "+uri)
		wantEqual(t, len(h.Received(server, "resources/read", uri)), 1)
	}
}

func TestABrokenServerHidesNoUnlistedResource(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{Resources: map[string]string{"doc://a": "A"}}, harness.Server("missing", "no-such-program"))
	harness.WantIn(t, read(c, "blob://7"), "contents of blob://7")
}

func TestPromptsAndCompletion(t *testing.T) {
	t.Parallel()
	h, c := twoLibraries(t)
	wantEqual(t, c.Do("prompts/list", nil).Get("result.prompts.#.name").Raw, `["plan","one__review","two__review"]`)
	harness.WantIn(t, c.Do("prompts/get", object{"name": "two__review", "arguments": object{"style": "kind"}}), "two reviews")
	wantEqual(t, len(h.Received("two", `"style":"kind"`)), 1)
	harness.WantIn(t, c.Do("prompts/get", object{"name": "none"}), "-32602")

	complete := func(ref object) string {
		return c.Do("completion/complete", object{"ref": ref, "argument": object{"name": "a", "value": ""}}).Get("result.completion.values.0").Str
	}
	wantEqual(t, complete(object{"type": "ref/prompt", "name": "two__review"}), `{"name":"review","type":"ref/prompt"}`)
	harness.WantIn(t, complete(object{"type": "ref/resource", "uri": "db://{table}/schema"}), "schema")
	wantEqual(t, len(h.Received("two", "completion/complete")), 2)
}

func TestSubscriptionsAndLogLevelsOutlastARestart(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{Resources: map[string]string{"doc://a": "A"}})
	wantEqual(t, string(c.Do("resources/subscribe", object{"uri": "doc://a"}).Result), "{}")
	wantEqual(t, string(c.Do("logging/setLevel", object{"level": "warning"}).Result), "{}")
	harness.WantIn(t, c.Do("logging/setLevel", object{"level": "loud"}), "-32602")
	c.Call("crash", nil)

	notify := func(method string, params object) { c.Call("notify", object{"method": method, "params": params}) }
	notify("notifications/resources/updated", object{"uri": "doc://a"})
	notify("notifications/message", object{"level": "info", "data": "chatter"})
	notify("notifications/message", object{"level": "error", "data": "trouble"})
	notify("notifications/resources/list_changed", nil)
	for _, text := range []string{"resources/updated", "trouble", "resources/list_changed"} {
		c.Await(text)
	}
	wantEqual(t, len(c.Heard("chatter")), 0)
	wantEqual(t, len(h.Received("one", "resources/subscribe")), 2)
	wantEqual(t, len(h.Received("one", "logging/setLevel", "warning")), 2)
	c.Do("resources/unsubscribe", object{"uri": "doc://a"})
	wantEqual(t, len(h.Received("one", "resources/unsubscribe")), 1)
}

func TestOnlyWhatWorksIsAdvertised(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{}))
	h.Start().Initialize("2025-06-18", object{"sampling": object{}, "tasks": object{}}).Tools()
	wantEqual(t, len(h.Received("one", `"protocolVersion":"2025-06-18"`, `"capabilities":{"sampling":{}}`)), 1)
	wantEqual(t, h.Serve().Hello.Get("result.capabilities").Raw, `{"tools":{"listChanged":true},"logging":{}}`)
}

const form = `{"message":"Who?","requestedSchema":{"type":"object","properties":{"z":{"type":"string"},"a":{"type":"string"}}}}`

var askable = object{"elicitation": object{}, "sampling": object{}, "roots": object{"listChanged": true}}

func TestQuestionsReachAnOldClient(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{"2025-06-18", "2026-07-28"} {
		h := harness.NewHome(t)
		c := h.Config(h.Mock("one", mock.Script{Revision: revision})).Start().Initialize("2025-11-25", askable)
		c.Answer(func(_ context.Context, m peer.Message) (any, error) { return object{"answers": m.Method}, nil })
		for _, method := range []string{"elicitation/create", "sampling/createMessage", "roots/list"} {
			reply := c.Call("ask", object{"method": method, "params": raw(form)})
			wantEqual(t, string(reply.Result), fmt.Sprintf(`{"content":[{"text":%q,"type":"text"}]}`, `{"answers":"`+method+`"}`))
			heard := c.Heard(`"method":"` + method) // spine's own request for roots comes first
			wantEqual(t, string(heard[len(heard)-1].Params), form)
		}
	}
}

func TestAQuestionThatCannotBeAnsweredGetsAnError(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{})
	harness.WantIn(t, c.Call("ask", object{"method": "elicitation/create", "params": raw(form)}).Text(), "-32601", "does not support")
	wantEqual(t, c.Call("ask", object{"method": "ping"}).Text(), "{}")

	h := harness.NewHome(t)
	refusing := h.Config(h.Mock("one", mock.Script{})).Start().Initialize("2025-11-25", askable)
	refusing.Answer(func(context.Context, peer.Message) (any, error) {
		return nil, peer.Error(`{"code":-1,"message":"no","data":7}`)
	})
	wantEqual(t, refusing.Call("ask", object{"method": "sampling/createMessage"}).Text(), `{"code":-1,"message":"no","data":7}`)
	refusing.Notify("notifications/roots/list_changed", nil)
	wait.Until(t, "the notification", func() bool { return len(h.Received("one", "roots/list_changed")) == 1 })
}
