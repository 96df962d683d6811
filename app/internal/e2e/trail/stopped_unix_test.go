//go:build linux || darwin

package trail

import (
	"database/sql"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func TestAProxyThatIsStoppedWhileItWritesHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	ps := need.Program(t, "ps")
	h := harness.NewHome(t)
	h.Config(noRateLimits, h.Mock("work", mock.Script{Tools: mock.Tools("create_item")}))
	busy, other := h.Serve(), h.Serve()
	var done atomic.Bool
	var calling sync.WaitGroup
	for range 4 {
		calling.Go(func() {
			for !done.Load() {
				busy.Call("create_item", nil)
			}
		})
	}
	finish := func() {
		done.Store(true)
		_ = busy.Process.Signal(syscall.SIGCONT)
		calling.Wait()
	}
	defer finish()
	stopped := func() bool {
		state, _ := exec.Command(ps, "-o", "state=", "-p", strconv.Itoa(busy.Process.Pid)).Output()
		return strings.HasPrefix(string(state), "T")
	}
	db, err := sql.Open("sqlite", filepath.Join(h.Dir, "state", "spine.db"))
	must(t, err)
	defer db.Close()

	for range 3 {
		wait.Until(t, "a stop inside a transaction", func() bool {
			must(t, busy.Process.Signal(syscall.SIGSTOP))
			wait.Until(t, "the stop", stopped)
			_, locked := db.Exec("BEGIN IMMEDIATE; ROLLBACK")
			if locked == nil {
				must(t, busy.Process.Signal(syscall.SIGCONT))
			}
			return locked != nil
		})
		if reply := other.Call("create_item", harness.Object{"by": "the-other"}); reply.Failed() {
			t.Fatal(reply)
		}
	}
	finish()
	var recorded int
	must(t, h.DB().QueryRow("SELECT count(*) FROM events WHERE outcome = 'forwarded' AND arguments LIKE '%the-other%'").Scan(&recorded))
	if recorded != 3 {
		t.Errorf("%d of 3 writes are in the trail", recorded)
	}
	succeed(t, h, "audit", "--verify")
}
