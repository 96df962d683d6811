//go:build unix

package process

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A killed spine can clean up nothing, so each tree has a watchdog that waits on
// a pipe which only spine holds. The last line gives the tree's group, or is empty
// once that has gone. It is a shell only because a second spine would idle at
// twenty times the memory; it is given nothing from the config.
const watchdogScript = `trap '' HUP INT TERM
while read -r line; do group=$line; done
[ -n "$group" ] || exit 0
[ $# -gt 4 ] && "$@" "$group" && exit 0
kill -s KILL -- "-$group"`

// watchdog is the pipe to one; nil if it could not be started.
type watchdog struct{ pipe io.WriteCloser }

var reaper atomic.Pointer[[]string]

// ReapWith names the command that passes its further arguments to Reap. Without
// one, a killed spine's children lose their process groups at once.
func ReapWith(command ...string) { reaper.Store(&command) }

// startWatchdog also hands over the reading ends of the child's output. A child
// that logs while it saves its work would otherwise die of a broken pipe.
func (t *tree) startWatchdog(grace Grace, outputs ...*os.File) watchdog {
	args := []string{"-c", watchdogScript, "watchdog"}
	if command := reaper.Load(); command != nil {
		args = append(args, *command...)
	}
	command := exec.Command("/bin/sh", append(args, t.mark, grace.Input.String(), grace.Terminate.String(), strconv.Itoa(t.session))...)
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	for _, output := range outputs {
		twin := duplicate(output)
		defer twin.Close()
		command.ExtraFiles = append(command.ExtraFiles, twin)
	}
	pipe, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		slog.Warn("no watchdog: if spine is killed, a server may live on", "error", err)
		return watchdog{}
	}
	go func() { _ = command.Wait() }()
	return watchdog{pipe}
}

// duplicate returns a copy of file, or nil. Passing file itself to a child would make it block.
func duplicate(file *os.File) (twin *os.File) {
	raw, err := file.SyscallConn()
	if err != nil {
		return nil
	}
	_ = raw.Control(func(fd uintptr) {
		if copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 0); err == nil {
			twin = os.NewFile(uintptr(copied), file.Name())
		}
	})
	return twin
}

func (w watchdog) watch(group int) {
	if w.pipe != nil {
		fmt.Fprintln(w.pipe, group)
	}
}

func (w watchdog) dismiss() {
	if w.pipe != nil {
		fmt.Fprintln(w.pipe)
		w.pipe.Close()
	}
}

// Reap stops the tree of a spine that has died, as Stop would have. args holds
// its mark, its two graces, its session and its group, and descriptors 3 and 4 its output.
func Reap(args []string) error {
	input, inputErr := time.ParseDuration(args[1])
	terminate, terminateErr := time.ParseDuration(args[2])
	session, _ := strconv.Atoi(args[3])
	group, _ := strconv.Atoi(args[4])
	if inputErr != nil || terminateErr != nil || args[0] == "" || group <= 1 {
		return fmt.Errorf("reap cannot read %q", args)
	}
	for _, fd := range []uintptr{3, 4} {
		go func() { _, _ = io.Copy(io.Discard, os.NewFile(fd, "output")) }()
	}
	t := &tree{mark: args[0], group: group, session: session}
	t.remember()
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		for slices.ContainsFunc(sharedListing.fresh(), func(p entry) bool { return p.pid == group }) {
			time.Sleep(pollInterval)
		}
	}()
	// Only its parent could learn how the program ended.
	t.stop(exited, func() bool { return true }, Grace{input, terminate})
	return nil
}
