// Package guards tests policy, rate limits, the jail, approval, the state
// guard and the cache through the built binary.
package guards

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

type object = harness.Object

func succeeds(t *testing.T, r harness.Reply) harness.Reply {
	t.Helper()
	if r.Failed() {
		t.Fatalf("failed: %s", r)
	}
	return r
}

func fails(t *testing.T, r harness.Reply, text string) harness.Reply {
	t.Helper()
	if !r.Failed() || !strings.Contains(r.String(), text) {
		t.Fatalf("want a failure with %q, got %s", text, r)
	}
	return r
}

// ran checks how many calls of a tool have reached the mock server "m".
func ran(t *testing.T, h *harness.Home, tool string, want int) {
	t.Helper()
	if got := h.Received("m", "tools/call", `"`+tool+`"`); len(got) != want {
		t.Fatalf("%s ran %d times, want %d: %q", tool, len(got), want, got)
	}
}

// recorded waits for a row of the trail whose message has this text.
func recorded(t *testing.T, h *harness.Home, eventType, text string) {
	t.Helper()
	db := h.DB()
	wait.Until(t, fmt.Sprintf("a %s row with %q", eventType, text), func() bool {
		var n int
		return db.QueryRow(`SELECT count(*) FROM events WHERE event_type = ? AND instr(message, ?)`, eventType, text).Scan(&n) == nil && n > 0
	})
}

// fileServer returns the entry of npm's file server, for these folders.
func fileServer(t *testing.T, dirs ...string) string {
	return harness.Server("files", need.NodeProgram(t, "mcp-server-filesystem"), dirs...)
}

func holds(t *testing.T, path, want string) {
	t.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		t.Fatalf("%s holds %q, want %q", filepath.Base(path), got, want)
	}
}
