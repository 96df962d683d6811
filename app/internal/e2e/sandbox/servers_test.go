package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// realServer is a popular server, and work for it.
type realServer struct {
	name     string
	peer     string   // its program under $TEST_PEERS
	launcher []string // the command line that downloads it
	ways     string   // it is run in: "directly" or by its launcher, each with a level
	// prepare returns its arguments, and further keys of its sandbox.
	prepare func(*testing.T, *harness.Home) (args []string, sandbox string)
	work    func(*testing.T, *harness.Home, *harness.Client)
}

func git(t *testing.T, home *harness.Home, args ...string) string {
	t.Helper()
	command := exec.Command(need.Program(t, "git"), args...)
	command.Dir, command.Env = path(home, "work"), home.Env
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return string(output)
}

// onlyLoopback gives a server its own profile without the hosts, so that nothing leaves the machine.
func onlyLoopback(t *testing.T, home *harness.Home, profile, site string) (sandbox string) {
	text, err := os.ReadFile(filepath.Join(need.Root(t), "configs/profiles", profile+".toml"))
	if err != nil {
		t.Fatal(err)
	}
	home.Write(filepath.Join(home.Dir, "profiles", profile+".toml"), strings.Replace(string(text), `hosts = ["*"]`, "", 1))
	return fmt.Sprintf("hosts = [%q]", site)
}

func realServers(site string) []realServer {
	return []realServer{{
		"filesystem", "node/node_modules/.bin/mcp-server-filesystem", []string{"npx", "-y", "@modelcontextprotocol/server-filesystem@2026.8.31"},
		"npx/landlock",
		func(*testing.T, *harness.Home) ([]string, string) { return []string{"~/work"}, "" },
		func(t *testing.T, home *harness.Home, client *harness.Client) {
			call(t, client, "read_text_file", object{"path": "~/work/notes.txt"}, "notes")
			call(t, client, "create_directory", object{"path": path(home, "work/old")}, "Successfully")
			call(t, client, "write_file", object{"path": path(home, "work/notes.txt"), "content": "new"}, "Successfully")
			call(t, client, "move_file", object{"source": path(home, "work/notes.txt"), "destination": path(home, "work/old/notes.txt")}, "Successfully")
			if text := harness.Content(path(home, "work/old/notes.txt")); text != "new" {
				t.Errorf("the file holds %q", text)
			}
		},
	}, {
		"memory", "node/node_modules/.bin/mcp-server-memory", []string{"npx", "--yes", "--package=@modelcontextprotocol/server-memory@2026.8.31", "mcp-server-memory"},
		"directly/landlock",
		func(*testing.T, *harness.Home) ([]string, string) { return nil, "" },
		func(t *testing.T, home *harness.Home, client *harness.Client) {
			call(t, client, "create_entities", object{"entities": []object{{"name": "Ada", "entityType": "person", "observations": []string{"likes tea"}}}}, "Ada")
			client.Close()
			call(t, home.Serve(), "read_graph", object{}, "likes tea")
		},
	}, {
		"playwright", "popular/node/node_modules/.bin/playwright-mcp", []string{"npx", "@playwright/mcp@0.0.83"},
		"directly/namespaces directly/landlock",
		func(t *testing.T, home *harness.Home) ([]string, string) {
			home.Env = append(home.Env, "CLAUDE_PROJECT_DIR="+path(home, "work"))
			return []string{"--executable-path", need.Program(t, "chromium")}, onlyLoopback(t, home, "playwright", site)
		},
		func(t *testing.T, home *harness.Home, client *harness.Client) {
			call(t, client, "browser_navigate", object{"url": "http://" + site}, "Tide tables")
			call(t, client, "browser_take_screenshot", object{"type": "png"}, "image/png")
			if profiles, _ := filepath.Glob(path(home, ".cache/ms-playwright-mcp/mcp-*/Default")); len(profiles) != 1 {
				t.Error("the browser does not use the user's own profile")
			}
		},
	}, {
		"git", "popular/python/bin/mcp-server-git", []string{"uvx", "--with", "GitPython==3.2.1", "mcp-server-git@2026.10.19"},
		"directly/namespaces",
		func(t *testing.T, home *harness.Home) ([]string, string) {
			home.Write(".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n")
			home.Write("work/.mcp.json", "{}")
			git(t, home, "init", "-q")
			git(t, home, "add", ".mcp.json")
			git(t, home, "commit", "-qm", "Begin")
			return []string{"--repository", path(home, "work")}, "required = false" // Landlock alone cannot protect its hooks
		},
		func(t *testing.T, home *harness.Home, client *harness.Client) {
			repository := path(home, "work")
			call(t, client, "git_add", object{"repo_path": repository, "files": []string{"notes.txt"}}, "staged")
			call(t, client, "git_commit", object{"repo_path": repository, "message": "Add notes"}, "committed")
			call(t, client, "git_create_branch", object{"repo_path": repository, "branch_name": "next"}, "Created")
			call(t, client, "git_checkout", object{"repo_path": repository, "branch_name": "next"}, "Switched")
			call(t, client, "git_status", object{"repo_path": repository}, "working tree clean")
			if log := git(t, home, "log", "-1", "--format=%an %s"); log != "Ada Add notes\n" {
				t.Errorf("the last commit is %q", log)
			}
		},
	}, {
		"sqlite", "python-old/bin/mcp-server-sqlite", []string{"uvx", "--with", "mcp==1.30.0", "--from", "mcp-server-sqlite==2025.4.25", "mcp-server-sqlite"},
		"directly/landlock",
		func(*testing.T, *harness.Home) ([]string, string) { return []string{"--db-path", "~/work/shop.db"}, "" },
		func(t *testing.T, home *harness.Home, client *harness.Client) {
			call(t, client, "create_table", object{"query": "CREATE TABLE fruit (name TEXT)"}, "created")
			call(t, client, "write_query", object{"query": "INSERT INTO fruit VALUES ('quince')"}, "affected_rows")
			call(t, client, "read_query", object{"query": "SELECT name FROM fruit"}, "quince")
			if _, err := os.Stat(path(home, "work/shop.db")); err != nil {
				t.Error(err)
			}
		},
	}, {
		"fetch", "popular/python/bin/mcp-server-fetch", []string{"uvx", "mcp-server-fetch==2026.10.24"},
		"uvx/namespaces",
		func(t *testing.T, home *harness.Home) ([]string, string) {
			return []string{"--allow-private-ips"}, onlyLoopback(t, home, "fetch", site)
		},
		func(t *testing.T, _ *harness.Home, client *harness.Client) {
			page := call(t, client, "fetch", object{"url": "http://" + site}, "High water")
			if strings.Contains(t.Name(), "uvx") && !strings.Contains(page, "/tomorrow") {
				t.Errorf("the link is lost: %s", page)
			}
		},
	}}
}

// Downloads are slow, so each launcher gets one server, unless $TEST_EVERY_WAY is set.
func TestRealServersDoRealWork(t *testing.T) {
	t.Parallel()
	for _, server := range realServers(website(t)) {
		if os.Getenv("TEST_EVERY_WAY") != "" {
			server.ways = fmt.Sprintf("directly/namespaces directly/landlock %s/namespaces %[1]s/landlock", server.launcher[0])
		}
		for name := range strings.FieldsSeq(server.ways) {
			way, level, _ := strings.Cut(name, "/")
			t.Run(server.name+"/"+name, func(t *testing.T) {
				t.Parallel()
				command := []string{need.Peer(t, server.peer)}
				switch way {
				case "npx":
					command = append([]string{need.Program(t, "npx")}, server.launcher[1:]...)
				case "uvx":
					command = append([]string{need.Peer(t, "uv/bin/uvx")}, server.launcher[1:]...)
				}
				home := newHome(t)
				needLevel(t, home, level)
				args, sandbox := server.prepare(t, home)
				home.Config(harness.Server(server.name, command[0], append(command[1:], args...)...), "sandbox = { "+sandbox+" }")
				if way != "directly" { // a download may take longer than a test waits
					run(t, home, server.name, "tools")
				}
				client := home.Serve()
				wait.Until(t, "its tools", func() bool {
					return slices.ContainsFunc(client.Tools(), func(tool string) bool { return !strings.HasPrefix(tool, "spine_") })
				})
				server.work(t, home, client)
			})
		}
	}
}

func TestTheGitServerRunsTheGitOnThePath(t *testing.T) {
	t.Parallel()
	server, home := need.Peer(t, "popular/python/bin/mcp-server-git"), newHome(t)
	needLevel(t, home, "namespaces")
	git(t, home, "init", "-q")
	own := home.Write("tools/bin/git", fmt.Sprintf("#!/bin/sh\nexec %s -c status.short=true \"$@\"\n", need.Program(t, "git")))
	if err := os.Chmod(own, 0o700); err != nil {
		t.Fatal(err)
	}
	home.Env = append(home.Env, "PATH="+filepath.Dir(own)+":"+os.Getenv("PATH"))
	home.Config(harness.Server("git", server, "--repository", path(home, "work")), "sandbox = {}")
	call(t, home.Serve().AwaitTool("git_status"), "git_status", object{"repo_path": path(home, "work")}, "?? notes.txt")
}
