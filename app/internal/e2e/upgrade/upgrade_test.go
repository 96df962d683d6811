// Package upgrade opens what each released build left behind. release_test.go
// says how a release's folder in testdata is made.
package upgrade

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"spine/app/internal/harness"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

const (
	rootMark  = "@ROOT@" // stands for the folder around a home
	teamKey   = "SPINE_AUDIT_KEY=the key of the fixture's team"
	teamTable = "\n[store]\nurl = '${TEAM}'\n"
	password  = "correct-horse-battery-7"
	keptText  = "\ufeffwhat was there before\r\n"
)

// cursorConfig is a client's file from before setup.
const cursorConfig = `{
  // mine
  "mcpServers": {"notes": {"command": "@ROOT@/server", "env": {"NOTES_PASSWORD": "` + password + `"}}}
}
`

// reports are the commands whose output a release recorded, by file.
var reports = map[string]string{
	"audit":     "audit --json -n 1000",
	"search":    "audit --json -t write_file -e tool_response",
	"sessions":  "audit --sessions --json",
	"verify":    "audit --verify --json",
	"export":    "export -f json --hours 200000",
	"analytics": "analytics --json-output --hours 200000",
}

func eachRelease(t *testing.T, test func(t *testing.T, folder string)) {
	if runtime.GOOS != "linux" {
		t.Skip("the fixtures have the paths of Linux")
	}
	folders, _ := filepath.Glob("testdata/*")
	if len(folders) == 0 {
		t.Fatal("there are no fixtures")
	}
	for _, folder := range folders {
		t.Run(filepath.Base(folder), func(t *testing.T) {
			t.Parallel()
			test(t, folder)
		})
	}
}

func TestAStoreOpensWhole(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, folder string) {
		h := restore(t, folder)
		sameReports(t, h, filepath.Join(folder, "sqlite.json"))
		takesMoreRows(t, h)
	})
}

func TestATeamsDatabaseOpensWhole(t *testing.T) {
	t.Parallel()
	server := pg.Start(t)
	eachRelease(t, func(t *testing.T, folder string) {
		h, url := restore(t, folder), server.Database(t)
		execute(t, "pgx", url, string(unzip(t, filepath.Join(folder, "team.sql.gz"))))
		joinTeam(t, h, url)
		sameReports(t, h, filepath.Join(folder, "postgres.json"))
		takesMoreRows(t, h)
	})
}

func TestTheConfigAndItsSecretsStillWork(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, folder string) {
		h := restore(t, folder)
		succeed(t, h, "verify")
		if names := succeed(t, h, "secret list"); !strings.Contains(names, "NOTES_PASSWORD") {
			t.Errorf("the secrets are %q", names)
		}
		c := h.Serve()
		if tools := c.Tools(); slices.Contains(tools, "crash") || !slices.Contains(tools, "echo") {
			t.Errorf("with crash denied, the tools are %q", tools)
		}
		if reply := c.Call("echo", harness.Object{"text": "hello"}); reply.Failed() || read(t, h, "password") != password {
			t.Errorf("the server got the password %q, and answered %s", read(t, h, "password"), reply)
		}
	})
}

func TestKeptChangesAndGrantsStillWork(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, folder string) {
		if filepath.Base(folder) == "0.1.0" { // it had neither
			return
		}
		h := restore(t, folder)
		var files map[string][]byte
		must(t, json.Unmarshal(unzip(t, filepath.Join(folder, "changes.json.gz")), &files))
		for name, content := range files {
			h.Write(filepath.Join(root(h), name), string(content))
		}
		relocateChanges(t, h, rootMark, root(h))
		harness.WantIn(t, succeed(t, h, "changes status:undone"), "made.txt")
		harness.WantIn(t, succeed(t, h, "changes 2"), "what was there before", "+a line of text")
		succeed(t, h, "undo 2 3 --force --yes") // the files have other modes here
		if read(t, h, "user/kept.txt") != keptText || !strings.HasPrefix(read(t, h, "user/made.txt"), "a line of text") {
			t.Errorf("the files are %s", harness.Tree(t, h.Files))
		}
		harness.WantIn(t, h.Serve().Call("read_file", harness.Object{"path": h.Write("granted/.env", "COLOUR=blue")}).Text(), "blue")
	})
}

func TestPinsStillNoticeAChange(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, folder string) {
		h := restore(t, folder)
		h.Write(filepath.Join(root(h), "server.json"), `{"Tools": [{"name": "echo", "description": "Another text.", "inputSchema": {"type": "object"}}]}`)
		c := h.Serve()
		c.Call("echo", nil)
		wait.Until(t, "the alarm", func() bool { return strings.Contains(succeed(t, h, "audit --json -e tool_changed"), "Another text.") })
	})
}

func TestSetupIsUndone(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, folder string) {
		h := restore(t, folder)
		const codex, later = "user/.codex/config.toml", "# added since\n"
		h.Write(filepath.Join(root(h), codex), later+read(t, h, codex))
		succeed(t, h, "setup --undo")
		if got, want := read(t, h, "user/.cursor/mcp.json"), strings.ReplaceAll(cursorConfig, rootMark, root(h)); got != want {
			t.Errorf("got %s\nwant %s", got, want)
		}
		if got := read(t, h, codex); !strings.HasPrefix(got, later) || !strings.Contains(got, "[mcp_servers.notes]") ||
			!strings.Contains(got, password) || strings.Contains(got, "[mcp_servers.spine]") {
			t.Errorf("got %s", got)
		}
	})
}

// A released proxy that still runs inserts by position.
func TestReleasedTablesKeepTheirColumns(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, folder string) {
		h := restore(t, folder)
		definitions := func() map[string]string {
			rows, err := h.DB().Query("SELECT name, sql FROM sqlite_master WHERE type = 'table'")
			must(t, err)
			defer rows.Close()
			tables := map[string]string{}
			for rows.Next() {
				var name, definition string
				must(t, rows.Scan(&name, &definition))
				tables[name] = definition
			}
			must(t, rows.Err())
			return tables
		}
		before := definitions()
		succeed(t, h, "audit")
		after := definitions()
		for name, definition := range before {
			if after[name] != definition {
				t.Errorf("%s has become %s", definition, after[name])
			}
		}
	})
}

func sameReports(t *testing.T, h *harness.Home, recorded string) {
	var want map[string]any
	load(t, recorded, &want)
	for name, command := range reports {
		var got any
		must(t, json.Unmarshal([]byte(succeed(t, h, command)), &got))
		includes(t, name, got, want[name])
	}
}

func load(t *testing.T, path string, into any) {
	data, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(data, into))
}

// includes lets got have more keys than want, and leaves out what depends on today.
func includes(t *testing.T, path string, got, want any) {
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key := range want {
			if key != "hour_offset" && key != "token_budget" {
				includes(t, path+"."+key, object[key], want[key])
			}
		}
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			t.Fatalf("%s has %d entries, and had %d", path, len(list), len(want))
		}
		for i := range want {
			includes(t, fmt.Sprint(path, ".", i), list[i], want[i])
		}
	default:
		if got != want {
			t.Errorf("%s is %v, and was %v", path, got, want)
		}
	}
}

func takesMoreRows(t *testing.T, h *harness.Home) {
	shop := filepath.Dir(h.Write("shop/README", ""))
	h.Env = append(h.Env, "CLAUDE_PROJECT_DIR="+shop)
	c := h.Serve()
	write(t, c, filepath.Join(shop, "new.txt"))
	c.Close()
	succeed(t, h, "audit --verify")
	for command, want := range map[string]string{
		"audit project:shop event:tool_response": "new.txt",
		"audit -- -project:shop notes.txt":       "notes.txt",
		"audit --sessions":                       "· shop",
		"export":                                 shop + "\n",
		"analytics":                              "\n  shop ",
	} {
		if got := succeed(t, h, command); !strings.Contains(got, want) {
			t.Errorf("%s lacks %q:\n%s", command, want, got)
		}
	}
	succeed(t, h, "audit --prune 0")
	succeed(t, h, "audit --verify")
}

func write(t *testing.T, c *harness.Client, path string) {
	t.Helper()
	if reply := c.Call("write_file", harness.Object{"path": path, "content": strings.Repeat("a line of text\n", 10)}); reply.Failed() {
		t.Fatal(reply)
	}
}

// newHome has a server, which leaves the password that it is given in a file.
func newHome(t *testing.T) *harness.Home {
	h := harness.NewHome(t)
	h.Env = append(h.Env, "TZ=UTC", "CODEX_HOME=")
	script := fmt.Sprintf("#!/bin/sh\nprintf %%s \"$NOTES_PASSWORD\" > %q\nexec %q %q\n",
		filepath.Join(root(h), "password"), harness.MockBinary(t), h.Write(filepath.Join(root(h), "server.json"), "{}"))
	must(t, os.WriteFile(filepath.Join(root(h), "server"), []byte(script), 0o700))
	return h
}

func root(h *harness.Home) string { return filepath.Dir(h.Dir) }

// restore makes a home as a release left it.
func restore(t *testing.T, folder string) *harness.Home {
	h := newHome(t)
	var files map[string]string
	load(t, filepath.Join(folder, "home.json"), &files)
	for name, text := range relocate(files, rootMark, root(h)) {
		h.Write(filepath.Join(root(h), name), text)
	}
	h.Write(filepath.Join(h.Dir, "state", "spine.db"), string(unzip(t, filepath.Join(folder, "spine.db.gz"))))
	return h
}

// relocate moves files to another root, with the digests that some hold of others.
func relocate(files map[string]string, from, to string) map[string]string {
	digest := func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }
	pairs, moved := []string{from, to}, map[string]string{}
	for _, text := range files {
		pairs = append(pairs, digest(text), digest(strings.ReplaceAll(text, from, to)))
	}
	for name, text := range files {
		moved[name] = strings.NewReplacer(pairs...).Replace(text)
	}
	return moved
}

// relocateChanges does the same for the list of changes.
func relocateChanges(t *testing.T, h *harness.Home, from, to string) {
	execute(t, "sqlite", filepath.Join(h.Dir, "state", "changes", "changes.db"), fmt.Sprintf(`
		UPDATE changes SET search = replace(search, '%s', '%s'), summary = CAST(replace(summary, '%[1]s', '%[2]s') AS BLOB);
		UPDATE manifests SET manifest = CAST(replace(manifest, '%[1]s', '%[2]s') AS BLOB); VACUUM`, from, to))
}

func joinTeam(t *testing.T, h *harness.Home, url string) {
	h.Env = append(h.Env, teamKey, "TEAM="+url)
	h.Config(read(t, h, "spine/spine.toml"), teamTable)
}

func succeed(t *testing.T, h *harness.Home, command string) string {
	t.Helper()
	out := h.Run(strings.Fields(command)...)
	if out.Code != 0 {
		t.Fatalf("%s: %+v", command, out)
	}
	return out.Stdout
}

func execute(t *testing.T, driver, source, statements string) {
	db, err := sql.Open(driver, source)
	must(t, err)
	defer db.Close()
	_, err = db.Exec(statements)
	must(t, err)
}

func read(t *testing.T, h *harness.Home, name string) string {
	data, err := os.ReadFile(filepath.Join(root(h), name))
	must(t, err)
	return string(data)
}

func unzip(t *testing.T, path string) []byte {
	zipped, err := os.ReadFile(path)
	must(t, err)
	reader, err := gzip.NewReader(bytes.NewReader(zipped))
	must(t, err)
	data, err := io.ReadAll(reader)
	must(t, err)
	return data
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
