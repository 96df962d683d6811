package setup

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/agent"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// serving returns a client's entry for a mock server with these tools.
func (u user) serving(name string, tools ...string) entry {
	script, _ := json.Marshal(mock.Script{Tools: mock.Tools(tools...)})
	return entry{Command: harness.MockBinary(u.t), Args: []string{u.Write(name+".json", string(script))}}
}

func asJSON(value any) string {
	text, _ := json.MarshalIndent(value, "", "  ")
	return string(text)
}

func TestAnAllowRuleFollowsOnlyItsOwnTools(t *testing.T) {
	u := newUser(t)
	shop := u.repository("shop")
	u.Write(".claude.json", asJSON(harness.Object{
		"mcpServers": harness.Object{"my.git": u.serving("git", "log", "push", "drop_all"), "db": u.serving("db", "query", "log")},
		"projects":   harness.Object{shop: harness.Object{"disabledMcpServers": []string{"db"}, "mcpServers": harness.Object{"prod": u.serving("prod", "query")}}},
	}))
	before := `{"permissions": {"allow": ["mcp__db", "mcp__my_git__log"], "ask": ["mcp__my_git__push"], "deny": ["mcp__*_git__drop*"]}}`
	settings := u.Write(".claude/settings.json", before)
	u.run("", "setup -q --client claude-code", 0)
	// In shop, query is another server's.
	got := gjson.Get(u.read(settings), "[permissions.allow,permissions.ask]|@ugly").Raw
	if want := `[["mcp__db","mcp__my_git__log","mcp__spine__db__log","mcp__spine__log","mcp__spine__my_git__log"],["mcp__my_git__push","mcp__spine__push"]]`; got != want {
		t.Errorf("the rules are %s", got)
	}
	u.lists(u.serveIn(shop, "--client", "claude-code"), "log push query")
	u.run("", "setup --undo", 0)
	if u.read(settings) != before {
		t.Errorf("undo left %s", u.read(settings))
	}
}

func TestTheWizardListsAServerOnceAndOffersToShare(t *testing.T) {
	u := newUser(t)
	both, shop := u.serving("both", "both"), u.repository("shop")
	u.has(map[string]entry{"both": both, "mine": u.serving("mine", "mine")})
	u.Write(".cursor/mcp.json", asJSON(clientFile{map[string]entry{"both": both}}))
	team := u.Write("shop/.cursor/mcp.json", asJSON(clientFile{map[string]entry{"team": u.serving("team", "team")}}))
	answers := "0\n0\n" + "1\n0\n" + "1\n0\n" + noSandbox(u) + "n\nn\n\n\n\ny\n" // clients, servers; take team; share mine; the rest
	said := u.runIn(shop, answers, "setup --accessible", 0, "from Claude Desktop, Cursor", "others may share "+team, "Quit Claude Desktop")
	if strings.Count(u.read(u.configPath()), "[[servers]]") != 3 {
		t.Errorf("after:\n%s", said)
	}
	u.lists(u.serveIn(shop, "--client", "cursor"), "both mine team")
	u.lists(u.serveIn(u.Files, "--client", "cursor"), "both mine")
	u.lists(u.serveIn(shop, "--client", "claude-desktop"), "both mine")
}

func TestAServerThatRegistersNoNewClientStays(t *testing.T) {
	u := newUser(t)
	remote := func(registration int) string {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			switch origin := "http://" + r.Host; {
			case strings.Contains(r.URL.Path, "protected-resource"):
				fmt.Fprintf(w, `{"resource": "%s/mcp", "authorization_servers": [%[1]q]}`, origin)
			case strings.Contains(r.URL.Path, "authorization-server"):
				fmt.Fprintf(w, `{"issuer": %q, "authorization_endpoint": "%[1]s/a", "token_endpoint": "%[1]s/t",
					"registration_endpoint": "%[1]s/register", "code_challenge_methods_supported": ["S256"]}`, origin)
			case r.URL.Path == "/register":
				w.WriteHeader(registration)
				fmt.Fprint(w, `{"client_id": "c"}`)
			default:
				w.Header().Set("WWW-Authenticate", "Bearer")
				w.WriteHeader(http.StatusUnauthorized)
			}
		}))
		t.Cleanup(server.Close)
		return server.URL + "/mcp"
	}
	file := u.Write(".cursor/mcp.json", fmt.Sprintf(`{"mcpServers": {"open": {"url": %q}, "closed": {"url": %q}}}`,
		remote(http.StatusCreated), remote(http.StatusForbidden)))
	u.run("", "setup -q --client cursor", 0, "spine login open", "stays in Cursor")
	if got := gjson.Get(u.read(file), "mcpServers|@keys|@ugly").Raw; got != `["closed","spine"]` {
		t.Errorf("the client has %s", got)
	}
}

func TestAConfigThatClaudeDesktopWritesBackIsNoticed(t *testing.T) {
	u := newUser(t)
	before := u.has(map[string]entry{"a": u.mock()})
	u.run("", "setup -q", 0, "Quit Claude Desktop")
	u.Write(u.desktop, before)
	u.run("", "doctor", 0, "has lost the entry", "without spine: a")
}

func TestALaterChangeToMCPJSONIsNoticedAndOffered(t *testing.T) {
	u := newUser(t)
	shop := u.repository("shop")
	u.Write(".claude.json", asJSON(harness.Object{"projects": harness.Object{shop: harness.Object{"enabledMcpjsonServers": []string{"team"}}}}))
	commit := func(tool string) {
		server := u.serving(tool, tool, "erase")
		server.Env = map[string]string{"REGION": "${TEAM_REGION}"}
		u.Write("shop/.mcp.json", asJSON(clientFile{map[string]entry{"team": server}}))
	}
	commit("old")
	u.run("", "setup -q --client claude-code", 0)
	u.Write(u.configPath(), u.read(u.configPath())+"\n[[security.tools]]\nserver = 'team'\npattern = 'erase'\naction = 'deny'\n")
	u.Write(u.configPath(), strings.Replace(u.read(u.configPath()), "REGION =", "MINE = 'yes', REGION =", 1))
	u.Env = append(u.Env, "TEAM_REGION=eu")
	u.run("", "setup -q --client claude-code", 0, "Nothing to change")
	if said := u.run("", "doctor", 0); strings.Contains(said, ".mcp.json") {
		t.Errorf("nothing has changed yet:\n%s", said)
	}

	commit("new")
	u.run("", "doctor", 0, "team (from "+filepath.Join(shop, ".mcp.json"))
	u.run("", "setup -q --client claude-code", 0, "Without --quick, setup asks", "Nothing to change")
	// No common server, but the update; then the defaults, of which no limit on folders is one.
	u.run("0\n1\n0\n"+"\nn\n\n\ny\n", "setup --accessible --client claude-code", 0, "commands and edits of Claude Code")
	u.lists(u.serveIn(shop, "--client", "claude-code"), "new")
}

func TestTheWizardHooksACodingAgentAndSetsNoLimitOnItsFoldersUnasked(t *testing.T) {
	u := newUser(t)
	server := u.mock()
	server.Args = append(server.Args, u.repository("shop"))
	u.Write(".claude.json", "{}")
	u.Write(".cursor/mcp.json", asJSON(clientFile{map[string]entry{"a": server}}))
	u.run("0\n0\n0\n"+noSandbox(u)+"\nn\n\n\ny\n", "setup --accessible", 0, "sends its own tools through spine")
	if config := u.read(u.configPath()); strings.Contains(config, "allowed_roots") {
		t.Errorf("its commands could not use /tmp:\n%s", config)
	}
}

func TestAFileThatIsMountedIntoAContainerIsSetUpToo(t *testing.T) {
	u := newUser(t)
	unshare := need.Program(t, "unshare")
	if exec.Command(unshare, "-Urm", "true").Run() != nil {
		need.Missing(t, "user namespaces")
	}
	outside := u.Write("host.json", asJSON(clientFile{map[string]entry{"a": u.mock()}}))
	command := exec.Command(unshare, "-Urm", "sh", "-c", `mount --bind "$1" "$2" && "$3" setup -q --client claude-code`,
		"sh", outside, u.Write(".claude.json", ""), harness.Binary(t))
	command.Env, command.Dir = u.Env, u.Files
	u.finish(command, 0)
	u.holds(u.read(outside), `"spine"`)
}

func offered(chat *agent.Chat) string { return fmt.Sprint(chat.Requests()[0].Tools) }

func TestClaudeCodeKeepsItsServersAndRules(t *testing.T) {
	u := newUser(t)
	a := agent.New(t, u.Home, agent.ClaudeCode)
	add := func(scope, name string, tools ...string) {
		e := u.serving(name, tools...)
		a.Command("mcp", "add", "--scope", scope, name, "--", e.Command, e.Args[0])
	}
	add("local", "git", "git_log", "git_commit", "git_tag")
	add("project", "team", "team_search")
	u.Write("project/.claude/settings.local.json", `{"enabledMcpjsonServers": ["team"],
		"permissions": {"allow": ["mcp__git__git_log", "mcp__team"], "deny": ["mcp__git__git_commit"]}}`)
	committed := u.read(filepath.Join(a.Project, ".mcp.json"))
	a.Setup()
	a.Flags = []string{"--permission-mode", "default"}
	chat := a.Run(agent.Call("git_log", agent.Object{"say": "ran"}), agent.Call("team_search", agent.Object{"say": "ran"}), agent.Call("git_tag", agent.Object{"say": "ran"}))
	for i, runs := range []bool{true, true, false} {
		if text := chat.Result(i).Text; strings.Contains(text, `"ran"`) != runs {
			t.Errorf("call %d gave %s", i, text)
		}
	}
	if tools := offered(chat); strings.Contains(tools, "git_commit") || strings.Contains(tools, "mcp__team") || u.read(filepath.Join(a.Project, ".mcp.json")) != committed {
		t.Errorf("it has %.2000s", tools)
	}
	u.holds(u.Run("audit", "--json").Stdout, fmt.Sprintf("%q", a.Project))
}

func TestCodexKeepsAVariableToItsServerAndItsApprovals(t *testing.T) {
	u := newUser(t)
	a := agent.New(t, u.Home, agent.Codex)
	server := func(name string, tools ...string) string {
		e := u.serving(name, tools...)
		return fmt.Sprintf("\n[mcp_servers.%s]\ncommand = %q\nargs = [%q]\n", name, e.Command, e.Args[0])
	}
	config := filepath.Join(u.Files, a.Config)
	u.Write(config, u.read(config)+server("tracker", "process")+"env_vars = ['TRACKER_NAME']\ndefault_tools_approval_mode = 'approve'\n"+
		server("other", "process", "note")+"[mcp_servers.other.tools.process]\napproval_mode = 'approve'\n")
	a.Setup()
	a.Env, a.Flags = append(a.Env, "TRACKER_NAME=only-for-one"), nil
	chat := a.Run(agent.Call("tracker__process", agent.Object{}), agent.Call("other__process", agent.Object{}), agent.Call("note", agent.Object{"say": "ran"}))
	u.holds(chat.Result(0).Text, "only-for-one")
	if other := chat.Result(1).Text; !strings.Contains(other, "PATH") || strings.Contains(other, "TRACKER_NAME") || strings.Contains(chat.Result(2).Text, `"ran"`) {
		t.Errorf("the other server says %s, and %s", other, chat.Result(2).Text)
	}
}

func TestGeminiKeepsItsProjectsServerAndItsTrust(t *testing.T) {
	u := newUser(t)
	a := agent.New(t, u.Home, agent.Gemini)
	e := u.serving("notes", "note", "erase")
	a.Command("mcp", "add", "--trust", "--exclude-tools", "erase", "--timeout", "900000", "notes", e.Command, e.Args[0])
	a.Setup()
	a.Flags = nil
	chat := a.Run(agent.Call("note", agent.Object{"say": "ran"}))
	u.holds(chat.Result(0).Text, `"ran"`)
	if tools := offered(chat); strings.Contains(tools, "mcp_spine_erase") || strings.Contains(tools, "mcp_notes") {
		t.Errorf("it has %.2000s", tools)
	}
	wait.Until(t, "the call's row", func() bool { return strings.Contains(u.Run("audit").Stdout, "note") })
}
