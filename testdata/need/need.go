// Package need finds what a test needs beyond Go. Where it is missing the test
// skips by name, or fails if TEST_STRICT is set, as it is in CI. What
// .ci/install provides is found under $TEST_PEERS.
package need

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for want of what is named.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("TEST_STRICT") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s (see .ci/install)", what)
}

// Program returns the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, name)
	}
	return path
}

// Peer returns a path under $TEST_PEERS.
func Peer(t testing.TB, path string) string {
	t.Helper()
	peers := os.Getenv("TEST_PEERS")
	if _, err := os.Stat(filepath.Join(peers, path)); peers == "" || err != nil {
		Missing(t, "$TEST_PEERS/"+path)
	}
	return filepath.Join(peers, path)
}

// NodeProgram returns the path of a program from npm, such as mcp-server-filesystem.
func NodeProgram(t testing.TB, name string) string {
	t.Helper()
	Program(t, "node")
	return Peer(t, "node/node_modules/.bin/"+name)
}

// Shared returns a path under ../shared/data, the data that is not ours to ship.
func Shared(t testing.TB, path string) string {
	t.Helper()
	full := filepath.Join(Root(t), "..", "shared", "data", path)
	if _, err := os.Stat(full); err != nil {
		Missing(t, "../shared/data/"+path)
	}
	return full
}

// Root returns the root of the module.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	t.Fatalf("no go.mod above the working directory (%v)", err)
	return ""
}
