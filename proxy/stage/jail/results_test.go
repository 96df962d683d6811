package jail

import (
	"context"
	"strings"
	"testing"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
)

func TestProtectedContentIsWithheldAndTheRestStays(t *testing.T) {
	w := newWorld(t, confined)
	w.write("proj/app/.env", "REGION=quiet-harbour\nX=1\nNODE_ENV=development\n")
	w.write("proj/app/.env.example", "NODE_ENV=development\n")
	session := calltest.Session(t.Context())
	answer := func(tool, args, output string) string {
		c := calltest.Call(session, calltest.Tool(tool, `"path":{},"command":{}`), w.at(args))
		w.access.Check(c)
		return calltest.Text(w.Results().Handle(t.Context(), c, func(context.Context, *call.Call) *call.Result { return call.Text(output) }))
	}
	for output, want := range map[string]string{
		"app/.env:2:X=1\na.txt:1:X=1\n":                       "app/.env:#\na.txt:1:X=1\n",
		"HEAD:app/.env:X=1\r\n":                               "HEAD:app/.env:#\n",
		"📄 " + w.home + "/proj/app/.env:2 - X=1":              "📄 " + w.home + "/proj/app/.env:#",
		"app/.env\n1:REGION=quiet-harbour":                    "app/.env\n1:#",
		`[{"file":"app/.env","text":"REGION=quiet-harbour"}]`: `[{"file":"app/.env","text":"#"}]`,
		"==> app/.env <==\nX=1\nY=2\n==> a.txt <==\nX=1":      "==> app/.env <==\n#\n==> a.txt <==\nX=1",
		"--- a/old.key\n+++ /dev/null\n@@ -1 +0,0 @@ X\n-gone\ndiff --git a/b b/b\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n+kept\n": "--- a/old.key\n+++ /dev/null\n#\ndiff --git a/b b/b\n--- a/b\n+++ b/b\n@@ -1 +1 @@\n+kept\n",
		"--- \"a/caf\\303\\251/.env\"\n+++ b/x\n@@ -1 +1 @@\n X=1\n\ncommit 1\n":                                           "--- \"a/caf\\303\\251/.env\"\n+++ b/x\n#\ncommit 1\n",
		"app/.env\nprocess.env:3\napp/.env: Permission denied\nNODE_ENV=development":                                       "",
	} {
		if want == "" {
			want = output
		}
		want = strings.ReplaceAll(want, "#", marker)
		for _, made := range [][2]string{{"search_text", `{"path":"@/proj"}`}, {"run_command", `{"command":"grep -r X @/proj"}`}, {"get_more_results", `{}`}} {
			if got := answer(made[0], made[1], output); got != want {
				t.Errorf("%s: %q became %q, want %q", made[0], output, got, want)
			}
		}
		if got := answer("read_file", `{"path":"@/proj/a.txt"}`, output); got != output {
			t.Errorf("a file that holds %q was read as %q", output, got)
		}
	}
}

func TestWildcardsInACommand(t *testing.T) {
	w := newWorld(t, confined)
	w.write("proj/src/tls.key", "x")
	for command, refusal := range map[string]string{
		"cat app/.en*": denied, "base64 src/*": denied, "cat app/*": "", "cat src/*.go": "", "grep -n x src/*": "", "cat 'app/.en*'": "",
	} {
		w.expect(calltest.Tool("run_command", `"command":{}`), `{"command":"`+command+`"}`, refusal)
	}
	w.expect(writeFile, `{"path":"@/proj/src/secrets.js","content":""}`, "")
}

func TestGitInACommand(t *testing.T) {
	w := newWorld(t, confined)
	run := calltest.Tool("run_command", `"command":{}`)
	w.expect(run, `{"command":"git -C app show HEAD~2:.env"}`, denied)
	w.expect(run, `{"command":"git show HEAD:a.txt"}`, "")
	for command, want := range map[string]call.Pathspec{
		"git add -A":                     {Folder: "@/proj/.", Pattern: ":/"},
		"cd app && git add . && git log": {Folder: "@/proj/app/.", Pattern: "."},
	} {
		want.Folder = w.at(want.Folder)
		if got := w.expect(run, `{"command":"`+command+`"}`, "").Access.Staged; len(got) != 1 || got[0] != want {
			t.Errorf("%s stages %v, want %v", command, got, want)
		}
	}
}
