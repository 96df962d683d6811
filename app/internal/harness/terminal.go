package harness

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"spine/testdata/need"
	"spine/testdata/wait"
)

// Terminal is a program in a tmux of its own.
type Terminal struct {
	t      testing.TB
	env    []string
	socket string
}

// Terminal starts spine with these arguments in a terminal of this size. Its
// last screen stays when it exits.
func (h *Home) Terminal(width, height int, args ...string) *Terminal {
	h.t.Helper()
	return h.TerminalFor(width, height, h.Files, append([]string{"env", Binary(h.t)}, args...)...)
}

// TerminalFor is Terminal for any command, which starts in dir.
func (h *Home) TerminalFor(width, height int, dir string, command ...string) *Terminal {
	h.t.Helper()
	need.Program(h.t, "tmux")
	folder, err := os.MkdirTemp(filepath.Dir(h.Dir), "tmux")
	if err != nil {
		h.t.Fatal(err)
	}
	term := &Terminal{t: h.t, env: h.Env, socket: filepath.Join(folder, "s")}
	settings := h.Write(filepath.Join(folder, "conf"), "set -g status off\nset -g remain-on-exit on\nset -gq remain-on-exit-format ''\nset -s escape-time 0\nset -s set-clipboard on\n")
	term.Tmux(append([]string{"-f", settings, "new-session", "-d", "-x", strconv.Itoa(width), "-y", strconv.Itoa(height), "-c", dir}, command...)...)
	h.t.Cleanup(func() { term.Tmux("kill-server") })
	return term
}

// Tmux runs a tmux command, and returns what it prints.
func (term *Terminal) Tmux(args ...string) string {
	term.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	command := exec.CommandContext(ctx, "tmux", append([]string{"-u", "-S", term.socket}, args...)...)
	command.Env, command.WaitDelay = term.env, wait.Patience // tmux's server holds the output open too
	out, err := command.CombinedOutput()
	if err != nil {
		term.t.Fatalf("tmux %v: %v: %s", args, err, out)
	}
	return string(out)
}

// Press sends keys by their tmux names, such as a, Enter or C-s.
func (term *Terminal) Press(keys ...string) { term.Tmux(append([]string{"send-keys"}, keys...)...) }

// Type sends text as it is.
func (term *Terminal) Type(text string) { term.Press("-l", "--", text) }

// Screen returns the text on the screen.
func (term *Terminal) Screen() string { return term.Tmux("capture-pane", "-p") }

// Show returns a tmux variable, such as pane_title or pane_dead_status.
func (term *Terminal) Show(variable string) string {
	return strings.TrimSpace(term.Tmux("display-message", "-p", "#{"+variable+"}"))
}

// Await waits until the screen has each of texts in turn.
func (term *Terminal) Await(texts ...string) {
	term.t.Helper()
	for _, text := range texts {
		term.until(text, true)
	}
}

// AwaitAny waits until the screen has one of texts, and returns the first that it has.
func (term *Terminal) AwaitAny(texts ...string) (found string) {
	term.t.Helper()
	wait.Until(term.t, strings.Join(texts, " or "), func() bool {
		screen := term.Screen()
		at := slices.IndexFunc(texts, func(text string) bool { return strings.Contains(screen, text) })
		if at >= 0 {
			found = texts[at]
		}
		return at >= 0
	})
	return found
}

// AwaitGone waits until the screen no longer has text.
func (term *Terminal) AwaitGone(text string) {
	term.t.Helper()
	term.until(text, false)
}

func (term *Terminal) until(text string, shown bool) {
	term.t.Helper()
	for deadline := time.Now().Add(wait.Patience); ; time.Sleep(50 * time.Millisecond) {
		screen := term.Screen()
		if strings.Contains(screen, text) == shown {
			return
		}
		if time.Now().After(deadline) {
			term.t.Fatalf("gave up waiting for %q to be shown (%v) on:\n%s", text, shown, screen)
		}
	}
}
