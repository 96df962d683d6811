package relay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

type (
	object = harness.Object
	raw    = json.RawMessage
)

const noRateLimits = "[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0\n"

func TestMain(m *testing.M) { harness.MainForWaiting(m) }

// withMock serves one mock server, "one", and the rest of the config follows its entry.
func withMock(t *testing.T, script mock.Script, config ...string) (*harness.Home, *harness.Client) {
	t.Helper()
	h := harness.NewHome(t)
	h.Config(append([]string{h.Mock("one", script)}, config...)...)
	return h, h.Serve()
}

// begin starts a command that is killed if it outlasts the tests' timeout.
func begin(t *testing.T, command *exec.Cmd) {
	t.Helper()
	command.WaitDelay = wait.Patience
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	limit := time.AfterFunc(2*wait.Patience, func() { _ = command.Process.Kill() })
	t.Cleanup(func() { limit.Stop() })
}

// outputOf runs a command on this input, and returns its standard output.
func outputOf(t *testing.T, command *exec.Cmd, input io.Reader) string {
	t.Helper()
	var output strings.Builder
	command.Stdin, command.Stdout = input, &output
	begin(t, command)
	_ = command.Wait()
	return output.String()
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %.2000v\nwant %.2000v", got, want)
	}
}

func serverTools(c *harness.Client) []string {
	return slices.DeleteFunc(c.Tools(), func(name string) bool { return strings.HasPrefix(name, "spine_") })
}

func TestResultsArriveAsSent(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{})
	for _, result := range []string{
		`{"structuredContent":{"z":9007199254740993,"a":1.10,"e":1E400,"n":-0},"content":[]}`,
		`{"content":[{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"},{"type":"hologram","depth":[1,{"x":null}]}]}`,
		`{"unknown":true,"content":[{"text":"\u00e9 é \ud83d\ude00 \ud800 <&> \/ \\","type":"text"}],"_meta":{"b":1,"a":2}}`,
		`{"content":[{"type":"text","text":"no such row"}],"isError":true}`,
	} {
		wantEqual(t, string(c.Call("reply", object{"result": raw(result)}).Result), result)
		wantEqual(t, len(h.Received("one", result)), 1)
	}
}

func TestServerErrorsPassUnchanged(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{})
	const failure = `{"message":"over quota","code":-31999,"data":{"z":9007199254740993,"a":[null]},"hint":"x"}`
	wantEqual(t, string(c.Call("fail", object{"error": raw(failure)}).Error), failure)
}

func TestRequestsKeepWhatSpineDoesNotKnow(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{})
	const params = `{"zeta":1,"arguments":{"n":9007199254740993},"name":"echo","_meta":{"trace":"t1"}}`
	for _, id := range []string{`"a\"b"`, `9007199254740993`, `-7`} {
		c.WriteLine(`{"id":` + id + `,"future":[1],"method":"tools/call","params":` + params + `,"jsonrpc":"2.0"}`)
		harness.WantIn(t, c.Await(`"id":`+id+`,`), `"n":9007199254740993`)
	}
	wantEqual(t, len(h.Received("one", params, `"future":[1]`)), 3)
}

func TestDefinitionsAreListedWhole(t *testing.T) {
	t.Parallel()
	const definition = `{"name":"plan","future":{"x":9007199254740993},"inputSchema":{"type":"object","oneOf":[{"$ref":"#/$defs/a"},{"required":["b"]}],` +
		`"$defs":{"a":{"required":["a"]}}},"outputSchema":{"type":"object"},"annotations":{"readOnlyHint":true},"_meta":{"ui":{"resourceUri":"ui://plan"}}}`
	script := mock.Script{Tools: []raw{raw(definition)}}
	_, verbatim := withMock(t, script, "[minifier]\nlevel = 0")
	wantEqual(t, verbatim.Do("tools/list", nil).Get("result.tools.0").Raw, definition)

	_, byDefault := withMock(t, script)
	harness.WantIn(t, byDefault.Do("tools/list", nil).Get("result.tools.0").Raw, `"future":{"x":9007199254740993}`, `"oneOf":[{"$ref":"#/$defs/a"}`,
		`"$defs":{"a":{"required":["a"]}}`, `"outputSchema"`, `"readOnlyHint":true`, `"ui://plan"`)
}

func TestEveryPageIsListedAsOne(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{
		Tools: mock.Tools("a", "b", "c", "d", "e"), PageSize: 2,
		Resources: map[string]string{"x://1": "", "x://2": "", "x://3": ""}, Prompts: map[string]string{"p": "", "q": "", "r": ""},
	})
	wantEqual(t, fmt.Sprint(serverTools(c)), "[a b c d e]")
	wantEqual(t, c.Do("resources/list", nil).Get("result.resources.#").Int(), 3)
	wantEqual(t, string(c.Do("prompts/list", nil).Result), `{"prompts":[{"name":"p"},{"name":"q"},{"name":"r"}]}`)
}

func TestInstructionsAreLabelled(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{Instructions: "Count in metres."}), h.Mock("two", mock.Script{Instructions: "Dates are ISO."}))
	h.Serve().Tools()
	harness.WantIn(t, h.Serve().Hello.Get("result.instructions"), "## one\nCount in metres.", "## two\nDates are ISO.")
}

func TestAToolAddedByACallIsAnnouncedAndCallable(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{})
	c.Tools()
	c.Call("add_tool", object{"definition": mock.Tool("fresh")})
	wantEqual(t, c.Call("fresh", object{"a": 1}).Text(), `{"a":1}`)
	c.Await("notifications/tools/list_changed")
	harness.WantIn(t, c.Tools(), "fresh")
}

func TestProgressReachesItsOwnCallerFirst(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{})
	var calls sync.WaitGroup
	for steps, token := range []string{`"none"`, `1`, `"two"`, `9007199254740993`} {
		calls.Go(func() {
			c.Do("tools/call", object{"name": "progress", "arguments": object{"steps": steps}, "_meta": object{"progressToken": raw(token)}})
			wantEqual(t, len(c.Heard(`"progressToken":`+token)), steps)
		})
	}
	calls.Wait()
}

func TestCancellationReachesTheServer(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{})
	c.WriteLine(`{"jsonrpc":"2.0","id":"slow","method":"tools/call","params":{"name":"wait","arguments":{"key":"k"}}}`)
	wait.Until(t, "the call", func() bool { return len(h.Received("one", `"key":"k"`)) == 1 })
	c.Notify("notifications/cancelled", object{"requestId": "slow"})
	wait.Until(t, "the cancellation", func() bool { return len(h.Received("one", "notifications/cancelled")) == 1 })

	var forwarded, cancelled struct {
		ID     int
		Params struct{ RequestID int }
	}
	_ = json.Unmarshal([]byte(h.Received("one", `"key":"k"`)[0]), &forwarded)
	_ = json.Unmarshal([]byte(h.Received("one", "notifications/cancelled")[0]), &cancelled)
	wantEqual(t, cancelled.Params.RequestID, forwarded.ID)
	c.Call("release", object{"key": "k"})
	c.Close()
	wantEqual(t, len(c.Heard(`"slow"`)), 0)
	harness.WantIn(t, h.Run("audit", "--json").Stdout, `"cancelled"`)
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{}, noRateLimits)
	blocked, _ := c.Begin("wait", object{"key": "k"})
	var calls sync.WaitGroup
	for i := range 300 {
		calls.Go(func() { wantEqual(t, c.Call("echo", object{"n": i}).Text(), fmt.Sprintf(`{"n":%d}`, i)) })
	}
	calls.Wait()
	c.Call("release", object{"key": "k"})
	wantEqual(t, blocked().Failed(), false)
}

func TestBatchesAreAnsweredTogether(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("one", mock.Script{})).Start().Initialize("2025-03-26", object{})
	c.WriteLine(`[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","method":"notifications/x"},` +
		`{"jsonrpc":"2.0","id":"b","method":"tools/call","params":{"name":"echo"}},7]`)
	answer := c.Await(`"id":"a"`)
	wantEqual(t, answer.Get("#").Int(), 3)
	harness.WantIn(t, answer, `"id":"b"`, "-32600")
}

// As in `printf … | spine serve`, on a first start and a later one.
// It runs alone, since a call that is held up for half a second loses its turn.
func TestAScriptsCallsArriveInOrderAndAreAnswered(t *testing.T) {
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{Tools: mock.Tools("update_row", "get_row")}), noRateLimits)
	const calls = 20
	script := `{"jsonrpc":"2.0","id":"hello","method":"initialize","params":{"protocolVersion":"2025-11-25"}}` + "\n"
	for i := range calls {
		script += fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"%s_row","arguments":{"n":%[1]d}}}`+"\n", i, []string{"update", "get"}[i%2])
	}
	for start := range 2 {
		input, err := os.Open(h.Write("script.jsonl", script))
		if err != nil {
			t.Fatal(err)
		}
		output := outputOf(t, h.Command("serve"), input)
		input.Close()
		wantEqual(t, strings.Count(output, `"structuredContent"`), calls)
		wantEqual(t, strings.HasPrefix(output, `{"jsonrpc":"2.0","id":"hello"`), true)
		for i, line := range h.Received("one", "tools/call")[start*calls:] {
			harness.WantIn(t, line, fmt.Sprintf(`"n":%d}`, i))
		}
	}
}

func TestAScriptEndsThoughItListens(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{}))
	h.Lifetime = wait.Patience / 2 // less than a script's calls may take
	var script bytes.Buffer
	for id, request := range []harness.Object{
		{"method": "subscriptions/listen", "params": harness.Modern(harness.Object{}, harness.Object{"notifications": harness.Object{"toolsListChanged": true}})},
		{"method": "tools/call", "params": harness.Modern(harness.Object{}, harness.Object{"name": "echo", "arguments": harness.Object{}})},
	} {
		request["jsonrpc"], request["id"] = "2.0", id
		_ = json.NewEncoder(&script).Encode(request)
	}
	serve := h.Command("serve")
	harness.WantIn(t, outputOf(t, serve, &script), `"id":1,"result"`)
	wantEqual(t, serve.ProcessState.ExitCode(), 0)
}

func TestAScriptOfOneLineIsAnswered(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{}))
	line, _ := json.Marshal(object{"jsonrpc": "2.0", "id": 1, "method": "tools/call",
		"params": harness.Modern(object{}, object{"name": "progress", "arguments": object{"steps": 1, "every_ms": 200}})})
	wait.Until(t, "an answer", func() bool { // a run that stalls as it starts is not taken for a script's
		return strings.Contains(outputOf(t, h.Command("serve"), bytes.NewReader(append(line, '\n'))), "structuredContent")
	})
}

func TestACallThatIsOpenAtTheEndIsCancelled(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{})
	c.WriteLine(`{"jsonrpc":"2.0","id":"open","method":"tools/call","params":{"name":"wait","arguments":{"key":"k"}}}`)
	wait.Until(t, "the call", func() bool { return len(h.Received("one", `"key":"k"`)) == 1 })
	c.Close()
	harness.WantIn(t, h.Run("audit").Stdout, "cancelled")
	for _, answer := range c.Heard(`"open"`) { // which a shutdown does not wait long for
		harness.WantIn(t, answer, "may have run")
	}
}
