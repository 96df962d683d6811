package harness

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"spine/testdata/wait"
)

// Listener is spine serve --http. Its Client holds the process, and speaks no MCP.
type Listener struct {
	*Client
	URL   string // ends in /mcp
	Token string // the generated one; empty with --no-auth
}

// Listen starts spine serve --http on a free port of loopback, with further flags.
func (h *Home) Listen(flags ...string) *Listener {
	h.t.Helper()
	l := &Listener{Client: Connect(h.t, h.Command(append([]string{"serve", "--http", "127.0.0.1:0"}, flags...)...))}
	h.t.Cleanup(l.Stop)
	announced := regexp.MustCompile(`serves MCP at (\S+)\s`)
	wait.Until(h.t, "spine to listen", func() bool {
		select {
		case <-l.exited:
			h.t.Fatal("spine has exited")
		default:
		}
		return announced.MatchString(l.Stderr())
	})
	l.URL = announced.FindStringSubmatch(l.Stderr())[1]
	token, _ := os.ReadFile(filepath.Join(h.Dir, "state", "http.token"))
	l.Token = strings.TrimSpace(string(token))
	return l
}

// Stop asks spine to stop, and waits until it has.
func (l *Listener) Stop() {
	if l.Process.Signal(os.Interrupt) != nil { // Windows has no such signal
		_ = l.Process.Kill()
	}
	l.Wait()
}
