package windows

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/windows"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

func read(path string) string {
	text, _ := os.ReadFile(path) // the caller compares it
	return string(text)
}

// keepOpen opens a file as most programs do, which lets nobody rename over it.
func keepOpen(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func shortName(t *testing.T, path string) string {
	buffer := make([]uint16, windows.MAX_LONG_PATH)
	if _, err := windows.GetShortPathName(windows.StringToUTF16Ptr(path), &buffer[0], uint32(len(buffer))); err != nil {
		t.Fatal(err)
	}
	return windows.UTF16ToString(buffer)
}

// spellings returns ways to name a file, each of which this system opens.
func spellings(t *testing.T, path string) []string {
	dir, name := filepath.Split(path)
	all := []string{
		path, filepath.ToSlash(path), strings.ToUpper(path), strings.ToLower(path), `\\?\` + path, path + ".", path + " ",
		path[len(filepath.VolumeName(path)):], dir + `absent\..\` + name, dir + `.\\` + name, shortName(t, path),
	}
	for _, spelling := range all {
		if read(spelling) != read(path) {
			t.Fatalf("%q does not lead to the file", spelling)
		}
	}
	return all
}

func TestTheJailReadsPathsAsWindowsDoes(t *testing.T) {
	h := harness.NewHome(t)
	inside := h.Write(`My Project\release notes.txt`, "inside")
	t.Chdir(h.Files) // for a path without its drive
	client := h.Config(h.Mock("a", mock.Script{}), "[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0",
		fmt.Sprintf("[security.path]\nallowed_roots = [%q]\ndenied_patterns = ['private files']", filepath.Dir(inside))).Serve()
	expect := func(want string, paths ...string) {
		t.Helper()
		for _, path := range paths {
			if got := client.Call("read_file", harness.Object{"path": path}).Text(); !strings.Contains(got, want) {
				t.Errorf("%s: %s, want %q", path, got, want)
			}
		}
	}
	expect("inside", spellings(t, inside)...)
	outside := h.Write(`My Project 2\release notes.txt`, "content")
	expect("outside allowed_roots", spellings(t, outside)...)
	expect("outside allowed_roots", `%USERPROFILE%\My Project 2\release notes.txt`, `~\My Project 2\release notes.txt`, "file:///"+filepath.ToSlash(outside))
	for _, name := range []string{`.env`, `.env.production`, `private files\plan.txt`} {
		path := h.Write(`My Project\`+name, "content")
		expect("denied pattern", append(spellings(t, path), path+"::$DATA", path+":stream")...)
	}
	expect("spine's own", spellings(t, filepath.Join(h.Dir, "spine.toml"))...)
	expect("refused this call (jail)", `\\.\`+outside[:2])
	if reached := h.Received("a", "read_file", "tools/call"); len(reached) != len(spellings(t, inside)) {
		t.Errorf("the server got %q", reached)
	}
}

func TestUndo(t *testing.T) {
	h := harness.NewHome(t)
	const old = "\ufeffone\r\ntwo\r\n"
	notes, moved := h.Write(`shop\Notes.txt`, old), filepath.Join(h.Files, "shop", "moved.txt")
	client := h.Config(h.Mock("a", mock.Script{}), "[approvals]\nconfirm_destructive = false").Serve()
	before := harness.Tree(t, h.Files)
	client.Call("write_file", harness.Object{"path": strings.ToLower(filepath.ToSlash(notes)), "content": "new"})
	client.Call("write_file", harness.Object{"path": `\\?\` + notes, "content": "newer"})
	client.Call("move_file", harness.Object{"source": strings.ToUpper(notes), "destination": moved})
	client.Call("write_file", harness.Object{"path": filepath.Join(h.Files, "shop", "added.txt"), "content": "added"})
	client.Close()
	if read(moved) != "newer" {
		t.Fatalf("the calls left %s", harness.Tree(t, h.Files))
	}
	if out := h.Run("undo", "--since", "1h", "--yes"); out.Code != 0 || harness.Tree(t, h.Files) != before {
		t.Errorf("%+v left\n%s\nand not\n%s", out, harness.Tree(t, h.Files), before)
	}
}

func TestAnUndoThatMeetsAnOpenFileChangesNothing(t *testing.T) {
	h := harness.NewHome(t)
	first, second := h.Write("a.txt", "old"), h.Write("b.txt", "old")
	client := h.Config(h.Mock("a", mock.Script{}), "[approvals]\nconfirm_destructive = false").Serve()
	for _, path := range []string{first, second} {
		client.Call("write_file", harness.Object{"path": path, "content": "new"})
	}
	client.Close()
	before, open := harness.Tree(t, h.Files), keepOpen(t, second)
	if out := h.Run("undo", "1", "2"); !strings.Contains(out.Stderr, "open in another program") || harness.Tree(t, h.Files) != before {
		t.Errorf("%+v left %s", out, harness.Tree(t, h.Files))
	}
	open.Close()
	if out := h.Run("undo", "1", "2"); read(first)+read(second) != "oldold" {
		t.Errorf("once it is closed: %+v", out)
	}
}

func TestTheConfigIsSavedOnceItsReaderHasGone(t *testing.T) {
	h := harness.NewHome(t)
	h.Config(h.Mock("first", mock.Script{}), h.Mock("second", mock.Script{}))
	config := filepath.Join(h.Dir, "spine.toml")
	before, open := read(config), keepOpen(t, config)
	if out := h.Run("remove", "second"); !strings.Contains(out.Stderr, "open in another program") || read(config) != before {
		t.Errorf("while it stays open: %+v", out)
	}

	var removing sync.WaitGroup
	removing.Go(func() { h.Run("remove", "second") })
	wait.Until(t, "the new content to be written beside it", func() bool {
		drafts, _ := filepath.Glob(filepath.Join(h.Dir, ".spine.toml.*"))
		return len(drafts) > 0
	})
	open.Close()
	removing.Wait()
	if strings.Contains(read(config), "second") {
		t.Error("the server is still there")
	}
}
