package guards

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// Every route works until a reload denies the tools, and none works after it.
func TestEveryRouteMeetsADenyRule(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	base := h.Mock("m", mock.Script{Tools: mock.Tools("get_payroll", "send_payroll", "get_weather")}) + `
[tool_aliases]
aliases = {get_payroll = "wages"}
[tool_cache]
enabled = true
cacheable_tools = ["get_*"]
[routing]
max_tools = 5
embedding_model = "none"
`
	h.Config(base, "[[security.tools]]\npattern = 'send_*'\nrequire_confirmation = true")
	client, batcher, modern, web := h.Serve(), h.Start().Initialize("2025-03-26", object{}), h.Start(), serveHTTP(t, h)
	count := 0
	fresh := func() object { count++; return object{"n": count} }
	params := func(name string) object { return object{"name": name, "arguments": fresh()} }
	approved := func() string {
		id := heldID(t, client.Call("send_payroll", fresh()))
		approve(t, h, id)
		return id
	}
	ids, retried := []string{approved(), approved()}, fresh()
	approve(t, h, heldID(t, client.Call("send_payroll", retried)))

	routes := map[string]func() string{
		"own name":  func() string { return client.Call("get_payroll", fresh()).String() },
		"qualified": func() string { return client.Call("m__get_payroll", fresh()).String() },
		"alias":     func() string { return client.Call("wages", fresh()).String() },
		"cache hit": func() string {
			client.Call("wages", object{})
			return client.Call("wages", object{}).String()
		},
		"spine_call": func() string {
			return client.Call("spine_call", params("get_payroll")).String()
		},
		"spine_confirm": func() string {
			defer func() { ids = ids[1:] }()
			return client.Call("spine_confirm", object{"confirmation_id": ids[0]}).String()
		},
		"modern": func() string { return modern.Do("tools/call", harness.Modern(object{}, params("wages"))).String() },
		"HTTP":   func() string { return web("tools/call", params("wages")) },
		"batch": func() string {
			id := fmt.Sprint("batch-", count)
			line, _ := json.Marshal([]object{{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params("wages")}})
			batcher.WriteLine(string(line))
			return batcher.Await(id).String()
		},
		"spine call": func() string {
			out := h.Run("call", "wages", `{"through":"the command line"}`)
			return fmt.Sprint(out.Stdout, out.Stderr, map[bool]string{true: "isError"}[out.Code != 0])
		},
	}
	for name, route := range routes {
		if answer := route(); strings.Contains(answer, "isError") || strings.Contains(answer, `"error"`) {
			t.Fatalf("%s does not work to begin with: %s", name, answer)
		}
	}
	calls := len(h.Received("m", "tools/call", "payroll"))
	if calls != len(routes) { // the hit made none
		t.Fatalf("%d calls arrived by %d routes", calls, len(routes))
	}

	h.Config(base, "[[security.tools]]\npattern = '*_payroll'\naction = 'deny'")
	wait.Until(t, "every proxy to reload", func() bool {
		states := proxies(h).Look(t.Context())
		for _, state := range states {
			if len(state.Reload.Changes) == 0 {
				return false
			}
		}
		return len(states) == 4
	})
	routes["approved retry"] = func() string { return client.Call("send_payroll", retried).String() }
	for name, route := range routes {
		if answer := route(); !strings.Contains(answer, "isError") || !strings.Contains(answer, "*_payroll") {
			t.Errorf("%s: %s", name, answer)
		}
	}
	if got := len(h.Received("m", "tools/call", "payroll")); got != calls {
		t.Errorf("%d denied calls arrived", got-calls)
	}
	if listed := client.Do("tools/list", nil).String() + client.Call("spine_set_context", object{"task": "get the payroll"}).String(); strings.Contains(listed, "_payroll") || strings.Contains(listed, "wages") {
		t.Errorf("a denied tool is shown: %s", listed)
	}
	succeeds(t, client.Call("get_weather", nil))
	recorded(t, h, "policy_deny", "*_payroll")
}

func TestRuleKeys(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	tools := mock.Script{Tools: mock.Tools("delete_a", "delete_b", "get_c", "get_d", "delete_e")}
	client := h.Config(h.Mock("m", tools), h.Mock("other", mock.Script{Tools: mock.Tools("get_x")}), `
[approvals]
confirm_destructive = true
[security]
tools = [
  {pattern = "get_*", server = "other", action = "deny"},
  {pattern = "delete_a", require_confirmation = false, action = "audit"},
  {pattern = "delete_b", effect = "write"},
  {pattern = "get_[!d]", effect = "destructive"},
]`).Serve()
	if listed := client.Tools(); slices.Contains(listed, "get_x") || !slices.Contains(listed, "spine_confirm") {
		t.Fatal(listed)
	}
	fails(t, client.Call("get_x", nil), "denies")
	for _, tool := range []string{"delete_a", "delete_b", "get_d"} {
		succeeds(t, client.Call(tool, nil))
	}
	heldID(t, client.Call("get_c", nil))
	heldID(t, client.Call("delete_e", nil))
	recorded(t, h, "tool_audited", "delete_a")
}

func TestRateLimits(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	client := h.Config(h.Mock("m", mock.Script{Tools: mock.Tools("a", "b", "send")}), `
[security]
global_rate_limit = 4
per_tool_rate_limit = 2
tools = [{pattern = "send", rate_limit = 1, require_confirmation = true}]`).Serve()
	id := heldID(t, client.Call("send", nil))
	approve(t, h, id)
	succeeds(t, client.Call("spine_confirm", object{"confirmation_id": id}))
	fails(t, client.Call("send", nil), "rate_limit of the rule")
	succeeds(t, client.Call("a", nil))
	succeeds(t, client.Call("m__a", nil))
	fails(t, client.Call("a", nil), "Retry in")
	succeeds(t, client.Call("b", nil))
	fails(t, client.Call("b", nil), "global_rate_limit")
	recorded(t, h, "rate_limited", "per_tool_rate_limit")
}
