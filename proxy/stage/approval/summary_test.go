package approval

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/proxy/call/calltest"
	"spine/proxy/localfs"
)

func TestTheSummarySaysWhatWillHappenToWhat(t *testing.T) {
	dir := localfs.Real(t.TempDir())
	project := filepath.Join(dir, "shop")
	for _, name := range []string{"shop/src/cart.js", "shop/old.txt", "outside.txt"} {
		path := filepath.Join(dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte("text"), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	session := calltest.Session(t.Context())
	session.Scope.Project.Checkout = project
	for _, c := range []struct{ tool, args, want string }{
		{"write_file", `{"content":"a\nb\nc\n","path":"@/src/cart.js"}`, "Overwrite src/cart.js (3 lines)"},
		{"write_file", `{"path":"@/new.txt","content":"a"}`, "Create new.txt (1 line)"},
		{"write_file", `{"path":"@/../outside.txt","content":""}`, "Overwrite " + filepath.ToSlash(dir) + "/outside.txt (empty)"},
		{"edit_file", `{"path":"@/old.txt","edits":[{"oldText":"t","newText":"n"}]}`, "Edit old.txt"},
		{"delete_directory", `{"path":"@/src"}`, "Delete src/"},
		{"delete_files", `{"paths":["@/old.txt","@/src/cart.js"]}`, "Delete old.txt, and change 1 more"},
		{"move_file", `{"source":"@/old.txt","destination":"@/new.txt"}`, "Move old.txt to new.txt"},
		{"move_file", `{"source":"@/old.txt","destination":"@/src/cart.js"}`, "Move old.txt to src/cart.js, overwriting it"},
		{"send_email", `{"body":"` + strings.Repeat("é", 500) + `","to":"ada@example.com"}`, `Run send_email on s with to: "ada@example.com", …`},
		{"run_command", `{"command":"rm -r build"}`, `Run run_command on s with command: "rm -r build"`},
		{"reset", `{}`, "Run reset on s"},
	} {
		args := strings.ReplaceAll(c.args, "@/", filepath.ToSlash(project)+"/")
		read := calltest.Read(calltest.Call(session, calltest.Tool(c.tool, ""), args))
		if got := filepath.ToSlash(summarize(read, read.Args)); got != c.want {
			t.Errorf("%s: got %q, want %q", c.tool, got, c.want)
		}
	}
}
