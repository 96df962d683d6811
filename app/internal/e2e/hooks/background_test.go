package hooks

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/ipc"
	"spine/testdata/need"
)

// inBackground is a step that starts a command, and is answered while it runs.
func inBackground(a *agent.Agent, command string) agent.Step {
	return map[*agent.Client]agent.Step{
		agent.ClaudeCode: agent.Builtin("Bash", object{"command": command, "run_in_background": true}),
		agent.Codex:      agent.Builtin("exec_command", object{"cmd": command, "yield_time_ms": 250}),
		agent.Gemini:     agent.Builtin("run_shell_command", object{"command": command, "is_background": true}),
	}[a.Client]
}

// slowRemoval removes one file at once, and another when a line is written to the pipe "go".
const slowRemoval = "rm first.txt; cat ../go; rm second.txt"

// prepareRemoval makes the files of slowRemoval, and returns a command that lets it end.
func prepareRemoval(t *testing.T, h *harness.Home, project string) (release string) {
	t.Helper()
	h.Write(filepath.Join(project, "first.txt"), "first\n")
	h.Write(filepath.Join(project, "second.txt"), "second\n")
	makePipe(t, project)
	return "echo | tee ../go; while ls | grep -q second; do sleep 0.1; done"
}

func makePipe(t *testing.T, project string) {
	t.Helper()
	if err := exec.Command(need.Program(t, "mkfifo"), filepath.Join(project, "../go")).Run(); err != nil {
		t.Fatal(err)
	}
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
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		release := prepareRemoval(t, a.Home, a.Project)
		a.Setup()
		before := harness.Tree(t, a.Project)
		a.Run(inBackground(a, slowRemoval), a.Shell(release))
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

// fetchOutput is a step that reads what the script's first step has printed since.
func fetchOutput(a *agent.Agent) agent.Step {
	return func(results []agent.Result) agent.ToolCall {
		find := func(pattern string) string { return regexp.MustCompile(pattern).FindString(results[0].Text) }
		id := json.Number(strings.TrimFunc(find(`(session ID|PID:) \d+`), func(char rune) bool { return !unicode.IsDigit(char) }))
		return map[*agent.Client]agent.Step{
			agent.ClaudeCode: a.Read(find(`/\S+\.output`)),
			agent.Codex:      agent.Builtin("write_stdin", object{"session_id": id, "chars": ""}),
			agent.Gemini:     agent.Builtin("read_background_output", object{"pid": id}),
		}[a.Client](results)
	}
}

func TestProtectedLinesAreWithheldFromOutputThatIsFetchedLater(t *testing.T) {
	t.Parallel()
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		a.Home.Write(filepath.Join(a.Project, ".env"), "DATABASE_PASSWORD=correct-horse\n")
		a.Home.Write(filepath.Join(a.Project, "db.js"), "connect(PASSWORD)\n")
		makePipe(t, a.Project)
		a.Setup()
		// The second search names no files, so its lines are known by their text alone.
		search := "cat ../go; grep -r PASSWORD .; grep -rh PASSWORD .; echo > ../done"
		release := a.Shell("echo | tee ../go; until test -e ../done; do sleep 0.1; done")
		output := a.Run(inBackground(a, search), release, fetchOutput(a)).Result(2).Text
		if strings.Contains(output, "correct-horse") || strings.Count(output, "connect(PASSWORD)") != 2 {
			t.Error(output)
		}
	})
}

// Claude Code saves a long output before its hook sees it.
func TestProtectedLinesAreWithheldFromOutputThatTheClientHasSaved(t *testing.T) {
	t.Parallel()
	a := agent.New(t, harness.NewHome(t), agent.ClaudeCode)
	a.Home.Write(filepath.Join(a.Project, ".env"), "DATABASE_PASSWORD=correct-horse\n")
	a.Home.Write(filepath.Join(a.Project, "long.txt"), strings.Repeat(strings.Repeat("a", 200)+"\n", 220))
	a.Setup()
	readSaved := func(results []agent.Result) agent.ToolCall {
		return a.Read(regexp.MustCompile(`/\S+\.txt`).FindString(results[0].Text))(results)
	}
	output := a.Run(a.Shell("cat long.txt; grep -r PASSWORD ."), readSaved).Result(1).Text
	if strings.Contains(output, "correct-horse") || !strings.Contains(output, "withheld") {
		t.Error(output[max(0, len(output)-300):])
	}
}

func TestASecretThatACommandWasGivenIsMaskedInOutputThatIsFetchedLater(t *testing.T) {
	t.Parallel()
	c := newClient(t, "claude-code")
	masked := c.serve("").Call("read_file", object{"path": c.Write("shop/config.yml", "token: "+secret+"\n")}).Text()
	args := object{"command": "./deploy " + placeholder.FindString(masked), "run_in_background": true}
	harness.WantIn(t, c.before("Bash", args), "approval")
	proxies := ipc.Dir(filepath.Join(c.Dir, "run"))
	proxy := proxies.Look(t.Context())[0]
	if err := proxies.Do(t.Context(), proxy.ID, ipc.Command{Action: ipc.ActionDecide, Hold: proxy.Holds[0].ID, Decision: ipc.DecisionApprove}); err != nil {
		t.Fatal(err)
	}
	harness.WantIn(t, c.before("Bash", args), secret)

	printed := "deploying with " + secret
	answer := c.run("Read", object{"file_path": c.Write("tasks/b1.output", printed)}, nothing, object{"file": object{"content": printed}})
	harness.WantIn(t, answer, "deploying with "+placeholder.FindString(masked))
}

func TestAMonitorShowsNoProtectedLinesAndIsUndone(t *testing.T) {
	t.Parallel()
	monitor := func(command string) agent.Step {
		return agent.Builtin("Monitor", object{"command": command, "description": "Watch", "timeout_ms": 60_000})
	}
	a := agent.New(t, harness.NewHome(t), agent.ClaudeCode)
	a.Home.Write(filepath.Join(a.Project, ".env"), "DATABASE_PASSWORD=correct-horse\n")
	release := prepareRemoval(t, a.Home, a.Project)
	a.Setup()
	before := harness.Tree(t, a.Project)
	chat := a.Run(monitor("grep -r PASSWORD ."), monitor("grep -r PASSWORD . --exclude=.env"), monitor(slowRemoval), a.Shell(release))
	harness.WantIn(t, chat.Result(0).Text, "from a stream")
	harness.WantIn(t, chat.Result(1).Text, "Monitor started")
	for _, request := range chat.Requests() {
		if strings.Contains(request.Body, "correct-horse") {
			t.Fatal("the model was shown the protected line")
		}
	}
	wantUndone(t, a.Home, a.Project, before)
}

func TestAMonitorIsGivenNoSecret(t *testing.T) {
	t.Parallel()
	c := newClient(t, "claude-code")
	masked := c.serve("").Call("read_file", object{"path": c.Write("shop/config.yml", "token: "+secret+"\n")}).Text()
	harness.WantIn(t, c.before("Monitor", object{"command": "./deploy " + placeholder.FindString(masked)}), "cannot mask")
}
