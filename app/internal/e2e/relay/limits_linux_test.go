package relay

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// capped serves with 768 MiB of memory and two minutes of processor time, and
// so without the race detector.
func capped(t *testing.T, script mock.Script, config ...string) *harness.Client {
	t.Helper()
	h := harness.NewHome(t)
	command := h.Config(append([]string{h.Mock("one", script), noRateLimits}, config...)...).Command("serve")
	command.Path = harness.Build(t, "plain/spine", ".")
	c := harness.Connect(t, command)
	for resource, limit := range map[int]uint64{unix.RLIMIT_DATA: 768 << 20, unix.RLIMIT_CPU: 120} {
		if err := unix.Prlimit(c.Process.Pid, resource, &unix.Rlimit{Cur: limit, Max: limit}, nil); err != nil {
			t.Fatal(err)
		}
	}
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
	wantIn(t, c.Await("10000 requests open"), `"id":"w10000"`)
	c.Notify("notifications/cancelled", object{"requestId": "w0"})
	wait.Until(t, "room for a request", func() bool { return !c.Do("ping", nil).Failed() })
}

func TestAMessageJustUnderTheLimitPassesUnderACap(t *testing.T) {
	t.Parallel()
	c := capped(t, mock.Script{}).Initialize("2025-11-25", object{})
	wantEqual(t, len(c.Call("fill", object{"bytes": 60 << 20}).Result) > 60<<20, true)
}

func TestParkedCallsAreLimitedUnderACap(t *testing.T) {
	t.Parallel()
	do := speaker(capped(t, mock.Script{Revision: modern}), modern)
	ask := func() harness.Reply {
		return do("tools/call", object{"name": "ask", "arguments": object{"method": "roots/list"}})
	}
	for range 256 {
		wantIn(t, ask(), "input_required")
	}
	wantIn(t, ask(), "256 calls already wait")
}
