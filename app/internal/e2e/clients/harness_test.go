// Package clients tests spine under the real Claude Code, Codex and Gemini CLI.
package clients

import (
	"path/filepath"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/testdata/need"
)

type object = agent.Object

func addFiles(t *testing.T, a *agent.Agent) {
	t.Helper()
	a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
}

func TestTheModelCanUseAClientsOwnTools(t *testing.T) {
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		path := filepath.Join(a.Project, "note.txt")
		chat := a.Run(a.Write(path, "one\ntwo\n"), a.Read(path), a.Shell("expr 40 + 2"))
		harness.WantIn(t, harness.Content(path), "one\ntwo\n")
		harness.WantIn(t, chat.Result(1).Text, "two")
		harness.WantIn(t, chat.Result(2).Text, "42")
	})
}

func TestCodexFindsAToolThatItDefers(t *testing.T) {
	a := agent.New(t, harness.NewHome(t), agent.Codex)
	a.Flags = append(a.Flags, "-m", "gpt-5.5")
	addFiles(t, a)
	a.Setup()
	path := filepath.Join(a.Project, "note.txt")
	chat := a.Run(agent.Builtin("apply_patch", "*** Begin Patch\n*** Add File: note.txt\n+hello\n*** End Patch\n"), agent.Call("read_text_file", object{"path": path}))
	harness.WantIn(t, chat.Result(1).Text, "hello")
}
