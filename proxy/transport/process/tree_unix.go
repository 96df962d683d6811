//go:build unix

package process

import (
	"crypto/rand"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// markVariable is inherited by a whole tree, and so gives away the processes
// that leave its group, as browsers and daemons do.
const markVariable = "MCP_PROCESS_TREE"

var (
	ownMark   = sync.OnceValue(rand.Text) // begins the mark of each tree of this spine
	treeCount atomic.Int64
)

// tree is a process group, what carries its mark, and the descendants of both.
type tree struct {
	groups []int
	mark   string
	known  []int // members that were seen while their parents still lived
}

func prepare(path string, args []string) (*exec.Cmd, error) {
	command := exec.Command(path, args...)
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return command, nil
}

func startTree(command *exec.Cmd) (*tree, error) {
	t := &tree{mark: ownMark() + "." + strconv.FormatInt(treeCount.Add(1), 10) + "."}
	command.Env = append(command.Env, markVariable+"="+t.mark)
	watchdog.start()
	if err := command.Start(); err != nil {
		return nil, err
	}
	t.groups = []int{command.Process.Pid}
	watchdog.watch(command.Process.Pid, true)
	return t, nil
}

func (t *tree) remember()  { t.known = t.members() }
func (t *tree) terminate() { t.signal(syscall.SIGTERM, t.known) }

func (t *tree) kill() {
	// A member may fork between the listing and the signal, so look again.
	for range 5 {
		members := t.members()
		t.signal(syscall.SIGKILL, members)
		if !slices.ContainsFunc(members, func(pid int) bool { return !slices.Contains(t.known, pid) }) {
			break
		}
		t.known = append(t.known, members...)
	}
	for _, group := range t.groups {
		watchdog.watch(group, false)
	}
}

// signal ignores errors: they mean that the process has already gone.
func (t *tree) signal(signal syscall.Signal, members []int) {
	for _, group := range t.groups {
		_ = syscall.Kill(-group, signal)
	}
	for _, pid := range members {
		if group, _ := syscall.Getpgid(pid); !slices.Contains(t.groups, group) {
			_ = syscall.Kill(pid, signal)
		}
	}
}

func (t *tree) members() []int {
	var members []int
	children := map[int][]int{}
	for _, p := range sharedListing.fresh() {
		if slices.Contains(t.groups, p.group) || strings.HasPrefix(p.mark, t.mark) || slices.Contains(t.known, p.pid) {
			members = append(members, p.pid)
		} else {
			children[p.parent] = append(children[p.parent], p.pid)
		}
	}
	for i := 0; i < len(members); i++ {
		members = append(members, children[members[i]]...)
	}
	return members
}

// entry is one living process.
type entry struct {
	pid, parent, group int
	mark               string
}

// markIn finds the mark in a block of NUL-separated variables.
func markIn(environ []byte) string {
	for variable := range strings.SplitSeq(string(environ), "\x00") {
		if mark, ok := strings.CutPrefix(variable, markVariable+"="); ok {
			return mark
		}
	}
	return ""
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
