package changes

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
)

func TestWhatAShellCommandDestroysComesBack(t *testing.T) {
	t.Parallel()
	need.Program(t, "git")
	h := harness.NewHome(t).Config("")
	project := filepath.Dir(h.Write("shop/a.txt", "committed"))
	h.Env = append(h.Env, "CLAUDE_PROJECT_DIR="+project)
	shell := func(script string) {
		command := exec.Command(need.Program(t, "sh"), "-ec", script)
		command.Dir, command.Env = project, h.Env
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v: %s", script, err, output)
		}
	}
	hook := func(name, script string) {
		event, _ := json.Marshal(object{"hook_event_name": name, "session_id": "s", "cwd": project,
			"tool_name": "Bash", "tool_use_id": script, "tool_input": object{"command": script}})
		if output, err := answering(h, string(event), "hook", "claude-code"); err != nil || strings.Contains(output, "deny") {
			t.Fatal(output, err)
		}
	}
	work := filepath.Join(project, "src")
	shell(`mkdir -p src/old 'src/[id]'; echo 1 | tee 'src/[id]/page.tsx' src/main.go src/b.go src/x.log src/old/x.log; git init -q; git add .
		git -c user.name=T -c user.email=t@example.com commit -qm first; echo work >> src/main.go; echo 2 > src/x.log; echo new > src/draft`)
	before := harness.Tree(t, work)

	// To list the uncommitted work must not run a program that the repository names.
	ran := filepath.Join(h.Files, "ran")
	shell(`echo '* filter=x' > .git/info/attributes; git config filter.x.clean "touch ` + ran + `; cat"; touch src/b.go`)
	for script, status := range map[string]string{
		"rm src/b.go && echo done":                                     "undoable",
		"cd src && git reset -q --hard && git clean -qf":               "partly undoable",
		"git mv src/old src/new && git mv src/b.go src/new":            "partly undoable",
		"chmod +x 'src/[id]/page.tsx'":                                 "partly undoable",
		"(cd src; mv *.log old); chmod +x src/main.go; dd of=src/b.go": "partly undoable",
	} {
		shell("rm -f " + ran)
		hook("PreToolUse", script)
		shell("test ! -e " + ran + "; " + script)
		hook("PostToolUse", script)
		change := list(h)[0]
		h.Run("undo", change.Get("id").Str)
		if after := harness.Tree(t, work); after != before || change.Get("status").Str != status {
			t.Fatalf("%s: after the undo of %s the tree is\n%s\nnot\n%s", script, change, after, before)
		}
	}
}
