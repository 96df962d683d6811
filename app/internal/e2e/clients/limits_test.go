package clients

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// Claude Code also kills spine half a second after it asks it to stop.
func TestNamesAndInstructionsFitClaudeCodeAndAServerFinishesSaving(t *testing.T) {
	const shared = "list_pull_request_review_comments_v2"
	a := newAgent(t, agent.ClaudeCode)
	servers := []string{"company-github-eu", "company-github-us", "notes"}
	for _, name := range servers {
		addMock(t, a, name, mock.Script{
			Tools:        mock.Tools(shared),
			Instructions: fmt.Sprintf("First of %s. %sLast of %[1]s.", name, strings.Repeat("Mind the gap. ", 100)),
		})
	}
	saved := filepath.Join(a.Home.Files, "saved")
	addMock(t, a, "diary", mock.Script{Tools: mock.Tools("list_days"), SaveTo: saved})
	a.Setup()
	if err := os.Remove(saved); err != nil {
		t.Fatal(err)
	}
	chat := a.Run(agent.Call("spine_instructions", object{}), agent.Call(shared, object{"number": 42}), agent.Call("list_days", object{}))
	wait.Until(t, "all 40 lines", func() bool { return strings.Count(harness.Content(saved), "\n") == 40 })
	for _, name := range servers {
		harness.WantIn(t, chat.Requests()[0].Body, "First of "+name)
		harness.WantIn(t, chat.Result(0).Text, "Last of "+name)
	}
	harness.WantIn(t, chat.Result(1).Text, "42")
	found := 0
	for _, tool := range chat.Requests()[0].Tools {
		if len(tool.Name) > 64 {
			t.Errorf("%s is too long", tool.Name)
		}
		found += strings.Count(tool.Name, shared)
	}
	if found != len(servers) {
		t.Errorf("%d tools keep their own name: %v", found, chat.Requests()[0].Tools)
	}
}

func TestCodexFindsAToolThatItDefers(t *testing.T) {
	a := newAgent(t, agent.Codex)
	a.Flags = append(a.Flags, "-m", "gpt-5.5")
	addFiles(t, a)
	a.Setup()
	path := filepath.Join(a.Project, "note.txt")
	chat := a.Run(agent.Builtin("apply_patch", "*** Begin Patch\n*** Add File: note.txt\n+hello\n*** End Patch\n"), agent.Call("read_text_file", object{"path": path}))
	harness.WantIn(t, chat.Result(1).Text, "hello")
}
