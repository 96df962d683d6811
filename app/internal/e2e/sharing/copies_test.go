package sharing

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/need"
	"spine/testdata/wait"
)

const shareAll = `share = "all"`

func TestWhichWindowsShareACopy(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		revision, settings string
		project            string // of the second window; the first is in shop
		env                string
		shares             bool
	}{
		"by default":                {project: "shop"},
		"by its revision":           {revision: modern, project: "blog", shares: true},
		"against its revision":      {revision: modern, settings: `share = "none"`, project: "shop"},
		"by its profile":            {settings: `profile = "time"`, project: "blog", shares: true},
		"a profile with state":      {revision: modern, settings: `profile = "playwright"`, project: "shop"},
		"a profile with roots":      {settings: shareAll + "\nprofile = 'filesystem'", project: "blog"},
		"all":                       {settings: shareAll, project: "blog", env: "CLAUDE_CODE_SESSION_ID=2", shares: true},
		"in one project":            {settings: `share = "project"`, project: "shop/src", env: "TMUX_PANE=%7", shares: true},
		"in two projects":           {settings: `share = "project"`, project: "blog"},
		"in the window's folder":    {settings: shareAll + "\ncwd = '${PWD}'", project: "blog"},
		"with another environment":  {settings: shareAll, project: "shop", env: "AWS_PROFILE=production"},
		"with another credential":   {settings: shareAll + "\nenv = { KEY = '${SPINE_KEY:-a}' }", project: "shop", env: "SPINE_KEY=b"},
		"by revision, told a place": {revision: modern, project: "blog", env: "CLAUDE_PROJECT_DIR=/srv/blog"},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, mock.Script{Revision: test.revision}, test.settings)
			d.Write("shop/.git/HEAD", "")
			if test.revision != "" { // it must be known
				d.Run("tools")
			}
			first, second := d.open("shop"), d.open(test.project, strings.Fields(test.env)...)
			if shares := first.pid() == second.pid(); shares != test.shares {
				t.Errorf("they share: %v", shares)
			}
		})
	}
}

func alive(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && (runtime.GOOS == "windows" || process.Signal(syscall.Signal(0)) == nil)
}

func TestManyWindowsMakeOneCopyThatEndsAfterTheLast(t *testing.T) {
	d := newDesk(t, mock.Script{}, shareAll)
	windows, pids := make([]*window, 9), make([]int, 9)
	for i := range windows {
		windows[i] = d.start("shop")
	}
	var all sync.WaitGroup
	for i, w := range windows {
		all.Go(func() { pids[i] = w.greet([]string{handshake, "2025-06-18", modern}[i%3]).pid() })
	}
	all.Wait()
	if d.starts() != 1 || len(d.Received("one", `"initialize"`)) != 1 {
		t.Fatalf("%d starts gave %v", d.starts(), pids)
	}
	if status := d.awaitAll(len(windows), ipc.ServerReady)[0]; status.Share != "all" || len(status.Windows) != len(windows) || status.PID != pids[0] || status.Memory == 0 {
		t.Errorf("its status: %+v", status)
	}
	sockets, _ := filepath.Glob(filepath.Join(d.Dir, "run", "hosts", "*"))
	for _, path := range append(sockets, filepath.Dir(sockets[0])) {
		if info, _ := os.Stat(path); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s is open to others", path)
		}
		if reply := windows[0].call("read_file", object{"path": path}); !strings.Contains(reply.Text(), "spine's own") {
			t.Errorf("a tool reached %s: %s", path, reply)
		}
	}
	for _, w := range windows[1:] {
		_ = w.Process.Kill()
	}
	if windows[0].pid() != pids[0] {
		t.Error("it ended with another window")
	}
	windows[0].Close()
	wait.Until(t, "the server to end", func() bool { return !alive(pids[0]) })
}

func TestACopyOutlivesTheWindowThatStartedIt(t *testing.T) {
	d := newDesk(t, mock.Script{}, shareAll)
	first, second := d.open("shop"), d.start("blog")
	pid := first.pid()
	second.greet(handshake).pid()
	first.Begin("wait", object{"key": "never"})
	d.awaitReceived(1, "never")
	_ = first.Process.Kill()
	d.awaitReceived(1, "notifications/cancelled")
	if second.pid() != pid {
		t.Error("it ended with the first window")
	}
}

func TestAfterADeathOpenCallsFailAndTheNextWorks(t *testing.T) {
	d := newDesk(t, mock.Script{}, shareAll)
	a, b := d.open("shop"), d.open("blog")
	for round, die := range []func(pid int){
		func(int) { b.call("crash", object{}) },
		func(int) {
			_ = d.bus().Do(t.Context(), d.bus().Look(t.Context())[1].ID, ipc.Command{Action: ipc.ActionRestart, Server: "one"})
		},
		func(pid int) {
			stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			if err != nil {
				need.Missing(t, "Linux")
			}
			parent, _ := strconv.Atoi(strings.Fields(string(stat))[3])
			host, _ := os.FindProcess(parent)
			_ = host.Kill()
		},
	} {
		pid := b.pid()
		await, _ := a.Begin("wait", object{"key": "never"})
		d.awaitReceived(round+1, "never")
		die(pid)
		if reply := await(); !strings.Contains(reply.Text(), "the call may have run") || strings.Contains(reply.Text(), "crashing as asked") {
			t.Errorf("round %d: %s", round, reply)
		}
		wait.Until(t, "the old copy to end", func() bool { return !alive(pid) })
		if next := a.pid(); next != b.pid() {
			t.Errorf("round %d left two copies", round)
		}
	}
}

func rootsIn(folder *atomic.Value) peer.Handler {
	return func(context.Context, peer.Message) (any, error) {
		return object{"roots": []object{{"uri": "file://" + filepath.ToSlash(folder.Load().(string))}}}, nil
	}
}

func (d desk) openWithRoots(project, revision string) (*window, *atomic.Value) {
	var folder atomic.Value
	folder.Store(d.folder(project))
	return d.start(project).can("roots", rootsIn(&folder)).greet(revision), &folder
}

func TestAServerThatAsksForRootsServesOnlyTheSameRoots(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{handshake, modern} {
		t.Run(revision, func(t *testing.T) {
			d := newDesk(t, mock.Script{AskRoots: true}, shareAll)
			check := func(w *window, project string) int {
				t.Helper()
				var roots string
				wait.Until(t, "the server to take in its roots", func() bool {
					roots = w.call("roots", object{}).Text()
					return roots != ""
				})
				if !strings.Contains(roots, project) {
					t.Errorf("the window in %s works with %s", project, roots)
				}
				return w.pid()
			}
			shop, _ := d.openWithRoots("shop", revision)
			first := check(shop, "shop")
			pids := map[int]bool{first: true}
			for _, project := range []string{"blog", "shop", "blog"} {
				w, _ := d.openWithRoots(project, revision)
				pids[check(w, project)] = true
			}
			if len(pids) != 2 {
				t.Errorf("two projects have %d copies", len(pids))
			}
			if revision == handshake {
				wider, folder := d.openWithRoots("shop", revision)
				check(wider, "shop")
				folder.Store(d.folder("docs"))
				wider.Notify("notifications/roots/list_changed", nil)
				check(wider, "docs")
			}
			if check(shop, "shop") != first {
				t.Error("the first window lost its copy")
			}
		})
	}
}

func TestTheRealFilesystemServerKeepsEachWindowToItsRoots(t *testing.T) {
	d := newDesk(t, mock.Script{}, "")
	d.Config(harness.Server("one", need.NodeProgram(t, "mcp-server-filesystem")))
	for i, project := range []string{"shop", "shop", "blog"} {
		w, _ := d.openWithRoots(project, []string{modern, handshake, modern}[i])
		wait.Until(t, "the roots of "+project, func() bool {
			return strings.HasSuffix(w.call("list_allowed_directories", object{}).Text(), project)
		})
	}
	if servers := d.awaitAll(3, ipc.ServerReady); servers[0].PID != servers[1].PID || servers[0].PID == servers[2].PID {
		t.Errorf("%+v", servers)
	}
}

func TestAServerIsGreetedAsEachKindOfClient(t *testing.T) {
	d := newDesk(t, mock.Script{Tools: mock.Tools("process"), ToolsIf: map[string][]json.RawMessage{"sampling": mock.Tools("process", "muse")}}, shareAll)
	plain := d.open("shop")
	pid := plain.pid()
	able := d.start("shop").can("sampling", nil).greet(handshake)
	able.AwaitTool("muse")
	if able.pid() == pid || slices.Contains(plain.Tools(), "muse") {
		t.Errorf("the plain client has %v", plain.Tools())
	}
}

func TestAServerThatCannotStartSaysWhyInEveryWindow(t *testing.T) {
	d := newDesk(t, mock.Script{}, shareAll+"\nmax_retries = 0")
	d.Run("tools")
	d.Mock("one", mock.Script{FailToStart: true})
	for _, project := range []string{"shop", "blog"} {
		if reply := d.open(project).call("echo", object{}); !strings.Contains(reply.Text(), "failing as asked") {
			t.Errorf("in %s: %s", project, reply)
		}
	}
}

func TestAChangeOfShareMovesRunningWindows(t *testing.T) {
	d := newDesk(t, mock.Script{OnProbe: "ignore"}, "")
	a, b := d.start("shop").greet(modern), d.open("blog")
	for _, share := range []string{"none", "all", "project"} {
		d.Config(d.Mock("one", mock.Script{OnProbe: "ignore"}), fmt.Sprintf("share = %q", share))
		wait.Until(t, "the windows to follow "+share, func() bool { return a.pid() == b.pid() == (share == "all") })
	}
}
