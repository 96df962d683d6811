package harness

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite" // the trail is read as a user would read it

	"spine/app/internal/mock"
	"spine/configs"
	"spine/testdata/wait"
)

// Home is one user's machine.
type Home struct {
	t     testing.TB
	Dir   string   // $SPINE_HOME, with spine.toml in it
	Files string   // the user's home directory, outside Dir
	Env   []string // of every command; append to it
	// Lifetime is how long a command may run before it is killed.
	Lifetime time.Duration
}

// NewHome makes an empty home, which goes when the test ends. A data race in
// any spine that ran in it fails the test.
func NewHome(t testing.TB) *Home {
	t.Helper()
	root, err := os.MkdirTemp("", "spine")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		t.Fatal(err)
	}
	h := &Home{t: t, Dir: filepath.Join(root, "spine"), Files: filepath.Join(root, "user"), Lifetime: 5 * wait.Patience}
	if err := errors.Join(os.Mkdir(h.Dir, 0o700), os.Mkdir(h.Files, 0o700)); err != nil {
		t.Fatal(err)
	}
	h.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		return slices.ContainsFunc([]string{"SPINE_", "XDG_", "DBUS_", "DISPLAY="}, func(prefix string) bool { return strings.HasPrefix(entry, prefix) })
	})
	h.Env = append(h.Env, "SPINE_HOME="+h.Dir, "HOME="+h.Files, "USERPROFILE="+h.Files,
		"DBUS_SESSION_BUS_ADDRESS=unix:path="+filepath.Join(root, "no-bus"), // no test notifies a real desktop
		"GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(root, "race"))
	t.Cleanup(func() {
		reports, _ := filepath.Glob(filepath.Join(root, "race.*"))
		for _, report := range reports {
			text, _ := os.ReadFile(report)
			t.Errorf("spine has a data race:\n%s", text)
		}
		os.RemoveAll(root)
	})
	return h
}

// Config writes spine.toml from its parts.
func (h *Home) Config(parts ...string) *Home {
	h.t.Helper()
	draft := h.Write(filepath.Join(h.Dir, "draft"), strings.Join(parts, "\n")+"\n")
	if err := configs.Rename(draft, filepath.Join(h.Dir, "spine.toml")); err != nil {
		h.t.Fatal(err)
	}
	return h
}

// Write creates a file, under Files unless path is absolute, and returns its path.
func (h *Home) Write(path, content string) string {
	h.t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(h.Files, path)
	}
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		h.t.Fatal(err)
	}
	return path
}

// Server returns a [[servers]] entry. Further keys may follow it.
func Server(name, command string, args ...string) string {
	list, _ := json.Marshal(append([]string{}, args...))
	return fmt.Sprintf("[[servers]]\nname = %q\ncommand = %q\nargs = %s\n", name, command, list)
}

// Mock returns a [[servers]] entry for a mock server. Further keys may follow it.
func (h *Home) Mock(name string, script mock.Script, args ...string) string {
	h.t.Helper()
	script.Log = h.mockFile(name + ".log")
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(script); err != nil {
		h.t.Fatal(err)
	}
	return Server(name, MockBinary(h.t), append([]string{h.Write(h.mockFile(name+".json"), text.String())}, args...)...)
}

// MockBinary returns the path of the mock server: $TEST_MOCK, or else one that is built.
func MockBinary(t testing.TB) string {
	if given := os.Getenv("TEST_MOCK"); given != "" {
		return given
	}
	return Build(t, "mock", "./app/internal/mock/server")
}

func (h *Home) mockFile(name string) string { return filepath.Join(h.Dir, "..", "mocks", name) }

// Received returns the lines that a mock server has received which hold all of texts.
func (h *Home) Received(server string, texts ...string) []string {
	log, _ := os.ReadFile(h.mockFile(server + ".log"))
	return slices.DeleteFunc(slices.Collect(strings.Lines(string(log))), func(line string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) })
	})
}

// Command prepares spine with these arguments.
func (h *Home) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	binary := Binary(h.t)
	ctx, cancel := context.WithTimeout(context.Background(), h.Lifetime)
	h.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, binary, args...)
	command.Env, command.Dir, command.WaitDelay = h.Env, h.Files, wait.Patience
	return command
}

// Output is what a finished command left.
type Output struct {
	Stdout, Stderr string
	Code           int
}

// Run runs spine to its end.
func (h *Home) Run(args ...string) Output {
	h.t.Helper()
	var stdout, stderr strings.Builder
	command := h.Command(args...)
	command.Stdout, command.Stderr = &stdout, &stderr
	if err := command.Run(); command.ProcessState == nil {
		h.t.Fatal(err)
	}
	return Output{stdout.String(), stderr.String(), command.ProcessState.ExitCode()}
}

// DB opens the store for reading.
func (h *Home) DB() *sql.DB {
	h.t.Helper()
	db, err := sql.Open("sqlite", filepath.Join(h.Dir, "state", "spine.db")+"?_pragma=busy_timeout(10000)&_pragma=query_only(1)")
	if err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(func() { db.Close() })
	return db
}
