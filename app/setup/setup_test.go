package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"

	"spine/configs"
	"spine/configs/clients"
	"spine/ipc"
	"spine/views/wizard"
)

// machine is a user's home, on which setup runs without starting any server.
type machine struct {
	*testing.T
	said strings.Builder
	// starts, if set, says how a server's start goes, on a machine that has sandboxes.
	starts func(configs.Server) error
}

func newMachine(t *testing.T) *machine {
	home := t.TempDir()
	for _, name := range append(placeVariables(), "APPDATA", "LOCALAPPDATA", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "GEMINI_CLI_HOME", "CLINE_DIR", "CLAUDE_PROJECT_DIR", "SPINE_CONFIG") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	t.Setenv("SPINE_HOME", filepath.Join(home, "spine"))
	t.Chdir(home)
	return &machine{T: t}
}

func (m *machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatalf("%v, after:\n%s", err, m.said.String())
	}
}

func (m *machine) client(id string) Client {
	named, err := Named(id)
	m.must(err)
	return named[0]
}

func (m *machine) write(id, text string) {
	m.must(os.MkdirAll(filepath.Dir(m.client(id).Path), 0o700))
	m.must(os.WriteFile(m.client(id).Path, []byte(text), 0o600))
}

func (m *machine) text(id string) string {
	data, _ := os.ReadFile(m.client(id).Path)
	return string(data)
}

func (m *machine) names(id string) (names string) {
	f, err := m.client(id).read(m.client(id).Path, nil)
	m.must(err)
	for _, e := range f.entries {
		names += " " + e.name
	}
	return strings.TrimSpace(names)
}

func (m *machine) config() *configs.Config {
	cfg, err := configs.Load(configs.UserFile())
	m.must(err)
	return cfg
}

func (m *machine) quick(force bool, ids ...string) error {
	named, err := Named(ids...)
	m.must(err)
	return Run(m.Context(), Options{
		Path: configs.UserFile(), Connect: true, Quick: true, Force: force, Clients: named,
		UI: &wizard.Wizard{Printer: wizard.NewPrinter(&m.said)},
		Proxy: Proxy{
			SelfTest: func() ipc.Sandbox {
				if m.starts != nil {
					return ipc.Sandbox{Level: "namespaces"}
				}
				return ipc.Sandbox{Level: "none", Gaps: []string{"this is a test"}}
			},
			Inspect: m.inspect,
			Prepare: func(context.Context, *configs.Config, clients.Client) (int, error) { return 0, nil },
			Listed:  func(*configs.Config, string) ([]ipc.Tool, error) { return nil, nil },
			CheckCommand: func(_ *configs.Config, s configs.Server) error {
				return map[string]error{"bash": errors.New("it is a shell")}[s.Command]
			},
			LookPath: func(s configs.Server) (string, error) {
				if s.Command == "rare" && s.Env["PATH"] == desktopPath {
					return "", os.ErrNotExist
				}
				return s.Command, nil
			},
		},
	})
}

func (m *machine) inspect(_ context.Context, cfg *configs.Config) (ipc.Update, error) {
	var servers []ipc.Server
	for _, s := range cfg.Servers {
		if m.starts == nil {
			break
		}
		status := ipc.Server{Name: s.Name, State: ipc.ServerReady}
		if s.Sandboxed() {
			status.Sandbox = &ipc.Sandbox{Level: "namespaces"}
		}
		if err := m.starts(s); err != nil {
			status.Error = err.Error()
		}
		servers = append(servers, status)
	}
	return ipc.Update{Servers: &servers, Tools: new([]ipc.Tool)}, nil
}

func (m *machine) undo(ids ...string) {
	named, _ := Named(ids...)
	m.must(Undo(wizard.NewPrinter(&m.said), named))
}

const commented = `// mine
{
	"theme": "dark", /* keep */
	"big": 9007199254740993,
	"mcpServers": {
		// about a
		"a": {"command": "npx", "args": ["-y", "a"]}, // after a
		"shell": {"command": "bash", "args": ["-c", "x | y"]},
		"b": {
			"command": "uvx",
			"env": {"API_KEY": "not-for-the-screen"}
		} // after b
	}
}
`

func TestOnlyTheMovedEntriesChange(t *testing.T) {
	for name, saved := range map[string]func(string) string{
		"plain": func(text string) string { return text },
		"crlf":  func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t)
			m.write(ClaudeDesktop, saved(commented))
			m.must(m.quick(false))
			after := m.text(ClaudeDesktop)
			head := "// mine\n{\n\t\"theme\": \"dark\", /* keep */\n\t\"big\": 9007199254740993,\n\t\"mcpServers\": {\n\t\t// about a\n\t\t// after a\n" +
				"\t\t\"shell\": {\"command\": \"bash\", \"args\": [\"-c\", \"x | y\"]},\n\t\t// after b\n\t\t\"spine\": {\n\t\t\t\"command\""
			if !strings.HasPrefix(after, strings.TrimPrefix(saved(head), "\ufeff")) || m.names(ClaudeDesktop) != "shell spine" {
				t.Errorf("the file became:\n%s", after)
			}
			if cfg := m.config(); len(cfg.Servers) != 2 || !cfg.Approvals.ConfirmDestructive || cfg.Routing.MaxTools != 0 {
				t.Errorf("the config is %+v", cfg)
			}
			if said := m.said.String(); !strings.Contains(said, "stays in Claude Desktop: it is a shell") || strings.Contains(said, "not-for-the-screen") {
				t.Errorf("it said:\n%s", said)
			}
			m.must(m.quick(false))
			if m.text(ClaudeDesktop) != after || !strings.Contains(m.said.String(), "Nothing to change") {
				t.Errorf("a second run changed it to:\n%s", m.text(ClaudeDesktop))
			}
			m.undo()
			if m.text(ClaudeDesktop) != saved(commented) {
				t.Errorf("undo left:\n%s", m.text(ClaudeDesktop))
			}
		})
	}
}

func TestUndoKeepsLaterChanges(t *testing.T) {
	m := newMachine(t)
	m.write(ClaudeDesktop, commented)
	m.write("cursor", `{"mcpServers": {"c": {"command": "c"}}}`)
	m.must(m.quick(false, ClaudeDesktop, "cursor"))
	add := func(entry string) {
		m.write(ClaudeDesktop, strings.Replace(m.text(ClaudeDesktop), `"shell"`, entry+`, "shell"`, 1))
	}
	add(`"second": {"command": "x"}`)
	m.must(m.quick(false))
	add(`"later": {"command": "y"}, "a": {"command": "newer"}`)
	m.write(ClaudeDesktop, strings.Replace(m.text(ClaudeDesktop), "dark", "light", 1))
	m.undo(ClaudeDesktop)
	if after := m.text(ClaudeDesktop); m.names(ClaudeDesktop) != "later a shell second b" ||
		!strings.Contains(after, "light") || !strings.Contains(after, "newer") || !strings.Contains(after, "not-for-the-screen") {
		t.Errorf("undo left:\n%s", after)
	}
	if m.names("cursor") != "spine" {
		t.Errorf("another client changed:\n%s", m.text("cursor"))
	}
}

func TestFilesOfEveryShapeGetTheEntry(t *testing.T) {
	for _, text := range []string{
		"", "{}", "{} // end", `{"a": 1}`, `{"mcpServers": null}`, `{"mcpServers": {}}`, "{\"mcpServers\": {\n// none\n},}",
		`{"mcpServers":{"a":{"command":"x"}}}`, `{"mcpServers":{"a":{"command":"x"} , "b":{"command":"y"},},}`,
		`{"mcpServers": {"spine": {"command": "not-this-program"}}}`,
		`{"mcpServers": {"old": {"command": "/gone/spine", "args": ["serve"]}}}`,
		`{"mcpServers": {"spine": {"command": "/gone/spine", "args": ["serve", "-c", "/gone/spine.toml"]}}}`,
	} {
		t.Run("", func(t *testing.T) {
			m := newMachine(t)
			m.write("cursor", text)
			m.must(m.quick(false, "cursor"))
			if all := Connections(); m.names("cursor") != "spine" || !all[0].Runs(configs.UserFile()) || !filepath.IsAbs(all[0].Command) {
				t.Errorf("%s became:\n%s", text, m.text("cursor"))
			}
			m.undo()
			if m.text("cursor") != text {
				t.Errorf("%s came back as:\n%s", text, m.text("cursor"))
			}
		})
	}
}

func TestAFileThatCannotBeUnderstoodIsLeftAlone(t *testing.T) {
	for text, cause := range map[string]string{
		"{\n\"mcpServers\": {":               "line 3",
		`[]`:                                 "one JSON object",
		`{"mcpServers": []}`:                 "must map names",
		`{"mcpservers": {}}`:                 `spell it "mcpServers"`,
		`{"mcpServers": {"a": {}, "a": {}}}`: "one entry of its own",
		`{"mcpServers": {"spine": {"command": "bash"}}}`:  "rename it",
		`{"mcp": {"allowed": ["a"]}, "mcpServers": null}`: "mcp.allowed",
	} {
		t.Run(cause, func(t *testing.T) {
			m := newMachine(t)
			m.write("gemini", text)
			if err := m.quick(false, "gemini"); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("got %v", err)
			}
			if m.text("gemini") != text || exists(configs.UserFile()) {
				t.Error("a file was changed")
			}
		})
	}
}

func TestAnEntryWithAnotherConfigIsNotDisplaced(t *testing.T) {
	m := newMachine(t)
	m.write("cursor", "{}")
	m.write(ClaudeDesktop, `{"mcpServers": {"spine": {"command": "python", "args": ["-u", "-m", "spine.cli", "serve", "--config", "`+
		filepath.ToSlash(m.client("cursor").Path)+`"]}}}`)
	if err := m.quick(false); err == nil || !strings.Contains(err.Error(), "spine setup --config") {
		t.Errorf("got %v", err)
	}
}

func TestTheNewEntryKeepsTheVariablesOfThePythonProgramsEntry(t *testing.T) {
	m := newMachine(t)
	m.write(ClaudeDesktop, `{"mcpServers": {"proxy": {"command": "mcp-spine", "args": ["serve"], "env": {"REGION": "eu"}}}}`)
	m.must(m.quick(false))
	if m.names(ClaudeDesktop) != "spine" || Connections()[0].Env["REGION"] != "eu" {
		t.Error(m.text(ClaudeDesktop))
	}
}

func TestServersDoNotMoveBehindAnEntryThatIsSwitchedOff(t *testing.T) {
	m := newMachine(t)
	m.must(m.quick(false))
	m.write(ClaudeDesktop, strings.Replace(m.text(ClaudeDesktop), `"spine": {`, `"a": {"command": "a"}, "spine": {"disabled": true,`, 1))
	m.must(m.quick(false))
	if !Connections()[0].Runs(configs.UserFile()) {
		t.Error(m.text(ClaudeDesktop))
	}
}

func TestServersThatDifferOnlyByFolderStayApart(t *testing.T) {
	for _, folders := range [][2]string{{"a", "b"}, {"~/a", "~/b"}} {
		m := newMachine(t)
		for i, id := range []string{"cursor", "windsurf"} {
			m.write(id, `{"mcpServers": {"git": {"command": "x", "cwd": "`+folders[i]+`"}}}`)
		}
		m.must(m.quick(false, "cursor", "windsurf"))
		m.undo()
		m.must(m.quick(false, "cursor", "windsurf"))
		if len(m.config().Servers) != 2 {
			t.Errorf("%s give %+v", folders, m.config().Servers)
		}
	}
}

func TestForceSaysWhenServersCannotBeKept(t *testing.T) {
	m := newMachine(t)
	m.must(m.quick(false))
	m.must(os.WriteFile(configs.UserFile(), []byte("[[servers]]\nnam = 'a'"), 0o600))
	m.must(m.quick(true))
	if !strings.Contains(m.said.String(), "its servers are not kept") {
		t.Error(m.said.String())
	}
}

func TestClientsShareOneConfig(t *testing.T) {
	m := newMachine(t)
	m.write(ClaudeDesktop, `{"mcpServers": {"same": {"command": "x"}, "differs": {"command": "y"}}}`)
	m.write("cursor", `{"mcpServers": {"same": {"command": "x"}, "differs": {"command": "z", "env": {"A": "${env:TOKEN}"}, "disabledTools": ["rm"]}}}`)
	m.must(m.quick(false, ClaudeDesktop, "cursor"))
	cfg := m.config().For(scope("cursor", ""))
	if len(cfg.Servers) != 3 || cfg.Server("differs-cursor").Command != "z" ||
		cfg.RuleFor("differs-cursor", "rm").Action != "deny" || cfg.RuleFor("differs", "rm") != nil {
		t.Errorf("the config is %+v", cfg)
	}
	if !strings.Contains(m.text("cursor"), `"TOKEN": "${env:TOKEN}"`) {
		t.Errorf("the variable does not reach spine:\n%s", m.text("cursor"))
	}
	m.undo()
	m.must(m.quick(false, ClaudeDesktop, "cursor"))
	m.must(m.quick(true, "cursor"))
	if got := m.config().Servers; len(got) != 3 {
		t.Errorf("after undo, setup and --force: %+v", got)
	}
}

func TestGeminisListsOfServersHold(t *testing.T) {
	for _, lists := range []string{`"mcp": {"excluded": ["b"]}`, `"excludeMCPServers": ["b"]`, `"allowMCPServers": ["a", "spine"]`} {
		m := newMachine(t)
		m.write("gemini", `{`+lists+`, "mcpServers": {"a": {"command": "a"}, "b": {"command": "b"}}}`)
		m.must(m.quick(false, "gemini"))
		if got := m.names("gemini"); got != "b spine" {
			t.Errorf("with %s the client keeps %s", lists, got)
		}
	}
}

func TestTheDiffHidesCredentialsAndNothingElse(t *testing.T) {
	m := newMachine(t)
	m.write("claude-code", "{\n\"primaryApiKey\": \"not-for-the-screen\",\n\"mcpServers\": {\"a\": {\"command\": \"a\"}}}")
	m.write("codex", "[mcp_servers.b]\nurl = 'https://h/mcp'\nbearer_token_env_var = 'B_TOKEN'\n")
	m.must(m.quick(false, "claude-code", "codex"))
	if said := m.said.String(); strings.Contains(said, "not-for-the-screen") || !strings.Contains(said, "Bearer ${B_TOKEN}") {
		t.Error(said)
	}
}

func TestCodex(t *testing.T) {
	const before = `model = "o" # mine

# about a
[mcp_servers.a]
command = "npx"
args = [
  "a",
]
tool_timeout_sec = 300

[mcp_servers.a.env]
A = "${literal}"

[mcp_servers."b c"] # remote
url = "https://h/mcp"
bearer_token_env_var = "B_TOKEN"

[mcp_servers.few]
command = "x"
experimental_environment = "remote"

[tui]
x = 1
`
	m := newMachine(t)
	m.write("codex", before)
	original, _ := m.client("codex").read(m.client("codex").Path, nil)
	m.must(m.quick(false, "codex"))
	after, cfg := m.text("codex"), m.config()
	for _, part := range []string{"# mine", "# about a", "# remote", "[tui]\nx = 1\n", `env_vars = ["B_TOKEN"]`, "tool_timeout_sec = 300"} {
		if !strings.Contains(after, part) || m.names("codex") != "few spine" {
			t.Errorf("no %q in:\n%s", part, after)
		}
	}
	if a, b := cfg.Server("a"), cfg.Server("b c"); a.Env["A"] != "$${literal}" || a.Timeout != 300 || b.Headers["Authorization"] != "Bearer ${B_TOKEN}" {
		t.Errorf("the servers are %+v", cfg.Servers)
	}
	m.must(m.quick(false, "codex"))
	if m.text("codex") != after {
		t.Errorf("a second run left:\n%s", m.text("codex"))
	}
	m.write("codex", "# later\n"+after)
	m.undo()
	if restored, _ := m.client("codex").read(m.client("codex").Path, nil); !reflect.DeepEqual(restored.document, original.document) || !strings.HasPrefix(m.text("codex"), "# later") {
		t.Errorf("undo left:\n%s", m.text("codex"))
	}
}

func TestADesktopAppGetsThePathThatItLacks(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("apps have a terminal's PATH here")
	}
	m := newMachine(t)
	m.must(m.quick(false))
	if Connections()[0].Env["PATH"] != "" {
		t.Error("PATH is set without need")
	}
	m.write(ClaudeDesktop, `{"mcpServers": {"a": {"command": "rare"}}}`)
	m.must(m.quick(false))
	if env := Connections()[0].Env; env["PATH"] != os.Getenv("PATH") || env["SPINE_HOME"] != os.Getenv("SPINE_HOME") {
		t.Errorf("the entry's environment is %v", env)
	}
}

func TestClaudeDesktopAsAnMSIXPackage(t *testing.T) {
	home := t.TempDir()
	plain := filepath.Join(home, "AppData/Roaming/Claude/claude_desktop_config.json")
	desktop := func() string { return packaged(filepath.Join(home, "AppData/Local/Packages"), plain) }
	private := filepath.Join(home, "AppData/Local/Packages/Claude_abc/LocalCache/Roaming/Claude/claude_desktop_config.json")
	for _, path := range []string{plain, private} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, 0o600)); err != nil || desktop() != path {
			t.Errorf("got %s (%v), want %s", desktop(), err, path)
		}
	}
}

func TestASlowFirstStartDoesNotCostTheSandbox(t *testing.T) {
	m := newMachine(t)
	m.write("cursor", `{"mcpServers": {"slow": {"command": "uvx", "args": ["mcp-server-time"]}, "unfit": {"command": "uvx", "args": ["mcp-server-fetch"]},
		"offline": {"command": "uvx", "args": ["mcp-server-git"]}}}`)
	tries := map[string]int{}
	m.starts = func(s configs.Server) error {
		tries[s.Name]++
		if s.Name == "offline" || s.Sandboxed() && (s.Name == "unfit" || tries[s.Name] == 1) {
			return errors.New("it did not start in time")
		}
		return nil
	}
	m.must(m.quick(false, "cursor"))
	if cfg := m.config(); !cfg.Server("slow").Sandboxed() || !cfg.Server("offline").Sandboxed() || cfg.Server("unfit").Sandboxed() || strings.Count(m.said.String(), "gets no sandbox") != 1 {
		t.Error(m.said.String())
	}
}

func TestQuickSetupNamesTheClientsThatItLeavesUnguarded(t *testing.T) {
	m := newMachine(t)
	m.write("cursor", `{"mcpServers": {"a": {"command": "a"}}}`)
	m.write("claude-code", "{}")
	m.must(m.quick(false))
	if said := m.said.String(); !strings.Contains(said, "spine setup --client cursor") || !strings.Contains(said, "spine setup --client claude-code") {
		t.Error(m.said.String())
	}
}

func TestEveryKnownClientHasALayout(t *testing.T) {
	for _, client := range allClients() {
		if !filepath.IsAbs(client.Path) {
			t.Errorf("%s keeps its servers in %q", client.ID, client.Path)
		}
	}
}

// countingFormat counts how often a file is read.
type countingFormat struct {
	jsonFormat
	reads *int
}

func (c countingFormat) decode(text []byte) (map[string]any, error) {
	*c.reads++
	return c.jsonFormat.decode(text)
}

func TestTheTablesOfManyProjectsAreEditedInOnePass(t *testing.T) {
	m := newMachine(t)
	client, reads, projects := m.client("claude-code"), 0, map[string]any{}
	client.format = countingFormat{reads: &reads}
	var edits []tableEdit
	for i := range 30 {
		key := fmt.Sprint("/src/", i)
		projects[key] = map[string]any{"mcpServers": map[string]any{"a": map[string]any{"command": key}, "b": map[string]any{}}}
		edits = append(edits, tableEdit{[]string{"projects", key, "mcpServers"}, []string{"a"}, []entry{{name: "c", source: `"c": {}`}}})
	}
	f, err := client.parse(client.Path, encodeJSON(map[string]any{"projects": projects}), nil)
	m.must(err)
	text, err := f.edited(edits...)
	m.must(err)
	if got := string(text); strings.Contains(got, "command") || strings.Count(got, `"c"`) != len(edits) || reads != 2 {
		t.Errorf("after %d reads: %s", reads, got)
	}
}

func TestTheWizardTellsServersApartByTheirEnvironment(t *testing.T) {
	memory := func(file string) *offer {
		return &offer{imported: imported{server: configs.Server{Name: "memory", Command: "x", Env: map[string]string{"FILE": file}}}}
	}
	if groups := group([]*offer{memory("a"), memory("b"), memory("a")}); len(groups) != 2 {
		t.Errorf("%d rows", len(groups))
	}
}
