// Package guides follows each page of docs/guides as a reader would. A toml block
// is added to the config. In a console block each command must succeed, and print
// the lines below it, in which … stands for any text.
package guides

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
)

type object = harness.Object

type reader struct {
	*harness.Home
	t       *testing.T
	project string
}

// scenes holds what is there before a guide's first command, and what happens before a later one.
var scenes = map[string]map[string]func(*reader){
	"claude-desktop.md": {"": func(r *reader) {
		r.Write("notes/server.txt", "password=Zq8vLm2Xw9RtKp4s\n")
		r.giveClient(".config/Claude/claude_desktop_config.json")
	}},
	"coding-agent.md": {"": func(r *reader) { r.giveClient(".claude.json") }, "spine audit": (*reader).letAgentWork},
	"sandbox.md": {"": func(r *reader) {
		r.Env = append(r.Env, "PATH="+need.Peer(r.t, "popular/python/bin")+":"+os.Getenv("PATH"))
		r.shell("git init -q -b main . && git init -q ../payroll")
	}},
	"undo.md": {"": (*reader).letAgentWork},
	"refused.md": {"": func(r *reader) {
		r.Write("notes/.env", "DATABASE_PASSWORD=Zq8vLm2Xw9RtKp4s\n")
		r.configure(r.files())
	}},
	"tokens.md": {"": func(r *reader) {
		var orders []object
		for i := range 5000 {
			orders = append(orders, object{"id": i, "total": i % 97})
		}
		r.Write("notes/orders.json", encode(orders))
		r.configure(r.files())
	}},
	"upgrade.md": {"": func(r *reader) {
		r.giveClient(".claude.json")
		r.shell(`spine setup --quick --client claude-code --no-hooks && spine call list_allowed_directories`)
	}},
}

func encode(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

func (r *reader) notes() string { return filepath.Dir(r.Write("notes/todo.txt", "")) }

func (r *reader) files() string {
	return harness.Server("files", need.NodeProgram(r.t, "mcp-server-filesystem"), r.notes())
}

func (r *reader) giveClient(file string) {
	r.Write(file, encode(object{"mcpServers": object{"files": object{"command": need.NodeProgram(r.t, "mcp-server-filesystem"), "args": []string{r.notes()}}}}))
}

func (r *reader) letAgentWork() {
	hook := func(event, tool string, args object) {
		input := encode(object{"hook_event_name": event, "session_id": "chat", "cwd": r.project, "tool_name": tool, "tool_input": args, "tool_response": object{}})
		r.shell(fmt.Sprintf("spine hook claude-code <<'END'\n%s\nEND", input))
	}
	write := object{"file_path": r.Write("work/shop/cart.js", "let total = 0\n"), "content": "let total = 1\n"}
	hook("PreToolUse", "Write", write)
	r.Write("work/shop/cart.js", "let total = 1\n")
	hook("PostToolUse", "Write", write)
	hook("PreToolUse", "Read", object{"file_path": r.Write("work/shop/.env", "KEY=1\n")})
}

func (r *reader) configure(text string) {
	path := filepath.Join(r.Dir, "spine.toml")
	before, _ := os.ReadFile(path) // there may be none yet
	r.Write(path, string(before)+"\n"+text)
}

func (r *reader) shell(line string) string {
	r.t.Helper()
	command := exec.Command(need.Program(r.t, "sh"), "-c", fmt.Sprintf("PATH=%q:$PATH\n%s", filepath.Dir(harness.Binary(r.t)), line))
	command.Env, command.Dir = r.Env, r.project
	output, err := command.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (r *reader) follow(block string, scene map[string]func(*reader)) {
	var command, output string
	for line := range strings.Lines(block) {
		line = strings.TrimSpace(line)
		if typed, ok := strings.CutPrefix(line, "$ "); ok {
			for before, happen := range scene {
				if before != "" && strings.HasPrefix(typed, before) {
					happen(r)
				}
			}
			command, output = typed, r.shell(typed)
			continue
		}
		pattern := strings.NewReplacer(" … ", ".*", "…", ".*").Replace(regexp.QuoteMeta(line))
		if !regexp.MustCompile(pattern).MatchString(output) {
			r.t.Errorf("%s does not print %q:\n%s", command, line, output)
		}
	}
}

func TestTheGuidesWorkAsWritten(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux, for the sandbox and the place of Claude Desktop's config")
	}
	pages, _ := filepath.Glob(filepath.Join(need.Root(t), "docs", "guides", "*.md"))
	if len(pages) != len(scenes) {
		t.Fatalf("%d guides have %d scenes", len(pages), len(scenes))
	}
	for _, page := range pages {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			r, scene := &reader{Home: harness.NewHome(t), t: t}, scenes[filepath.Base(page)]
			r.project = filepath.Dir(r.Write("work/shop/README.md", "# Shop\n"))
			scene[""](r)
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, block := range regexp.MustCompile("(?s)```(\\w+)\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
				if block[1] == "toml" {
					r.configure(block[2])
				} else {
					r.follow(block[2], scene)
				}
			}
		})
	}
}
