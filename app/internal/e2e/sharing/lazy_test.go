package sharing

import (
	"database/sql"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"spine/app/internal/mock"
	"spine/ipc"
)

func TestACachedServerStartsAtItsFirstCallAndStays(t *testing.T) {
	d := newDesk(t, mock.Script{}, "idle_seconds = 0.01")
	d.Run("tools")
	w := d.open("shop")
	if !slices.Contains(w.Tools(), "echo") {
		t.Error("the cached list is not served")
	}
	if resting := d.awaitAll(1, ipc.ServerIdle)[0]; d.starts() != 1 || resting.Memory != 0 {
		t.Errorf("%d starts before any call: %+v", d.starts(), resting)
	}
	pid := w.pid()
	if running := d.awaitAll(1, ipc.ServerReady)[0]; running.PID != pid || running.Memory == 0 || running.Share != "" {
		t.Errorf("the status of %d: %+v", pid, running)
	}
	d.Run("verify") // which takes longer than idle_seconds
	if w.pid() != pid {
		t.Error("it did not stay")
	}
}

func TestAServerThatIsOfUseJustByRunningStartsAtOnce(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		script   mock.Script
		settings string
	}{
		"it is not lazy": {settings: "lazy = false"},
		"it listens":     {script: mock.Script{Listen: true}},
		"it notifies":    {script: mock.Script{Announce: "notifications/doorbell"}},
		"it has no tool": {script: mock.Script{Tools: mock.Tools()}},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, test.script, test.settings)
			d.Run("tools")
			w := d.open("shop")
			d.awaitAll(1, ipc.ServerReady)
			if test.script.Announce != "" {
				w.Await(test.script.Announce)
			}
		})
	}
}

func TestStaleListsAreRefreshedOnceForAllWindows(t *testing.T) {
	d := newDesk(t, mock.Script{Tools: mock.Tools("old")}, "")
	d.Run("tools")
	gate := d.folder("gate") + "/open"
	d.Mock("one", mock.Script{Tools: mock.Tools("new"), Gate: gate})
	var windows []*window
	for range 4 {
		w := d.open("shop")
		if tools := w.Tools(); !slices.Contains(tools, "old") {
			t.Errorf("the first list is not the cached one: %v", tools)
		}
		windows = append(windows, w)
	}
	d.Write(gate, "")
	for _, w := range windows {
		w.Await("tools/list_changed")
		w.AwaitTool("new")
	}
	d.awaitAll(4, ipc.ServerIdle)
	if d.starts() != 2 {
		t.Errorf("%d starts", d.starts())
	}
}

func TestOldListsAreRefreshedAsAWindowOpens(t *testing.T) {
	d := newDesk(t, mock.Script{}, "")
	d.Run("tools")
	db, err := sql.Open("sqlite", filepath.Join(d.Dir, "state", "spine.db"))
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const age = `UPDATE kv SET value = CAST(json_set(CAST(value AS TEXT), '$.Listed', ?) AS BLOB) WHERE key LIKE '%/listed'`
	if _, err := db.Exec(age, time.Now().Add(-11*time.Minute).Format(time.RFC3339)); err != nil {
		t.Fatal(err)
	}
	d.open("shop").Tools()
	d.awaitReceived(2, "tools/list")
	d.awaitAll(1, ipc.ServerIdle)
}

func TestOnlyTheFirstListOfResourcesComesFromTheCache(t *testing.T) {
	d := newDesk(t, mock.Script{Resources: map[string]string{"note://a": "A"}}, "")
	first := d.open("shop")
	first.Do("resources/list", nil)
	first.Close()
	w := d.open("shop")
	for starts := 1; starts <= 2; starts++ {
		if listed := w.Do("resources/list", nil); !strings.Contains(listed.String(), "note://a") || d.starts() != starts {
			t.Errorf("%d starts, not %d, for %s", d.starts(), starts, listed)
		}
		d.awaitAll(1, ipc.ServerIdle)
	}
}

func TestAKnownServerIsListedAtOnceInANewProject(t *testing.T) {
	d := newDesk(t, mock.Script{}, "")
	gate := d.Write("gate", "")
	d.Config(d.Mock("one", mock.Script{Gate: gate}, "${PROJECT}"), "profile = 'git'")
	d.open("shop").AwaitTool("echo")
	if err := os.Remove(gate); err != nil {
		t.Fatal(err)
	}
	if tools := d.open("blog").Tools(); !slices.Contains(tools, "echo") {
		t.Errorf("the first list is %v", tools)
	}
}
