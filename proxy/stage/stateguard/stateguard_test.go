package stateguard

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/localfs"
	"spine/proxy/wire"
	"spine/store"
	"spine/store/event"
	"spine/testdata/wait"
)

// desk is a session at work in a folder.
type desk struct {
	testing.TB
	*Stage
	dir, config string
	store       *store.Store
	session     *call.Session
}

// Name is the test's, not the stage's.
func (d *desk) Name() string { return d.TB.Name() }

func newDesk(t testing.TB, config string) *desk {
	t.Setenv("SPINE_HOME", t.TempDir())
	d := &desk{TB: t, dir: filepath.FromSlash(localfs.Real(t.TempDir())), config: config}
	var err error
	d.store, err = store.Open(calltest.Config(t, d.dir, ""))
	if err != nil {
		t.Fatal(err)
	}
	d.start()
	t.Cleanup(func() {
		d.Close()
		d.store.Close()
	})
	return d
}

func (d *desk) start() {
	d.Stage = New(Deps{
		Store: d.store, Allows: func(path string) bool { return filepath.Base(path) != "jailed" },
		Sanitize: strings.NewReplacer("hunter2", "[masked]").Replace,
	})
	d.Configure(calltest.Config(d, d.dir, d.config))
	d.session = calltest.Session(d.Context())
}

func (d *desk) path(name string) string { return filepath.Join(d.dir, name) }

// name adds a file to the arguments of c, and reads c anew.
func (d *desk) name(c *call.Call, key, file string) *call.Call {
	c.Args = wire.Set(c.Args, key, wire.Quote(d.path(file)))
	return calltest.Read(c)
}

// edit saves a file by rename, as editors do.
func (d *desk) edit(name, content string) {
	draft := d.path(fmt.Sprint("draft", content))
	if os.MkdirAll(filepath.Dir(d.path(name)), 0o700) != nil || os.WriteFile(draft, []byte(content), 0o600) != nil || os.Rename(draft, d.path(name)) != nil {
		d.Error("cannot write", name)
	}
}

// call runs a tool on a file, with server as what the server does meanwhile.
func (d *desk) call(tool, name string, server func()) *call.Result {
	c := calltest.Call(d.session, calltest.Tool(tool, `"command":{}`), `{}`)
	if command, ok := strings.CutPrefix(tool, "editor "); ok {
		c.Args = []byte(`{"command":"` + command + `"}`)
	}
	if name != "" {
		d.name(c, "path", name)
	}
	return d.Handle(d.Context(), c, func(ctx context.Context, c *call.Call) *call.Result {
		if server != nil {
			server()
		}
		return calltest.Succeed(ctx, c)
	})
}

// read creates files and reads them.
func (d *desk) read(names ...string) {
	for _, name := range names {
		if _, err := os.Stat(d.path(name)); err != nil {
			d.edit(name, "first")
		}
		d.call("read_file", name, nil)
	}
}

func (d *desk) write(name string, allowed bool) {
	d.Helper()
	if r := d.call("write_file", name, func() { d.edit(name, time.Now().Format("150405.000000000")) }); r.OK() != allowed {
		d.Fatalf("write to %s: allowed is not %v: %s", name, allowed, calltest.Text(r))
	}
}

// notices makes calls until the notices on them have held all of texts.
func (d *desk) notices(texts ...string) (all string) {
	d.Helper()
	for _, text := range texts {
		wait.Until(d, "a notice with "+text, func() bool {
			all += strings.Join(d.call("list_things", "", nil).Notices, "")
			return strings.Contains(all, text)
		})
	}
	return all
}

func TestAWriteNeedsTheLatestRead(t *testing.T) {
	d := newDesk(t, "")
	d.read("a")
	d.write("a", true)
	d.write("a", true)
	d.edit("a", "outside")
	d.write("a", false)
	for _, tool := range []string{"get_file_info", "list_directory", "search_files", "git_add", "upload_file"} {
		if !d.call(tool, "a", nil).OK() {
			t.Error(tool, "was refused")
		}
	}
	d.Handle(t.Context(), d.name(calltest.Call(d.session, calltest.Tool("read_file", ""), `{}`), "path", "a"),
		func(_ context.Context, c *call.Call) *call.Result { return c.Fail(event.OutcomeError, "no") })
	d.write("a", false)
	d.read("a")
	d.edit("a", "outside") // saved again as it was
	d.write("a", true)

	d.edit("a", "again")
	if d.call("editor insert", "a", nil).OK() || !d.call("editor view", "a", nil).OK() || !d.call("editor insert", "a", nil).OK() {
		t.Error("a tool that both reads and writes cannot get on")
	}
	d.edit("unread", "x")
	d.write("unread", true)
}

func TestADryRunNeitherWritesNorReads(t *testing.T) {
	d := newDesk(t, "")
	d.read("a")
	d.edit("a", "outside")
	for properties, allowed := range map[string]bool{`"dryRun":{}`: true, `"path":{}`: false} {
		c := calltest.Call(d.session, calltest.Tool("edit_file", properties), `{"dryRun":true}`)
		d.name(c, "path", "a")
		if d.Handle(t.Context(), c, calltest.Succeed).OK() != allowed {
			t.Errorf("with %s, allowed is not %v", properties, allowed)
		}
	}
	d.write("a", false)
}

func TestAChangeThatKeepsSizeAndTimeIsSeenWithoutAWatch(t *testing.T) {
	d := newDesk(t, "")
	d.read("a")
	d.manifest.close()
	info, _ := os.Stat(d.path("a"))
	if os.WriteFile(d.path("a"), []byte("FIRST"), 0o600) != nil || os.Chtimes(d.path("a"), info.ModTime(), info.ModTime()) != nil {
		t.Fatal("cannot edit")
	}
	d.write("a", false)
}

func TestAChangeDuringTheReadIsNotRead(t *testing.T) {
	d := newDesk(t, "")
	d.edit("a", "first")
	d.call("read_file", "a", func() { d.edit("a", "after the server's read") })
	d.write("a", false)
	d.call("read_file", "new", func() { d.edit("new", "created meanwhile") })
	d.write("new", false)
}

func TestOtherSessionsAreOutsiders(t *testing.T) {
	d := newDesk(t, "")
	d.read("a", "b")
	first := d.session
	d.session = calltest.Session(t.Context())
	d.edit("b", "outside")
	d.write("b", true)
	d.read("a")
	d.write("a", true)
	d.session = first
	d.write("a", false)
}

func TestOwnCallsInParallel(t *testing.T) {
	d := newDesk(t, "")
	d.read("a")
	var all sync.WaitGroup
	for n := range 8 {
		all.Go(func() {
			for i := range 20 {
				d.call("read_file", "a", nil)
				if r := d.call("edit_file", "a", func() { d.edit("a", fmt.Sprint(n, "-", i)) }); !r.OK() || len(r.Notices) > 0 {
					t.Error(calltest.Text(r), r.Notices)
				}
			}
		})
	}
	all.Wait()
	d.write("a", true)
}

func TestRemovedFiles(t *testing.T) {
	d := newDesk(t, "")
	d.read("a", "b", "dir/c")
	os.Remove(d.path("a"))
	d.write("a", false)
	d.write("a", true)
	d.call("delete_file", "b", func() { os.Remove(d.path("b")) })
	d.write("b", true)
	d.call("move_file", "dir", func() { _ = os.Rename(d.path("dir"), d.path("moved")) })
	d.write("dir/c", true)
}

func TestReadsSurviveARestart(t *testing.T) {
	d := newDesk(t, "")
	d.read("a", "b", "c")
	d.write("b", true)
	d.Close()
	d.edit("a", "while spine was off")
	d.edit("c", "while spine was off")
	d.start()
	d.read("c")
	d.write("a", false)
	d.write("b", true)
	d.write("c", true)
	d.session = &call.Session{Client: "another"}
	d.write("a", true)
}

func TestSettings(t *testing.T) {
	for config, guarded := range map[string]string{
		"enabled = false":                   "",
		`watch_paths = ["[src]"]`:           "[src]/a",
		`ignore_patterns = ["*.log", "b"]`:  "[src]/a",
		"max_tracked_files = 1":             "c.log",
		`ignore_patterns = ["**/other/**"]`: "[src]/a b/a c.log",
	} {
		d := newDesk(t, "[state_guard]\n"+config)
		d.read("[src]/a", "b/a", "c.log")
		for _, name := range []string{"c.log", "b/a", "[src]/a"} {
			d.edit(name, "outside")
			d.write(name, !strings.Contains(guarded, name))
		}
	}
}

func TestNotices(t *testing.T) {
	d := newDesk(t, "state_guard.snippet_length = 12")
	d.read("a", "jailed", "mine", "gone")
	d.write("mine", true)
	d.edit("unread", "x")
	d.edit("a", "hunter2 and much more")
	d.edit("jailed", "hidden")
	os.Remove(d.path("gone"))
	all := d.notices(`a": version 2, 21 bytes`, `now begins "[masked] and"`, `jailed": version 2`, `gone": removed`)
	d.edit("a", "third")
	all += d.notices(`a": version 3`)
	if strings.Count(all, "\n- ") != 4 || strings.Contains(all, "hidden") {
		t.Fatal(all)
	}
}

func TestNoticesAreBoundedAndSoAreWatches(t *testing.T) {
	d := newDesk(t, "state_guard.max_pin_files = 2")
	for n := range maxWatches + 10 {
		d.read(fmt.Sprint("f", n))
	}
	if watches := len(d.manifest.watcher.WatchList()); watches > maxWatches {
		t.Fatal(watches, "watches")
	}
	for _, name := range []string{"f1", "f2", "f3"} {
		d.edit(name, "outside")
		d.manifest.reread(d.path(name))
	}
	if all := d.notices("and 1 more"); strings.Count(all, "version") != 2 {
		t.Fatal(all)
	}
}

func BenchmarkTrackedFile(b *testing.B) {
	for _, size := range []int{16 << 10, 1 << 20} {
		d := newDesk(b, "")
		if err := os.WriteFile(d.path("a"), make([]byte, size), 0o600); err != nil {
			b.Fatal(err)
		}
		for _, tool := range []string{"read_file", "write_file"} {
			c := calltest.Call(d.session, calltest.Tool(tool, ""), `{}`)
			d.name(c, "path", "a")
			b.Run(fmt.Sprint(tool, "/", size), func(b *testing.B) {
				for b.Loop() {
					d.Handle(b.Context(), c, calltest.Succeed)
				}
			})
		}
	}
}

func TestAReadFollowsAFileThatTheSessionMoves(t *testing.T) {
	d := newDesk(t, "")
	move := func(from, to string) {
		c := calltest.Call(d.session, calltest.Tool("move_file", ""), `{}`)
		d.name(d.name(c, "destination", to), "source", from)
		d.Handle(t.Context(), c, func(ctx context.Context, c *call.Call) *call.Result {
			if err := os.Rename(d.path(from), d.path(to)); err != nil {
				t.Fatal(err)
			}
			return calltest.Succeed(ctx, c)
		})
	}
	d.read("a", "old/b", "old/c")
	move("a", "renamed")
	d.edit("renamed", "outside")
	d.write("renamed", false)
	d.write("a", true)

	d.edit("old/b", "before the move")
	move("old", "new")
	d.write("new/b", false)
	d.write("new/c", true)
}

func TestAFileWrittenWholeIsKnown(t *testing.T) {
	d := newDesk(t, "")
	create := func(name, onDisk string) {
		c := calltest.Call(d.session, calltest.Tool("write_file", ""), `{"content":"mine"}`)
		d.name(c, "path", name)
		d.Handle(t.Context(), c, func(ctx context.Context, c *call.Call) *call.Result {
			d.edit(name, onDisk)
			return calltest.Succeed(ctx, c)
		})
	}
	create("a", "mine")
	d.write("a", true)
	d.edit("a", "outside")
	d.write("a", false)
	d.read("b")
	d.edit("b", "outside")
	if all := d.notices(`b": version`); strings.Contains(all, `a": version`) {
		t.Error("a notice names a file that was never read:", all)
	}
	d.read("a")
	d.write("a", true)

	create("appended", "theirs, and mine")
	d.edit("appended", "outside")
	d.write("appended", false)
	if !d.call("edit_file", "appended", nil).OK() {
		t.Error("an edit of a file that was never read was refused")
	}
	create("removed", "mine")
	os.Remove(d.path("removed"))
	d.write("removed", true)
}

// readPart reads a file with head set, and has the server answer with text.
func (d *desk) readPart(name, text string) {
	c := d.name(calltest.Call(d.session, calltest.Tool("read_file", `"head":{}`), `{"head":1}`), "path", name)
	d.Handle(d.Context(), c, func(context.Context, *call.Call) *call.Result { return call.Text(text) })
}

func (d *desk) restart() {
	d.Close()
	d.start()
}

func TestAPartialReadDoesNotShowAChange(t *testing.T) {
	d := newDesk(t, "")
	d.read("a", "b", "c")
	for _, name := range []string{"a", "b", "c"} {
		d.edit(name, "first\nappended\n")
	}
	d.readPart("a", "first")
	d.readPart("a", "first")
	d.write("a", false)
	if !d.call("edit_file", "a", func() { d.edit("a", "FIRST\nappended\n") }).OK() {
		t.Error("a targeted edit was refused")
	}
	d.write("a", false)

	d.readPart("b", "1\tfirst")
	d.readPart("b", "2\tappended")
	d.write("b", true)

	d.restart()
	d.write("a", false)
	d.readPart("c", "first")
	d.write("c", false)
	d.read("a")
	d.write("a", true)
}

func TestOverlappingPartsDoNotAddUpToTheWhole(t *testing.T) {
	d := newDesk(t, "")
	const old = "func one() {\n}\nfunc two() {\n}\n"
	d.read("a")
	d.edit("a", old+"func new() {\n}\n")
	d.readPart("a", old)
	d.readPart("a", old)
	d.write("a", false)
	d.readPart("a", "  5→func new() {\n  6→}")
	d.write("a", true)
}

func TestAClientsOwnEditIsTheSessionsUnlessItFails(t *testing.T) {
	d := newDesk(t, "")
	for name, outcome := range map[string]string{"edited": event.OutcomeOK, "saved by a person": event.OutcomeError} {
		d.read(name)
		c := d.name(calltest.Call(d.session, calltest.Tool("edit_file", ""), `{}`), "path", name)
		c.ID, c.Phase = name, call.Before
		d.Precheck().Handle(d.Context(), c, calltest.Succeed)
		d.edit(name, "second")
		c.Phase = call.After
		d.Handle(d.Context(), c, func(context.Context, *call.Call) *call.Result { return &call.Result{Outcome: outcome} })
		d.write(name, outcome == event.OutcomeOK)
	}
}

func TestAnotherSessionsWriteSurvivesARestart(t *testing.T) {
	d := newDesk(t, "")
	d.read("a")
	d.restart()
	d.read("a")
	d.write("a", true)
	d.restart()
	d.write("a", false)
	if !d.call("edit_file", "a", func() { d.edit("a", "edited") }).OK() {
		t.Error("a new session's targeted edit was refused")
	}
	d.write("a", false)
	d.read("a")
	d.write("a", true)
}

func TestOfTwoWritesAtOneMomentOneIsRefused(t *testing.T) {
	first := newDesk(t, "")
	second := *first
	second.start()
	defer second.Close()
	for round := range 20 {
		name := fmt.Sprint("f", round)
		if round%2 == 0 { // in the others, both create it
			first.read(name)
			second.read(name)
		}
		var passed atomic.Int32
		var writing sync.WaitGroup
		var calls []*call.Call
		for _, d := range []*desk{first, &second} {
			calls = append(calls, d.name(calltest.Call(d.session, calltest.Tool("write_file", ""), `{}`), "path", name))
		}
		for i, d := range []*desk{first, &second} {
			writing.Go(func() {
				d.Handle(t.Context(), calls[i], func(ctx context.Context, c *call.Call) *call.Result {
					passed.Add(1)
					d.edit(name, fmt.Sprint("by", i))
					return calltest.Succeed(ctx, c)
				})
			})
		}
		writing.Wait()
		if passed.Load() != 1 {
			t.Fatalf("round %d: %d writes passed", round, passed.Load())
		}
	}
}
