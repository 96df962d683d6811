package hooks

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/testdata/need"
)

func TestASessionOfARealClientIsShownAndUndone(t *testing.T) {
	t.Parallel()
	agent.Each(t, func(t *testing.T, a *agent.Agent) {
		in := func(name string) string { return filepath.Join(a.Project, name) }
		a.Home.Write(in("cart.js"), "let total = 0\r\n")
		a.Home.Write(in("price.js"), "let price = 1\n")
		a.Home.Write(in("old.txt"), "old\n")
		a.Home.Write(in(".env"), "DATABASE_PASSWORD=correct-horse\n")
		a.Add("files", need.NodeProgram(t, "mcp-server-filesystem"), a.Project)
		a.Setup()
		harness.WantIn(t, a.Home.Run("doctor").Stdout, "sends its own tools through spine")
		before := harness.Tree(t, a.Project)

		chat := a.Run(
			agent.Call("write_file", object{"path": in("new.js"), "content": "new\n"}),
			a.Read(in("cart.js")),
			a.Write(in("cart.js"), "let total = 1\n"),
			a.Write(in("docs/guide.md"), "# Guide\n"),
			a.Shell("mv old.txt older.txt"),
			agent.Call("move_file", object{"source": in("price.js"), "destination": in("cost.js")}),
			a.Shell("cat .env"),
			agent.Call("read_text_file", object{"path": in("cart.js")}),
			a.Write(in("cart.js"), "let total = 2\n"),
			agent.Call("edit_file", object{"path": in("cart.js"), "edits": []object{{"oldText": "2", "newText": "3"}}}),
			a.Shell("grep -r PASSWORD . && false"),
		)
		if edit := chat.Result(9).Text; !strings.Contains(edit, "waits for the user's approval") {
			t.Errorf("the client's own write passes for someone else's: %s", edit)
		}
		if search := chat.Result(10).Text; strings.Contains(search, "correct-horse") || !strings.Contains(search, ".env") {
			t.Error(search)
		}
		if refusal := chat.Result(6).Text; strings.Contains(refusal, "correct-horse") || !strings.Contains(refusal, "denied pattern") {
			t.Error(refusal)
		}
		changes := report(a.Home, "changes", "project:project")
		if len(changes) != 6 {
			t.Fatal(changes)
		}
		cockpit := a.Home.Terminal(200, 40)
		cockpit.Await("Overview")
		cockpit.Press("8")
		cockpit.Await("project", "new.js", "cart.js", "guide.md", "old")

		undo := a.Home.Run("undo", "--session", changes[0].Get("session_id").Str, "--yes")
		if after := harness.Tree(t, a.Project); after != before {
			t.Errorf("%v\nleft\n%s\nof\n%s", undo, after, before)
		}
	})
}

func TestSetupKeepsTheUsersHooksAndUndoRemovesItsOwn(t *testing.T) {
	t.Parallel()
	const mine = `{"matcher": "Bash", "hooks": [{"type": "command", "command": "lint"}]}`
	for client, file := range map[string]string{"claude-code": ".claude/settings.json", "codex": ".codex/hooks.json", "gemini": ".gemini/settings.json"} {
		t.Run(client, func(t *testing.T) {
			h := harness.NewHome(t)
			original := "{\r\n  \"hooks\": {\r\n    \"PreToolUse\": [" + mine + "]\r\n  }\r\n}\r\n"
			path := h.Write(file, original)
			setup := func(flags ...string) string {
				out := h.Run(append([]string{"setup", "--quick", "--client", client}, flags...)...)
				if out.Code != 0 {
					t.Fatal(out)
				}
				return out.Stdout
			}
			setup("--no-hooks")
			if out := h.Run("doctor"); out.Code != 0 || !strings.Contains(out.Stdout, "its own tools do not pass spine") {
				t.Error(out)
			}
			setup()
			installed := harness.Content(path)
			harness.WantIn(t, installed, mine, " hook "+client+" --config ")
			harness.WantIn(t, setup(), "Nothing to change")

			h.Write(path, strings.ReplaceAll(installed, `"timeout":60`, `"timeout":6`))
			if out := h.Run("doctor"); out.Code == 0 || !strings.Contains(out.Stdout, "timeout") {
				t.Error(out)
			}
			setup()
			h.Write(path, strings.Replace(harness.Content(path), "lint", "check", 1))
			setup("--undo")
			if left := harness.Content(path); !strings.Contains(left, strings.Replace(mine, "lint", "check", 1)) || strings.Contains(left, "spine") || strings.Count(left, "[") != 2 {
				t.Error(left)
			}
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), "config.toml")); err == nil {
				t.Error("the trust stays")
			}
		})
	}
}
