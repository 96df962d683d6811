//go:build unix

package relay

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func awaitGone(t *testing.T, pids ...string) {
	t.Helper()
	ps := need.Program(t, "ps")
	for _, pid := range pids {
		wait.Until(t, "process "+pid+" to end", func() bool {
			state, _ := exec.Command(ps, "-o", "stat=", "-p", pid).Output()
			return pid != "" && (len(state) == 0 || strings.Contains(string(state), "Z"))
		})
	}
}

// tree makes a stubborn server start a child, and another that leaves its session.
func tree(c *harness.Client) []string {
	return []string{processOf(c, "process").Get("pid").Raw, c.Call("spawn", nil).Text(), c.Call("spawn", object{"detach": true}).Text()}
}

func TestNoProcessOutlivesSpine(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{0, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGKILL} {
		t.Run(fmt.Sprint(signal), func(t *testing.T) {
			t.Parallel()
			h, c := withMock(t, mock.Script{IgnoreShutdown: true})
			pids := tree(c)
			c.Call("echo", object{"last": "words"})
			if signal == 0 {
				c.Close()
			} else if err := c.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			c.Wait()
			awaitGone(t, pids...)
			if signal != syscall.SIGKILL {
				harness.WantIn(t, h.Run("audit", "--last", "50").Stdout, "last", "tool_response", "shutdown")
			}
			wantEqual(t, h.Run("audit", "--verify").Code, 0)
		})
	}
}

func TestAServerFinishesSavingHoweverSpineEnds(t *testing.T) {
	t.Parallel()
	for name, signals := range map[string][]syscall.Signal{
		"input ends": nil, "terminated": {syscall.SIGTERM}, "killed": {syscall.SIGKILL}, "killed while it waits": {syscall.SIGINT, syscall.SIGKILL},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := filepath.Join(t.TempDir(), "saved")
			saved := func() int { return strings.Count(harness.Content(path), "\n") }
			_, c := withMock(t, mock.Script{SaveTo: path})
			pid := processOf(c, "process").Get("pid").Raw
			for _, signal := range signals {
				_ = c.Process.Signal(signal) // on a busy machine it may be through already
				wait.Until(t, "the server to begin saving", func() bool { return saved() > 0 })
			}
			c.Close()
			awaitGone(t, pid)
			wantEqual(t, saved(), 40)
		})
	}
}

func TestAnAnswerThatCameDuringASuspensionIsDelivered(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{}, "timeout_seconds = 2")
	c.Call("echo", nil)
	server := int(processOf(c, "process").Get("pid").Int())
	await, _ := c.Begin("progress", object{"steps": 1, "every_ms": 500})
	wait.Until(t, "the call to arrive", func() bool { return len(h.Received("one", "every_ms")) > 0 })
	signalBoth := func(signal syscall.Signal) {
		if err := errors.Join(c.Process.Signal(signal), syscall.Kill(server, signal)); err != nil {
			t.Fatal(err)
		}
	}
	signalBoth(syscall.SIGSTOP)
	time.Sleep(2500 * time.Millisecond) // the suspension
	signalBoth(syscall.SIGCONT)
	wantEqual(t, await().Failed(), false)
}

func TestTheDaemonOfAServerThatStopsCleanlyLives(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(fmt.Sprint(signal), func(t *testing.T) {
			t.Parallel()
			_, c := withMock(t, mock.Script{})
			pids := tree(c)
			if err := c.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			c.Wait()
			awaitGone(t, pids[:2]...) // the child ends by the same last step that would end the daemon
			state, _ := exec.Command("ps", "-o", "stat=", "-p", pids[2]).Output()
			if !strings.ContainsAny(string(state), "SR") {
				t.Fatalf("the daemon is %q", state)
			}
			daemon, _ := strconv.Atoi(pids[2])
			if err := syscall.Kill(daemon, syscall.SIGKILL); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestACrashedServerLeavesNoChildren(t *testing.T) {
	t.Parallel()
	_, c := withMock(t, mock.Script{})
	pids := tree(c)
	c.Call("crash", nil)
	awaitGone(t, pids...)
}

func TestAFrozenServerIsReplaced(t *testing.T) {
	t.Parallel()
	h, c := withMock(t, mock.Script{}, "timeout_seconds = 2\ncircuit_breaker_threshold = 1")
	c.Tools()
	frozen := processOf(c, "process").Get("pid")
	if err := syscall.Kill(int(frozen.Int()), syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	harness.WantIn(t, c.Call("echo", object{"more than a pipe holds": strings.Repeat("x ", 1<<20)}).Text(), "timeout_seconds")
	awaitGone(t, frozen.Raw)
	awaitServer(t, h, "a restart", func(s ipc.Server) bool { return s.Restarts == 1 && s.State == ipc.ServerReady })
	wantEqual(t, c.Call("echo", nil).Failed(), false)
}

func TestAClientThatStopsReadingIsGivenUp(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	command := h.Config(h.Mock("one", mock.Script{}), "[security]\nscrub_secrets_in_responses = false").Command("serve")
	command.Path = harness.Build(t, "plain/spine", ".") // the race detector takes ten seconds over 256 MiB
	var stderr strings.Builder
	command.Stderr = &stderr
	in, _ := command.StdinPipe()
	if _, err := command.StdoutPipe(); err != nil {
		t.Fatal(err)
	}
	begin(t, command)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)
	ping := []byte(`{"jsonrpc":"2.0","id":"` + strings.Repeat("i", 8<<20) + `","method":"ping"}` + "\n") // each answer repeats the id
	for range 80 {
		if _, err := in.Write(ping); err != nil {
			break
		}
	}
	in.Close()
	harness.WantIn(t, command.Wait(), "exit status 1")
	harness.WantIn(t, stderr.String(), "not reading")
	wantEqual(t, h.Run("audit", "--verify").Code, 0)
}
