// Package sandbox runs servers inside their sandboxes, through the built binary.
// The tries to get out are in proxy/sandbox.
package sandbox

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
)

type object = harness.Object

func TestMain(m *testing.M) { harness.MainForWaiting(m) }

// newHome skips where spine has no sandbox that has been run.
func newHome(t *testing.T) *harness.Home {
	t.Helper()
	if runtime.GOOS != "linux" {
		need.Missing(t, "Linux")
	}
	home := harness.NewHome(t)
	home.Write("work/notes.txt", "notes")
	home.Write("diary.txt", "private")
	return home
}

func path(home *harness.Home, name string) string { return filepath.Join(home.Files, name) }

// complaints holds, for each level, what spine says as it starts a server there.
var complaints sync.Map

// needLevel skips unless a sandbox of this level works here, and makes it the one that is used.
func needLevel(t *testing.T, home *harness.Home, level string) {
	t.Helper()
	home.Env = append(home.Env, "SPINE_SANDBOX="+level)
	said, known := complaints.Load(level)
	if !known {
		said = home.Config(mockServer(t, home, "{}")).Run("tools").Stderr
		complaints.Store(level, said)
	}
	if strings.Contains(said.(string), "cannot be enforced") {
		need.Missing(t, fmt.Sprint("the sandbox level ", level, ": ", said))
	}
}

// atEachLevel runs a test at both levels side by side.
func atEachLevel(t *testing.T, test func(*testing.T, *harness.Home)) {
	t.Parallel()
	for _, level := range []string{"namespaces", "landlock"} {
		t.Run(level, func(t *testing.T) {
			t.Parallel()
			home := newHome(t)
			needLevel(t, home, level)
			test(t, home)
		})
	}
}

// mockServer keeps no log, which would be outside its sandbox.
func mockServer(t *testing.T, home *harness.Home, sandbox string, args ...string) string {
	args = append([]string{home.Write("script.json", "{}")}, args...)
	return harness.Server("box", harness.MockBinary(t), args...) + "sandbox = " + sandbox + "\n"
}

// website returns the address of a page on loopback.
func website(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/robots.txt" {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<html><title>Tide tables</title><body><article><p>High water at noon. See <a href='/tomorrow'>the next day</a>.</p></article></body></html>")
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// call returns a result's text, which must hold want.
func call(t *testing.T, client *harness.Client, tool string, args object, want string) string {
	t.Helper()
	reply := client.Call(tool, args)
	if !strings.Contains(reply.String(), want) {
		t.Fatalf("%s gave no %q: %s\n%s", tool, want, reply, client.Stderr())
	}
	return reply.Text()
}

// fetcher is a server whose one tool fetches a URL as Node does, which may know of no proxy.
const fetcher = `
for (const name of Object.keys(process.env)) if (/proxy/i.test(name)) delete process.env[name];
require("readline").createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  const text = (text, isError) => ({ content: [{ type: "text", text }], isError });
  const results = {
    initialize: () => ({ protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "fetcher", version: "1" } }),
    "tools/list": () => ({ tools: [{ name: "get", inputSchema: { type: "object" }, annotations: { readOnlyHint: true } }] }),
    "tools/call": () => fetch(params.arguments.url).then((r) => r.text()).then(text, (e) => text(e.message, true)),
  };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await (results[method] ?? Object)() }));
});
`

func fetcherServer(t *testing.T, home *harness.Home, sandbox string) string {
	return harness.Server("fetcher", need.Program(t, "node"), home.Write("fetcher.js", fetcher)) + "sandbox = " + sandbox + "\n"
}

func TestEachKeyOfTheTable(t *testing.T) {
	t.Parallel()
	home := newHome(t)
	needLevel(t, home, "landlock")
	read, write := object{"path": path(home, "diary.txt")}, object{"path": path(home, "work/new.txt"), "content": "x"}
	for _, test := range []struct {
		sandbox       string
		reads, writes bool
	}{
		{`{}`, false, false},
		{`{ enabled = false }`, true, true},
		{`{ read = ["~/diary.txt", "~/work"] }`, true, false},
		{`{ write = ["~/work"] }`, false, true},
	} {
		client := home.Config(mockServer(t, home, test.sandbox)).Serve()
		if reads, writes := !client.Call("read_file", read).Failed(), !client.Call("write_file", write).Failed(); reads != test.reads || writes != test.writes {
			t.Errorf("with %s it reads: %v, and writes: %v", test.sandbox, reads, writes)
		}
		client.Close()
		os.Remove(path(home, "work/new.txt"))
	}

	home.Write("work/.env", "A=b")
	if output := home.Config(mockServer(t, home, `{ write = ["~/work"] }`)).Run("tools"); !strings.Contains(output.Stderr, "work/.env") {
		t.Errorf("Landlock cannot hide that file, yet: %+v", output)
	}
	call(t, home.Config(mockServer(t, home, `{ write = ["~/work"], required = false }`)).Serve(), "write_file", write, "written")

	site := website(t)
	call(t, home.Config(fetcherServer(t, home, `{}`)).Serve(), "get", object{"url": "http://" + site}, "fetch failed")
	call(t, home.Config(fetcherServer(t, home, `{ hosts = ["`+site+`"] }`)).Serve(), "get", object{"url": "http://" + site}, "High water")
}

func TestAProgramThatKnowsOfNoProxyReachesAName(t *testing.T) {
	atEachLevel(t, func(t *testing.T, home *harness.Home) {
		site := website(t)
		named := strings.Replace(site, "127.0.0.1", "tides.localhost", 1) // spine asks no resolver for such a name
		client := home.Config(fetcherServer(t, home, fmt.Sprintf(`{ hosts = [%q, %q] }`, named, site))).Serve()
		call(t, client, "get", object{"url": "http://" + named}, "High water")
		call(t, client, "get", object{"url": "http://other." + named}, "fetch failed")
	})
}
