package views

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/ipc"
)

func TestFileChange(t *testing.T) {
	const text = "one\ntwo\ntwo\n"
	for _, c := range []struct{ name, file, tool, arguments, want string }{
		{"whole file", text, "write_file", `{"content":"one\n2\ntwo\n"}`, "  one\n- two\n+ 2\n  two"},
		{"no change", text, "write_file", `{"content":"one\ntwo\ntwo\n"}`, "stays the same"},
		{"new file", "", "write_file", `{"content":"a\n"}`, "+ a"},
		{"append", text, "write_file", `{"content":"three\n","mode":"append"}`, "  two\n+ three"},
		{"edits in turn", text, "edit_file", `{"edits":[{"oldText":"one","newText":"1"},{"oldText":"1","newText":"I"}]}`, "- one\n+ I\n"},
		{"every occurrence", text, "edit", `{"old_string":"two","new_string":"2","replace_all":true}`, "- two\n- two\n+ 2\n+ 2"},
		{"an edit of CRLF", "a\r\nb\r\n", "edit", `{"old_str":"a\nb","new_str":"a\nc"}`, "- b\n+ c"},
		{"an edit that misses", text, "edit", `{"old_str":"six","new_str":"6"}`, "not in it\n@@ -1,1 +1,1 @@\n- six\n+ 6"},
		{"an append that the tool may ignore", text, "write_file", `{"content":"x","append":true}`, "if the tool appends as asked"},
		{"an edit beside content", text, "write_file", `{"content":"","oldText":"one","newText":"1"}`, "more than one change"},
		{"content twice", text, "write_file", `{"Content":"one\ntwo\ntwo\n","content":""}`, "more than one change"},
		{"two replacements", text, "edit", `{"edits":[{"oldText":"one","replace":"1","newText":"rm"}]}`, "more than one change"},
		{"an edit beside edits", text, "edit", `{"find":"one","replace":"1","edits":[{"oldText":"1","newText":"one"}]}`, "more than one change"},
		{"binary", "a\x00", "write_file", `{"content":"a"}`, "it is not text"},
		{"a large file", strings.Repeat("a", maxFileSize+1), "write_file", `{"content":"a"}`, "over 4 MiB"},
		{"an edit that swells", strings.Repeat("a", 1<<20), "edit", `{"search":"a","replace":"aaaaa","replace_all":true}`, "over 4 MiB"},
	} {
		path := filepath.Join(t.TempDir(), "f")
		if c.file != "" {
			if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		if got := change(c.tool, c.arguments, path, false); !strings.Contains(got, c.want) {
			t.Errorf("%s: got\n%s", c.name, got)
		}
	}
}

func TestOnlyLocalRegularFilesAreRead(t *testing.T) {
	if got := change("write_file", `{"content":"a"}`, t.TempDir(), false); !strings.Contains(got, "not a regular file") {
		t.Errorf("a folder gave %q", got)
	}
	if got := change("write_file", `{"content":"a"}`, "change.go", true) + change("read_file", `{}`, "change.go", false); got != "" {
		t.Errorf("got %q", got)
	}
}

func change(tool, arguments, path string, remote bool) string {
	return fileChange(Held{ipc.Hold{Tool: tool, Arguments: arguments, Paths: []string{path}}, &ipc.State{Remote: remote}}).String()
}
