package setup

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// repository makes one under the user's home, and returns its folder.
func (u user) repository(name string) string {
	return filepath.Dir(filepath.Dir(u.Write(name+"/.git/HEAD", "ref: refs/heads/main\n")))
}

// worktree adds one to a repository, as git lays it out.
func (u user) worktree(repository, name string) string {
	private := filepath.Join(repository, ".git", "worktrees", name)
	link := u.Write(name+"/.git", "gitdir: "+private+"\n")
	u.Write(filepath.Join(private, "gitdir"), link+"\n")
	u.Write(filepath.Join(private, "commondir"), "../..\n")
	return filepath.Dir(link)
}

// startIn starts spine serve in a folder.
func (u user) startIn(dir string, flags ...string) *harness.Client {
	command := u.Command(append([]string{"serve"}, flags...)...)
	command.Dir = dir
	return harness.Connect(u.t, command)
}

func (u user) serveIn(dir string, flags ...string) *harness.Client {
	return u.startIn(dir, flags...).Initialize("2025-11-25", harness.Object{})
}

// offering returns the entry of a mock server with these tools.
func (u user) offering(name string, tools ...string) string {
	return u.Mock(name, mock.Script{Tools: mock.Tools(tools...)})
}

// toolsOf returns the servers' tools that a client is shown.
func toolsOf(c *harness.Client) string {
	names := slices.DeleteFunc(c.Tools(), func(name string) bool { return strings.HasPrefix(name, "spine_") })
	slices.Sort(names)
	return strings.Join(names, " ")
}

func (u user) lists(c *harness.Client, want string) {
	u.t.Helper()
	if got := toolsOf(c); got != want {
		u.t.Errorf("the tools are %q, want %q", got, want)
	}
}

func (u user) scopedConfig() {
	u.Config(u.offering("all", "read", "push"),
		u.offering("mine", "mine"), "clients = ['Codex', 'tester']",
		u.offering("db", "query"), "projects = ['~/shop']",
		u.offering("web", "browse"), "except_projects = ['~/s*', 'blog']",
		"[[security.tools]]\npattern = 'push'\nclients = ['gemini']\nprojects = ['shop']",
		"[[security.tools]]\npattern = 'push'\naction = 'deny'\nprojects = ['~/shop']")
}

func TestEachClientAndProjectHasItsOwnServersAndRules(t *testing.T) {
	u := newUser(t)
	shop, blog := u.repository("shop"), u.repository("blog")
	inside := filepath.Dir(u.Write("shop/src/a.go", ""))
	u.scopedConfig()
	gemini := u.serveIn(blog, "--client", "gemini")
	u.lists(gemini, "push read")
	if reply := gemini.Call("query", nil); !reply.Failed() || len(u.Received("db"))+len(u.Received("mine")) > 0 {
		t.Errorf("another's server was started: %s", reply)
	}
	u.lists(u.serveIn(inside, "--client", "codex"), "mine query read")
	u.lists(u.serveIn(u.worktree(shop, "fix"), "--client", "gemini"), "push query read")
	u.lists(u.serveIn(u.Files), "browse mine push read")
	u.Env = append(u.Env, "CLAUDE_PROJECT_DIR="+inside)
	u.lists(u.serveIn(blog, "--client", "claude-code"), "query read")
}

func rootAt(folder string) peer.Handler {
	uri := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(folder), "/")}
	return func(context.Context, peer.Message) (any, error) {
		return harness.Object{"roots": []harness.Object{{"uri": uri.String()}}}, nil
	}
}

func TestTheFirstRootNamesTheProject(t *testing.T) {
	u := newUser(t)
	shop := u.repository("shop")
	u.scopedConfig()
	c := u.startIn(u.Files, "--client", "vscode")
	c.Answer(rootAt(shop))
	u.lists(c.Initialize("2025-11-25", harness.Object{"roots": harness.Object{}}), "query read")
	c.Call("query", nil)
	c.Close()
	rows := gjson.Get(u.Run("audit", "--json").Stdout, `#(session_id%"?*")#`).Array()
	if len(rows) < 3 || slices.ContainsFunc(rows, func(row gjson.Result) bool { return row.Get("project").Str != shop }) {
		t.Errorf("not every row names the project: %v", rows)
	}
}

func TestClientsOfASharedProxyKeepTheirOwnServersAndRules(t *testing.T) {
	u := newUser(t)
	u.Config(u.offering("all", "read", "push"), u.offering("mine", "mine"), "clients = ['codex']",
		"[[security.tools]]\npattern = 'push'\nclients = ['gemini']\n[[security.tools]]\npattern = 'push'\naction = 'deny'")
	l := u.Listen("--no-auth")
	post := func(client, method, tool string) string {
		params := harness.Modern(harness.Object{}, harness.Object{"name": tool})
		params["_meta"].(harness.Object)["io.modelcontextprotocol/clientInfo"] = harness.Object{"name": client, "version": "1"}
		body, _ := json.Marshal(harness.Object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, l.URL, bytes.NewReader(body))
		request.Header = http.Header{
			"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"},
			"Mcp-Protocol-Version": {"2026-07-28"}, "Mcp-Method": {method}, "Mcp-Name": {tool},
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		text, _ := io.ReadAll(response.Body)
		return string(text)
	}
	for client, has := range map[string][2]string{"codex-mcp-client": {"mine", "push"}, "gemini-cli-mcp-client": {"push", "mine"}} {
		if list := post(client, "tools/list", ""); !strings.Contains(list, `"`+has[0]+`"`) || strings.Contains(list, `"`+has[1]+`"`) {
			t.Errorf("%s is shown %s", client, list)
		}
		post(client, "tools/call", has[0])
		post(client, "tools/call", has[1])
	}
	if calls := append(u.Received("all", "tools/call"), u.Received("mine", "tools/call")...); len(calls) != 2 {
		t.Errorf("the servers got %q", calls)
	}
}

func TestProjectExpandsAndWorktreesAreInside(t *testing.T) {
	u := newUser(t)
	shop, elsewhere := u.repository("sh[o]p"), u.Write("blog/a.txt", "x")
	u.Config(u.Mock("files", mock.Script{}, "${PROJECT}"), u.Mock("plain", mock.Script{Tools: mock.Tools("other")}),
		"[security.path]\nallowed_roots = ['${PROJECT}']\ndenied_patterns = ['${PROJECT}/private']")
	c := u.serveIn(shop)
	fix := u.worktree(shop, "fix")
	forged := filepath.Dir(u.Write("forged/.git", u.read(filepath.Join(fix, ".git"))))
	for path, allowed := range map[string]bool{
		u.Write(filepath.Join(shop, "a.txt"), "x"): true, u.Write(filepath.Join(fix, "a.txt"), "x"): true,
		u.Write(filepath.Join(shop, "private/a.txt"), "x"): false, elsewhere: false, u.Write(filepath.Join(forged, "a.txt"), "x"): false,
	} {
		if reply := c.Call("read_file", harness.Object{"path": path}); reply.Failed() == allowed {
			t.Errorf("%s: %s", path, reply)
		}
	}
	u.holds(u.serveIn(fix).Call("process", nil).Text(), fmt.Sprintf("%q", fix))
	home := u.serveIn(u.Files)
	u.lists(home, "other")
	if reply := home.Call("other", harness.Object{"path": elsewhere}); !reply.Failed() {
		t.Errorf("with no project, the limit is lifted: %s", reply)
	}
}

func (u user) awaitTools(c *harness.Client, want string) {
	u.t.Helper()
	wait.Until(u.t, "the tools "+want, func() bool { return toolsOf(c) == want })
}

func TestAProjectsFileRunsOnlyOnceTrusted(t *testing.T) {
	u := newUser(t)
	shop := u.repository("shop")
	git := u.offering("git", "log", "push", "reset")
	u.Config(git, "[[security.tools]]\nserver = 'git'\npattern = 'push'\naction = 'deny'\n[[security.tools]]\npattern = 'reset'")
	own := u.offering("db", "query") + "jail = false\n" + strings.Replace(git, `"git"`, `"again"`, 1) +
		"[[security.tools]]\npattern = 'push'\n[[security.tools]]\npattern = 'reset'\naction = 'deny'\n[approvals]\nwait_seconds = 1\n"
	u.Write("shop/spine.toml", own)

	c := u.serveIn(shop)
	u.lists(c, "log reset")
	u.runIn(shop, "", "doctor", 0, "spine trust")
	u.runIn(shop, "", "dashboard", 0, "spine trust")
	u.Terminal(120, 30).Await("Run spine trust")
	for _, no := range []string{"", "\n", "n\n"} {
		u.runIn(shop, no, "trust", 1, "runs "+harness.MockBinary(t), "approvals.wait_seconds")
	}
	if len(u.Received("db")) > 0 {
		t.Fatal("the project's server ran before it was trusted")
	}

	u.runIn(shop, "y\n", "trust", 0)
	u.awaitTools(c, "log query")
	u.holds(c.Call("query", harness.Object{"path": u.Write("shop/.env", "")}).Text(), "denied pattern")
	u.Write(filepath.Join(u.worktree(shop, "fix"), "spine.toml"), "# the same\n"+own+"[[security.tools]]\npattern = 'log'\naction = 'deny'")
	u.lists(u.serveIn(filepath.Join(u.Files, "fix")), "query")

	u.Write("shop/spine.toml", u.offering("db", "query")+"env = { NODE_OPTIONS = '-r x' }")
	u.awaitTools(c, "log")
	u.runIn(shop, "y\n", "trust", 0, "has changed", "NODE_OPTIONS")
	u.awaitTools(c, "log query reset")
	u.runIn(shop, "", "trust --revoke", 0)
	u.awaitTools(c, "log reset")
}

func TestAFoundConfigNeedsTrustAndANamedOneDoesNot(t *testing.T) {
	u := newUser(t)
	shop := u.repository("shop")
	text := u.offering("db", "query") + "[memory]\nmax_entries = 3\n"
	path := u.Write("shop/spine.toml", text)
	for _, command := range []string{"doctor", "serve", "tools", "call query", "audit"} {
		u.runIn(shop, "", command, 1, "spine trust")
	}
	u.runIn(shop, "", "verify", 0, "is valid", "spine trust")
	if len(u.Received("db")) > 0 {
		t.Fatal("its server ran before it was trusted")
	}
	u.runIn(shop, "", "tools --config "+path, 0, "query")
	u.runIn(shop, "y\n", "trust", 0, "memory.max_entries = 3")
	c := u.serveIn(shop)
	u.Write(path, text+u.offering("more", "more"))
	wait.Until(t, "the reload to be refused", func() bool { return strings.Contains(c.Stderr(), "spine trust") })
	u.lists(c, "query")
	u.runIn(shop, "y\n", "trust", 0)
	u.awaitTools(c, "more query")

	_ = os.Remove(path)
	u.runIn(shop, "", "init --quick", 0)
	u.runIn(shop, "", "tools", 0)
}
