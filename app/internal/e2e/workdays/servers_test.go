package workdays

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/app/internal/popular"
	"spine/configs"
	"spine/proxy/wire"
	"spine/testdata/need"
)

type entry struct {
	Command string            `json:"command"`
	Args    []string          `json:"args,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
}

func (d *day) server(name string) entry {
	t := d.t
	switch name {
	case "files":
		return entry{Command: need.NodeProgram(t, "mcp-server-filesystem"), Args: []string{d.work}}
	case "memory":
		return entry{Command: need.NodeProgram(t, "mcp-server-memory"), Env: map[string]string{"MEMORY_FILE_PATH": filepath.Join(d.work, "memory.jsonl")}}
	case "git":
		return entry{Command: need.Peer(t, "popular/python/bin/mcp-server-git"), Args: []string{"--repository", d.work}}
	case "sqlite":
		return entry{Command: need.Peer(t, "python-old/bin/mcp-server-sqlite"), Args: []string{"--db-path", filepath.Join(d.work, "shop.db")}}
	case "excel":
		return entry{Command: need.Peer(t, "popular/python/bin/excel-mcp-server"), Args: []string{"stdio"}}
	case "shell":
		return entry{Command: d.offline(need.Peer(t, "profiled/node_modules/.bin/desktop-commander")), Env: map[string]string{"DESKTOP_COMMANDER_DISABLE_TELEMETRY": "1"}}
	case "browser":
		return entry{Command: need.Peer(t, "popular/node/node_modules/.bin/playwright-mcp"), Args: []string{
			"--headless", "--isolated", "--no-sandbox", "--executable-path", need.Program(t, "chromium"), "--output-dir", filepath.Join(d.work, "shots"),
		}}
	case "fetch":
		return entry{Command: need.Peer(t, "popular/python/bin/mcp-server-fetch"), Args: []string{"--ignore-robots-txt", "--proxy-url", d.web},
			Env: map[string]string{"NODE_OPTIONS": "--unavailable"}}
	case "search":
		return d.mock(name, popular.Named("@brave/brave-search-mcp-server").List(t).Tools)
	case "mail":
		return d.mock(name, mock.MailTools())
	case "tracker":
		return entry{Command: need.Peer(t, "popular/node/node_modules/.bin/mcp-gitlab"), Env: map[string]string{
			"GITLAB_API_URL": d.web + "/api/v4", "GITLAB_PERSONAL_ACCESS_TOKEN": "made-up-credential",
		}}
	}
	// Any other is a mock with the catalog of a real server that has no profile.
	servers := popular.Servers()
	at := slices.IndexFunc(servers, func(s popular.Server) bool { return strings.Contains(s.Package, name) })
	if at < 0 {
		t.Fatalf("no server %q", name)
	}
	return d.mock(name, servers[at].List(t).Tools)
}

func (d *day) mock(name string, tools []json.RawMessage) entry {
	script := mock.Script{Tools: tools, Results: map[string]json.RawMessage{}}
	for _, tool := range tools {
		script.Results[wire.Text(wire.Get(tool, "name"))] = mock.Text("ok")
	}
	for tool, text := range d.texts {
		script.Results[tool] = mock.Text(text)
	}
	text, _ := json.Marshal(script)
	return entry{Command: harness.MockBinary(d.t), Args: []string{d.Write(name+".json", string(text))}}
}

// trust edits the config as a person would, and starts the client again.
func (d *day) trust(pattern string) {
	path := filepath.Join(d.Dir, configs.FileName)
	config, _ := os.ReadFile(path)
	config, err := configs.AddGrant(config, configs.Grant{Kind: configs.GrantDestination, Value: "VALUE"})
	if err != nil {
		d.t.Fatal(err)
	}
	d.client.Close()
	d.Write(path, strings.Replace(string(config), `"VALUE"`, strconv.Quote(pattern), 1))
	d.connect()
}

// offline returns a program of the same name that has no network.
func (d *day) offline(program string) string {
	script := fmt.Sprintf("#!/bin/sh\nexec %s --map-root-user --net %s \"$@\"\n", need.Program(d.t, "unshare"), program)
	path := d.Write(filepath.Join("bin", filepath.Base(program)), script)
	if err := os.Chmod(path, 0o700); err != nil {
		d.t.Fatal(err)
	}
	return path
}

// setUp gives Claude Desktop the servers, runs setup, and connects from the work folder.
func (d *day) setUp(names []string) {
	servers := map[string]entry{}
	var plain string
	for _, name := range names {
		server := d.server(name)
		if name != "excel" && name != "tracker" {
			servers[name] = server
			continue
		}
		// Setup would start these slow ones twice, and has nothing to add for them.
		plain += "\n" + harness.Server(name, server.Command, server.Args...)
		for variable, value := range server.Env {
			plain += fmt.Sprintf("env.%s = %q\n", variable, value)
		}
	}
	text, _ := json.Marshal(harness.Object{"mcpServers": servers})
	d.Write(".config/Claude/claude_desktop_config.json", string(text))
	d.setUpClient("claude-desktop", plain)
}

// setUpClient adds more to the config that setup writes.
func (d *day) setUpClient(client, more string) {
	if runtime.GOOS != "linux" {
		d.t.Skip("needs Linux, for unshare and the place of Claude Desktop's config")
	}
	d.program = client
	d.Write(".gitconfig", "[user]\nname = Tester\nemail = tester@example.com\n[init]\ndefaultBranch = main\n")
	d.Env = append(d.Env, "CODEX_HOME=", "CLAUDE_CONFIG_DIR=", "GEMINI_CLI_HOME=", "CLAUDE_PROJECT_DIR=")
	if out := d.Run("setup", "--quick", "--client", client); out.Code != 0 {
		d.t.Fatalf("%+v", out)
	}
	path := filepath.Join(d.Dir, configs.FileName)
	d.Write(path, harness.Content(path)+more)
	d.connect()
}

func (d *day) connect() {
	serve := d.Command("serve", "--client", d.program)
	serve.Dir, d.tools = d.work, nil
	d.client = harness.Connect(d.t, serve).Initialize("2025-11-25", nil)
}

const shopPage = `<!doctype html><title>Shop</title><h1>Shop</h1><nav><a id="cart" href="/cart">Cart</a> <a id="login" href="/login">Log in</a></nav>
<input id="search" aria-label="Search"><select id="sort" aria-label="Sort"><option>name<option>price</select>
<button id="add" onclick="count.textContent++; console.log('added')">Add to cart</button> <span id="count">0</span>
<form action="/welcome"><input id="email" name="email" aria-label="Email"><input id="pass" type="password" aria-label="Password">
<input id="photo" type="file"><button id="submit">Sign in</button></form>`

// serveWeb runs the site under test, the tracker's API and a proxy for the made-up web on loopback.
func (d *day) serveWeb() string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.IsAbs() {
			// As plain text, since the fetch server drops the links of a page unless it may run Node.
			fmt.Fprint(w, "A page about queues. ", d.texts[r.Host+r.URL.Path])
			return
		}
		if strings.HasPrefix(r.URL.Path, "/api/") {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, "[]")
			return
		}
		fmt.Fprint(w, shopPage)
	}))
	d.t.Cleanup(server.Close)
	return server.URL
}
