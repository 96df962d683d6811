package remote_test

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// converse goes through every feature of server-everything, and returns what the client got.
func converse(t *testing.T, client *harness.Client) (transcript []string) {
	client.Answer(func(_ context.Context, m peer.Message) (any, error) {
		return map[string]object{
			"elicitation/create":     {"action": "accept", "content": object{"name": "Ada", "integer": 7}},
			"sampling/createMessage": {"role": "assistant", "model": "m", "content": object{"type": "text", "text": "sampled"}},
			"roots/list":             {"roots": []object{{"uri": "file:///project", "name": "project"}}},
		}[m.Method], nil
	})
	client.Initialize("2025-11-25", object{"elicitation": object{}, "sampling": object{}, "roots": object{}})
	note := func(what string, parts ...gjson.Result) {
		for _, part := range parts {
			transcript = append(transcript, what+" "+part.Raw)
		}
	}
	note("initialize", client.Hello.Get("result.{protocolVersion,instructions}"))
	client.Await("Roots updated")
	client.AwaitTool("get-roots-list") // which depends on the client
	for _, tool := range client.Do("tools/list", nil).Get("result.tools").Array() {
		if !strings.HasPrefix(tool.Get("name").Str, "spine_") {
			note("tool", gjson.Parse(strings.Replace(tool.Raw, `"taskSupport":"required"`, `"taskSupport":"optional"`, 1)))
		}
	}

	const document = "demo://resource/static/document/features.md"
	tool := func(name string, arguments object) object { return object{"name": name, "arguments": arguments} }
	for _, step := range []struct {
		method string
		params object
	}{
		{"ping", nil},
		{"logging/setLevel", object{"level": "debug"}},
		{"tools/call", tool("echo", object{"message": "naïve \"quoted\" 日本語 <b>\n"})},
		{"tools/call", tool("get-sum", object{"a": 1, "b": 2.5})},
		{"tools/call", tool("get-sum", object{"a": "wrong type"})},
		{"tools/call", tool("get-tiny-image", object{})},
		{"tools/call", tool("get-annotated-message", object{"messageType": "error", "includeImage": true})},
		{"tools/call", tool("get-structured-content", object{"location": "Chicago"})},
		{"tools/call", tool("get-resource-links", object{"count": 3})},
		{"tools/call", tool("get-resource-reference", object{})},
		{"tools/call", tool("get-roots-list", object{})},
		{"tools/call", tool("trigger-elicitation-request", object{})},
		{"tools/call", tool("trigger-sampling-request", object{"prompt": "hello"})},
		{"tools/call", object{"name": "trigger-long-running-operation", "arguments": object{"duration": 0.03, "steps": 3}, "_meta": object{"progressToken": "mine"}}},
		{"resources/list", nil},
		{"resources/templates/list", nil},
		{"resources/read", object{"uri": document}},
		{"resources/read", object{"uri": "demo://resource/dynamic/text/2"}},
		{"resources/read", object{"uri": "demo://no/such/resource"}},
		{"resources/subscribe", object{"uri": document}},
		{"tools/call", tool("toggle-subscriber-updates", object{})},
		{"tools/call", tool("toggle-subscriber-updates", object{})},
		{"resources/unsubscribe", object{"uri": document}},
		{"prompts/list", nil},
		{"prompts/get", object{"name": "simple-prompt"}},
		{"prompts/get", tool("args-prompt", object{"city": "Oslo"})},
		{"prompts/get", tool("args-prompt", object{})},
		{"completion/complete", object{"ref": object{"type": "ref/prompt", "name": "completable-prompt"}, "argument": object{"name": "department", "value": "E"}}},
		{"completion/complete", object{"ref": object{"type": "ref/resource", "uri": "demo://resource/dynamic/text/{resourceId}"}, "argument": object{"name": "resourceId", "value": "1"}}},
	} {
		if step.params == nil {
			step.params = object{}
		}
		note(fmt.Sprint(step.method, step.params), client.Do(step.method, step.params).Get("{result,error}"))
	}
	client.Await("Unsubscribe")
	client.Await("resources/updated")
	for _, method := range []string{"roots/list", "elicitation/create", "sampling/createMessage", "notifications/progress", "notifications/message", "notifications/resources/updated"} {
		for _, m := range client.Heard(`"method":"` + method + `"`) {
			note(method, m.Get("params"))
		}
	}
	clock := regexp.MustCompile(`\d+:\d\d:\d\d(.[AP]M)?`)
	for i, line := range transcript {
		transcript[i] = clock.ReplaceAllString(line, "TIME")
	}
	return transcript
}

func TestSameConversationWithAndWithoutSpine(t *testing.T) {
	t.Parallel()
	everything := need.NodeProgram(t, "mcp-server-everything")
	server := harness.Connect(t, exec.Command(everything))
	direct := converse(t, server)
	home := harness.NewHome(t).Config(harness.Server("everything", everything), "[minifier]\nlevel = 0")
	first := home.Serve() // spine's very first answer to initialize does not wait long for a server's instructions
	wait.Until(t, "the server", func() bool { return !first.Call("echo", object{"message": ""}).Failed() })
	first.Close()
	proxied := converse(t, home.Start())
	if i := slices.Index(proxied, "roots/list "); i >= 0 { // spine asks once for itself, to learn the project
		proxied = slices.Delete(proxied, i, i+1)
	}
	t.Logf("%d messages", len(direct))
	if len(direct) != len(proxied) {
		t.Errorf("%d messages direct, %d through spine", len(direct), len(proxied))
	}
	for i := range min(len(direct), len(proxied)) {
		if direct[i] != proxied[i] {
			t.Errorf("direct:\n%.1500s\nthrough spine:\n%.1500s", direct[i], proxied[i])
		}
	}
}
