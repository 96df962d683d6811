package relay

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

const modern = "2026-07-28"

var revisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", modern}

// speaker returns a way to make requests in a revision.
func speaker(c *harness.Client, revision string) func(method string, params object) harness.Reply {
	if revision != modern {
		c.Initialize(revision, askable)
		return func(method string, params object) harness.Reply { return c.Do(method, params) }
	}
	c.Hello = c.Do("server/discover", harness.Modern(askable, object{}))
	return func(method string, params object) harness.Reply { return c.Do(method, harness.Modern(askable, params)) }
}

func validator(t *testing.T, revision string) func(definition string, reply harness.Reply) {
	text, err := os.ReadFile(need.Shared(t, "mcp-schema/"+revision+".json"))
	if err != nil {
		t.Fatal(err)
	}
	document, _ := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	compiler, section := jsonschema.NewCompiler(), "#/definitions/"
	if err := compiler.AddResource("mcp.json", document); err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(text, []byte(`"$defs"`)) {
		section = "#/$defs/"
	}
	return func(definition string, reply harness.Reply) {
		t.Helper()
		result, _ := jsonschema.UnmarshalJSON(bytes.NewReader(reply.Result))
		if err := compiler.MustCompile("mcp.json" + section + definition).Validate(result); err != nil {
			t.Errorf("%s is no %s: %v", reply, definition, err)
		}
	}
}

func TestEveryRevisionReachesEveryOther(t *testing.T) {
	for _, client := range revisions {
		for _, server := range revisions {
			t.Run(client+" to "+server, func(t *testing.T) {
				t.Parallel()
				valid, h := validator(t, client), harness.NewHome(t)
				c := h.Config(h.Mock("one", mock.Script{Revision: server, Resources: map[string]string{"doc://a": "A"}, Prompts: map[string]string{"p": "P"}})).Start()
				do := speaker(c, client)
				if client == modern {
					valid("DiscoverResult", c.Hello)
				} else {
					valid("InitializeResult", c.Hello)
					wantEqual(t, c.Hello.Get("result.protocolVersion").Str, client)
				}
				valid("ListToolsResult", do("tools/list", object{}))
				valid("ListPromptsResult", do("prompts/list", object{}))
				valid("ListResourcesResult", do("resources/list", object{}))
				valid("ListResourceTemplatesResult", do("resources/templates/list", object{}))
				valid("ReadResourceResult", do("resources/read", object{"uri": "doc://a"}))
				valid("GetPromptResult", do("prompts/get", object{"name": "p"}))

				result := `{"content":[{"type":"text","text":"T"}`
				if server >= "2025-03-26" {
					result += `,{"type":"audio","data":"AAAA","mimeType":"audio/wav"}`
				}
				if server >= "2025-06-18" {
					result += `,{"type":"resource_link","uri":"doc://a","name":"a"}`
				}
				result += "]"
				if server == modern {
					result += `,"structuredContent":[1,2],"resultType":"complete"`
				}
				reply := do("tools/call", object{"name": "reply", "arguments": object{"result": raw(result + "}")}})
				valid("CallToolResult", reply)
				wantEqual(t, reply.Get("result.content.0.text").Str, "T")
				wantEqual(t, reply.Get("result.resultType").Exists(), client == modern)
			})
		}
	}
}

func TestAModernClientIsAskedThroughInputRequired(t *testing.T) {
	t.Parallel()
	for server, forwarded := range map[string]int{"2025-11-25": 1, modern: 2} {
		h := harness.NewHome(t)
		do := speaker(h.Config(h.Mock("one", mock.Script{Revision: server})).Start(), modern)
		retry := func(state string, responses object, method string) harness.Reply {
			params := object{"name": "ask", "arguments": object{"method": method, "params": raw(form)}}
			if state != "" {
				params["requestState"], params["inputResponses"] = state, responses
			}
			return do("tools/call", params)
		}
		const method = "elicitation/create"
		asked := retry("", nil, method)
		wantEqual(t, asked.Get("result.resultType").Str, "input_required")
		key, state := asked.Get("result.inputRequests.@keys.0").Str, asked.Get("result.requestState").Str
		wantEqual(t, asked.Get("result.inputRequests."+key+".params").Raw, form)

		answer := object{key: object{"action": "accept"}}
		harness.WantIn(t, retry(state+"x", answer, method), "-32602")
		harness.WantIn(t, retry(state, answer, "roots/list"), "-32602")
		again := retry(state, object{"wrong": object{}}, method)
		wantEqual(t, again.Get("result.resultType").Str, "input_required")
		harness.WantIn(t, retry(state, answer, method), "-32602")
		wantEqual(t, retry(again.Get("result.requestState").Str, answer, method).Text(), `{"action":"accept"}`)
		wantEqual(t, len(h.Received("one", "tools/call")), forwarded)
	}
}

// An old server does not say which call asks, so its question may be put to one that is about to end.
func TestAQuestionOutlivesTheCallsBesideIt(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	do := speaker(h.Config(h.Mock("one", mock.Script{Tools: mock.Tools("ask", "echo")}), noRateLimits).Start(), modern)
	complete := func(tool string) string {
		for params := (object{"name": tool, "arguments": object{"method": "elicitation/create"}}); ; {
			reply := do("tools/call", params)
			params["requestState"] = reply.Get("result.requestState").Str
			if params["requestState"] == "" {
				return reply.Text()
			}
			params["inputResponses"] = object{reply.Get("result.inputRequests.@keys.0").Str: object{"action": "accept"}}
		}
	}
	var calls sync.WaitGroup
	for _, tool := range []string{"ask", "ask", "echo", "echo"} {
		calls.Go(func() {
			for range 100 {
				if text := complete(tool); tool == "ask" {
					wantEqual(t, text, `{"action":"accept"}`)
				}
			}
		})
	}
	calls.Wait()
}

// A client gives up on a call after about ten rounds, so one call must not carry the questions of all.
func TestQuestionsAreSpreadOverTheOpenCalls(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	do := speaker(h.Config(h.Mock("one", mock.Script{})).Start(), modern)
	var calls sync.WaitGroup
	for range 16 {
		calls.Go(func() {
			harness.WantIn(t, do("tools/call", object{"name": "ask", "arguments": object{"method": "elicitation/create"}}), "input_required")
		})
	}
	calls.Wait()
}

// withFileServer serves the file server, which has no folder but the roots that it asks for as it starts.
func withFileServer(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	h.Config(harness.Server("files", need.NodeProgram(t, "mcp-server-filesystem")), "lazy = true").Run("tools")
	return h
}

const listFolders = "list_allowed_directories"

func TestAModernClientsRootsReachAnOldServer(t *testing.T) {
	t.Parallel()
	h := withFileServer(t)
	do := speaker(h.Start(), modern)
	asked := do("tools/call", object{"name": listFolders})
	wantEqual(t, asked.Get("result.inputRequests.roots.method").Str, "roots/list")
	answer := object{"roots": object{"roots": []object{{"uri": "file://" + filepath.ToSlash(h.Files)}}}}
	harness.WantIn(t, do("tools/call", object{"name": listFolders, "requestState": asked.Get("result.requestState").Str, "inputResponses": answer}), `"complete"`)
	wait.Until(t, "the root", func() bool { return strings.Contains(do("tools/call", object{"name": listFolders}).Text(), h.Files) })
}

func TestAModernClientThatNeverGivesItsRootsLosesOneCall(t *testing.T) {
	t.Parallel()
	do := speaker(withFileServer(t).Start(), modern)
	harness.WantIn(t, do("tools/call", object{"name": listFolders}), "input_required")
	harness.WantIn(t, do("tools/call", object{"name": listFolders}), "Allowed directories")
}

func TestAModernClientHearsOnlyWhatItAskedFor(t *testing.T) {
	t.Parallel()
	for _, server := range []string{"2025-11-25", modern} {
		h := harness.NewHome(t)
		c := h.Config(h.Mock("one", mock.Script{Revision: server, Resources: map[string]string{"doc://a": "A"}})).Start()
		do := speaker(c, modern)
		c.WriteLine(`{"jsonrpc":"2.0","id":"L","method":"subscriptions/listen","params":{"notifications":{"toolsListChanged":true,"resourceSubscriptions":["doc://a"]},` +
			`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}}}`)
		harness.WantIn(t, c.Await("acknowledged"), `"resourceSubscriptions":["doc://a"]`)
		for _, method := range []string{"resources/list_changed", "message", "resources/updated", "tools/list_changed"} {
			do("tools/call", object{"name": "notify", "arguments": object{"method": "notifications/" + method, "params": object{"uri": "doc://a", "level": "error"}}})
		}
		for _, method := range []string{"resources/updated", "tools/list_changed"} {
			harness.WantIn(t, c.Await(method), `"io.modelcontextprotocol/subscriptionId":"L"`)
		}
		wantEqual(t, len(c.Heard("resources/list_changed"))+len(c.Heard("notifications/message")), 0)
		harness.WantIn(t, do("ping", object{}), "-32601")
		harness.WantIn(t, c.Do("tools/list", object{}), "-32602")
	}
}

func TestAnOldServerIsProbedOnce(t *testing.T) {
	for _, onProbe := range []string{"refuse", "exit", "ignore"} {
		t.Run(onProbe, func(t *testing.T) {
			t.Parallel()
			h := harness.NewHome(t)
			h.Config(h.Mock("one", mock.Script{OnProbe: onProbe}))
			for range 2 {
				c := h.Start()
				wantEqual(t, speaker(c, modern)("tools/call", object{"name": "echo"}).Failed(), false)
				c.Close()
			}
			wantEqual(t, len(h.Received("one", "server/discover")), 1)
		})
	}
}

func TestAClientMayProbeAndThenShakeHands(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("one", mock.Script{})).Start()
	harness.WantIn(t, c.Do("server/discover", nil), "-32602")
	future := harness.Modern(object{}, object{})
	future["_meta"].(object)["io.modelcontextprotocol/protocolVersion"] = "2099-01-01"
	harness.WantIn(t, c.Do("server/discover", future), "-32022", `"requested":"2099-01-01"`, modern)
	harness.WantIn(t, c.Do("server/discover", harness.Modern(object{}, object{})), `"supportedVersions"`)
	wantEqual(t, c.Initialize("2025-06-18", askable).Call("echo", nil).Failed(), false)
	wantEqual(t, len(h.Received("one", `"initialize"`, "2025-06-18", "elicitation")), 1)
}
