// Package agent runs the real Claude Code, Codex and Gemini CLI against a
// scripted model on loopback, which makes them call tools and keeps all that
// they send it. A scenario:
//
//	a := agent.New(t, harness.NewHome(t), agent.Codex)
//	a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
//	a.Setup()
//	chat := a.Run(agent.Call("read_text_file", agent.Object{"path": path}), a.Shell("ls"))
//	chat.Result(0).Text // what the model was told
//
// The clients' proxy variables lead to the scripted model too, which refuses
// every request for another host.
package agent

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// Object is shorthand for a tool's arguments.
type Object = harness.Object

// Agent is one client, installed in a home. It has one chat at a time.
type Agent struct {
	*Client
	Home    *harness.Home
	Project string   // the folder that it starts in
	Env     []string // its whole environment; append to it
	// Flags let it run tools without asking, headless or not. Replace them to
	// test the client's own permissions.
	Flags []string
	// Prompt is what the user says.
	Prompt string

	t     testing.TB
	model *model
}

// Each runs a scenario as a subtest for each client, in a fresh home.
func Each(t *testing.T, scenario func(*testing.T, *Agent)) {
	t.Helper()
	for _, client := range []*Client{ClaudeCode, Codex, Gemini} {
		t.Run(client.ID, func(t *testing.T) { scenario(t, New(t, harness.NewHome(t), client)) })
	}
}

// New installs a client in a home, with no servers and no first-run questions.
func New(t testing.TB, home *harness.Home, client *Client) *Agent {
	t.Helper()
	need.Program(t, "node")
	a := &Agent{
		Client: client, Home: home, Project: filepath.Join(home.Files, "project"),
		Flags: slices.Clone(client.permissive), Prompt: "Follow the script.", t: t,
	}
	a.path()
	a.model = startModel(t, client.api)
	if err := os.MkdirAll(a.Project, 0o700); err != nil {
		t.Fatal(err)
	}
	a.Env = slices.DeleteFunc(slices.Clone(home.Env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return !slices.Contains([]string{"PATH", "HOME", "SPINE_HOME", "GORACE", "DBUS_SESSION_BUS_ADDRESS"}, name)
	})
	a.Env = append(a.Env, "TERM=xterm-256color", "LANG=C.UTF-8", "NO_PROXY=127.0.0.1", "HTTP_PROXY="+a.model.URL, "HTTPS_PROXY="+a.model.URL)
	client.install(a)
	return a
}

func (a *Agent) path() string { return need.Peer(a.t, "clients/node_modules/.bin/"+a.program) }

// Command runs the client's program to its end, and returns what it prints.
// A failure fails the test.
func (a *Agent) Command(args ...string) string {
	a.t.Helper()
	output, err := a.command(args).CombinedOutput()
	if err != nil {
		a.t.Fatalf("%s %q: %v\n%s", a.program, args, err, output)
	}
	return string(output)
}

func (a *Agent) command(args []string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(context.Background(), a.Home.Lifetime)
	a.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, a.path(), args...)
	command.Env, command.Dir, command.WaitDelay = a.Env, a.Project, wait.Patience
	return command
}

// Add gives the client a server for all projects, with its own "mcp add".
func (a *Agent) Add(name string, command ...string) {
	a.t.Helper()
	a.Command(a.add(name, command)...)
}

// Setup runs spine setup for the client, and returns what it prints.
func (a *Agent) Setup(flags ...string) string {
	a.t.Helper()
	out := a.Home.Run(append([]string{"setup", "--quick", "--client", a.ID}, flags...)...)
	if out.Code != 0 {
		a.t.Fatalf("setup exited with %d:\n%s%s", out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Run plays a script headless, and returns once the client has exited.
func (a *Agent) Run(script ...Step) *Chat {
	a.t.Helper()
	return a.Start(script...)()
}

// Start is Run for a test that acts meanwhile. finish waits for the client to exit.
func (a *Agent) Start(script ...Step) (finish func() *Chat) {
	a.t.Helper()
	chat := a.model.begin(script)
	var output strings.Builder
	command := a.command(a.headless(a.Prompt, a.Flags))
	command.Stdout, command.Stderr = &output, &output
	if err := command.Start(); err != nil {
		a.t.Fatal(err)
	}
	return func() *Chat {
		a.t.Helper()
		err := command.Wait()
		chat.Output = output.String()
		if err != nil || len(chat.Requests()) == 0 {
			a.t.Fatalf("%s ended (%v) after %d requests:\n%s", a.program, err, len(chat.Requests()), chat.Output)
		}
		return chat
	}
}

// Open starts a script in the client's interactive screen, and returns at once.
func (a *Agent) Open(script ...Step) *Chat {
	a.t.Helper()
	chat := a.model.begin(script)
	command := slices.Concat([]string{"env", "-i"}, a.Env, []string{a.path()}, a.interactive(a.Prompt, a.Flags))
	chat.Terminal = a.Home.TerminalFor(120, 50, a.Project, command...)
	a.t.Cleanup(func() {
		if a.t.Failed() {
			a.t.Logf("%s shows:\n%s", a.program, chat.Terminal.Screen())
		}
		// The client writes to its home until it has exited.
		pid, _ := strconv.Atoi(chat.Terminal.Show("pane_pid"))
		if process, err := os.FindProcess(pid); err == nil && pid > 0 && chat.Terminal.Show("pane_dead") == "0" {
			_ = process.Signal(syscall.SIGTERM) // it may have exited just now
		}
		wait.Until(a.t, a.program+" to exit", func() bool { return chat.Terminal.Show("pane_dead") == "1" })
	})
	return chat
}

// Shell is a step in which the client's own shell tool runs a command.
func (a *Agent) Shell(command string) Step { return a.shell(command) }

// Read is a step in which the client reads a file as it would without MCP.
func (a *Agent) Read(path string) Step { return a.read(path) }

// Write is a step in which the client writes a file as it would without MCP.
// Claude Code overwrites only what it has read.
func (a *Agent) Write(path, content string) Step { return a.write(path, content) }
