// Package clients tests spine under the real Claude Code, Codex and Gemini CLI.
package clients

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/testdata/need"
)

type object = agent.Object

func content(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func wantIn(t *testing.T, got string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			t.Errorf("no %q in:\n%s", text, got)
		}
	}
}

func addFiles(t *testing.T, a *agent.Agent) {
	t.Helper()
	a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
}

func TestTheModelCanUseAClientsOwnTools(t *testing.T) {
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		path := filepath.Join(a.Project, "note.txt")
		chat := a.Run(a.Write(path, "one\ntwo\n"), a.Read(path), a.Shell("expr 40 + 2"))
		wantIn(t, content(path), "one\ntwo\n")
		wantIn(t, chat.Result(1).Text, "two")
		wantIn(t, chat.Result(2).Text, "42")
	})
}

func TestCodexFindsAToolThatItDefers(t *testing.T) {
	a := agent.New(t, harness.NewHome(t), agent.Codex)
	a.Flags = append(a.Flags, "-m", "gpt-5.5")
	addFiles(t, a)
	a.Setup()
	path := filepath.Join(a.Project, "note.txt")
	chat := a.Run(agent.Builtin("apply_patch", "*** Begin Patch\n*** Add File: note.txt\n+hello\n*** End Patch\n"), agent.Call("read_text_file", object{"path": path}))
	wantIn(t, chat.Result(1).Text, "hello")
}
