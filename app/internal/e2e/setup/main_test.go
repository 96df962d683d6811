// Package setup tests verify, init, setup, add, trust, secret and doctor
// through the built binary.
package setup

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"spine/app/internal/harness"
	"spine/testdata/wait"
)

// user is a person with Claude Desktop.
type user struct {
	*harness.Home
	t       *testing.T
	desktop string // the client's file
}

type entry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

type clientFile struct {
	Servers map[string]entry `json:"mcpServers"`
}

func newUser(t *testing.T) user {
	t.Parallel()
	home, apps := harness.NewHome(t), ".config"
	if runtime.GOOS == "darwin" {
		apps = "Library/Application Support"
	}
	apps = filepath.Join(home.Files, apps)
	home.Env = append(home.Env, "APPDATA="+apps, "LOCALAPPDATA="+apps, "CODEX_HOME=", "CLAUDE_CONFIG_DIR=", "GEMINI_CLI_HOME=", "CLAUDE_PROJECT_DIR=", "ACCESSIBLE=")
	return user{home, t, filepath.Join(apps, "Claude", "claude_desktop_config.json")}
}

// has gives Claude Desktop these servers, and returns the text of its file.
func (u user) has(servers map[string]entry) string {
	text, _ := json.MarshalIndent(clientFile{servers}, "", "  ")
	u.Write(u.desktop, string(text)+"\n")
	return u.read(u.desktop)
}

func (u user) mock() entry {
	return entry{Command: harness.MockBinary(u.t), Args: []string{u.Write("mock.json", "{}")}}
}

func (u user) read(path string) string {
	u.t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		u.t.Fatal(err)
	}
	return string(data)
}

func (u user) configPath() string { return filepath.Join(u.Dir, "spine.toml") }

// run runs spine with this input, and checks its exit code and what it says.
func (u user) run(input, args string, code int, says ...string) string {
	u.t.Helper()
	return u.runIn(u.Files, input, args, code, says...)
}

// runIn is run in a folder.
func (u user) runIn(dir, input, args string, code int, says ...string) string {
	u.t.Helper()
	command := u.Command(strings.Fields(args)...)
	command.Dir, command.Stdin = dir, strings.NewReader(input)
	output := u.finish(command, code)
	u.holds(output, says...)
	return output
}

// finish returns all that a command prints. It must exit with code.
func (u user) finish(command *exec.Cmd, code int) string {
	u.t.Helper()
	var output strings.Builder
	command.Stdout, command.Stderr, command.WaitDelay = &output, &output, wait.Patience
	if err := command.Start(); err != nil {
		u.t.Fatal(err)
	}
	defer time.AfterFunc(wait.Patience, func() { _ = command.Process.Kill() }).Stop()
	_ = command.Wait()
	if command.ProcessState.ExitCode() != code {
		u.t.Fatalf("%q: %v, want %d:\n%s", command.Args, command.ProcessState, code, output.String())
	}
	return output.String()
}

func (u user) holds(text string, parts ...string) {
	u.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			u.t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

// connect starts the spine entry in a client's JSON as a desktop app would:
// elsewhere, and with next to no environment.
func (u user) connect(text string) *harness.Client {
	u.t.Helper()
	var file clientFile
	if err := json.NewDecoder(strings.NewReader(text[strings.Index(text, "{"):])).Decode(&file); err != nil {
		u.t.Fatalf("%v in:\n%s", err, text)
	}
	spine := file.Servers["spine"]
	command := exec.Command(spine.Command, spine.Args...)
	command.Dir, command.Env = u.t.TempDir(), []string{"HOME=" + u.Files, "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	if runtime.GOOS == "windows" {
		apps := filepath.Dir(filepath.Dir(u.desktop))
		command.Env = append(command.Env, "USERPROFILE="+u.Files, "APPDATA="+apps, "LOCALAPPDATA="+apps)
	}
	for name, value := range spine.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	return harness.Connect(u.t, command).Initialize("2025-11-25", harness.Object{})
}
