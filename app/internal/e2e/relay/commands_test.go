package relay

import (
	"os"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
)

func TestCall(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{}), "[[security.tools]]\npattern = \"crash\"\nrequire_confirmation = true")
	wantEqual(t, h.Run("call", "echo", "{\n \"n\": 9007199254740993\n}"), harness.Output{Stdout: `{"n":9007199254740993}` + "\n"})
	wantEqual(t, gjson.Get(h.Run("call", "--json", "echo", `{"a":1}`).Stdout, "structuredContent.a").Int(), 1)
	harness.WantIn(t, outputOf(t, h.Command("call", "echo", "-"), strings.NewReader("\ufeff{\"from\":\"stdin\"}\r\n")), "stdin")

	for says, args := range map[string][]string{
		"not valid JSON": {"echo", "{a}"}, "must be a JSON object": {"echo", "[]"}, "The nearest is echo": {"ecco"},
		"over quota": {"fail", `{"error":{"code":1,"message":"over quota"}}`}, "Open `spine`": {"crash"},
	} {
		failed := h.Run(append([]string{"call"}, args...)...)
		harness.WantIn(t, failed.Stdout+failed.Stderr, says)
		wantEqual(t, failed.Code, 1)
	}
	wantEqual(t, h.Run("call").Code, 2)
}

func TestTools(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("one", mock.Script{Tools: mock.Tools("list_issues", "merge_pull_request")}), "[approvals]\nconfirm_destructive = true\n[routing]\nembedding_model = \"none\"")
	harness.WantIn(t, h.Run("tools").Stdout, "list_issues", "destructive, held", `"merge" in its name`)
	wantEqual(t, gjson.Get(h.Run("tools", "--json").Stdout, "#.effect|@ugly").Raw, `["read","destructive"]`)
	wantEqual(t, gjson.Get(h.Run("tools", "--json", "--search", "merge it").Stdout, "0.name").Str, "merge_pull_request")
}

func TestEachCallLeavesItsRows(t *testing.T) {
	t.Parallel()
	script := mock.Script{Tools: mock.Tools("get_page", "create_page", "fill")}
	h, c := withMock(t, script)
	c.Call("get_page", object{"page": 1})
	c.Call("create_page", object{"page": 2})
	c.Call("fill", object{"bytes": 100_000, "padding": strings.Repeat("a b ", 10_000)})
	c.Close()
	rows := gjson.Parse(h.Run("audit", "--json", "--last", "100").Stdout)
	if !rows.IsArray() {
		rows = gjson.Get(h.Run("audit", "--json", "--last", "100").Stdout, "..@this")
	}
	wantEqual(t, rows.Get(`#(tool_name%"*_page")#.[event_type,tool_name,outcome,client,server_name]|@ugly`).Raw,
		`[["tool_call","get_page","ok","tester","one"],["tool_call","create_page","forwarded","tester","one"],["tool_response","create_page","ok","tester","one"]]`)
	large := rows.Get(`#(tool_name=="fill")#|@reverse|0`)
	if large.Get("tokens").Int() < 10_000 || large.Get("duration_ns").Int() <= 0 || len(large.Raw) > 4000 {
		t.Errorf("the row of a large call: %.5000s", large.Raw)
	}

	h, c = withMock(t, script, "[security]\naudit_all_tool_calls = false")
	c.Call("get_page", nil)
	c.Call("create_page", nil)
	c.Close()
	trail := h.Run("audit").Stdout
	harness.WantIn(t, trail, "create_page")
	wantEqual(t, strings.Contains(trail, "get_page"), false)
}

func TestTheDemoShowsEachGuard(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	demo := h.Run("demo")
	wantEqual(t, demo.Code, 0)
	harness.WantIn(t, demo.Stdout, "approval_pending", "cached", "path_violation", "policy_deny", "rate_limited", "stale_write",
		"tool_routed", "tool_blocked", "secret_detected", "injection_detected", "out of memory", "tool_changed", "Call denied by policy",
		"undo", "fetch_page")
	if strings.Contains(demo.Stdout, "The stranger got") {
		t.Error("the leak was not stopped")
	}
	left, _ := os.ReadDir(h.Dir)
	wantEqual(t, len(left), 0)
}
