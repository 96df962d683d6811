//go:build unix

package process

import (
	"bytes"
	"crypto/rand"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// markVariable is inherited by a whole tree, and so gives away the processes
// that leave its group, as browsers and daemons do.
const markVariable = "MCP_PROCESS_TREE"

// pollInterval is how often a tree that is stopping is looked at.
const pollInterval = 25 * time.Millisecond

// tree is a process group, what carries its mark, and the descendants of both.
type tree struct {
	group       int
	session     int
	mark        string
	began       int64 // when its first process did, or 0
	daemonsLive bool  // what has left the session is no member any more
	known       []int // members that were seen while their parents still lived
	watchdog    watchdog
}

func prepare(path string, args []string) (*exec.Cmd, error) {
	command := exec.Command(path, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command, nil
}

func startTree(command *exec.Cmd, child *Child) (*tree, error) {
	t := &tree{mark: rand.Text()}
	t.session, _ = unix.Getsid(0) // it cannot fail for oneself
	command.Env = append(command.Env, markVariable+"="+t.mark)
	t.watchdog = t.startWatchdog(child.grace, child.Stdout, child.Stderr) // afterwards it would compete with the program's start
	if err := child.start(command); err != nil {
		t.watchdog.dismiss()
		return nil, err
	}
	t.group, t.began = command.Process.Pid, inspect(command.Process.Pid).began
	t.watchdog.watch(t.group)
	return t, nil
}

func (t *tree) remember() { t.known = t.members() }

// stop ends a tree whose input is closed. The grace after SIGTERM is for all of
// it, since a launcher may exit while the server behind it is still saving.
//
// A program that stops cleanly has had its chance to end what it started. The
// daemons that it leaves are meant to live, and others may be using them.
func (t *tree) stop(exited <-chan struct{}, succeeded func() bool, grace Grace) {
	byItself := closedWithin(exited, grace.Input)
	deadline := time.Now().Add(grace.Terminate)
	t.signalGroup(syscall.SIGTERM)
	t.daemonsLive = closedWithin(exited, grace.Terminate) && (!byItself || succeeded())
	members := t.members()
	t.signalStrays(syscall.SIGTERM, members)
	for len(members) > 0 && time.Now().Before(deadline) {
		time.Sleep(pollInterval)
		members = t.members()
	}
	// A member may fork between the listing and the signal, so look again.
	for round := 0; round == 0 || round < 5 && len(members) > 0; round++ {
		t.known = append(t.known, members...)
		t.signalGroup(syscall.SIGKILL)
		t.signalStrays(syscall.SIGKILL, members)
		if len(members) > 0 {
			members = t.members()
		}
	}
	t.watchdog.dismiss()
}

// signalGroup and signalStrays ignore errors: they mean that the process has already gone.
func (t *tree) signalGroup(signal syscall.Signal) { _ = syscall.Kill(-t.group, signal) }

// signalStrays reaches the members that have left the group.
func (t *tree) signalStrays(signal syscall.Signal, members []int) {
	for _, pid := range members {
		if group, _ := syscall.Getpgid(pid); group != t.group {
			_ = syscall.Kill(pid, signal)
		}
	}
}

func (t *tree) members() []int {
	var members []int
	children := map[int][]int{}
	for _, p := range sharedListing.fresh() {
		if p.group == t.group || slices.Contains(t.known, p.pid) || t.isMarked(p) {
			members = append(members, p.pid)
		} else {
			children[p.parent] = append(children[p.parent], p.pid)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	if t.daemonsLive {
		return slices.DeleteFunc(members, t.isDaemon)
	}
	return members
}

// family returns the group that a started program leads, and its descendants.
func family(pid int) []int { return (&tree{group: pid}).members() }

func (t *tree) isDaemon(pid int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && session != t.session
}

// isMarked reads the environment only of a process that is young enough to have the mark.
func (t *tree) isMarked(p entry) bool {
	return t.mark != "" && p.began >= t.began && bytes.Contains(environOf(p.pid), []byte(markVariable+"="+t.mark))
}

// listing lets the trees that stop together share their looks at the system.
type listing struct {
	mu      sync.Mutex
	began   time.Time
	entries []entry
}

var sharedListing listing

func (l *listing) fresh() []entry {
	asked := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.began.After(asked) {
		l.began, l.entries = time.Now(), listProcesses()
	}
	return l.entries
}

// entry is one living process.
type entry struct {
	pid, parent, group int
	name               string
	began              int64 // in the system's own unit
}
