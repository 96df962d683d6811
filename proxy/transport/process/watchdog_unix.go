//go:build unix

package process

import (
	"fmt"
	"io"
	"log/slog"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
)

// A killed spine can clean up nothing, so a watchdog waits on a pipe that only
// spine holds. Each line gives the groups that are alive. It is a shell only
// because a second spine would idle at twenty times the memory; it is given
// nothing from the config.
const watchdogScript = `trap '' HUP INT TERM
while read -r line; do groups=$line; done
[ -n "$groups" ] || exit 0
[ $# -gt 1 ] && "$@" $groups
for group in $groups; do kill -s KILL -- "-$group"; done`

type watcher struct {
	mu     sync.Mutex
	reaper []string
	pipe   io.Writer
	groups []string
}

var watchdog watcher

// ReapWith names the command that passes its further arguments to Reap. Without
// one, a killed spine takes only its children's process groups with it.
func ReapWith(command ...string) {
	watchdog.mu.Lock()
	defer watchdog.mu.Unlock()
	watchdog.reaper = command
}

// Reap kills the trees of a spine that has died: args holds its mark, then its groups.
func Reap(args []string) {
	t := tree{mark: args[0] + "."}
	for _, arg := range args[1:] {
		if group, _ := strconv.Atoi(arg); group > 1 {
			t.groups = append(t.groups, group)
		}
	}
	t.kill()
}

func (w *watcher) start() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pipe != nil {
		return
	}
	command := exec.Command("/bin/sh", slices.Concat([]string{"-c", watchdogScript, "watchdog"}, w.reaper, []string{ownMark()})...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	pipe, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	w.pipe = pipe
	if err != nil {
		w.pipe = io.Discard
		slog.Warn("no watchdog: if spine is killed, its servers may live on", "error", err)
	}
}

func (w *watcher) watch(group int, alive bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.pipe == nil {
		return
	}
	name := strconv.Itoa(group)
	w.groups = slices.DeleteFunc(w.groups, func(g string) bool { return g == name })
	if alive {
		w.groups = append(w.groups, name)
	}
	fmt.Fprintln(w.pipe, strings.Join(w.groups, " "))
}
