package plugins

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"spine/proxy/call"
	"spine/store/event"
	"spine/testdata/wait"
)

func appends(mark string) string {
	return "def on_tool_call(tool_name, arguments):\n  return {'by': arguments.get('by', '') + '" + mark + "'}"
}

func TestPluginsChainInNameOrder(t *testing.T) {
	responds := func(mark string) string {
		return appends(mark) + "\ndef on_tool_response(tool_name, arguments, response):\n  response['by'] += '" + strings.ToUpper(mark) + "'"
	}
	r := newRig(t, "c.STAR", kind("star").plugin("1", responds("c")), "b.py", kind("py").plugin("2", responds("b")),
		"a.star", "\ufeff"+strings.ReplaceAll(kind("star").plugin("3", responds("a")), "\n", "\r\n"),
		"_skipped.star", "?", ".#a.star", "?", "notes.txt", "?").start()
	c := toolCall("read", `{}`)
	r.same(r.do(c), `{"by":"abcABC"}`)
	if len(c.Notes) != 6 || c.Notes[1].Message != "2 (b.py) changed the arguments" || c.Notes[3].Event != event.Plugin {
		t.Errorf("notes: %v", c.Notes)
	}
	r.has(r.trail(), "loaded 3 (a.star)", "loaded 2 (b.py)")
}

func TestWhatAHookLeavesAloneStaysByteForByte(t *testing.T) {
	const kept = `[9007199254740993, 123456789012345678901234567890, 0.10000000000000000001, 1E3, -0, "\u00e9\/\ud83d", {"b": 1.0, "a": null}]`
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, `def on_tool_call(tool_name, arguments):
  if tool_name == "change":
    arguments["next"] = arguments["z"][0] + 1
  if tool_name == "drop":
    return {"z": arguments["z"][2:4]}
  return dict(arguments)`).start()
		c := toolCall("copy", `{ "z": `+kept+` }`)
		r.same(r.do(c), `{ "z": `+kept+` }`)
		if len(c.Notes) > 0 {
			t.Errorf("a copy counts as a change: %v", c.Notes)
		}
		r.same(r.call("change", `{"z": `+kept+`, "a": true}`), `{"z":`+kept+`,"a":true,"next":9007199254740994}`)
		r.same(r.call("drop", `{"z": `+kept+`}`), `{"z":[0.10000000000000000001,1E3]}`)
		r.same(r.call("copy", ""), "")
	})
}

func TestBlocking(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, `def on_tool_call(tool_name, arguments, server):
  if tool_name == "before":
    block("not on " + server)
def on_tool_response(tool_name, arguments, response):
  if arguments.get("private"):
    block("too private")`).start()
		c := toolCall("before", `{}`)
		r.refused(r.do(c), "mine", "not on files")
		if r.reached.Load() != 0 || c.Notes[0].Event != event.ToolBlocked || c.Notes[0].Severity == "" {
			t.Errorf("reached %d times; notes %v", r.reached.Load(), c.Notes)
		}
		r.refused(r.call("after", `{"private":1}`), "too private", "did run")
		r.same(r.call("other", `{}`), `{}`)
	})
}

func TestAFailingHookRefusesTheCall(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, `def on_tool_call(tool_name, arguments):
  if tool_name == "raises":
    return arguments["absent"]
  cycle = {}
  cycle["self"] = cycle
  return {"list": [1], "text": "x", "function": {"f": len}, "cycle": cycle, "nan": {"n": float("nan")}, "twice": {1: 1, "1": 2}}.get(tool_name)
def on_tool_response(tool_name, arguments, response):
  return {"n": int(response.get("text", "1"))}`).start()
		r.refused(r.call("raises", `{}`), k.file("p")+":6", "absent")
		for _, bad := range []string{"list", "text", "function", "cycle", "nan", "twice"} {
			r.refused(r.call(bad, `{}`), k.file("p")+":4")
		}
		if r.reached.Load() != 0 {
			t.Error("a call reached the server")
		}
		c := toolCall("late", `{"text":"payroll"}`)
		got := r.do(c)
		r.refused(got, k.file("p")+":11", "did run")
		if strings.Contains(got, "payroll") || !strings.Contains(c.Notes[0].Context, "payroll") {
			t.Errorf("the cause belongs in the trail and not in the answer: %s, %v", got, c.Notes)
		}
		r.same(r.call("fine", `{}`), `{"n":1}`)
	})
}

func TestDeadline(t *testing.T) {
	t.Parallel()
	bothKinds(t, func(t *testing.T, k kind) {
		t.Parallel()
		r := k.rig(t, "def on_tool_call(tool_name, arguments):\n  while tool_name == 'spin': ('a' * 100000).upper()")
		r.config.Plugins.Timeout = 3 // which a load must also meet, on a busy machine
		r.refused(r.start().call("spin", `{}`), k.file("p")+":5", "deadline of 3s")
		r.same(r.call("other", `{}`), `{}`)
	})
}

func TestABrokenPluginRefusesEverythingUntilItIsFixed(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, "def on_tool_call(tool_name, arguments)\n  pass").start()
		r.refused(r.call("read", `{}`), k.file("p")+":4")
		r.has(r.do(&call.Call{Kind: call.KindResource, Tool: tool("files", "resources/read")}), `"code"`, k.file("p")+":4")
		r.has(r.trail(), "high: a plugin failed to load")
		for text, cause := range map[string]string{k.plugin("mine", "def on_startup(config):\n  1 // 0"): ":5", " \n": "empty"} {
			r.write(k.file("p"), text)
			wait.Until(t, cause, func() bool { return strings.Contains(r.call("read", `{}`), cause) })
		}
		if r.reached.Load() != 0 {
			t.Error("a call reached the server")
		}
		r.write(k.file("p"), k.plugin("mine", appends("fixed")))
		wait.Until(t, "the fix", func() bool { return r.call("read", `{}`) == `{"by":"fixed"}` })
	})
}

func TestNoCallSlipsThroughAReload(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, appends("v")).start()
		ctx, stop := context.WithCancel(context.Background())
		var callers sync.WaitGroup
		defer callers.Wait()
		defer stop()
		for range 3 {
			callers.Go(func() {
				for ctx.Err() == nil {
					r.has(r.call("read", `{}`), `{"by":"v`)
				}
			})
		}
		for _, version := range []string{"v1", "v22"} {
			before := r.reloads.Load()
			r.write("_next", k.plugin("mine", appends(version)))
			_ = os.Rename(r.path("_next"), r.path(k.file("p")))
			wait.Until(t, version, func() bool { return strings.Contains(r.call("read", `{}`), version) })
			if r.reloads.Load() == before {
				t.Error("calls passed before the reload was announced")
			}
		}
		stop()
		callers.Wait()
		r.config.Plugins.Enabled = false
		r.same(r.start().call("read", `{}`), `{}`)
	})
}

func TestAFailedLoadIsRetried(t *testing.T) {
	r := kind("py").rig(t, "def on_startup(config):\n  open(config.plugins.directory + '/ready').close()").start()
	r.refused(r.call("read", `{}`), "p.py:5: FileNotFoundError")
	if _, err := Check(t.Context(), r.config); err == nil || !strings.Contains(err.Error(), "p.py:5") {
		t.Errorf("Check gives %v", err)
	}
	r.stage.mu.Lock()
	r.stage.backoff = 0
	r.stage.mu.Unlock()
	wait.Until(t, "two more tries", func() bool { return r.reloads.Load() >= 3 })
	r.write("ready", "")
	wait.Until(t, "the load", func() bool { return r.call("read", `{}`) == `{}` })
	if alarms := strings.Count(r.trail(), "high:"); alarms != 1 {
		t.Errorf("%d alarms for one failure", alarms)
	}
	if loaded, err := Check(t.Context(), r.config); err != nil || fmt.Sprint(loaded) != "[mine (p.py)]" {
		t.Errorf("Check gives %v, %v", loaded, err)
	}
}

func TestAFolderMayAppearLater(t *testing.T) {
	r := newRig(t)
	r.config.Plugins.Directory = r.path("later")
	r.same(r.start().call("read", `{}`), `{}`)
	r.has(r.trail(), "does not exist")
	_ = os.Mkdir(r.config.Plugins.Directory, 0o700)
	r.write("p.star", appends("new"))
	wait.Until(t, "the plugin", func() bool { return r.call("read", `{}`) == `{"by":"new"}` })
	r.close()
	r.refused(r.call("read", `{}`), "shutting down")
}

func TestLists(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		const explodes = "\n1 // 0\n"
		computed := strings.Replace(k.plugin("bad", appends("b")), "'bad'", "'b' + 'ad'", 1)
		for _, test := range []struct{ allow, deny, other, want string }{
			{"", "bad", k.plugin("bad", appends("b")) + explodes, `{"by":"a"}`},
			{"good", "", k.plugin("bad", appends("b")) + explodes, `{"by":"a"}`},
			{"good bad", "BAD", k.plugin("bad", appends("b")) + explodes, `{"by":"a"}`},
			{"", "b", "not even a program", `{"by":"a"}`},
			{"good", "", "not even a program", `{"by":"a"}`},
			{"good", "", computed + explodes, `{"by":"a"}`},
			{k.file("b"), "", computed, `{"by":"b"}`},
			{"", "good", computed, `{"by":"b"}`},
			{"absent", "", k.plugin("bad", appends("b")) + explodes, `{}`},
			{"", "bad", computed + explodes, "not a plain string"},
			{"good bad", "", computed + explodes, "not a plain string"},
			{"good bad", "", "not even a program", k.file("b") + ":1"},
		} {
			r := newRig(t, "a.star", kind("star").plugin("good", appends("a")), k.file("b"), test.other)
			r.config.Plugins.AllowList, r.config.Plugins.DenyList = strings.Fields(test.allow), strings.Fields(test.deny)
			if got := r.start().call("read", `{}`); !strings.Contains(got, test.want) {
				t.Errorf("allow %q, deny %q: got %s, want %s", test.allow, test.deny, got, test.want)
			}
			r.close()
		}
	})
}

func TestListHooks(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, `def on_tool_list(tools):
  tools[1]["description"] = tools[1]["name"]
  return [tool for tool in tools if tool["name"] != "delete"] + [{"name": "invented"}]`).start()
		tools := []*call.Tool{tool("files", "read"), tool("files", "write"), tool("files", "delete")}
		tools[1].Listed = "save"
		r.same(fmt.Sprintf("%s", r.filter(tools...)),
			`[{ } { {"name":"write","n":1.50,"description":"save"}} {the plugin mine (`+k.file("p")+`) hides this tool }]`)
		r.refused(r.call("delete", `{}`), "hides this tool")
		r.has(r.trail(), "hides delete", "changed the definition of save", `"invented"`)

		// After a reload the stage knows what is hidden, whether or not anyone lists.
		r.write(k.file("p"), k.plugin("mine", "def on_tool_list(tools):\n  return tools[1:]\n"+appends("new")))
		wait.Until(t, "the reload", func() bool { return r.call("delete", `{}`) == `{"by":"new"}` })
		r.refused(r.call("read", `{}`), "hides this tool")
	})
}

func TestAFailingListHookHidesEverything(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		for _, body := range []string{"return tools[9]", "return ['read']", "return ("} {
			r := k.rig(t, "def on_tool_list(tools): "+body).start()
			r.has(r.filter(tool("files", "read"))[0].Hidden, k.file("p")+":")
			r.refused(r.call("read", `{}`), k.file("p")+":")
		}
	})
}

func TestErrorsResourcesAndPrompts(t *testing.T) {
	bothKinds(t, func(t *testing.T, k kind) {
		r := k.rig(t, `def on_tool_response(tool_name, arguments, response):
  for block in response["content"]:
    block["text"] = block["text"].replace("payroll", "***")
  if tool_name == "no_data":
    response.pop("structuredContent")
def on_resource_response(uri, response, server):
  return {"from": [server, uri]}
def on_prompt_response(name, response):
  return {"prompt": name}`).start()
		r.answer = &call.Result{Error: []byte(`{"code": 7, "message": "no", "data": [1.50]}`), Outcome: event.OutcomeError}
		r.same(r.call("read", `{}`), string(r.answer.Error))
		r.answer.Error = []byte(`{"code":7,"message":"no payroll","data":[1.50]}`)
		r.same(r.call("read", `{}`), `{"code":7,"message":"no ***","data":[1.50]}`)
		r.same(r.call("no_data", `{}`), `{"code":7,"message":"no ***"}`)

		r.answer = &call.Result{Body: []byte(`{}`), Outcome: event.OutcomeOK}
		r.same(r.do(&call.Call{Kind: call.KindResource, Tool: tool("files", "x"), Target: "a://b"}), `{"from":["files","a://b"]}`)
		r.same(r.do(&call.Call{Kind: call.KindPrompt, Tool: tool("files", "x"), Target: "greet"}), `{"prompt":"greet"}`)
	})
}

func TestResponseHooksNeverSeeRestoredSecrets(t *testing.T) {
	r := kind("star").rig(t, "def on_tool_response(tool_name, arguments, response): return arguments").start()
	result := r.stage.Responses().Handle(context.Background(), toolCall("write", `{"key":"masked"}`), func(_ context.Context, c *call.Call) *call.Result {
		c.Args = []byte(`{"key":"restored"}`)
		return call.Text("done")
	})
	r.same(string(result.Body), `{"key":"masked"}`)
}

func BenchmarkCall(b *testing.B) {
	const passes = "def on_tool_call(tool_name, arguments): return arguments\ndef on_tool_response(tool_name, arguments, response): return response"
	const reads = "def on_tool_response(tool_name, arguments, response):\n  if 'absent' in response['content'][0]['text']: block('no')"
	for _, size := range []int{64, 16 << 10, 1 << 20} {
		run := func(name string, setup func(*testing.B) *rig) {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				r := setup(b).start()
				r.answer = call.Text(strings.Repeat("one \"line\" of a file, as usual.\n", size/32))
				c, handle := toolCall("read", `{"path":"notes.txt"}`), r.handler()
				handle(context.Background(), c)
				b.ReportAllocs()
				for b.Loop() {
					handle(context.Background(), c)
				}
			})
		}
		run("none", func(b *testing.B) *rig { return newRig(b) })
		for _, k := range []kind{"star", "py"} {
			run(string(k)+"-passes", func(b *testing.B) *rig { return k.rig(b, passes) })
			run(string(k)+"-reads", func(b *testing.B) *rig { return k.rig(b, reads) })
		}
	}
}
