package jail

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"spine/proxy/access"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/localfs"
	"spine/proxy/scan"
	"spine/proxy/wire"
	"spine/testdata/need"
)

// world is a home folder with a project in it. In its texts, @ is that folder.
type world struct {
	testing.TB
	*Stage
	access *access.Stage
	home   string
	roots  []string
}

// Name is the test's, not the stage's.
func (w *world) Name() string { return w.TB.Name() }

const confined = `
servers = [{name = "s", command = "fs", args = ["--verbose", "@/proj"]}]
security.path = {allowed_roots = ["@/proj"], denied_patterns = ["proj/data/private", "*.sqlite"], allowed_patterns = ["testdata/*.pem"]}
`

func newWorld(t testing.TB, config string) *world {
	if runtime.GOOS == "windows" {
		t.Skip("needs symbolic links")
	}
	w := &world{TB: t, home: localfs.Real(t.TempDir())}
	t.Setenv("HOME", w.home)
	t.Setenv("SPINE_HOME", w.at("@/conf/spine"))
	for name := range strings.FieldsSeq("proj/a.txt proj/src/main.go proj/app/.env proj/data/private/x proj/py/.env/lib.py " +
		"out/b.txt out/deep/c.txt .ssh/config conf/spine/spine.toml conf/spine/state/key stage/mcp.json dotfiles/aws/credentials") {
		w.write(name, "content")
	}
	for link, target := range map[string]string{
		"proj/out": "@/out", "proj/deep": "../out/deep", "proj/dangling": "@/out/new.txt", "proj/loop": "loop", "proj/inner": "src",
		"proj/notes": "app/.env", "proj/.env.sample": "app/.env", "proj/cafe\u0301": "@/out", "proj/hop": ".env.local", "proj/.env.local": "a.txt",
		"alias": "proj", "config": "conf/spine/spine.toml", ".aws": "dotfiles/aws",
	} {
		if err := os.Symlink(w.at(target), w.at("@/"+link)); err != nil {
			t.Fatal(err)
		}
	}
	w.Stage, w.access = New(scan.New()), access.New(func(string) []string { return w.roots })
	w.configure(config)
	return w
}

func (w *world) at(text string) string { return strings.ReplaceAll(text, "@", w.home) }

func (w *world) configure(text string) {
	config := calltest.Config(w, w.at("@/conf/spine"), w.at(text))
	w.access.Configure(config)
	w.scanner.Configure(config)
	w.Configure(config)
}

// Check reads a call and judges it, as the chain does.
func (w *world) Check(c *call.Call) *call.Result {
	w.access.Check(c)
	return w.Stage.Check(c)
}

func (w *world) write(name, content string) {
	name = filepath.Join(w.home, name)
	if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(content), 0o600) != nil {
		w.Fatal("cannot write", name)
	}
}

// expect checks that a refusal has this text in it, or that there is none if it is empty.
func (w *world) expect(tool *call.Tool, args, refusal string) *call.Call {
	w.Helper()
	c := calltest.Call(new(call.Session), tool, w.at(args))
	got := ""
	if r := w.Check(c); r != nil {
		got = calltest.Text(r)
	}
	if (got == "") != (refusal == "") || !strings.Contains(got, refusal) {
		w.Errorf("%s %.200s: got %.400q, want %q", tool.Name, args, got, refusal)
	}
	return c
}

func (w *world) paths(refusal string, names ...string) {
	w.Helper()
	for _, name := range names {
		w.expect(readFile, `{"path":`+string(wire.Quote(name))+`}`, refusal)
	}
}

var (
	readFile  = calltest.Tool("read_file", `"path":{}`)
	writeFile = calltest.Tool("write_file", `"path":{},"content":{}`)
	moveFile  = calltest.Tool("move_file", `"source":{},"destination":{}`)
	anyTool   = calltest.Tool("frobnicate", "")
)

const (
	outside = "outside allowed_roots"
	denied  = "denied pattern"
	own     = "spine's own"
)

func TestRoots(t *testing.T) {
	w := newWorld(t, confined)
	w.paths("", "@/proj", "@/proj/", "@/proj/a.txt", "@/proj/new/dir/f", "@/proj/src/../a.txt", "@/alias/a.txt", "@/proj/inner/main.go",
		"~/proj/a.txt", "~/proj/src/../a.txt", "a.txt", ".", "./src/new.go", "src/../a.txt", "file://@/proj/a.txt", "file://localhost@/proj/100%.txt",
		"@/proj/[id].tsx", "[id].tsx", "@/proj/a..b", "@/proj/10:30 notes.md", "https://example.com/a/b", "$price.txt")
	w.paths(outside, "@/out/b.txt", "@/proj2/a", "@", "/", "@/proj/../out/b.txt", "../out/b.txt", "..", "~/out/b.txt", "~", "$HOME/out/b.txt",
		"@/proj/out/b.txt", "@/proj/out/new/file", "@/proj/dangling", "out/b.txt", "/no/such/place",
		"@/proj/deep/../b.txt", "@/proj/missing/../out/b.txt", "@/proj/inner/../../out/b.txt", "@/proj/caf\u00e9/b.txt",
		" @/out/b.txt", `"@/out/b.txt"`, `..\out\b.txt`, "https://x/../../../out/b.txt", "/@/out/b.txt",
		"file://@/out/b.txt", "FILE:@/out/b.txt", "file://@/proj/%2e%2e/out/b.txt", "file://@/proj/..%2Fout", "file://host@/out/b.txt",
		"file://@/proj/a?/../../out/b.txt", "file://../out/b.txt", `C:\Users\me\a.txt`, `\\host\share\a.txt`)
	w.paths("loop", "@/proj/loop", "@/proj/loop/x")
	w.paths("NUL", "@/proj/a.txt\x00.png")
	w.paths("too long", "@/proj/"+strings.Repeat("src/../", 10_000)+"a.txt")
	if runtime.GOOS == "linux" {
		w.paths(outside, "@/PROJ/a.txt")
	}
	w.configure(`security.path.allowed_roots = ["@/alias"]`)
	w.paths("", "@/proj/a.txt", "@/alias/a.txt")
	w.configure(`security.path.allowed_roots = []`)
	w.paths(outside, "@/proj/a.txt")
}

func TestPatterns(t *testing.T) {
	w := newWorld(t, confined)
	w.paths(denied, "@/proj/app/.env", "@/proj/.ENV", ".env.production", "prod.env", "tls/server.PEM", "a.key", "id_rsa.bak", "secrets.yaml",
		"\u017fecrets.yaml", "a.\u212aey", "@/proj/notes", "@/proj/.env.sample", "@/proj/hop", "@/proj/app/.env/", "@/proj/app/.env/.",
		"data/private", "data/private/x", "data/private/.env.example", "db/app.sqlite", "file://@/proj/app/%2Eenv", "file://@/proj/app/.env#x",
		".env::$DATA", ".env. .", `app\.env`)
	w.paths("", ".env.example", ".env-example", ".env_sample", ".env.local.template", "testdata/cert.pem", "environment.md", "keys.go", "monkey", "py/.env", "py/.env/lib.py", "data", "app", "docs/mcp.json")

	w.configure("")
	w.paths("", "@/out/b.txt", "@", "@/conf", "@/conf/spine", "/no/such/place", `C:\Users\me\a.txt`)
	w.paths(denied, "~/.ssh", "~/.ssh/config", "@/.gnupg/x", "@/dotfiles/aws/credentials", `C:\Users\me\.ssh\config`, `\\?\C:\proj\.env`,
		"~/Library/Application Support/Claude/claude_desktop_config.json", "~/.claude.json", "@/proj/.mcp.json", "~/.cursor/mcp.json",
		"@/proj/.vscode/mcp.json", "~/.config/Code/User/mcp.json", "~/.codex/config.toml", "~/.gemini/settings.json", "~/.config/devin/mcp_config.json")
	if runtime.GOOS == "linux" {
		w.paths(denied, "/proc/self/environ", "/proc/1/environ", "/proc/self/cwd/x", "/dev/fd/0")
	}
	w.configure(`security.path.denied_patterns = ["~/alias/src/*.go", "./local/**", '**\out\deep\*', "*.{bak,old}"]`)
	w.paths(denied, "@/proj/src/main.go", "@/conf/spine/local/x", "@/out/deep/c.txt", "@/a.old")
	w.paths("", "@/out/src/main.go", "@/local/x")
}

func TestOwnFilesAreAlwaysRefused(t *testing.T) {
	for _, config := range []string{"", `security.path = {allowed_roots = ["/"], allowed_patterns = ["**"]}`, `servers = [{name = "s", command = "fs", jail = false}]`} {
		w := newWorld(t, config)
		w.paths(own, "@/conf/spine/spine.toml", "@/conf/spine/SPINE.toml", "@/config", "@/conf/spine/state/key", "@/conf/spine/state",
			"@/conf/spine/plugins/new.py", "spine.toml", "/../spine/state/key", "file://@/conf/spine/spine.toml")
		w.expect(moveFile, `{"source":"@/conf","destination":"@/elsewhere"}`, own)
	}
}

func TestJailFalse(t *testing.T) {
	w := newWorld(t, strings.Replace(confined, `command`, `jail = false, command`, 1))
	w.paths("", "@/out/b.txt", ".env", "/data/secrets.yaml", "plugins/a.py")
	if c := w.expect(readFile, `{"path":"@/proj/a.txt"}`, ""); c.Access.Paths() != nil {
		t.Error(c.Access.Paths())
	}
	w.configure(`servers = [{name = "s", command = "fs", jail = false}]`)
	w.paths("", "plugins/a.py")
}

func TestWherePathsHide(t *testing.T) {
	w := newWorld(t, confined)
	for _, args := range []string{
		`{"paths":["@/proj/a.txt","@/out/b.txt"]}`, `{"a":[{"b":{"filePath":"../out/b.txt"}}]}`, `{"anything":"@/out/new"}`, `{"x":[["~/out"]]}`,
		`{"PATH":"out/b.txt"}`, `{"pAth":"out/b.txt"}`, `{"p\u0061th":"out\/b.txt"}`, `{"output_dir":"out"}`, `{"file_name":"out/b.txt"}`,
		`{"url":"file://@/out/b.txt"}`, `{"url":"view-source:file://@/out/b.txt"}`, `{"url":" fi\tle://@/out/b.txt"}`, `{"db":"sqlite:///@/out/b.txt"}`,
		`{"files":{"out/b.txt":"text"}}`, `{"files":[{"name":"out/b.txt"}]}`, `{"@/out/b.txt":"text"}`, `{"paths":"[\"@/out/b.txt\"]"}`,
		`{"options":"{\"path\":\"out/b.txt\"}"}`, `{"x":"src/../../out/b.txt"}`, `{"x":"/nowhere/..@/out/b.txt"}`, `{"x":"/@/proj/deep/../b.txt"}`, `{"x":"\u002f@/out/b.txt"}`,
		`{"url":"` + strings.Repeat("jar:", 1<<20) + `file://@/out/b.txt"}`,
		`{"content":[{"path":"@/out/b.txt"}]}`, `{"path":"@/out/b.txt","owner":"a","repo":"b"}`, `{"path":"out/b.txt","cwd":"@/proj/src"}`,
	} {
		w.expect(anyTool, args, outside)
	}
	w.expect(moveFile, `{"source":"a.txt","destination":"out/a.txt"}`, outside)
	w.expect(calltest.Tool("convert", `"what":{"description":"Path to the document"}`), `{"what":".env"}`, denied)

	resource := &call.Call{Session: new(call.Session), Kind: call.KindResource, Tool: calltest.Tool("resources/read", "")}
	for uri, refused := range map[string]bool{"file://@/out/b.txt": true, "file://@/proj/app/.env": true, "file://@/proj/a.txt": false, "memo://secrets.txt": false} {
		resource.Target = w.at(uri)
		if (w.Check(resource) != nil) != refused {
			t.Errorf("%s: refused is not %v", uri, refused)
		}
	}
}

func TestWhatIsNoPath(t *testing.T) {
	w := newWorld(t, strings.Replace(confined, `, args = ["--verbose", "@/proj"]`, "", 1))
	for _, args := range []string{
		`{"content":"/etc/passwd"}`, `{"edits":[{"oldText":"@/out","newText":"~/.ssh/id_rsa"}]}`, `{"message":"see @/out/b.txt and .env"}`,
		`{"query":".env"}`, `{"pattern":"../*.pem","excludePatterns":[".env"],"exclude_dirs":[".ssh"]}`, `{"url":"https://example.com/.ssh/../a.pem"}`,
		`{"x":"/api/users/1"}`, `{"x":"/"}`, `{"x":"// a comment\nint x;"}`, `{"x":"/* .env */"}`, `{"x":"/9j/` + strings.Repeat("AAAA/", 20_000) + `"}`,
		`{"x":"~5 minutes"}`, `{"x":"... and so on"}`, `{"x":"."}`, `{"x":"main..feature"}`, `{"x":"Note: this"}`, `{"x":"file: the one I sent"}`, `{"x":"$5"}`,
		`{"x":"\\\\d+\\.\\d+"}`, `{"json_path":"$.a.key"}`, `{"xpath":"/html/body"}`, `{"url_path":"/v1/secrets.json"}`, `{"name":"secrets.yaml"}`,
		`{"source":"en","target":"de"}`, `{"from":"Paris","to":"Rome"}`, `{"filename":""}`, `{"folder_id":"abc"}`, `{"folder":"INBOX"}`, `{"file":"data:text/plain;base64,AAAA"}`, `null`,
	} {
		if c := w.expect(anyTool, args, ""); c.Access.Paths() != nil {
			t.Errorf("%.80s names %q", args, c.Access.Paths())
		}
	}
	github := calltest.Tool("get_file_contents", `"owner":{},"repo":{},"path":{}`)
	for _, name := range []string{"src/main.go", ".env", "/", "/lib/a.rb", "./README.md", "spine.toml", "plugins/a.py"} {
		if c := w.expect(github, `{"owner":"a","repo":"b","path":"`+name+`"}`, ""); c.Access.Paths() != nil {
			t.Errorf("%s names %q", name, c.Access.Paths())
		}
	}
	w.expect(calltest.Tool("upload_markdown", `"project_id":{},"file_path":{}`), `{"file_path":"~/.ssh/config"}`, denied)
	w.configure("servers = [{name = 's', transport = 'sse', url = 'https://mcp.example.com/sse'}]\nsecurity.path.allowed_roots = ['@/proj']")
	w.paths("", "docs/a.md", "/Documents/a.md")
}

// Each string parameter of the real servers gets a relative value. Only the
// file server's and the browser's paths may count as local.
func TestSharedCatalogs(t *testing.T) {
	w := newWorld(t, confined)
	var local []string
	for _, shared := range need.Catalogs(t) {
		tool := &call.Tool{Server: "s", Name: shared.Name, Definition: shared.Definition}
		schema := wire.Get(shared.Definition, "inputSchema")
		for s := range wire.Strings(schema) {
			key := schema[s.Start:s.End]
			if s.IsKey && w.Check(calltest.Call(new(call.Session), tool, `{`+string(key)+`:"config/.env"}`)) != nil {
				local = append(local, shared.Server+":"+wire.Text(key))
			}
		}
	}
	slices.Sort(local)
	const want = "filesystem:destination filesystem:path filesystem:paths filesystem:source playwright:filename playwright:paths"
	if got := strings.Join(slices.Compact(local), " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestRelativePathsStartWhereTheServerWould(t *testing.T) {
	w := newWorld(t, "")
	const limit = "\nsecurity.path.allowed_roots = ['@/proj']"
	names := func(tool *call.Tool, args, want string) {
		t.Helper()
		if got := strings.Join(w.expect(tool, args, "").Access.Paths(), " "); got != w.at(want) {
			t.Errorf("%s names %q, want %q", args, got, want)
		}
	}
	w.configure(`servers = [{name = "s", command = "fs", args = ["@/out", "@/proj"]}]` + limit)
	w.paths(outside, "b.txt", "a.txt", "")
	names(readFile, `{"path":"../proj/a.txt"}`, "@/proj/a.txt")
	w.roots = []string{w.at("file://@/alias")}
	names(readFile, `{"path":"a.txt"}`, "@/proj/a.txt")
	w.paths(outside, "b.txt") // it is only there, so that may be meant
	w.roots = nil

	w.configure(`servers = [{name = "s", command = "fs", cwd = "@/proj"}]` + limit)
	names(writeFile, `{"path":"inner/new.go","content":"@/proj/a.txt"}`, "@/proj/src/new.go")
	w.configure(`servers = [{name = "s", command = "fs", cwd = "@", args = ["--root=proj"]}]` + limit)
	names(moveFile, `{"source":"a.txt","destination":"b.txt"}`, "@/proj/a.txt @/proj/b.txt")
	w.configure(`servers = [{name = "s", command = "git"}]` + limit)
	w.paths(outside, "a.txt")
	names(calltest.Tool("git_add", `"repo_path":{},"files":{}`), `{"files":["a.txt"],"repo_path":"@/proj"}`, "@/proj/a.txt @/proj")

	// The config's folder is the working one, though this server hardly uses it.
	w.configure(confined)
	w.expect(writeFile, `{"path":"plugins/a.py"}`, "")
	w.write("conf/spine/plugins/filter.py", "")
	w.expect(writeFile, `{"path":"plugins/a.py"}`, own)
}

func TestFoldersThatHoldSomethingProtected(t *testing.T) {
	w := newWorld(t, `security.path.denied_patterns = ["data/private"]`)
	for args, refusal := range map[string]string{
		`{"source":"@/proj/data","destination":"@/proj/d"}`:          denied,
		`{"source":"@/proj/app","destination":"@/proj/d"}`:           denied,
		`{"source":"@/dotfiles","destination":"@/d"}`:                denied,
		`{"source":"@/stage","destination":"@/.cursor"}`:             "would become",
		`{"source":"@/proj/src","destination":"@/proj/lib"}`:         "",
		`{"source":"@/proj/a.txt","destination":"@/proj/app"}`:       "",
		`{"source":"@/proj/a.txt","destination":"@/proj/app/a.txt"}`: "",
	} {
		w.expect(moveFile, args, refusal)
		w.expect(calltest.Tool("copy", ""), args, refusal)
		w.expect(calltest.Tool("file_operation", ""), args, refusal)
	}
	w.expect(calltest.Tool("delete_directory", `"directory":{}`), `{"directory":"@/proj"}`, denied)
	w.expect(calltest.Tool("remove", `"target":{}`), `{"target":"@/conf"}`, own)
	for _, name := range []string{"list_directory", "directory_tree", "search_files", "create_directory"} {
		w.expect(calltest.Tool(name, ""), `{"path":"@"}`, "")
	}
	w.expect(calltest.Tool("git_delete_branch", `"repo_path":{}`), `{"repo_path":"@/proj"}`, "")
}

func TestMaxFileSize(t *testing.T) {
	w := newWorld(t, `security.path.max_file_size = 10`)
	w.write("big", "eleven byte")
	w.paths("max_file_size", "@/big")
	w.paths("", "@/proj/a.txt", "@/proj")
	w.expect(calltest.Tool("get_file_info", ""), `{"path":"@/big"}`, "")
	w.expect(writeFile, `{"path":"@/new","content":"eleven byte"}`, "max_file_size")
	w.expect(writeFile, `{"path":"@/new","content":"\u0074en bytes."}`, "")
}

func TestWindowsForms(t *testing.T) {
	w := newWorld(t, "")
	w.access.Windows = true
	// A second name for the same file is what an 8.3 name is.
	if err := os.Link(w.at("@/conf/spine/spine.toml"), w.at("@/conf/spine/SPINE~1.TOM")); err != nil {
		t.Fatal(err)
	}
	w.paths(own, `@\conf\spine\SPINE~1.TOM`, `@\conf.\spine \spine.toml:stream`)
	w.paths("device", `\\.\PhysicalDrive0`, `\\?\GLOBALROOT\Device\x`, `\\localhost\share\a`, `\\laptop\C$\Users`)
	w.paths("current folder", `C:a.txt`)
	w.paths("", `@\proj\a.txt`, `\\nas\docs\a.txt`)
}

func TestACallWithNoPathAllocatesNothing(t *testing.T) {
	w := newWorld(t, confined)
	c := calltest.Call(new(call.Session), calltest.Tool("get_thing", ""), `{"message":"hello there","id":"A-17","tags":["x","y"],"n":3}`)
	if allocations := testing.AllocsPerRun(100, func() { w.Check(c) }); allocations > 0 {
		t.Fatal(allocations)
	}
}

// FuzzPath asks the system where an allowed path leads, in each way that servers read one.
func FuzzPath(f *testing.F) {
	w := newWorld(f, confined)
	for _, seed := range []string{"a.txt", "@/proj/deep/../b.txt", "inner/../out/b.txt", "file://@/proj/%2e", "~/proj/notes", `x\..//./hop`, "a:b/../.."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) { w.checkAgainstTheSystem(t, w.at(strings.ToValidUTF8(text, ""))) })
}

func TestAllowedPathsLeadInside(t *testing.T) {
	w := newWorld(t, confined)
	names := rapid.SampledFrom(strings.Fields(".. .. . proj out deep inner src app data private x notes hop alias loop dangling missing a.txt b.txt ~ file: .env"))
	rapid.Check(t, func(t *rapid.T) {
		start := rapid.SampledFrom([]string{"", "@/", "@/proj/"}).Draw(t, "start")
		w.checkAgainstTheSystem(t, w.at(start+strings.Join(rapid.SliceOfN(names, 1, 6).Draw(t, "names"), "/")))
	})
}

func (w *world) checkAgainstTheSystem(t interface{ Fatalf(string, ...any) }, text string) {
	if w.Check(calltest.Call(new(call.Session), readFile, wire.Object{"path": text})) != nil {
		return
	}
	name := text
	if !filepath.IsAbs(name) {
		name = w.at("@/proj/") + name
	}
	for _, reading := range []string{name, filepath.Clean(name)} {
		actual, err := filepath.EvalSymlinks(reading)
		if err == nil && (!localfs.Within(actual, w.at("@/proj")) || localfs.WithinAny(actual, []string{w.at("@/proj/app/.env"), w.at("@/proj/data/private")})) {
			t.Fatalf("%q is allowed, and leads to %s", text, actual)
		}
	}
}

func BenchmarkCheck(b *testing.B) {
	w := newWorld(b, confined)
	many := func(n int) string {
		return `{"paths":[` + strings.Repeat(`"@/proj/src/main.go",`, n-1) + `"@/proj/a.txt"]}`
	}
	for _, test := range [][2]string{
		{"query", `{"query":"how the scheduler parks a thread"}`},
		{"16 KiB of code", fmt.Sprintf(`{"content":%q}`, strings.Repeat("\t// a comment on a/b\n\tx := f(\"text\", 10)\n", 400))},
		{"no path", `{"message":"hello there","id":"A-17","n":3}`}, {"url", `{"url":"https://example.com/a/b"}`},
		{"absolute", `{"path":"@/proj/src/main.go"}`}, {"relative", `{"path":"src/main.go"}`}, {"100 paths", many(100)}, {"1000 paths", many(1000)},
		{"1 MiB write", fmt.Sprintf(`{"path":"@/proj/new","content":%q}`, strings.Repeat("a line of \"text\" in a file here\n", 1<<15))},
		{"1 MiB command", fmt.Sprintf(`{"command":%q}`, strings.Repeat("make -C /usr/share/a ~/notes/b;\n", 1<<15))},
		{"command", `{"command":"cd src && grep -n main main.go | head"}`},
		{"100 KiB of SQL", fmt.Sprintf(`{"query":%q}`, strings.Repeat("INSERT INTO t VALUES (17, 'Ada Lovelace', 'a/b');\n", 2000))},
		{"1000 records", `{"rows":[` + strings.Repeat(`{"id":"A-17","name":"Ada Lovelace","at":"2027-01-02T10:00:00Z"},`, 1000) + `{}]}`},
	} {
		c := calltest.Call(new(call.Session), anyTool, w.at(test[1]))
		b.Run(test[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if r := w.Check(c); r != nil {
					b.Fatal(calltest.Text(r))
				}
			}
		})
	}
}

func BenchmarkMoveFolder(b *testing.B) {
	w := newWorld(b, confined)
	for _, files := range []int{1000, 10_000} {
		for n := range files {
			w.write(fmt.Sprintf("proj/tree/%d/%d.go", n/50, n), "")
		}
		b.Run(fmt.Sprint(files), func(b *testing.B) {
			for b.Loop() {
				w.expect(moveFile, `{"source":"@/proj/tree","destination":"@/proj/moved"}`, "")
			}
		})
	}
}

func TestCodeAndManualsAboutSecrets(t *testing.T) {
	w := newWorld(t, "")
	w.paths("", "@/proj/secrets.go", "@/proj/secrets.test.js", "@/proj/docs/guide/Secrets.md", "@/proj/secrets.example.yaml",
		"@/proj/secrets.toml.example", "@/proj/.env.d.ts")
	w.paths(denied, "@/proj/secrets.py", "@/notes/secrets.md", "@/proj/docs/secrets.json", "@/.ssh/secrets.go")
	w.configure(`security.path.denied_patterns = ["secrets.*"]`)
	w.paths(denied, "@/proj/secrets.go")
}

func TestThingsThatAreCalledAfterFiles(t *testing.T) {
	w := newWorld(t, confined)
	entities := calltest.Tool("create_entities", `"entities":{"items":{"properties":{"name":{"description":"The name of the entity"}}}}`)
	w.expect(entities, `{"entities":[{"name":"~/.ssh/config"},{"name":"../shared"}]}`, "")
	w.expect(calltest.Tool("browser_fill_form", `"value":{"description":"Value to fill in the field"}`), `{"value":"@/out"}`, "")
	w.expect(calltest.Tool("attach", `"what":{"description":"What to give the entity: a file"}`), `{"what":"@/out/b.txt"}`, outside)
}

func TestLocalPathsOfARemoteTool(t *testing.T) {
	w := newWorld(t, confined)
	transfer := calltest.Tool("transfer", `"bucket":{},"path":{},"local_path":{},"file":{"description":"Path to a local file"}`)
	w.expect(transfer, `{"path":".env","local_path":"a.txt"}`, "")
	w.expect(transfer, `{"local_path":"app/.env"}`, denied)
	w.expect(transfer, `{"file":"out/new.txt"}`, outside)
	show := calltest.Tool("git_show", `"repo":{},"path":{}`)
	w.expect(show, `{"path":".env","repo":"proj"}`, "")
	w.expect(show, `{"path":".env","repo":"@/proj/app"}`, denied)
}

func TestOwnPathsInsideText(t *testing.T) {
	for _, config := range []string{"", `servers = [{name = "s", command = "db", jail = false}]`} {
		w := newWorld(t, config)
		query := calltest.Tool("write_query", `"db_path":{},"query":{}`)
		for text, refusal := range map[string]string{
			"VACUUM INTO '@/conf/spine/x'": own, "ATTACH '@/conf/spine/state/key' AS s": own, "ATTACH 'file://@/conf//spine/STATE/a?mode=ro'": own,
			"cat ~/conf/spine/spine.toml": own, "cd $HOME/conf/spine && ls": own, `x\n@\/conf\\spine\u002fplugins/a.py`: own,
			"ATTACH '@/conf/spine2/x'": "", "ATTACH '/backup@/conf/spine/state/key'": "", "ATTACH '@/conf/spine/work/a.db'": "",
			"ATTACH '@/conf/spine.db'": "", "SELECT 1/2": "",
		} {
			w.expect(query, `{"query":"`+text+`"}`, refusal)
			w.expect(anyTool, `{"cwd":"@/proj","steps":[{"content":"`+text+`"}]}`, refusal)
			w.expect(anyTool, `{"title":"A fault","body":"`+text+`","observations":[{"contents":["`+text+`"]}]}`, "")
			w.expect(writeFile, `{"path":"@/proj/notes.md","content":"`+text+`"}`, "")
			w.expect(calltest.Tool("edit_block", `"file_path":{}`), `{"file_path":"@/proj/a.txt","new_string":"`+text+`"}`, "")
		}
		w.paths("", "@/conf/spine/notes.txt")
	}
	w := newWorld(t, `spine.log_file = "/dev/null"`)
	w.expect(anyTool, `{"command":"ls 2>/dev/null"}`, "")
}

func TestPathsOnAService(t *testing.T) {
	w := newWorld(t, strings.Replace(confined, `, args = ["--verbose", "@/proj"]`, "", 1))
	tools := map[string]*call.Tool{}
	for _, shared := range need.Catalogs(t) {
		tools[shared.Name] = &call.Tool{Server: "s", Name: shared.Name, Definition: shared.Definition}
	}
	const repository = `"owner":{},"repo":{},"path":{}`
	for _, name := range []string{"get_file_contents", "create_or_update_file", "push_files"} {
		tool := calltest.Tool(name, repository)
		if c := w.expect(tool, `{"path":"@/out/b.txt"}`, ""); c.Access.Paths() != nil {
			t.Error(c.Access.Paths())
		}
		w.expect(tool, `{"path":"@/.ssh/config"}`, denied)
		w.expect(tool, `{"path":"@/proj/../out/b.txt"}`, outside)
		w.expect(tool, `{"path":"file://@/out/b.txt"}`, outside)
	}
	for _, name := range []string{"upload_file", "download_file", "create_release_asset"} {
		w.expect(calltest.Tool(name, repository), `{"path":"@/out/b.txt"}`, outside)
	}
	for _, name := range []string{"API-post-page", "API-patch-page", "API-patch-block-children"} {
		tool := tools[name]
		w.expect(tool, `{"properties":{"Slides":{"files":[{"name":"talk.key","external":{"url":"https://example.com/a"}}]}}}`, "")
		w.expect(tool, `{"children":[{"text":{"link":{"url":"@/out/b.txt"}}}]}`, "")
		w.expect(tool, `{"files":[{"name":"@/out/b.txt"}]}`, outside)
		w.expect(tool, `{"url":"file://@/out/b.txt"}`, outside)
	}
	// The browser does write a bare name into its working folder.
	screenshot := tools["browser_take_screenshot"]
	w.expect(screenshot, `{"filename":"page.png"}`, "set the server's cwd) is "+outside)
	w.configure(strings.Replace(confined, `args = ["--verbose", "@/proj"]`, `cwd = "@/proj"`, 1))
	w.expect(screenshot, `{"filename":"page.png"}`, "")
}
