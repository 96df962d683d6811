package hooks

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/testdata/need"
)

// slowRemoval removes one file at once, and another when a line is written to the pipe "go".
const slowRemoval = "rm first.txt; cat ../go; rm second.txt"

// prepareRemoval makes the files of slowRemoval, and returns a command that lets it end.
func prepareRemoval(t *testing.T, h *harness.Home, project string) (release string) {
	t.Helper()
	h.Write(filepath.Join(project, "first.txt"), "first\n")
	h.Write(filepath.Join(project, "second.txt"), "second\n")
	if err := exec.Command(need.Program(t, "mkfifo"), filepath.Join(project, "../go")).Run(); err != nil {
		t.Fatal(err)
	}
	return "echo | tee ../go; while ls | grep -q second; do sleep 0.1; done"
}

func wantUndone(t *testing.T, h *harness.Home, project, before string) {
	t.Helper()
	if harness.Tree(t, project) == before {
		t.Fatal("the command has not run")
	}
	undo := h.Run("undo", "--since", "1h", "--yes", "--force")
	if after := harness.Tree(t, project); after != before {
		t.Errorf("%v\nleft\n%s\nof\n%s", undo, after, before)
	}
}

func TestARealClientsBackgroundCommandIsUndone(t *testing.T) {
	t.Parallel()
	steps := map[*agent.Client]agent.Step{
		agent.ClaudeCode: agent.Builtin("Bash", object{"command": slowRemoval, "run_in_background": true}),
		agent.Codex:      agent.Builtin("exec_command", object{"cmd": slowRemoval, "yield_time_ms": 250}),
		agent.Gemini:     agent.Builtin("run_shell_command", object{"command": slowRemoval, "is_background": true}),
	}
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		release := prepareRemoval(t, a.Home, a.Project)
		a.Setup()
		before := harness.Tree(t, a.Project)
		a.Run(steps[a.Client], a.Shell(release))
		wantUndone(t, a.Home, a.Project, before)
	})
}

func TestACopyOutlastsTheAnswerAndThePromptThatPrecedeItsCommand(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		client, command string
		early, late     any // the output, if it comes before the prompt or after the work
		status          string
	}{
		"sent to the background":  {client: "claude-code", command: "rm README.md", early: object{"backgroundTaskId": "b1"}, status: "unfinished"},
		"a job":                   {client: "claude-code", command: "(sleep 9; rm README.md) &", early: object{}, status: "unfinished"},
		"of a background agent":   {client: "claude-code", command: "rm README.md", late: object{}, status: "undoable"},
		"a job that is waited on": {client: "claude-code", command: "rm README.md & wait", late: object{}, status: "partly undoable"},
		"never reported":          {client: "codex", command: "rm README.md", status: "unfinished"},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClient(t, test.client)
			c.Config("")
			before, args := harness.Tree(t, c.project), object{"command": test.command}
			answer := func(output any) {
				if output != nil {
					event := c.event(1, "Bash", args)
					event["tool_response"] = output
					c.send(event)
				}
			}
			c.before("Bash", args)
			answer(test.early)
			c.send(object{"hook_event_name": "UserPromptSubmit", "prompt": "Meanwhile, a question."})
			if err := os.Remove(filepath.Join(c.project, "README.md")); err != nil {
				t.Fatal(err)
			}
			answer(test.late)
			if changes := report(c.Home, "changes"); len(changes) != 1 || changes[0].Get("status").Str != test.status {
				t.Fatal(changes)
			}
			wantUndone(t, c.Home, c.project, before)
		})
	}
}

func TestADeclinedCommandCannotBeUndoneByItsID(t *testing.T) {
	t.Parallel()
	c := newClient(t, "claude-code")
	c.Config("")
	c.before("Bash", object{"command": "rm README.md"})
	c.send(object{"hook_event_name": "UserPromptSubmit", "prompt": "No."})
	c.Write("shop/README.md", "# My own work\n")
	harness.WantIn(t, c.Run("undo", "1", "--force", "--yes"), "no such change")
}
