package hook

import (
	"encoding/json"
	"strings"
	"testing"

	"spine/configs/clients"
	"spine/ipc"
)

func FuzzAnswersAreJSONAndNeverAllow(f *testing.F) {
	f.Add(`{"hook_event_name":"PreToolUse","tool_name":"Write","tool_input":{"file_path":"a"}}`)
	f.Add(`{"hook_event_name":"PostToolUse","tool_name":"WebFetch","tool_input":{},"tool_response":{"result":"some \"text\"","n":[1,"a b"]}}`)
	f.Add(`{"hook_event_name":"PostToolUse","tool_name":"Bash","tool_input":{}}`)
	f.Add(`{"hook_event_name":"AfterTool","tool_name":"x","tool_input":{},"tool_response":{"llmContent":[{"text":"a"}]}}`)
	f.Fuzz(func(t *testing.T, input string) {
		for _, id := range clients.WithHooks() {
			client, _ := clients.Lookup(id)
			in, _ := Read(client, strings.NewReader(input))
			for _, v := range []ipc.Verdict{{Refusal: "no"}, {Args: in.Args}, {Output: in.Output, Notices: []string{"mind"}}} {
				var answer struct {
					Decision           string
					HookSpecificOutput struct{ PermissionDecision string }
				}
				text := in.Answer(v)
				if text != nil && json.Unmarshal(text, &answer) != nil || answer.Decision == "allow" || answer.HookSpecificOutput.PermissionDecision == "allow" {
					t.Fatalf("%s answers %s", id, text)
				}
			}
		}
	})
}
