package harness

import (
	"context"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/xpty"

	"spine/testdata/wait"
)

// Console is a program on a pseudo-terminal of the system's own. Unlike a
// Terminal it needs no tmux and runs on Windows, but it has no screen.
type Console struct {
	t   testing.TB
	pty xpty.Pty
	// Close stops the program. Until then Wine's console keeps the test's pipes open.
	Close func()

	mu     sync.Mutex
	output []byte
}

// NewConsole starts command, which is stopped when the test ends.
func NewConsole(t testing.TB, command *exec.Cmd) *Console {
	t.Helper()
	if runtime.GOOS == "windows" { // under Wine a program gets the console, but no handles to it
		command.Path = MockBinary(t)
		command.Args = append([]string{command.Path, "console"}, command.Args...)
	}
	pty, err := xpty.NewPty(160, 50)
	if err == nil {
		err = pty.Start(command)
	}
	if err != nil {
		t.Fatal(err)
	}
	c := &Console{t: t, pty: pty}
	go c.read()
	c.Close = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = xpty.WaitProcess(context.Background(), command)
		pty.Close()
	})
	t.Cleanup(func() {
		c.Close()
		if t.Failed() {
			t.Logf("the console has:\n%s", c.text())
		}
	})
	return c
}

func (c *Console) read() {
	buffer := make([]byte, 4096)
	for {
		n, err := c.pty.Read(buffer)
		if err != nil {
			return
		}
		c.mu.Lock()
		c.output = append(c.output, buffer[:n]...)
		c.mu.Unlock()
	}
}

func (c *Console) text() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return ansi.Strip(string(c.output))
}

// Await waits until the program has printed a word.
func (c *Console) Await(word string) {
	c.t.Helper()
	wait.Until(c.t, word+" on the console", func() bool { return strings.Contains(c.text(), word) })
}

// Type sends keys, with \r for Enter.
func (c *Console) Type(keys string) {
	c.t.Helper()
	if _, err := c.pty.Write([]byte(keys)); err != nil {
		c.t.Fatal(err)
	}
}
