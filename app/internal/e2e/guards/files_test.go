package guards

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func link(t *testing.T, target, name string) string {
	t.Helper()
	if err := os.Symlink(target, name); err != nil {
		t.Skip("needs symbolic links:", err)
	}
	return name
}

// The server itself may reach everything, so each refusal is spine's.
func TestJailInFrontOfTheFileServer(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	plain, secret, outside := h.Write("work/a.txt", "plain"), h.Write("work/app/.env", "A=1"), h.Write("other/b.txt", "outside")
	work := filepath.Dir(plain)
	client := h.Config(fileServer(t, h.Files, h.Dir), fmt.Sprintf(`
[security.path]
allowed_roots = [%q, %q]
denied_patterns = ["*.db"]
allowed_patterns = ["test.pem"]
max_file_size = 100`, work, h.Dir)).Serve().AwaitTool("read_text_file")
	read := func(path string) harness.Reply { return client.Call("read_text_file", object{"path": path}) }

	fails(t, client.Call("read_multiple_files", object{"paths": []string{plain, secret}}), "denied pattern")
	fails(t, client.Call("move_file", object{"source": plain, "destination": filepath.Join(work, "id_rsa")}), "denied pattern")
	fails(t, client.Call("move_file", object{"source": filepath.Dir(secret), "destination": filepath.Join(work, "moved")}), "denied pattern")
	fails(t, read(link(t, secret, filepath.Join(work, "notes"))), "denied pattern")
	fails(t, read(h.Write("work/x.db", "")), "*.db")
	fails(t, read(h.Write("work/big", strings.Repeat("x", 101))), "max_file_size")
	fails(t, read("other/b.txt"), "allowed_roots")
	fails(t, read("~/work/../other/b.txt"), "allowed_roots")
	fails(t, client.Call("write_file", object{"path": link(t, outside+".new", filepath.Join(work, "dangling")), "content": "x"}), "allowed_roots")
	fails(t, client.Call("write_file", object{"path": filepath.Join(h.Dir, "spine.toml"), "content": ""}), "spine's own")
	fails(t, client.Call("list_directory", object{"path": filepath.Join(h.Dir, "state")}), "spine's own")
	recorded(t, h, "path_violation", "allowed_roots")

	for _, path := range []string{plain, "work/a.txt", "~/work/a.txt", h.Write("work/.env.example", "A="), h.Write("work/test.pem", "")} {
		succeeds(t, read(path))
	}
	succeeds(t, client.Call("directory_tree", object{"path": filepath.Dir(secret)}))
	succeeds(t, client.Call("search_files", object{"path": filepath.Dir(secret), "pattern": "*.md", "excludePatterns": []string{".env"}}))
	succeeds(t, client.Call("write_file", object{"path": plain, "content": outside}))
}

// The server starts in the config's folder, beside the store.
func TestJailInFrontOfTheSQLiteServer(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	work := filepath.Dir(h.Write("work/a.txt", ""))
	client := h.Config(harness.Server("db", need.Peer(t, "python-old/bin/mcp-server-sqlite"), "--db-path", filepath.Join(work, "a.db")),
		"[security.path]\nallowed_roots = ['~/work']").Serve().AwaitTool("read_query")
	run := func(query string) harness.Reply { return client.Call("write_query", object{"query": query}) }
	succeeds(t, run(`CREATE TABLE "state" (path)`))
	succeeds(t, run(`INSERT INTO "state" VALUES ('~/.ssh/id_rsa')`))
	fails(t, run("ATTACH 'state/spine.db' AS trail"), "spine's own")
	fails(t, run("VACUUM INTO '"+filepath.Join(h.Files, "copy.db")+"'"), "allowed_roots")
	succeeds(t, run("VACUUM INTO '"+filepath.Join(work, "copy.db")+"'"))
	if _, err := os.Stat(filepath.Join(work, "copy.db")); err != nil {
		t.Error(err)
	}
}

func TestPathsThatAreNotLocalFiles(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	github := json.RawMessage(`{"name":"get_file_contents","inputSchema":{"type":"object","properties":{"owner":{},"repo":{},"path":{}}}}`)
	inside, outside := "file://"+filepath.ToSlash(h.Write("work/a", "")), "file://"+filepath.ToSlash(h.Write("b", ""))
	client := h.Config(
		h.Mock("m", mock.Script{Tools: []json.RawMessage{github}, Resources: map[string]string{inside: "a", outside: "b"}}),
		h.Mock("drive", mock.Script{Tools: mock.Tools("get_document")}), "jail = false",
		"[security.path]\nallowed_roots = ['~/work']").Serve()
	succeeds(t, client.Call("get_file_contents", object{"owner": "a", "repo": "b", "path": "src/main.go"}))
	succeeds(t, client.Call("get_document", object{"path": "/Shared/secrets.docx"}))
	succeeds(t, client.Do("resources/read", object{"uri": inside}))
	fails(t, client.Do("resources/read", object{"uri": outside}), "allowed_roots")
}

func TestAnOutsideEditStopsAWriteUntilItIsRead(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := h.Write("a.txt", "first")
	client := h.Config(fileServer(t, h.Files)).Serve().AwaitTool("write_file")
	write := func() harness.Reply { return client.Call("write_file", object{"path": "a.txt", "content": "mine"}) }
	succeeds(t, client.Call("read_text_file", object{"path": path}))
	succeeds(t, write())
	succeeds(t, client.Call("edit_file", object{"path": path, "edits": []object{{"oldText": "mine", "newText": "mine too"}}}))

	token := "ghp_" + strings.Repeat("aB3dE6", 6)
	h.Write(path, "theirs "+token)
	wait.Until(t, "a pin", func() bool {
		r := succeeds(t, client.Call("get_file_info", object{"path": path}))
		if strings.Contains(r.String(), token) {
			t.Fatalf("the pin shows a secret: %s", r)
		}
		return strings.Contains(r.Text(), "now begins \"theirs") && strings.Contains(r.Get("result.structuredContent").Raw, "have changed")
	})
	fails(t, write(), "Read the file again")
	client.Close()
	client = h.Serve()
	fails(t, write(), "Read the file again")
	holds(t, path, "theirs "+token)
	succeeds(t, client.Call("read_multiple_files", object{"paths": []string{path}}))
	succeeds(t, write())
	recorded(t, h, "stale_write", "a.txt")
}

func TestTheCacheNeverServesAChangedFile(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	path := h.Write("a.txt", "one")
	client := h.Config(h.Mock("m", mock.Script{}), "[tool_cache]\nenabled = true\ncacheable_tools = ['*']").Serve()
	read := func(want string, calls int) {
		t.Helper()
		if got := succeeds(t, client.Call("read_file", object{"path": path})).Get("result.content.0.text").String(); got != want {
			t.Fatalf("read %q, want %q", got, want)
		}
		ran(t, h, "read_file", calls)
	}
	read("one", 1)
	read("one", 1)
	succeeds(t, client.Call("write_file", object{"path": path, "content": "two"}))
	read("two", 2)
	h.Write(path, "six")
	read("six", 3)
	read("six", 3)
}

func TestAResultThatAskedTheClientIsNotCached(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	h.Config(h.Mock("m", mock.Script{}), "[tool_cache]\nenabled = true\ncacheable_tools = ['*']\n[[security.tools]]\npattern = 'ask'\neffect = 'read'")
	client := h.Start().Initialize("2025-11-25", object{"elicitation": object{}})
	for _, action := range []string{"decline", "cancel"} {
		client.Answer(func(context.Context, peer.Message) (any, error) { return object{"action": action}, nil })
		r := client.Call("ask", object{"method": "elicitation/create", "params": object{"message": "Which?"}})
		if !strings.Contains(succeeds(t, r).Text(), action) {
			t.Fatalf("after %s: %s", action, r)
		}
	}
}
