// Package changes tests keeping and undoing through the built binary.
package changes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

type object = harness.Object

func serve(t *testing.T, config string) (*harness.Home, *harness.Client) {
	h := harness.NewHome(t)
	return h, h.Config(h.Mock("files", mock.Script{}), config).Serve()
}

func write(t *testing.T, c *harness.Client, path, text string) {
	t.Helper()
	if reply := c.Call("write_file", object{"path": path, "content": text}); reply.Failed() {
		t.Fatal(reply)
	}
}

func list(h *harness.Home, filter ...string) []gjson.Result {
	return gjson.Parse(h.Run(append([]string{"changes", "--json"}, filter...)...).Stdout).Array()
}

func answering(h *harness.Home, answer string, args ...string) (string, error) {
	command := h.Command(args...)
	command.Stdin = strings.NewReader(answer)
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestAChangeOutlivesItsProxyAndIsShownAndUndone(t *testing.T) {
	t.Parallel()
	h, c := serve(t, "")
	secret := "ghp_" + "Zq8vLm2Xw9RtKp4sYb7NcD1fHj6GaE3uVo5T"
	original := "first words\ntoken = " + secret + "\n\x1b[2J\n"
	path := h.Write("notes.txt", original)
	write(t, c, path, "second words\n")
	_ = c.Process.Kill()

	changes := list(h)
	if len(changes) != 1 || changes[0].Get("id").Type != gjson.String || changes[0].Get("lines_removed").Int() != 3 {
		t.Fatal(changes)
	}
	id := changes[0].Get("id").Str
	harness.WantIn(t, h.Run("changes", "tool:write", "notes").Stdout, path, "files/write_file", "+1 -3", "undoable")
	diff := h.Run("changes", id).Stdout
	harness.WantIn(t, diff, "-first words\n", "+second words\n", `\x1b[2J`)
	if strings.Contains(diff+h.Run("changes", id, "--json").Stdout, secret) {
		t.Error("the diff shows the secret")
	}
	_ = filepath.Walk(filepath.Join(h.Dir, "state"), func(name string, info fs.FileInfo, _ error) error {
		if strings.Contains(harness.Content(name), "first words") || strings.Contains(name, "changes") && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is in clear, or open to others", name)
		}
		return nil
	})

	harness.WantIn(t, h.Run("undo", id).Stdout, "Undid change "+id)
	if harness.Content(path) != original {
		t.Errorf("the file has %q", harness.Content(path))
	}
	harness.WantIn(t, h.Run("undo", id).Stderr, "undone already")
	h.Run("undo", list(h)[0].Get("id").Str)
	harness.WantIn(t, harness.Content(path), "second words")
	harness.WantIn(t, h.Run("audit", "--event", "undo").Stdout, "undid change "+id+" with spine undo")
}

func TestAnUndoStopsAtLaterWorkUnlessItIsForced(t *testing.T) {
	t.Parallel()
	h, c := serve(t, "")
	path := h.Write("a.txt", "old")
	write(t, c, path, "agent")
	h.Write(path, "person")
	if out := h.Run("undo", "1"); out.Code != 1 || !strings.Contains(out.Stderr, path+" has changed since") {
		t.Errorf("%+v", out)
	}
	for _, answer := range []string{"", "n\n"} {
		if _, err := answering(h, answer, "undo", "1", "--force"); err == nil || harness.Content(path) != "person" {
			t.Errorf("the answer %q forced it", answer)
		}
	}
	if output, err := answering(h, "y\n", "undo", "1", "--force"); err != nil || harness.Content(path) != "old" {
		t.Error(output, err)
	}
	h.Run("undo", "2")
	harness.WantIn(t, harness.Content(path), "person")
	for args, code := range map[string]int{"undo": 2, "undo x": 2, "undo --since soon": 2, "changes tol:x": 2, "undo 99": 1, "changes 99": 1} {
		if out := h.Run(strings.Fields(args)...); out.Code != code || out.Stderr == "" {
			t.Errorf("%s: %+v", args, out)
		}
	}
}

func TestUndoingASessionOfTheRealFileServer(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	root := filepath.Dir(h.Write("work/a.txt", "one\ntwo\n"))
	h.Write("work/dir/b.txt", "b")
	at := func(name string) string { return filepath.Join(root, name) }
	if err := errors.Join(os.Chmod(at("a.txt"), 0o750), os.Symlink("b.txt", at("dir/link"))); err != nil {
		t.Fatal(err)
	}
	before := harness.Tree(t, root)
	h.Config(harness.Server("files", need.NodeProgram(t, "mcp-server-filesystem"), root))
	c := h.Serve()
	for _, step := range []struct {
		tool string
		args object
	}{
		{"edit_file", object{"path": at("a.txt"), "edits": []object{{"oldText": "two", "newText": "2"}}}},
		{"edit_file", object{"path": at("a.txt"), "edits": []object{{"oldText": "one", "newText": "1"}}, "dryRun": true}},
		{"create_directory", object{"path": at("x/y")}},
		{"create_directory", object{"path": at("x")}},
		{"write_file", object{"path": "x/y/new.txt", "content": "new"}},
		{"write_file", object{"path": at("dir/link"), "content": "through the link"}},
		{"move_file", object{"source": at("dir"), "destination": at("x/moved")}},
	} {
		if reply := c.Call(step.tool, step.args); reply.Failed() {
			t.Fatal(reply)
		}
	}
	changes := list(h)
	if len(changes) != 5 {
		t.Fatal(changes)
	}
	write(t, h.Serve(), at("others.txt"), "of another session")
	harness.WantIn(t, h.Run("undo", "--session", changes[0].Get("session_id").Str).Stdout, "move_file", "edit_file", "Undid changes 5, 4, 3, 2, 1")
	harness.WantIn(t, harness.Content(at("others.txt")), "another")
	h.Run("undo", "--since", "10m")
	if after := harness.Tree(t, root); after != before {
		t.Errorf("the tree is\n%s\nnot\n%s", after, before)
	}
}

func TestWhatCannotBeKeptIsListedSo(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("files", mock.Script{}), h.Mock("far", mock.Script{Tools: mock.Tools("create_issue", "get_issue", "run_command")}),
		"[changes]\nmax_bytes = 20000\n[flow]\naction = 'off'").Serve()
	c.Call("get_issue", object{"number": 1})
	c.Call("create_issue", object{"title": "Bug"})
	c.Call("run_command", object{"command": "make install"})
	write(t, c, h.Write("large.txt", strings.Repeat("x", 20_001)), "small")
	changes := list(h, "status:not")
	if len(changes) != 3 {
		t.Fatal(changes)
	}
	for i, reason := range []string{"over the 20 KiB", "a command", "no local file"} {
		if out := h.Run("undo", changes[i].Get("id").Str); out.Code != 1 || !strings.Contains(out.Stderr, reason) {
			t.Errorf("%+v", out)
		}
	}
}

func TestAWriteIsRefusedIfItsCopyCannotBeStored(t *testing.T) {
	t.Parallel()
	h, c := serve(t, "")
	h.Write(filepath.Join(h.Dir, "state", "changes"), "in the way")
	path := h.Write("a.txt", "old")
	harness.WantIn(t, c.Call("write_file", object{"path": path, "content": "new"}).Text(), "spine refused this call (changes)", "not a directory")
	harness.WantIn(t, c.Call("read_file", object{"path": path}).Text(), "old")
}

func TestChangesCanBeTurnedOff(t *testing.T) {
	t.Parallel()
	h, c := serve(t, "[changes]\nenabled = false")
	write(t, c, h.Write("a.txt", "old"), "new")
	if out := h.Run("changes", "--json").Stdout; out != "[]\n" {
		t.Error(out)
	}
}

func TestChangesExpire(t *testing.T) {
	t.Parallel()
	h, c := serve(t, "[changes]\nkeep_days = 0.000001")
	write(t, c, h.Write("a.txt", "old"), "new")
	wait.Until(t, "the change to expire", func() bool { return len(list(h)) == 0 })
	if left, err := os.ReadDir(filepath.Join(h.Dir, "state", "changes", "content")); err != nil || len(left) > 0 {
		t.Error(left, err)
	}
}

func TestThePromptSaysWhatIsNotUndoable(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	c := h.Config(h.Mock("files", mock.Script{}), h.Mock("far", mock.Script{Tools: mock.Tools("delete_issue")}), "[approvals]\nconfirm_destructive = true").Serve()
	c.Call("write_file", object{"path": h.Write("a.txt", "old"), "content": "new"})
	if held := h.Run("approvals").Stdout; !strings.Contains(held, "write_file") || strings.Contains(held, "undoable") {
		t.Error(held)
	}
	c.Call("delete_issue", object{"number": 1})
	harness.WantIn(t, h.Run("approvals").Stdout, "not undoable: it names no local file")
}
