package relay

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

func TestBadInputGetsItsErrorAndTheSessionGoesOn(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{}, "[security]\nmax_message_size = 200000")
	call := func(params string) string {
		return `{"jsonrpc":"2.0","id":"x","method":"tools/call","params":` + params + `}`
	}
	huge := strings.Repeat("y", 300_000)
	for _, bad := range []struct{ line, id, code, says string }{
		{`{"jsonrpc":`, "null", "-32700", "ends too early"},
		{`hello`, "null", "-32700", "unexpected"},
		{call(`{"name":"echo",}`), `"x"`, "-32700", "unexpected"},
		{call(`{"name":"echo","arguments":{"a":"` + "\xff" + `"}}`), `"x"`, "-32700", "UTF-8"},
		{`7`, "null", "-32600", "object"},
		{`[]`, "null", "-32600", "object"},
		{"[" + strings.Repeat("1,", 1000) + "1]", "null", "-32600", "at most 1000"},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "null", "-32600", "id must be"},
		{`{"jsonrpc":"2.0","id":null,"method":"ping"}`, "null", "-32600", "id must be"},
		{`{"jsonrpc":"1.0","id":"x","method":"ping"}`, `"x"`, "-32600", "2.0"},
		{`{"jsonrpc":"2.0","id":"x","method":5}`, `"x"`, "-32600", "method"},
		{`{"jsonrpc":"2.0","id":"x","method":"no/such"}`, `"x"`, "-32601", "no/such"},
		{call(`null`), `"x"`, "-32602", "needs name"},
		{call(`[1]`), `"x"`, "-32602", "params must be an object"},
		{call(`{"name":5}`), `"x"`, "-32602", "needs name"},
		{call(`{"name":"echo","arguments":"text"}`), `"x"`, "-32602", "arguments must be an object"},
		{call(`{"name":"echo","_meta":3}`), `"x"`, "-32602", "_meta"},
		{call(`{"name":"ecoh"}`), `"x"`, "-32602", "Unknown tool: ecoh"},
		{call(`{"name":"echo","name":"crash"}`), `"x"`, "-32600", "duplicate key"},
		{call(`{"name":"echo","arguments":{"a":{"path":1,"p\u0061th":2}}}`), `"x"`, "-32600", "duplicate key"},
		{call(`{"name":"echo","Name":"crash"}`), `"x"`, "-32602", "must be spelt"},
		{call(`{"name":"echo","argumentſ":{}}`), `"x"`, "-32602", "must be spelt"},
		{`{"jsonrpc":"2.0","id":"x","method":"ping","METHOD":"tools/call"}`, `"x"`, "-32600", "must be spelt"},
		{call(`{"name":"echo","arguments":{"a":` + strings.Repeat("[", 1001) + strings.Repeat("]", 1001) + `}}`), `"x"`, "-32600", "deeper than 1000"},
		{call(`{"name":"echo","arguments":{"a":"` + huge + `"}}`), `"x"`, "-32600", "max_message_size"},
		{`{"method":"tools/call","params":{"name":"` + huge + `"},"jsonrpc":"2.0","id":"x"}`, `"x"`, "-32600", "max_message_size"},
	} {
		before := len(c.Heard(""))
		c.WriteLine(bad.line)
		wait.Until(t, fmt.Sprintf("an answer to %.80s", bad.line), func() bool { return len(c.Heard("")) > before })
		harness.WantIn(t, c.Heard("")[before], `"id":`+bad.id, `"code":`+bad.code, bad.says)
	}
	c.WriteLine("\r\n\ufeff" + `{"jsonrpc":"2.0","id":"bom","method":"tools/list","params":null}` + "\r")
	harness.WantIn(t, c.Await(`"bom"`), `"tools":[`)
	c.WriteLine(`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"crash"}}`)
	wantEqual(t, c.Call("echo", object{"still": "here"}).Failed(), false)
	wantEqual(t, len(h.Received("one", "tools/call")), 1)
	c.Close()
	harness.WantIn(t, h.Run("audit", "--last", "50", "-e", "validation_error").Stdout, "duplicate key", "must be spelt", "Unknown tool")
}

// Python and Node end a line at a bare CR, which JSON takes for white space.
func TestNoLineBreakReachesAServer(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{})
	c.WriteLine(`{"jsonrpc":"2.0","id":"x","method":"tools/call","params":{"name":"echo","arguments":{"a":` + "\r" + `{"method":"tools/call"}` + "\r}}}")
	harness.WantIn(t, c.Await(`"id":"x"`), "structuredContent")
	wantEqual(t, len(h.Received("one", "\r")), 0)
}

func TestAnUnreadableAnswerFailsItsQuestion(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("one", mock.Script{})).Start()
	c.Do("initialize", object{"protocolVersion": "2025-11-25", "capabilities": askable}) // and never initialized
	c.Answer(func(context.Context, peer.Message) (any, error) {
		return raw(`{"action":"accept","action":"decline"}`), nil
	})
	harness.WantIn(t, c.Call("ask", object{"method": "elicitation/create"}).Text(), "duplicate key")
}

func TestARequestBeforeTheHandshakeSaysWhatIsMissing(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("one", mock.Script{})).Start()
	wantEqual(t, string(c.Do("ping", nil).Result), "{}")
	harness.WantIn(t, c.Do("tools/list", nil), "-32602", "initialize")
	harness.WantIn(t, c.Do("initialize", object{}), "-32602", "protocolVersion")
	wantEqual(t, c.Initialize("1999-01-01", object{}).Hello.Get("result.protocolVersion").Str, "2025-11-25")
	harness.WantIn(t, c.Tools(), "echo")
}

func TestLargeReplies(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{})
	wantEqual(t, len(c.Call("fill", object{"bytes": 2 << 20}).Get("result.content.0.text").Str), 2<<20)

	h, limited := withMock(t, mock.Script{}, "[security]\nmax_message_size = 100000")
	other, _ := limited.Begin("wait", object{"key": "k"})
	harness.WantIn(t, limited.Call("fill", object{"bytes": 1 << 20}), `"isError":true`, "max_message_size")
	limited.Call("release", object{"key": "k"})
	wantEqual(t, other().Failed(), false)
	wantEqual(t, len(h.Received("one", "start")), 1)
}

func TestAResultThatIsNoResultFailsItsCallAlone(t *testing.T) {
	t.Parallel()
	deep := strings.Repeat("[", 1500) + strings.Repeat("]", 1500)
	_, c := withMock(t, mock.Script{Tools: mock.Tools("deep", "odd", "echo"), Results: map[string]raw{"deep": raw(`{"content":` + deep + `}`), "odd": raw(`7`)}})
	harness.WantIn(t, c.Call("deep", nil), `"isError":true`, "deeper than 1000")
	harness.WantIn(t, c.Call("odd", nil), `"isError":true`, "not a JSON object")
	wantEqual(t, c.Call("echo", nil).Failed(), false)
}
