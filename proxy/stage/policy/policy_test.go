package policy

import (
	"strings"
	"testing"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/store/event"
)

const rulesText = `
approvals.confirm_destructive = true
security.tools = [
  {pattern = "delete_draft", require_confirmation = false},
  {pattern = "send_*", require_confirmation = true, action = "audit"},
  {pattern = "drop_*", server = "other"},
  {pattern = "s__[dr][!r]*"},
  {pattern = "spine_budget", action = "deny"},
  {pattern = "prompts/*", action = "deny"},
  {pattern = "*", action = "deny"},
]`

func TestJudge(t *testing.T) {
	config := calltest.Config(t, t.TempDir(), rulesText)
	meta := func(name string) *call.Tool { return call.MetaTool(`{"name":"`+name+`"}`, calltest.Succeed) }
	for tool, want := range map[*call.Tool]string{
		calltest.Tool("delete_draft", ""):   "",
		calltest.Tool("delete_user", ""):    "held",
		calltest.Tool("read_file", ""):      "",
		calltest.Tool("send_mail", ""):      "audited held",
		calltest.Tool("drop_table", ""):     "denied",
		calltest.Tool("resources/read", ""): "",
		calltest.Tool("prompts/get", ""):    "denied",
		meta("spine_confirm"):               "",
		meta("spine_budget"):                "denied",
	} {
		v := Judge(config, tool)
		for word, reason := range map[string]string{"denied": v.Denied, "audited": v.Audited, "held": v.Held} {
			if (reason != "") != strings.Contains(want, word) {
				t.Errorf("%s: %+v, want %q", tool.Name, v, want)
			}
		}
	}
}

func TestAuditIsNotedOnceAndAReloadApplies(t *testing.T) {
	s := New()
	s.Configure(calltest.Config(t, t.TempDir(), rulesText))
	c := calltest.Call(calltest.Session(t.Context()), calltest.Tool("send_mail", ""), `{}`)
	if r := s.Handle(t.Context(), c, calltest.Succeed); !r.OK() || s.Check(c) != nil || len(c.Notes) != 1 || c.Notes[0].Event != event.ToolAudited {
		t.Fatalf("%+v, notes %+v", r, c.Notes)
	}
	s.Configure(calltest.Config(t, t.TempDir(), `security.tools = [{pattern = "send_*", action = "deny"}]`))
	if r := s.Check(c); r == nil || !strings.Contains(calltest.Text(r), `"send_*"`) {
		t.Fatalf("after the reload: %+v", r)
	}
}

func BenchmarkAllowedCall(b *testing.B) {
	s := New()
	s.Configure(calltest.Config(b, b.TempDir(), rulesText))
	c := calltest.Call(calltest.Session(b.Context()), calltest.Tool("read_file", ""), `{}`)
	for b.Loop() {
		_, _ = s.Check(c), s.Holds(c)
	}
}
