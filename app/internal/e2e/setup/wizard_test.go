package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func TestTheWizardLeadsFromThreeRealServersToACall(t *testing.T) {
	u := newUser(t)
	note := u.Write("my notes (old)/note.txt", "hello")
	folder, token := filepath.Dir(note), "made-up-"+"credential-1"
	node := func(name string, args ...string) entry {
		return entry{Command: need.Program(t, "node"), Args: append([]string{need.NodeProgram(t, "mcp-server-"+name)}, args...)}
	}
	memory := node("memory")
	memory.Env = map[string]string{"MEMORY_FILE_PATH": filepath.Join(u.Files, "memory.json"), "API_TOKEN": token}
	before := u.has(map[string]entry{"files": node("filesystem", folder), "memory": memory, "everything": node("everything")})

	term := u.Terminal(100, 40, "setup")
	answer := func(question string, keys ...string) {
		t.Helper()
		term.Await(question)
		term.Press(keys...)
	}
	answer("Which servers should spine run?", "Enter")
	answer("Keep tools to certain folders?", "Enter")
	answer("Which folders?", "Enter")
	answer("wait for your approval?", "Enter")
	answer("Which tools should wait?", "Enter")
	answer("How many tokens a day", "BSpace", "900000", "Enter")
	answer("And past that?", "Down", "Enter")
	term.Await("signatures only", "saves")
	answer("each tool's definition", "Down", "Enter")
	answer("Should spine route tools", "Enter")
	answer("out of spine.toml?", "Enter")
	term.Await(`"spine": {`)
	answer("Make these changes?", "Enter")
	term.Await("Restart Claude Desktop")

	config := u.read(u.configPath())
	u.holds(config, "daily_limit = 900000", `action = "block"`, "level = 2", "max_tools = 0", "${secret:MEMORY_API_TOKEN}")
	if strings.Contains(config+u.read(u.desktop)+term.Tmux("capture-pane", "-p", "-S", "-"), token) {
		t.Error("the token is still in a file, or was shown")
	}
	client := u.connect(u.read(u.desktop))
	u.holds(strings.Join(client.Tools(), " "), "read_text_file", "read_graph", "echo")
	u.holds(client.Call("read_text_file", harness.Object{"path": note}).Text(), "hello")
	u.holds(client.Call("read_text_file", harness.Object{"path": u.Write("outside.txt", "")}).Text(), "allowed_roots")
	u.holds(client.Call("write_file", harness.Object{"path": note, "content": "x"}).Text(), "confirmation_id")

	u.run("", "doctor", 0, "starts spine", "Nothing is broken")
	u.run("", "setup --undo", 0)
	if u.read(u.desktop) != before {
		t.Errorf("undo left:\n%s", u.read(u.desktop))
	}
}

// noSandbox answers a question that is asked only where a sandbox works.
func noSandbox(u user) string {
	if strings.Contains(u.Run("doctor").Stdout, "holds at the level") {
		return "0\n"
	}
	return ""
}

func TestLeavingTheWizardChangesNothing(t *testing.T) {
	u := newUser(t)
	before := u.has(map[string]entry{"a": u.mock()})
	u.run("0\nn\n", "setup", 1, "--quick")
	u.run("0\n"+noSandbox(u)+"n\nn\n\n\n\nn\n", "setup --accessible", 1, "Make these changes?", "cancelled")
	term := u.Terminal(80, 24, "setup")
	term.Await("Which servers")
	term.Press("C-c")
	wait.Until(t, "its last words, which tmux may scroll off the screen", func() bool {
		return strings.Contains(term.Tmux("capture-pane", "-p", "-S", "-"), "cancelled")
	})
	if _, err := os.Stat(u.configPath()); err == nil || u.read(u.desktop) != before {
		t.Error("a file was changed")
	}
}

func TestPlainPromptsAskEverything(t *testing.T) {
	u := newUser(t)
	server := u.mock()
	server.Env = map[string]string{"API_KEY": "made-up-" + "credential-2"}
	u.has(map[string]entry{"a": server, "broken": {Command: "no-such-program"}})
	answers := []string{
		"0",                // the servers as offered
		noSandbox(u) + "n", // leave the broken one
		"y", "nope", ".",   // folders
		"y", "1", "0", // approvals, less the first tool
		"many", "1,000", "1", // budget
		"4", "2", // level 3, with routing
		"y", "y", // secrets, and go
	}
	u.run(strings.Join(answers, "\n")+"\n", "setup --accessible", 0, "is not a folder", "give a whole number")
	config := u.read(u.configPath())
	u.holds(config, "allowed_roots", "require_confirmation = false", "daily_limit = 1000", "level = 3", "max_tools = 15", "${secret:A_API_KEY}")
	u.holds(u.read(u.desktop), `"broken"`)
	if strings.Contains(config, "broken") {
		t.Errorf("the broken server was added:\n%s", config)
	}
	u.run("", "secret list", 0, "A_API_KEY")

	u.run("", "setup --undo", 0)
	u.run("", "setup --quick", 0, "no-such-program")
	if strings.Count(u.read(u.configPath()), "[[servers]]") != 2 {
		t.Errorf("a server whose token had moved came back twice:\n%s", u.read(u.configPath()))
	}
}
