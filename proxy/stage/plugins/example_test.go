package plugins

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

func slackRig(t testing.TB, k kind) *rig {
	source, err := os.ReadFile("../../../configs/plugins/" + k.file("slack_filter"))
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(t, k.file("slack_filter"), string(source))
	r.config.Plugins.AllowList = []string{"slack-filter"}
	return r.start()
}

func TestSlackFilter(t *testing.T) {
	const (
		notice  = `{"type":"text","text":"The Slack compliance filter removed some of this result."}`
		removed = `"[removed by the Slack compliance filter]"`
		lunch   = `{"ts":9007199254740993,"text":"lunch in #hr-private-jokes? salaryman says ☕"}`
		mixed   = `{"messages":[{"text":"his SALARY is"},` + lunch + `,{"channel":{"name":"hr-private"},"text":"hi"},{"in":["#exec-salary"]}]}`
	)
	text := func(text string) string { return string(call.TextBlock(text)) }
	bothKinds(t, func(t *testing.T, k kind) {
		r := slackRig(t, k)
		for _, args := range []string{`{"channel_id":"#HR-private"}`, `{"filter":{"any":["in:#exec-salary raise"]}}`} {
			r.refused(r.call("slack_search", args), "closed to assistants")
		}
		for answer, want := range map[string]string{
			`{"content": [` + text(lunch) + `]}`:                                             `{"content": [` + text(lunch) + `]}`,
			`{"content":[` + text("my social\nsecurity number") + `,` + text("hello") + `]}`: `{"content":[` + text("hello") + `,` + notice + `]}`,
			`{"content":[` + text(`["\u0073alary"]`) + `]}`:                                  `{"content":[` + text(`[]`) + `,` + notice + `]}`,
			`{"content":[` + text(mixed) + `],"structuredContent":` + mixed + `}`: `{"content":[` + text(`{"messages":[`+lunch+`]}`) + `,` + notice +
				`],"structuredContent":{"messages":[` + lunch + `]}}`,
			`{"content":[],"structuredContent":{"channel":"hr-private","total":3,"messages":[{"text":"hi"}]}}`: `{"content":[` + notice +
				`],"structuredContent":{"channel":` + removed + `,"total":0,"messages":[]}}`,
		} {
			r.answer = &call.Result{Body: []byte(answer), Outcome: event.OutcomeOK}
			r.same(r.do(&call.Call{Kind: call.KindTool, Tool: tool("Slack", "history")}), want)
			r.same(r.call("read_file", `{"path":"hr-private"}`), answer)
		}

		r.answer = &call.Result{Error: []byte(`{"code":1,"message":"not in #hr-private","data":"confidential"}`), Outcome: event.OutcomeError}
		r.same(r.call("slack_join", `{}`), `{"code":1,"message":`+string(wire.Get([]byte(notice), "text"))+`,"data":`+removed+`}`)

		r.answer = &call.Result{Body: []byte(`{"contents":[{"text":"general"},{"text":"exec-salary"}]}`), Outcome: event.OutcomeOK}
		resource := &call.Call{Kind: call.KindResource, Tool: tool("chat", "resources/read"), Target: "slack://channels"}
		r.same(r.do(resource), `{"contents":[{"text":"general"}]}`)
		resource.Target += "/hr-private"
		r.has(r.do(resource), "closed to assistants")
	})
}

func BenchmarkSlackFilter(b *testing.B) {
	for _, k := range []kind{"star", "py"} {
		for _, messages := range []int{100, 1000} {
			b.Run(fmt.Sprint(k, "/", messages), func(b *testing.B) {
				r := slackRig(b, k)
				message := `{"user":"U012","ts":"1700000000.0001","text":"The build is green again, so the release can go out today."},`
				r.answer = call.Text(`{"messages":[` + strings.Repeat(message, messages) + `{"text":"salary"}]}`)
				r.has(r.call("slack_history", `{}`), "removed some")
				for b.Loop() {
					r.call("slack_history", `{}`)
				}
			})
		}
	}
}
