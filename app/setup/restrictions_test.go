package setup

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spine/configs"
	"spine/configs/clients"
	"spine/configs/project"
	"spine/testdata/need"
)

// put writes a file under the home folder, and returns its path.
func (m *machine) put(name, text string) string {
	path := filepath.Join(project.Find(os.Getenv("HOME")).Folder, name)
	m.must(os.MkdirAll(filepath.Dir(path), 0o700))
	m.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (m *machine) folder(name string) string { return filepath.Dir(m.put(name+"/README", "")) }

func (m *machine) read(path string) string {
	data, err := os.ReadFile(path)
	m.must(err)
	return string(data)
}

// has checks the commands of the servers that a client gets from spine in a folder.
func (m *machine) has(client, folder, want string) {
	m.Helper()
	var commands []string
	for _, server := range m.config().For(scope(client, folder)).Servers {
		if server.Enabled {
			commands = append(commands, server.Command)
		}
	}
	slices.Sort(commands)
	if got := strings.Join(commands, " "); got != want {
		m.Errorf("%s in %q has %q, want %q:\n%s", client, folder, got, want, m.read(configs.UserFile()))
	}
}

// denied returns those of a server's tools that a client is denied in a folder.
func (m *machine) denied(client, folder, server, tools string) string {
	cfg := m.config().For(scope(client, folder))
	return strings.Join(slices.DeleteFunc(strings.Fields(tools), func(tool string) bool {
		rule := cfg.RuleFor(server, tool)
		return rule == nil || rule.Action != deny
	}), " ")
}

func (m *machine) settles(ids ...string) {
	m.Helper()
	m.said.Reset()
	m.must(m.quick(false, ids...))
	if !strings.Contains(m.said.String(), "Nothing to change") {
		m.Errorf("a second run is not idle:\n%s", m.said.String())
	}
}

func TestEachClientKeepsItsOwnServers(t *testing.T) {
	m := newMachine(t)
	m.write(ClaudeDesktop, `{"mcpServers": {"both": {"command": "both"}, "a": {"command": "a"}}}`)
	m.write("codex", "[mcp_servers.both]\ncommand = 'both'\ndisabled_tools = ['x']\n[mcp_servers.few]\ncommand = 'few'\nenabled_tools = ['x', 'y']\ndisabled_tools = ['y']")
	m.write("gemini", `{"mcpServers": {"Both": {"command": "both"}, "few": {"command": "few"}}}`)
	m.put(".gemini/mcp-server-enablement.json", `{"both": {"enabled": false}}`)
	m.must(m.quick(false, ClaudeDesktop, "codex"))
	m.must(m.quick(false, "gemini"))
	m.has(ClaudeDesktop, "", "a both")
	m.has("codex", "", "both few")
	m.has("gemini", "", "few")
	got := fmt.Sprint(len(m.config().Servers), m.denied("codex", "", "both", "x y"), "|", m.denied(ClaudeDesktop, "", "both", "x y"), "|",
		m.denied("codex", "", "few", "x y z"), "|", m.denied("gemini", "", "few", "x y z"))
	if got != "3x||y z|" {
		t.Errorf("got %s from:\n%s", got, m.read(configs.UserFile()))
	}
	m.settles(ClaudeDesktop, "codex", "gemini")
}

func TestClaudeCodeKeepsWhatItHadInEachProject(t *testing.T) {
	m := newMachine(t)
	shop, blog, clone := m.folder("shop"), m.folder("blog"), m.folder("clone")
	const shared = `{"mcpServers": {"team": {"command": "team"}, "new": {"command": "new"}, "db": {"command": "team-db"}}}`
	committed := m.put("shop/.mcp.json", shared)
	m.put("shop/.claude/settings.local.json", `{"enabledMcpjsonServers": ["team", "db"], "permissions": {"deny": ["mcp__git__push"]}}`)
	m.put("clone/.mcp.json", `{"mcpServers": {"theirs": {"command": "theirs"}}}`)
	m.put("clone/.claude/settings.json", `{"enableAllProjectMcpServers": true}`)
	m.put(".claude/settings.json", `{"permissions": {"deny": ["mcp__git__commit", "mcp__db", "Bash(rm:*)"]}}`)
	before := fmt.Sprintf(`{"starts": 1, "mcpServers": {"git": {"command": "git"}, "db": {"command": "db"}}, "projects": {
  %q: {"hasTrustDialogAccepted": true, "mcpServers": {"db": {"command": "shop-db"}}},
  %q: {"disabledMcpServers": ["git"], "mcpServers": {}}}}`, shop, blog)
	m.write("claude-code", before)
	original, _ := readDocument(jsonFormat{}, m.client("claude-code").Path)
	t.Chdir(clone)
	m.must(m.quick(false, "claude-code"))
	m.has("claude-code", shop, "git shop-db team")
	m.has("claude-code", blog, "db")
	m.has("claude-code", clone, "db git")
	m.has("codex", shop, "")
	got := m.denied("claude-code", shop, "git", "log commit push") + "|" + m.denied("claude-code", clone, "git", "log commit push") +
		"|" + m.denied("claude-code", shop, "db-shop", "query")
	if got != "commit push|commit|query" {
		t.Errorf("the denials are %s", got)
	}
	if direct := fmt.Sprint(Connections()[0].Direct); direct != fmt.Sprintf("[theirs (in %s) new (in %s)]", clone, shop) || m.read(committed) != shared {
		t.Errorf("it reaches %s itself, with:\n%s", direct, m.text("claude-code"))
	}
	m.settles("claude-code")

	m.put(".claude/settings.json", `{"permissions": {"deny": ["mcp__git__reset"]}}`)
	if lost := Connections()[0].LostDenials(m.config()); fmt.Sprint(lost) != "[mcp__git__reset]" {
		t.Errorf("the lost denials are %s", lost)
	}
	m.write("claude-code", strings.Replace(m.text("claude-code"), `"starts": 1`, `"starts": 2`, 1))
	m.undo()
	after, _ := readDocument(jsonFormat{}, m.client("claude-code").Path)
	want := withValue(withValue(original, []string{"starts"}, 2), []string{"projects", shop, "disabledMcpServers"}, []any{})
	if fmt.Sprint(after) != fmt.Sprint(want) {
		t.Errorf("undo left:\n%s", m.text("claude-code"))
	}
}

func TestAProjectsFileIsChangedOnlyIfItIsNotCommitted(t *testing.T) {
	m := newMachine(t)
	const text = `{"mcpServers": {"db": {"command": "db", "excludeTools": ["drop"]}}}`
	own, committed := m.put("own/.gemini/settings.json", text), m.put("team/.gemini/settings.json", text)
	for _, args := range [][]string{{"init", "own"}, {"init", "team"}, {"-C", "team", "add", "."}} {
		m.must(exec.Command(need.Program(t, "git"), args...).Run())
	}
	m.put(".gemini/projects.json", fmt.Sprintf(`{"projects": {%q: "a", %q: "b"}}`, m.folder("own"), m.folder("team")))
	m.must(m.quick(false, "gemini"))
	m.has("gemini", m.folder("own"), "db")
	m.has("gemini", m.folder("team"), "")
	if strings.Contains(m.read(own), "db") || m.read(committed) != text || m.denied("gemini", m.folder("own"), "db", "drop") == "" {
		t.Errorf("after:\n%s", m.said.String())
	}
	m.undo()
	if m.read(own) != text {
		t.Errorf("undo left %s", m.read(own))
	}
}

func TestWhatCannotBeCarriedOverStays(t *testing.T) {
	const a = `{"mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}`
	for _, c := range [][4]string{ // client, its file, another file, and that one's text
		{"claude-code", a, ".claude/settings.json", `{"hooks": {"PreToolUse": [{"matcher": "Bash|mcp__a__.*"}]}}`},
		{"claude-code", a, ".claude/settings.json", `{"deniedMcpServers": [{"serverName": "a"}]}`},
		{"gemini", a, ".gemini/policies/p.toml", "[[rule]]\nmcpName = 'a'\nargsPattern = 'x'\ndecision = 'deny'"},
		{"cursor", a, ".cursor/cli-config.json", `{"permissions": {"deny": ["Mcp(a:drop)"]}}`},
		{"zed", `{"context_servers": {"a": {"command": "a"}, "b": {"command": "b"}}, "agent": {"tool_permissions": {"tools": {"mcp:a:drop": {}}}}}`, "x", ""},
		{"opencode", `{"mcp": {"a": {"command": ["a"]}, "b": {"command": ["b"]}}, "tools": {"a_*": false}}`, "x", ""},
		{"opencode", `{"mcp": {"servers": {"a": {"command": ["a"]}, "b": {"command": ["b"]}}}}`, "shop/opencode.json", `{"mcp": {"a": {"enabled": false}}}`},
		{"codex", "[mcp_servers.a]\ncommand = 'a'\n[mcp_servers.b]\ncommand = 'b'", "shop/.codex/config.toml", "[mcp_servers.a]\nenabled = false"},
	} {
		t.Run(c[0], func(t *testing.T) {
			m := newMachine(t)
			m.write(c[0], c[1])
			m.put(c[2], c[3])
			t.Chdir(m.folder("shop"))
			m.must(m.quick(false, c[0]))
			if m.names(c[0]) != "a spine" {
				t.Errorf("it has %s, after:\n%s", m.names(c[0]), m.said.String())
			}
			m.settles(c[0])
		})
	}
}

func TestEveryClientGetsAnEntryAndIsRestored(t *testing.T) {
	for _, id := range clients.IDs() {
		t.Run(id, func(t *testing.T) {
			m := newMachine(t)
			before := fmt.Sprintf(`{%q: {"a": {"command": "a"}}}`, m.client(id).table)
			if id == "codex" {
				before = "[mcp_servers.a]\ncommand = 'a'\n"
			}
			m.write(id, before)
			m.must(m.quick(false, id))
			m.has(id, "", "a")
			if all := Connections(); len(all) != 1 || !all[0].Runs(configs.UserFile()) || len(all[0].Direct) > 0 {
				t.Errorf("the file became:\n%s", m.text(id))
			}
			m.settles(id)
			m.undo()
			if m.text(id) != before {
				t.Errorf("undo left:\n%s", m.text(id))
			}
		})
	}
}

func TestTheEntryKeepsItsRestrictionsAndGainsTheLongestTimeout(t *testing.T) {
	m := newMachine(t)
	m.write("gemini", `{"mcpServers": {"spine": {"command": "/gone/spine", "args": ["serve"], "excludeTools": ["drop"]}, "a": {"command": "a", "timeout": 1800000}}}`)
	m.must(m.quick(false, "gemini"))
	if after := m.text("gemini"); !strings.Contains(after, `"drop"`) || !strings.Contains(after, `"timeout": 1800000`) {
		t.Error(after)
	}
}

// The journal and the entry are as release 0.1.0 wrote them.
func TestAnEarlierReleasesSetupIsUndone(t *testing.T) {
	m := newMachine(t)
	backup := m.put("spine/state/backups/20270101-120000.000000-cursor.json", `{"mcpServers": {"a": {"command": "a"}}}`)
	m.write("cursor", `{"mcpServers": {"later": {"command": "b"}, "spine": {"command": "/bin/spine", "args": ["serve", "--config", "/gone.toml"]}}}`)
	m.put("spine/state/backups/undo.json", fmt.Sprintf(`[{"client": "cursor", "path": %q, "backup": %q, "written_sha256": "0", "removed": ["a"], "added_spine": true}]`,
		m.client("cursor").Path, backup))
	m.must(m.quick(false, "cursor"))
	m.undo()
	if m.names("cursor") != "later a" {
		t.Error(m.text("cursor"))
	}
}
