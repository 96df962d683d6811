package relay

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// cappedCommand is without the race detector, whose memory would pass the limit.
func cappedCommand(t *testing.T, script mock.Script) *exec.Cmd {
	h := harness.NewHome(t)
	command := h.Config(h.Mock("one", script), noRateLimits).Command("serve")
	command.Path = harness.Build(t, "plain/spine", ".")
	return command
}

// limit leaves a process 768 MiB of memory and two minutes of processor time.
func limit(t *testing.T, pid int) {
	for resource, limit := range map[int]uint64{unix.RLIMIT_DATA: 768 << 20, unix.RLIMIT_CPU: 120} {
		if err := unix.Prlimit(pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			t.Fatal(err)
		}
	}
}

func capped(t *testing.T, script mock.Script) *harness.Client {
	c := harness.Connect(t, cappedCommand(t, script))
	limit(t, c.Process.Pid)
	return c
}

func TestInputPastEachLimitIsRefusedUnderACap(t *testing.T) {
	t.Parallel()
	c := capped(t, mock.Script{}).Initialize("2025-11-25", object{})
	// In pieces, since the race detector makes a large string slow to build.
	input, err := os.OpenFile(fmt.Sprintf("/proc/%d/fd/0", c.Process.Pid), os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer input.Close()
	for _, line := range []struct {
		head, unit, tail, says string
		millions               int
	}{
		{"", "x", "", "max_message_size", 300},
		{"", `{"a":`, "", "deeper than 1000", 10},
		{"[", "1,", "1]", "at most 1000", 20},
	} {
		piece := strings.Repeat(line.unit, 1<<20)
		for _, text := range slices.Concat([]string{line.head}, slices.Repeat([]string{piece}, line.millions), []string{line.tail + "\n"}) {
			if _, err := input.WriteString(text); err != nil {
				t.Fatal(err)
			}
		}
		c.Await(line.says)
	}
	for i := range 10_001 {
		c.WriteLine(fmt.Sprintf(`{"jsonrpc":"2.0","id":"w%d","method":"tools/call","params":{"name":"wait"}}`, i))
	}
	harness.WantIn(t, c.Await("10000 requests open"), `"id":"w10000"`)
	c.Notify("notifications/cancelled", object{"requestId": "w0"})
	wait.Until(t, "room for a request", func() bool { return !c.Do("ping", nil).Failed() })
}

func TestAMessageJustUnderTheLimitPassesUnderACap(t *testing.T) {
	t.Parallel()
	// Counted and not parsed, which takes the race detector half a minute.
	command := cappedCommand(t, mock.Script{})
	in, _ := command.StdinPipe()
	out, _ := command.StdoutPipe()
	begin(t, command)
	limit(t, command.Process.Pid)
	fmt.Fprintln(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`)
	fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fill","arguments":{"bytes":%d}}}`+"\n", 60<<20)
	_, err := io.CopyN(io.Discard, out, 60<<20)
	in.Close()
	rest, _ := io.ReadAll(out)
	if err := errors.Join(err, command.Wait()); err != nil || !strings.HasSuffix(string(rest), "}\n") {
		t.Errorf("the answer ends with %q: %v", rest, err)
	}
}

func TestParkedCallsAreLimitedUnderACap(t *testing.T) {
	t.Parallel()
	do := speaker(capped(t, mock.Script{Revision: modern}), modern)
	ask := func() harness.Reply {
		return do("tools/call", object{"name": "ask", "arguments": object{"method": "roots/list"}})
	}
	for range 256 {
		harness.WantIn(t, ask(), "input_required")
	}
	harness.WantIn(t, ask(), "256 calls already wait")
}
