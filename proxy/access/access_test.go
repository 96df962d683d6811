package access_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"spine/configs"
	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/localfs"
	"spine/proxy/wire"
)

// project is a folder with a.txt, b.txt and src/main.go, in which the server
// "s" works. In its texts, @ is that folder.
type project struct {
	testing.TB
	dir    string
	config *configs.Config
	stage  *access.Stage
}

// newProject takes the rest of the server's entry.
func newProject(t testing.TB, entry string) *project {
	p := &project{TB: t, dir: localfs.Real(t.TempDir()), stage: access.New(func(string) []string { return nil })}
	for _, name := range []string{"a.txt", "b.txt", "src/main.go"} {
		name = filepath.Join(p.dir, name)
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte("text"), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	p.config = calltest.Config(t, p.dir, "[[servers]]\nname = 's'\n"+entry)
	p.stage.Configure(p.config)
	return p
}

func (p *project) call(name, properties, args string) *call.Call {
	tool := calltest.Tool(name, properties)
	tool.Profile = p.config.ProfileOf(p.config.Server("s"))
	access.Classify(tool, tool.Rule(p.config))
	c := calltest.Call(nil, tool, strings.ReplaceAll(args, "@", p.dir))
	p.stage.Check(c)
	return c
}

// expect compares the effect and the files of a call, as in "write create:new.txt".
func (p *project) expect(name, properties, args, want string) {
	p.Helper()
	a := p.call(name, properties, args).Access
	got := string(a.Effect)
	for _, file := range a.Files {
		got += fmt.Sprintf(" %s:%s", strings.Fields("- stat use read create edit overwrite remove")[file.Op], file.Path)
		if file.Partial {
			got += "(part)"
		}
		if file.MovedTo != "" {
			got += ">" + file.MovedTo
		}
	}
	got = strings.NewReplacer(p.dir+"/", "", p.dir, ".").Replace(filepath.ToSlash(got))
	if got != want || a.Reason == "" || a.Source == "" {
		p.Errorf("%s %s: got %q (%s, from %s), want %q", name, args, got, a.Reason, a.Source, want)
	}
}

func TestCallsOfProfiledServers(t *testing.T) {
	for profile, calls := range map[string][][3]string{
		"filesystem": {
			{"read_text_file", `{"path":"@/a.txt"}`, "read read:a.txt"},
			{"read_text_file", `{"path":"a.txt","head":1}`, "read read:a.txt(part)"},
			{"list_directory", `{"path":"@/src"}`, "read stat:src"},
			{"write_file", `{"path":"@/new/c.txt","content":"x"}`, "write create:new/c.txt"},
			{"write_file", `{"path":"a.txt","content":"x"}`, "destructive overwrite:a.txt"},
			{"write_file", `{"path":" a.txt"}`, "destructive create: a.txt"},
			{"write_file", `{"path":"https://example.com/a"}`, "destructive"},
			{"write_file", `{}`, "destructive"},
			{"edit_file", `{"path":"@/a.txt"}`, "destructive edit:a.txt"},
			{"edit_file", `{"path":"@/a.txt","dryRun":true}`, "read use:a.txt"},
			{"edit_file", `{"path":"@/a.txt","dryRun":true,"DRYRUN":false}`, "destructive edit:a.txt"},
			{"edit_file", `{"path":"@/a.txt","dry_run":true}`, "destructive edit:a.txt"},
			{"move_file", `{"source":"@/src","destination":"@/lib"}`, "write remove:src>lib create:lib"},
			{"move_file", `{"source":"@/a.txt","destination":"@/b.txt"}`, "destructive remove:a.txt>b.txt overwrite:b.txt"},
			{"create_directory", `{"path":"@/src"}`, "write stat:src"},
			{"delete_file", `{"path":"@/a.txt"}`, "destructive remove:a.txt"}, // not in the profile
		},
		"git": {
			{"git_add", `{"repo_path":"@/src","files":["main.go"]}`, "write use:src/main.go stat:src"},
			{"git_checkout", `{"repo_path":"@"}`, "write edit:."},
		},
		"playwright": {
			{"browser_hover", `{}`, "write"},
			{"browser_tabs", `{"action":"list"}`, "read"},
			{"browser_tabs", `{"action":"close"}`, "write"},
			{"browser_take_screenshot", `{}`, "read"},
			{"browser_take_screenshot", `{"filename":"page.png"}`, "write create:page.png"},
			{"browser_take_screenshot", `{"filename":"a.txt"}`, "destructive overwrite:a.txt"},
			{"browser_evaluate", `{"filename":"new.txt"}`, "destructive create:new.txt"},
		},
		"notion": {
			{"API-post-search", `{}`, "read"},
			{"API-patch-page", `{"in_trash":false}`, "write"},
			{"API-patch-page", `{"in_trash":true}`, "destructive"},
			{"API-patch-page", `{"in_trash":true,"IN_TRASH":false}`, "destructive"},
		},
		"desktop-commander": {
			{"write_file", `{"path":"@/a.txt","mode":"append"}`, "write edit:a.txt"},
			{"start_process", `{"command":"cd src && cat main.go > ../c.txt"}`, "write use:src/main.go create:c.txt"},
			{"start_process", `{"command":"rm a.txt; sed -i s/a/b/ b.txt"}`, "destructive remove:a.txt edit:b.txt"},
			{"start_process", `{"command":"cp a.txt src"}`, "write create:src/a.txt use:a.txt"},
			{"start_process", `{"command":"ls","shell":"python3"}`, "destructive"},
		},
	} {
		p := newProject(t, "command = 'x'\nprofile = '"+profile+"'")
		for _, c := range calls {
			p.expect(c[0], "", c[1], c[2])
		}
	}
}

func TestCallsOfUnknownServers(t *testing.T) {
	p := newProject(t, "command = 'x'")
	for _, c := range [][4]string{
		{"write_file", "", `{"path":"@/c.txt"}`, "write create:c.txt"},
		{"write_file", "", `{"path":"@/a.txt"}`, "destructive overwrite:a.txt"},
		{"write_file", "", `{"path":"c.txt"}`, "destructive create:c.txt"}, // it may start elsewhere
		{"write_and_deploy_file", "", `{"path":"@/c.txt"}`, "destructive create:c.txt"},
		{"edit_file", `"dry_run":{}`, `{"path":"@/a.txt","dry_run":true}`, "read use:a.txt"},
		{"edit_file", "", `{"path":"@/a.txt","dry_run":true}`, "destructive edit:a.txt"},
		{"copy_file", "", `{"source":"@/a.txt","destination":"@/c.txt"}`, "write use:a.txt create:c.txt"},
		{"copy_file", "", `{"source":"@/a.txt","destination":"@/b.txt"}`, "destructive use:a.txt overwrite:b.txt"},
		{"text_editor", `"command":{}`, `{"command":"view","path":"@/a.txt","view_range":[1,2]}`, "read read:a.txt(part)"},
		{"manage_page", `"action":{}`, `{"action":"delete"}`, "destructive"},
		{"mark_message", `"action":{}`, `{"action":"read"}`, "write"},
		{"run_command", `"cwd":{}`, `{"command":"ls","cwd":"@"}`, "read stat:."},
		{"run_command", "", `{"command":"find","args":["-delete"]}`, "destructive"},
		{"run_command", "", `{"command":"ls","env":{"LD_PRELOAD":"x"}}`, "destructive"},
		{"delete_command", "", `{"command":"ls"}`, "destructive"},
		{"execute_sql", "", `{"sql":"SELECT 1"}`, "read"},
		{"execute_sql", "", `{"sql":"SELECT 1","SQL":"VACUUM"}`, "destructive"},
		{"query", `"sql":{}`, `{"sql":"DROP TABLE t"}`, "destructive"},
		{"query", "", `{"query":"delete from my notes"}`, "write"},
		{"delete_by_query", `"sql":{}`, `{"sql":"SELECT 1"}`, "destructive"},
	} {
		p.expect(c[0], c[1], c[2], c[3])
	}
}

func TestANewFileIsKnownOnlyOnTheSameDisk(t *testing.T) {
	for entry, want := range map[string]string{
		"command = 'docker'\nargs = ['run', '-i', 'mcp/filesystem']": "destructive create:c.txt",
		"url = 'http://localhost:1'\nprofile = 'filesystem'":         "destructive create:c.txt",
		"command = 'mcp-server-filesystem'\njail = false":            "destructive",
	} {
		newProject(t, entry).expect("write_file", "", `{"path":"@/c.txt"}`, want)
	}
}

func TestARuleDecidesEveryCall(t *testing.T) {
	p := newProject(t, "command = 'mcp-server-filesystem'\n[[security.tools]]\npattern = '*_file'\neffect = 'destructive'")
	p.expect("write_file", "", `{"path":"@/c.txt"}`, "destructive create:c.txt")
	p.expect("edit_file", "", `{"path":"@/a.txt","dryRun":true}`, "destructive use:a.txt")
}

func (p *project) effects(tool, key string, texts map[call.Effect][]string) {
	for want, list := range texts {
		for _, text := range list {
			if a := p.call(tool, "", string(wire.Marshal(wire.Object{key: text}))).Access; a.Effect != want {
				p.Errorf("%.80q is %s (%s), want %s", text, a.Effect, a.Reason, want)
			}
		}
	}
}

func TestCommands(t *testing.T) {
	newProject(t, "command = 'desktop-commander'").effects("start_process", "command", map[call.Effect][]string{
		call.Read: {
			"ls -la", "git status", "git -C src log --oneline | head -5", "cat a.txt 2>/dev/null || echo 'rm -rf /'", "grep -rn TODO . 2>&1 | wc -l",
			"find . -name '*.go'", "sed -n 1,5p a.txt", `for f in *.txt; do wc -l "$f"; done`, "bash -c 'ls; pwd'", "echo $(git rev-parse HEAD)",
			"LC_ALL=C sort a.txt", "git branch -a", "cat <<'EOF'\n$(rm a.txt)\nEOF", "date +%s", "ls # rm a.txt",
			"timeout 5 ls", "docker compose ps", "kubectl get pods", "gh pr view 1", "pip list", "git config user.email", "d=src; ls $d",
		},
		call.Write: {
			"echo x > c.txt", "echo x >> a.txt", "mkdir -p d && echo x > d/e", "touch a.txt", "cp a.txt c.txt", "mv a.txt c.txt", "mv a.txt src/",
			"git mv a.txt c.txt", "git mv a.txt src",
			"git add -A && git commit -m 'rm a.txt'", "git checkout -b topic", "git push origin main", "ls | tee -a a.txt", "git branch topic",
			"git commit -m \"$(cat <<'EOF'\nA message\nEOF\n)\"",
		},
		call.Destructive: {
			"rm a.txt", "git reset --hard", "echo x > a.txt", "> a.txt", "ls &> a.txt", "ls >| a.txt", "ls >& a.txt", "ls | tee a.txt", "cp a.txt b.txt", "mv b.txt src/main.go",
			"cd src; echo > main.go", "(cd src); echo > a.txt", "cd $X; echo > c.txt", "cd; echo > c.txt", "echo > $F", "echo > a.tx?", "mv a.txt c.txt; echo > c.txt",
			"cp src/main.go . ; cp main.go src", "echo > /dev/sda", "ls $(rm a.txt)", "ls `rm a.txt`", "cat <(rm a.txt)", "cat <<EOF\n$(rm a.txt)\nEOF",
			"find . -delete", `find . -\delete`, "find . {-delete,}", "find . $X", "sort -uo a.txt a.txt", "sort --out=a.txt", "uniq a.txt b.txt", "sed -ni p a.txt", "sed 'w b.txt' a.txt",
			"git push -f", "git push origin :main", "git branch -D topic", "git commit --amend", "git -c core.pager=x log", "git diff --output=a.txt", "git checkout .", "git stash drop",
			"./ls", "$X", "PATH=. ls", "export PATH=.; ls", "ls() { rm a.txt; }; ls", "env rm a.txt", "xargs rm", "sudo ls", "sh -c 'rm a.txt'", "sh script.sh",
			"make", "python3 -c pass", "echo 'unclosed", "Get-ChildItem | % { $_.Delete() }", strings.Repeat("$(", 1<<20), strings.Repeat("sudo ", 1<<15),
			"git mv -f a.txt b.txt", "cat a.txt & cp -r src lib", "timeout 5 rm a.txt", "docker compose down", "git config user.email a", "o=-delete; find . $o", "f=a.txt; echo > $f",
		},
	})
}

func TestQueries(t *testing.T) {
	newProject(t, "command = 'mcp-server-sqlite'").effects("write_query", "query", map[call.Effect][]string{
		call.Read: {
			"SELECT count(*) FROM t WHERE note = 'drop table t; it''s -- gone';", "with a as (select 1) select * from a -- delete", `/* update */ SELECT "delete" FROM t`,
			"EXPLAIN SELECT replace(a, 'x', 'y') FROM t WHERE id IN ($1, $2)", "PRAGMA table_info(t)", "SELECT a->>'b', c::text FROM t",
		},
		call.Write: {
			"INSERT INTO t(a, b) VALUES (1, 'DELETE FROM t'), (2, lower('B'))", `insert into main."t" (a) select a from u on conflict (a) do nothing`,
			"CREATE TABLE t (id INTEGER PRIMARY KEY, u INT REFERENCES u(id) ON DELETE CASCADE)", "CREATE UNIQUE INDEX i ON t(a)", "ALTER TABLE t ADD COLUMN c TEXT",
			"BEGIN; INSERT INTO t VALUES (1); COMMIT;", "SELECT * INTO u FROM t",
		},
		call.Destructive: {
			"DROP TABLE t", "delete from t", "UPDATE t SET a = 1", "SELECT 1; DROP TABLE t", "INSERT OR REPLACE INTO t VALUES (1)", "REPLACE INTO t VALUES (1)",
			"INSERT INTO t VALUES (1) ON CONFLICT (a) DO UPDATE SET a = 2", "INSERT INTO t VALUES (1) ON DUPLICATE KEY UPDATE a = 2", "ALTER TABLE t DROP COLUMN c",
			"WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone", "EXPLAIN ANALYZE DELETE FROM t", "SELECT purge_all()", `SELECT "purge"()`, "SELECT mine.count(1)",
			"SELECT 1 INTO OUTFILE 'x'", `SELECT '\''; DROP TABLE t; -- '`, "SELECT $$'$$; DROP TABLE t; --'", "SELECT 1 /*! ; DROP TABLE t */", "SELECT 1--1; DROP TABLE t",
			"SELECT 1 # '\n; DROP TABLE t; -- '", "CREATE OR REPLACE TABLE t (a INT)", "COMMIT; DO 'x'", "VACUUM INTO 'a.txt'", "PRAGMA user_version = 3", "",
		},
	})
}

// FuzzCode checks that no text trips the parsers, or hides a statement that precedes it.
func FuzzCode(f *testing.F) {
	for _, seed := range []string{"a b", `sh -c "cat <<a\"`, "x;y|z\n", `\ `, "/* '", "sudo -x", "cp", "git -C"} {
		f.Add(seed)
	}
	shell, sql := newProject(f, "command = 'desktop-commander'"), newProject(f, "command = 'mcp-server-sqlite'")
	f.Fuzz(func(t *testing.T, text string) {
		command := shell.call("start_process", "", string(wire.Marshal(wire.Object{"command": "rm a.txt\n" + text})))
		query := sql.call("write_query", "", string(wire.Marshal(wire.Object{"query": "DROP TABLE t;" + text})))
		if command.Effect() != call.Destructive || query.Effect() != call.Destructive {
			t.Fatalf("%q: %+v, %+v", text, command.Access, query.Access)
		}
	})
}

func TestAScriptThatOnlyReadsItsPage(t *testing.T) {
	evaluate := calltest.Tool("browser_evaluate", `"function":{}`)
	for script, reads := range map[string]bool{
		"() => document.title": true,
		"() => { const rows = document.querySelectorAll('tr[a=\"b\"]'); return Array.from(rows).map(r => r.id === 'x') }": true,
		"el => (el.value.length >= 3)":              true,
		"() => { location.href = 'x' }":             false,
		"() => localStorage.clear()":                false,
		"() => window['fet' + 'ch']('/x')":          false,
		"() => ['/x'].map(fetch)":                   false,
		"() => document.querySelector('a').click()": false,
		"() => fetch`/x`":                           false,
		"() => delete localStorage.cart":            false,
	} {
		c := calltest.Read(calltest.Call(nil, evaluate, wire.Object{"function": script}))
		if got := c.Effect() == call.Read; got != reads {
			t.Errorf("%s: only reads is %v", script, got)
		}
	}
}

func TestCommandsThatCheckAProject(t *testing.T) {
	run := calltest.Tool("run_command", `"command":{}`)
	for command, want := range map[string]call.Effect{
		"npm test": call.Write, "pnpm run lint": call.Write, "go test ./... -run X": call.Write, "python -m pytest -q": call.Write,
		"uv run pytest": call.Write, "make test lint": call.Write, "node --version": call.Read,
		"npm run clean": call.Destructive, "make test clean": call.Destructive, "npx eslint --fix .": call.Destructive,
		"make test SHELL=x": call.Destructive, "python test": call.Destructive, "go run test": call.Destructive,
	} {
		c := calltest.Read(calltest.Call(nil, run, wire.Object{"command": command}))
		if c.Effect() != want || want == call.Write && c.Access.Local() {
			t.Errorf("%s: %s (%s), local: %v", command, c.Effect(), c.Access.Reason, c.Access.Local())
		}
	}
}
