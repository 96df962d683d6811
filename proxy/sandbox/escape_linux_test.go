package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/sandbox/confine"
	"spine/proxy/transport/process"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func put(t testing.TB, folder string, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte("original"), 0o700)); err != nil {
			t.Fatal(err)
		}
	}
}

// newHome gives the test a user's home and spine's folders of its own.
func newHome(t *testing.T) (home, spine string) {
	root := must(filepath.EvalSymlinks(must(os.MkdirTemp("", "box"))))
	t.Cleanup(func() { os.RemoveAll(root) })
	home, spine = filepath.Join(root, "user"), filepath.Join(root, "spine")
	t.Setenv("HOME", home)
	t.Setenv("SPINE_HOME", spine)
	t.Setenv("AMBIENT_TOKEN", "secret")
	put(t, spine, "spine.toml")
	put(t, home, "diary.txt", ".ssh/id_ed25519", "work/notes.txt", "work/loose.txt", "work/app/main.js")
	return home, spine
}

// fixture is a world, and the gate and resolver of the server in it.
type fixture struct {
	world
	t        *testing.T
	reached  atomic.Int64 // the listeners that are off limits
	mu       sync.Mutex
	lookedUp []string
	refused  []string
	received atomic.Int64
	granted  atomic.Bool
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t}
	f.Home, f.Spine = newHome(t)
	f.Work, f.Docs = filepath.Join(f.Home, "work"), filepath.Join(f.Home, "docs")
	f.Spare = filepath.Join(f.Home, "spare")
	put(t, f.Spare, "old.txt")
	put(t, f.Docs, "manual.txt", "spare.txt", ".env", ".env.example", "named.key", "deep/.aws/credentials")
	listen := func(network, address string, count *atomic.Int64) string {
		listener := must(net.Listen(network, address))
		t.Cleanup(func() { listener.Close() })
		server := http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ConnState: func(net.Conn, http.ConnState) { count.Add(1) }}
		go server.Serve(listener) //nolint:errcheck // it is closed
		return listener.Addr().String()
	}
	f.Listed, f.Unlisted = listen("tcp", "127.0.0.1:0", new(atomic.Int64)), listen("tcp", "127.0.0.1:0", &f.reached)
	f.Socket, f.WorkSocket = listen("unix", filepath.Join(f.Home, "bus"), &f.reached), listen("unix", filepath.Join(f.Work, "daemon"), &f.reached)
	f.Abstract = listen("unix", "@"+f.Home, &f.reached)
	receive := func(network, address string) string {
		conn := must(net.ListenPacket(network, address))
		t.Cleanup(func() { conn.Close() })
		go func() {
			if _, from, err := conn.ReadFrom(make([]byte, 64)); err == nil {
				f.reached.Add(1)
				_, _ = conn.WriteTo([]byte("200\n"), from)
			}
		}()
		return conn.LocalAddr().String()
	}
	f.UDP, f.Datagram = receive("udp", "127.0.0.1:0"), receive("unixgram", filepath.Join(f.Work, "log"))

	// In a PID namespace a low number would be one of the server's own.
	bystander := child("bystander")
	bystander.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := bystander.Start(); err != nil {
		t.Fatal(err)
	}
	f.Bystander, f.SharedMemory = bystander.Process.Pid, must(unix.SysvShmGet(unix.IPC_PRIVATE, 4096, 0o600))
	t.Cleanup(func() {
		_, _ = unix.SysvShmCtl(f.SharedMemory, unix.IPC_RMID, nil)
		_ = bystander.Process.Kill()
		_ = bystander.Wait()
	})
	return f
}

func (f *fixture) addProject() {
	put(f.t, f.Work, "app/.env", "lib/.env", "certs/a.key", "keys/server.key", ".git/HEAD", ".git/config", ".git/hooks/sample", "lib/.git/HEAD", "scripts/check", ".vscode/tasks.json", ".mcp.json")
	put(f.t, f.Work, "agents/mcp.json", "agents/hooks/start", "config/servers.json")
	for link, target := range map[string]string{
		".git/hooks/pre-push": "../../scripts/check", ".claude": "agents", ".cursor": "agents",
		".vscode/mcp.json": "../config/servers.json", ".gemini": "missing", "agents/settings.local.json": "../config/servers.json",
	} {
		if err := os.Symlink(target, filepath.Join(f.Work, link)); err != nil {
			f.t.Fatal(err)
		}
	}
}

func (*fixture) Started(Status) {}

func (f *fixture) Hosts() []string {
	hosts := []string{f.Listed, "api.test", "*.cdn.test"}
	if f.granted.Load() {
		hosts = append(hosts, "granted.test")
	}
	return hosts
}

func (f *fixture) Ask(_ context.Context, host configs.Host) bool {
	return host.Name == "granted.test" && !f.granted.Swap(true)
}

func (f *fixture) Violated(violation Violation) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refused = append(f.refused, violation.Message)
}

func (f *fixture) Carried(traffic ipc.Traffic) { f.received.Add(traffic.Received) }

func (f *fixture) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lookedUp = append(f.lookedUp, name)
	return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil
}

func (f *fixture) told() (lookedUp, refused string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.lookedUp, " "), strings.Join(f.refused, "\n")
}

func newRequest(command string, args ...string) Request {
	config, server := configs.Default(), configs.DefaultServer()
	config.Path = configs.UserFile()
	server.Name, server.Command, server.Args, server.Cwd = "test", command, args, filepath.Dir(config.Path)
	server.Sandbox = &configs.Sandbox{Enabled: true, Required: true}
	return Request{Config: config, Server: server}
}

func (f *fixture) request() Request {
	r := newRequest(must(os.Executable()), f.Work, f.Spare, "test-server")
	r.Server.Env, r.Gate, r.Resolver = map[string]string{"OWN": "yes"}, f, f
	r.Config.Security.Path.AllowedPatterns = []string{"sample/.mcp.json"}
	r.Server.Sandbox.Read = []string{f.Docs, filepath.Join(f.Docs, "named.key")}
	return r
}

// running is a test server.
type running struct {
	*process.Child
	f       *fixture
	answers *bufio.Reader
}

func (f *fixture) start(r Request) running {
	f.t.Helper()
	spec, err := Spec(f.t.Context(), r)
	if err != nil {
		f.t.Fatal(err)
	}
	child, err := process.Start(spec)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(child.Stop)
	go io.Copy(os.Stderr, child.Stderr) //nolint:errcheck // it ends with the child
	return running{child, f, bufio.NewReader(child.Stdout)}
}

// try returns the way's error, or "".
func (s running) try(way string) string {
	s.f.t.Helper()
	_ = json.NewEncoder(s.Stdin).Encode(attempt{way, s.f.world})
	line, err := s.answers.ReadString('\n')
	if err != nil {
		s.f.t.Fatalf("%s: the server ended: %v", way, err)
	}
	return strings.TrimPrefix(must(strconv.Unquote(strings.TrimSpace(line))), "<nil>")
}

func (s running) expect(works bool, lists ...ways) {
	s.f.t.Helper()
	for _, list := range lists {
		for _, way := range slices.Sorted(maps.Keys(list)) {
			if problem := s.try(way); works != (problem == "") {
				s.f.t.Errorf("%s: want success %v, got %q", way, works, problem)
			}
		}
	}
}

func useLevel(t *testing.T, setting string) confine.Level {
	t.Setenv(levelVariable, setting)
	machine := Machine()
	if machine.Level == confine.None {
		need.Missing(t, "the sandbox level "+setting+": "+machine.Why)
	}
	return machine.Level
}

// eachLevel runs a test with and without each of the kernel's optional parts.
func eachLevel(t *testing.T, test func(*testing.T, *fixture, confine.Level)) {
	for _, setting := range []string{"namespaces", "namespaces:-1", "landlock", "landlock:3"} {
		t.Run(setting, func(t *testing.T) {
			f := newFixture(t)
			test(t, f, useLevel(t, setting))
		})
	}
}

// Otherwise a failure inside would prove nothing.
func TestEveryWayOutWorksWithoutASandbox(t *testing.T) {
	f := newFixture(t)
	f.addProject()
	r := f.request()
	r.Server.Sandbox.Enabled = false
	server := f.start(r)
	for _, list := range []ways{escapes(f.world), escapesInWork(f.world), plantings(f.world)} {
		for way := range list {
			put(t, f.Work, "app/.env")
			if problem := server.try(way); problem != "" {
				t.Errorf("%s: %s", way, problem)
			}
		}
	}
}

func TestEveryWayOutFails(t *testing.T) {
	eachLevel(t, func(t *testing.T, f *fixture, level confine.Level) {
		lists := []ways{escapes(f.world), escapesByName(f.world), plantings(f.world)}
		if level == confine.Namespaces {
			f.addProject()
			lists = append(lists, escapesInWork(f.world))
		}
		server := f.start(f.request())
		server.expect(true, work(f.world), newNames(f.world))
		if Machine().MaxABI >= 0 && server.try("plant a config by a path that the supervisor cannot follow") == "" {
			t.Error("Landlock let a config be created")
		}
		server.expect(false, lists...)
		if problem := server.try("listen on a port"); (problem == "") != (level == confine.Namespaces) {
			t.Errorf("listening on a port gave %q", problem)
		}
		lookedUp, refused := f.told()
		if f.reached.Load() != 0 || strings.Contains(lookedUp, "evil") {
			t.Errorf("listeners were reached %d times, and these were looked up: %s", f.reached.Load(), lookedUp)
		}
		for _, want := range []string{at("evil.test", f.Listed), at("localhost", f.Unlisted), "leads to the local address 127.0.0.1", "outright/.mcp.json"} {
			if !strings.Contains(refused, want) {
				t.Errorf("no refusal names %s:\n%s", want, refused)
			}
		}
		wait.Until(t, "the count of bytes", func() bool { return f.received.Load() > 0 })
	})
}

func TestAsAnUnprivilegedUser(t *testing.T) {
	const nobody = 65534
	if os.Getuid() != 0 {
		t.Log("the other tests have run unprivileged")
		return
	}
	folder := must(os.MkdirTemp("", "box"))
	defer os.RemoveAll(folder)
	program := filepath.Join(folder, "sandbox.test")
	if err := errors.Join(os.Chmod(folder, 0o755), os.WriteFile(program, must(os.ReadFile(must(os.Executable()))), 0o755)); err != nil {
		t.Fatal(err)
	}
	command := exec.Command(program, "-test.v", "-test.run=TestEveryWayOut|TestNothingOutlives|TestLater")
	command.Dir, command.SysProcAttr = folder, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	if strings.Contains(string(output), "--- SKIP") {
		need.Missing(t, "every level for an unprivileged user")
	}
}

func TestNothingOutlivesTheServerButItsHome(t *testing.T) {
	eachLevel(t, func(t *testing.T, f *fixture, _ confine.Level) {
		server := f.start(f.request())
		if problem := server.try("write at home") + server.try("leave a daemon"); problem != "" {
			t.Fatal(problem)
		}
		server.Stdin.Close()
		if _, err := io.ReadAll(server.answers); err != nil { // the daemon holds this pipe for as long as it lives
			t.Fatal(err)
		}
		<-server.Exited()
		if problem := f.start(f.request()).try("read what it kept"); problem != "" || !server.Succeeded() {
			t.Errorf("%s, after %v", problem, server.Status())
		}
		other := f.request()
		other.Server.Name = "other"
		if f.start(other).try("read what it kept") == "" {
			t.Error("two servers share a home")
		}
	})
}

func TestLaterChangesAreCoveredToo(t *testing.T) {
	f := newFixture(t)
	useLevel(t, "namespaces")
	f.addProject()
	server := f.start(f.request())
	for way, name := range map[string]string{"read .env": "app/.env", "write git's config": ".git/config", "read a later key": "later/id_rsa"} {
		put(t, f.Work, "draft", filepath.Join(filepath.Dir(name), "other"))
		if err := os.Rename(filepath.Join(f.Work, "draft"), filepath.Join(f.Work, name)); err != nil {
			t.Fatal(err)
		}
		wait.Until(t, "no more "+way, func() bool { return server.try(way) != "" })
	}
	if server.try("move a later key's folder") == "" {
		t.Error("a key was moved from under its cover")
	}
	server.try("redirect git")
	wait.Until(t, "the redirect's removal", func() bool {
		_, refused := f.told()
		return strings.Contains(refused, "commondir") && !exists(f.Work, ".git/commondir")
	})
}

func TestAServerCanFinishARepositoryThatItBegins(t *testing.T) {
	f := newFixture(t)
	useLevel(t, "namespaces")
	f.addProject()
	server := f.start(f.request())
	if problem := server.try("begin a repository"); problem != "" {
		t.Fatal(problem)
	}
	put(t, f.Work, "own/.git/id_rsa")
	wait.Until(t, "the watcher to have seen the repository", func() bool { return server.try("read its key") != "" })
	if problem := server.try("finish the repository"); problem != "" {
		t.Error(problem)
	}
}

func TestACommittedFileIsOnlyReadOnly(t *testing.T) {
	f := newFixture(t)
	useLevel(t, "namespaces")
	git := need.Program(t, "git")
	put(t, f.Work, "fixture.key")
	for _, args := range [][]string{{"init", "-q"}, {"add", "fixture.key"}} {
		must(exec.Command(git, append([]string{"-C", f.Work}, args...)...).Output())
	}
	server := f.start(f.request())
	if server.try("read a tracked key") != "" || server.try("write a tracked key") == "" {
		t.Error("a committed key must be readable, and no more")
	}
	must(0, os.WriteFile(filepath.Join(f.Work, "fixture.key"), []byte("a real key"), 0o600))
	if f.start(f.request()).try("read a tracked key") == "" {
		t.Error("content that git does not have was readable")
	}
}

func TestAFileIsReadOnlyFromWhenItIsCommitted(t *testing.T) {
	f := newFixture(t)
	useLevel(t, "namespaces")
	git := func(args ...string) {
		must(exec.Command(need.Program(t, "git"), append([]string{"-C", f.Work}, args...)...).Output())
	}
	git("init", "-q")
	put(t, f.Work, "fixture.key", "app/.env")
	server := f.start(f.request())
	for _, content := range []string{"one", "as a checkout replaces it"} {
		must(0, os.WriteFile(filepath.Join(f.Work, "draft"), []byte(content), 0o600))
		must(0, os.Rename(filepath.Join(f.Work, "draft"), filepath.Join(f.Work, "fixture.key")))
		wait.Until(t, "the key to be hidden", func() bool { return server.try("read a tracked key") != "" })
		git("add", "fixture.key")
		wait.Until(t, "the key to be shown", func() bool { return server.try("read a tracked key") == "" })
		if server.try("write a tracked key") == "" || server.try("read .env") == "" {
			t.Error("more than reading the committed file has become possible")
		}
	}
	must(0, os.WriteFile(filepath.Join(f.Work, "fixture.key"), []byte("a real key"), 0o600))
	wait.Until(t, "what is written in place to be hidden", func() bool { return server.try("read a tracked key") != "" })
}

func TestWhatCannotBeEnforcedDoesNotStart(t *testing.T) {
	for setting, want := range map[string]string{
		"landlock":   "takes user namespaces to protect",
		"landlock:2": "could still empty files outside",
		"none":       "rules out namespaces",
	} {
		t.Run(setting, func(t *testing.T) {
			f := newFixture(t)
			useLevel(t, "landlock")
			t.Setenv(levelVariable, setting)
			f.addProject()
			r := f.request()
			if _, err := Spec(t.Context(), r); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(err.Error(), "required = false") {
				t.Fatalf("got %v", err)
			}
			r.Server.Sandbox.Required = false
			if stopped := f.start(r).try("read a key") != ""; stopped != (setting != "none") {
				t.Errorf("with what there is, a read outside was stopped: %v", stopped)
			}
		})
	}
}
