package explain

import (
	"context"
	"strings"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/event"
)

func TestOnlyInvalidArgumentsAreExplained(t *testing.T) {
	tool := &call.Tool{Listed: "wait", Definition: []byte(`{"name":"wait","inputSchema":{"properties":{"n":{"description":"How long"}},"required":["n"]}}`)}
	for _, test := range []struct {
		level, maxTools   int
		args, text, error string
		want              bool
	}{
		{2, 0, `{"n":""}`, "Input validation error: '' is not of type 'integer'", "", true},
		{3, 0, `{"n":""}`, "", `{"code":-32602,"message":"No"}`, true},
		{2, 0, `{}`, "Cannot read properties of undefined", "", true},
		{1, 5, `{}`, "Invalid arguments", "", true},
		{1, 0, `{}`, "Invalid arguments", "", false},
		{2, 0, `{"n":1}`, "Unexpected end of file", "", false},
		{2, 0, `{"n":1}`, "", `{"code":-32603,"message":"The disk is full"}`, false},
	} {
		s, c := New(), &call.Call{Kind: call.KindTool, Tool: tool, Args: []byte(test.args)}
		s.Configure(&configs.Config{Minifier: configs.Minifier{Level: test.level}, Routing: configs.Routing{MaxTools: test.maxTools}})
		result := s.Handle(t.Context(), c, func(context.Context, *call.Call) *call.Result {
			if test.error != "" {
				return &call.Result{Error: []byte(test.error), Outcome: event.OutcomeError}
			}
			return c.Fail(event.OutcomeError, "%s", test.text)
		})
		if got := strings.Contains(string(result.Error)+strings.Join(result.Notices, ""), "How long"); got != test.want {
			t.Errorf("%+v: explained is %v", test, got)
		}
	}
}
