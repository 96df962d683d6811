package cockpit

import (
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// The main job: real servers behind spine, and a person at the cockpit.
func TestARealServersWriteWaitsForAKey(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(
		harness.Server("files", need.NodeProgram(t, "mcp-server-filesystem"), h.Files),
		harness.Server("memory", need.NodeProgram(t, "mcp-server-memory")), `env = { MEMORY_FILE_PATH = "${HOME}/memory.jsonl" }`,
		harness.Server("everything", need.NodeProgram(t, "mcp-server-everything")),
		harness.Server("sqlite", need.Peer(t, "python-old/bin/mcp-server-sqlite"), "--db-path", filepath.Join(h.Files, "shop.db")),
		"[[security.tools]]\npattern = \"write_file\"\nrequire_confirmation = true",
	).Serve()
	wait.Until(t, "all four servers", func() bool { return len(c.Tools()) >= 45 })
	cockpit := h.Terminal(160, 48)
	cockpit.Await("sqlite")

	c.Call("create_entities", harness.Object{"entities": []harness.Object{{"name": "42", "entityType": "number", "observations": []string{}}}})
	for tool, args := range map[string]harness.Object{"get-sum": {"a": 40, "b": 2}, "read_query": {"query": "SELECT 6*7"}, "read_graph": {}} {
		if reply := c.Call(tool, args); !strings.Contains(reply.Text(), "42") {
			t.Errorf("%s gave %s", tool, reply)
		}
		cockpit.Await(tool)
	}

	path := filepath.Join(h.Files, "note.txt")
	write, _ := c.Begin("write_file", harness.Object{"path": path, "content": "with one key"})
	cockpit.Await("with one key")
	if harness.Content(path) != "" {
		t.Fatal("the file was written before anyone approved")
	}
	decide(t, cockpit, "a")
	if reply := write(); reply.Failed() || harness.Content(path) != "with one key" {
		t.Errorf("the file holds %q after %s", harness.Content(path), reply)
	}
}
