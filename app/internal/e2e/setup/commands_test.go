package setup

import (
	"database/sql"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
)

func TestQuickSetup(t *testing.T) {
	u := newUser(t)
	u.has(map[string]entry{"a": u.mock(), "piped": {Command: "bash", Args: []string{"-c", "a | b"}}})
	cursor := u.Write(".cursor/mcp.json", "{}")
	u.run("", "setup -q", 0, "stays in Claude Desktop", "is a shell", "Restart Claude Desktop")
	u.holds(u.connect(u.read(u.desktop)).Call("echo", harness.Object{"say": "hello"}).Text(), "hello")
	u.run("", "setup -q", 0, "Nothing to change")
	if u.read(cursor) != "{}" {
		t.Error("a client was changed that was not named")
	}
	u.run("", "setup -q --client Cursor -p other.toml", 0, "commands use "+u.configPath())
	u.holds(u.read(cursor), "other.toml")
	u.run("", "setup -q --client cursr", 2, "choose from claude-desktop")
}

func TestSetupOnAMachineThatHasNeverSeenSpine(t *testing.T) {
	u := newUser(t)
	u.Env = append(u.Env, "SPINE_HOME=")
	u.has(map[string]entry{"a": u.mock()})
	if said := u.run("", "setup --quick", 0, "✓ a "); strings.Contains(said, "INFO") {
		t.Errorf("the log is in the way:\n%s", said)
	}
	u.holds(u.connect(u.read(u.desktop)).Call("echo", harness.Object{"say": "hello"}).Text(), "hello")
	u.run("", "doctor", 0, "starts spine", "answers")
}

func TestInit(t *testing.T) {
	u := newUser(t)
	before, local := u.has(map[string]entry{"a": u.mock()}), filepath.Join(u.Files, "spine.toml")
	printed := u.run("", "init --quick", 0, local)
	u.run("", "verify", 0, local)
	u.Write(local, u.read(local)+u.Mock("mine", mock.Script{}))
	u.holds(u.connect(printed).Call("echo", harness.Object{"say": "hello"}).Text(), "hello")

	u.run("", "init", 1, "--force")
	u.Config("")
	u.run("", "init -f", 0, "backup: ", "commands use "+u.configPath())
	if strings.Contains(u.read(local), "mine") {
		t.Error("--force kept the old config")
	}
	u.run("", "init -q -p team/a.toml", 0, filepath.Join("team", "a.toml"))
	u.run("", "init -q --client claude-desktop -p copy.toml", 0, "tools")
	if u.read(u.desktop) != before {
		t.Error("init changed a client's file")
	}
}

func TestVerify(t *testing.T) {
	u := newUser(t)
	u.run("", "verify", 1, "spine setup")
	u.run("", "verify -c missing.toml", 1, "missing.toml")
	u.Config("[ui]", "[[security.tool]]")
	u.run("", "verify", 1, u.configPath()+":2", `"tools"`)
	u.Config(harness.Server("a", "sh", "-c", "x"))
	u.run("", "verify", 1, "is a shell")
	u.Config(harness.Server("a", "x"), "[minifier]", "preserve_required = false")
	u.run("", "verify", 0, "is valid", "always kept")
}

func TestThePythonProgramsOwnConfigLoads(t *testing.T) {
	u := newUser(t)
	command := u.Command()
	command.Path, command.Args = need.Peer(t, "python-old/bin/mcp-spine"), []string{"mcp-spine", "init"}
	u.finish(command, 0)
	u.run("", "verify", 0, "is valid")
}

func TestASecretReachesItsServer(t *testing.T) {
	u := newUser(t)
	u.Config(u.Mock("a", mock.Script{}), `env.GIVEN = "${secret:MY_KEY}"`, "[security]", "scrub_secrets_in_responses = false")
	u.run("", "doctor", 1, "spine secret set MY_KEY")
	u.run("", "secret set MY_KEY value", 2, "history")
	u.run("\n", "secret set MY_KEY", 1, "empty")
	u.run("kept apart\r\n", "secret set MY_KEY", 0, "${secret:MY_KEY}")
	u.holds(u.Serve().Call("process", harness.Object{}).Text(), `kept apart"`)
	u.run("", "secret delete MY_KEY", 0)
	u.run("", "secret delete MY_KEY", 1, "no secret")
}

func TestDoctorGivesEachFaultItsFix(t *testing.T) {
	u := newUser(t)
	u.run("", "doctor", 1, "Fix: run 'spine setup'")

	server := u.Mock("a", mock.Script{})
	u.Config(server, "[routing]", "max_tools = 5")
	u.run("", "doctor", 0, "tools", "spine model install", "no proxy is running")

	u.Write(filepath.Join(u.Dir, "plugins", "filter.star"), "\ndef (")
	u.Config(server, "[plugins]", "enabled = true")
	u.run("", "doctor", 1, "filter.star:2", "plugins.deny_list")

	u.Config(server)
	u.has(map[string]entry{"spine": {Command: "mcp-spine", Args: []string{"serve"}}})
	u.run("", "doctor", 0, "still starts the Python MCP Spine")

	client := u.Serve()
	client.Call("fill", harness.Object{"bytes": 1000})
	u.run("", "doctor", 0, "answers")
	client.Close()

	db, err := sql.Open("sqlite", filepath.Join(u.Dir, "state", "spine.db"))
	if err == nil {
		defer db.Close()
		_, err = db.Exec("UPDATE events SET tool_name = 'other' WHERE tool_name = 'fill'")
	}
	if err != nil {
		t.Fatal(err)
	}
	u.has(map[string]entry{"spine": {Command: filepath.Join(u.Files, "gone", "spine"), Args: []string{"serve"}}, "direct": u.mock()})
	u.Config(server, harness.Server("b", "no-such-program"), "[token_budget]", "daily_limit = 1", `action = "block"`)
	said := u.run("", "doctor", 1, "was not found", "which is not there", "without spine: direct", "Audit chain", "calls are refused", "4 faults")
	if strings.Count(said, "Fix: ") < strings.Count(said, "✗") {
		t.Errorf("a fault has no fix:\n%s", said)
	}
}

func TestDoctorCountsATypoOnceAndNoticesAnotherCopyOfSpine(t *testing.T) {
	u := newUser(t)
	u.Config("[aprovals]")
	u.has(map[string]entry{"spine": {Command: harness.Binary(t), Args: []string{"serve"}}})
	if said := u.run("", "doctor", 1, `"approvals"`, "1 fault to fix"); strings.Contains(said, "spine setup") {
		t.Errorf("setup would not help:\n%s", said)
	}
	u.Config("")
	older := filepath.Join(u.Files, filepath.Base(harness.Binary(t)))
	if err := os.WriteFile(older, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	u.has(map[string]entry{"spine": {Command: older, Args: []string{"serve"}}})
	u.run("", "doctor", 0, "which is not this spine")
}

func TestDoctorSeesWhatADesktopAppAndOtherUsersWould(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("apps have a terminal's PATH here, and files have no modes")
	}
	u := newUser(t)
	u.run("", "setup -q", 0)
	program := harness.MockBinary(t)
	u.Env = append(u.Env, "PATH="+filepath.Dir(program), "FROM_SHELL=1")
	u.Config(harness.Server("a", filepath.Base(program), u.mock().Args...), `env.A = "${FROM_SHELL}"`)
	if err := os.Chmod(filepath.Join(u.Dir, "state"), 0o755); err != nil {
		t.Fatal(err)
	}
	u.run("", "doctor", 1, "a desktop app would not find", program, "does not pass on FROM_SHELL", "chmod go-rwx")
}

func TestEveryCommandAndFlagIsDocumented(t *testing.T) {
	u := newUser(t)
	page := u.read(filepath.Join(need.Root(t), "docs", "commands.md"))
	_, listed, _ := strings.Cut(u.run("", "--help", 0), "Set up:")
	for _, command := range regexp.MustCompile(`(?m)^  ([a-z]+) `).FindAllStringSubmatch(listed, -1) {
		if command[1] == "help" || command[1] == "spine" {
			continue
		}
		section := regexp.MustCompile("(?s)### [^\n]*`spine " + command[1] + "[` ].*?\n##").FindString(page)
		help, _, _ := strings.Cut(u.run("", command[1]+" --help", 0), "Global Flags:")
		if section == "" {
			t.Errorf("docs/commands.md lacks %s", command[1])
		}
		for _, flag := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
			if flag[1] != "--help" && !strings.Contains(section, flag[1]) {
				t.Errorf("docs/commands.md lacks %s %s", command[1], flag[1])
			}
		}
	}
}

func TestVersionAndCompletions(t *testing.T) {
	u := newUser(t)
	u.run("", "--version", 0, "spine version ")
	u.run("", "completion bash", 0, "__start_spine")
	u.run("", "__complete setup --client c", 0, "claude-code")
	u.run("", "no-such-command", 2, "--help")
}
