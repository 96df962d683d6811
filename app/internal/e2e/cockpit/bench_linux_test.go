package cockpit

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/configs"
	"spine/store"
	"spine/store/changes"
	"spine/store/event"
	"spine/testdata/wait"
)

// watched is a cockpit on a pty of 160×48, whose output is seen the moment that it is written.
type watched struct {
	b       *testing.B
	pty     *os.File
	process *os.Process
	mu      sync.Mutex
	screen  *vt.Emulator
	drawn   chan struct{}
}

func watch(b *testing.B, home *harness.Home) *watched {
	command := home.Command()
	command.Env = append(command.Env, "TERM=xterm-256color", "COLORTERM=truecolor")
	file, err := pty.StartWithSize(command, &pty.Winsize{Cols: 160, Rows: 48})
	if err != nil {
		b.Fatal(err)
	}
	w := &watched{b: b, pty: file, process: command.Process, screen: vt.NewEmulator(160, 48), drawn: make(chan struct{}, 1)}
	go func() { _, _ = io.Copy(file, w.screen) }()
	go func() { _, _ = io.Copy(w, file) }()
	b.Cleanup(func() { _ = command.Process.Kill(); _ = command.Wait(); file.Close() })
	return w
}

func (w *watched) Write(data []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	select {
	case w.drawn <- struct{}{}:
	default:
	}
	return w.screen.Write(data)
}

func (w *watched) await(text string) {
	for {
		w.mu.Lock()
		screen := w.screen.String()
		w.mu.Unlock()
		if strings.Contains(screen, text) {
			return
		}
		select {
		case <-w.drawn:
		case <-time.After(wait.Patience):
			w.b.Fatalf("%q is not on:\n%s", text, screen)
		}
	}
}

func (w *watched) press(keys, until string) time.Duration {
	start := time.Now()
	_, _ = w.pty.WriteString(keys)
	w.await(until)
	return time.Since(start)
}

// settle waits for the work that an earlier step has left.
func (w *watched) settle() {
	for last := time.Duration(0); ; time.Sleep(100 * time.Millisecond) {
		cpu, _ := usage(w.process.Pid)
		if cpu-last < 2*time.Millisecond {
			return
		}
		last = cpu
	}
}

// usage returns the CPU time of a process so far, and its resident memory in MiB.
func usage(pid int) (cpu time.Duration, memory float64) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
	for _, thread := range threads {
		var nanoseconds int64
		_, _ = fmt.Sscan(harness.Content(thread), &nanoseconds)
		cpu += time.Duration(nanoseconds)
	}
	pages, _ := strconv.Atoi(strings.Fields(harness.Content(fmt.Sprintf("/proc/%d/statm", pid)))[1])
	return cpu, float64(pages*os.Getpagesize()) / (1 << 20)
}

func report(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-p50-ms")
	if len(times) >= 20 {
		b.ReportMetric(times[len(times)*95/100].Seconds()*1000, name+"-p95-ms")
	}
}

func unlimited(b *testing.B) *harness.Home {
	home := harness.NewHome(b)
	return home.Config("[security]\nglobal_rate_limit = 0\nper_tool_rate_limit = 0", home.Mock("box", mock.Script{}))
}

// seedChanges lists 100,000 changes, of which the latest has a diff.
func seedChanges(b *testing.B, home *harness.Home) {
	change := changes.Change{Time: time.Now(), Project: "/work/project0", Session: "0", Client: "claude-ai", Server: "server0", Tool: "write_file"}
	for range 4 { // each batch fits the store's queue, which Close writes
		kept := changes.Open(configs.Default().Changes)
		for i := range 25_000 {
			change.Paths = []string{fmt.Sprintf("/work/project0/file%d.go", i%250)}
			kept.Record(change)
		}
		kept.Close()
	}
	kept := changes.Open(configs.Default().Changes)
	defer kept.Close()
	change.Paths = nil
	pending, err := kept.Begin(change, []string{home.Write("a.go", "the first\n")})
	home.Write("a.go", "the latest\n")
	if err != nil || pending.Finish() != nil || pending.ID <= 100_000 {
		b.Fatal(err, pending)
	}
}

func BenchmarkMillionRows(b *testing.B) {
	home := unlimited(b)
	b.Setenv("SPINE_HOME", home.Dir)
	trail, err := store.Open(configs.Default())
	if err != nil {
		b.Fatal(err)
	}
	const rows = 1_000_000
	for i, now := 0, time.Now(); i < rows; i++ {
		e := event.Event{Time: now.Add(time.Duration(i-rows) * time.Second), Type: event.ToolCall, Call: strconv.Itoa(i), Session: strconv.Itoa(i / 500),
			Project: fmt.Sprint("/work/project", i/500%9), Effect: []string{"read", "read", "write"}[i%3],
			Client: "claude-ai", Server: fmt.Sprint("server", i%7), Tool: fmt.Sprint("tool", i%40), Outcome: event.OutcomeOK, Duration: time.Millisecond, Tokens: 200,
			Arguments: fmt.Sprintf(`{"path":"/work/file%d.go"}`, i), Result: strings.Repeat("an ordinary result ", 8)}
		if i%1000 > 0 {
			trail.Append(e)
		} else if err := trail.Commit(e); err != nil {
			b.Fatal(err)
		}
	}
	if err := errors.Join(trail.Index(b.Context()), trail.Close()); err != nil { // proxies index between calls
		b.Fatal(err)
	}
	seedChanges(b, home)
	times := map[string][]time.Duration{}
	harness.Binary(b)
	for range 7 {
		start := time.Now()
		w := watch(b, home)
		w.await("[1 Overview]")
		times["first-frame"] = append(times["first-frame"], time.Since(start))
		w.await("file999999")
		w.await("no limit")
		times["overview"] = append(times["overview"], time.Since(start))
		for _, step := range [][3]string{
			{"calls", "2", "1 of 200"},
			{"filter", "/server:server3 tool:tool17\r", "tool:tool17 (200"},
			{"budget", "6", "1 of 7"},
			{"changes", "8", "+ the latest"},
			{"changes-path", "/file77.go\r", "file77.go (the newest 200"},
			{"changes-no-match", "/\x15absent\r", "Nothing matches absent"},
			{"servers", "5", "○ stopped"},
			{"palette", ":", "Every action"},
			{"", "go to calls\r", "[2 Calls]"},
			{"completion", "/\x15project:", "project7"},
			{"new-keys", "project3 since:7d -effect:read\r", "effect:read (200"},
			{"no-match", "/\x15guard:jail\r", "Nothing matches guard:jail"},
			{"", "/\x15\r1", "[1 Overview]"},
			{"projects", "P", "/work/project8"},
			{"narrowed", "project8\r", "file998999"},
			{"narrowed-calls", "2", "1 of 200"},
			{"run-again", "R", "Run again"},
		} {
			w.settle()
			before, _ := usage(w.process.Pid)
			began := time.Now()
			took := w.press(step[1], step[2])
			after, _ := usage(w.process.Pid)
			if name := step[0]; name != "" {
				times[name], times[name+"-cpu"] = append(times[name], took), append(times[name+"-cpu"], after-before)
			}
			if step[0] == "budget" {
				w.await("server0/tool")
				times["budget-tools"] = append(times["budget-tools"], time.Since(began))
			}
		}
		_ = w.process.Kill()
	}
	for name, list := range times {
		report(b, name, list)
	}
}

func BenchmarkEventOnScreen(b *testing.B) {
	home := unlimited(b)
	client, w := home.Serve(), watch(b, home)
	w.await("1 proxy")
	w.press("2", "[2 Calls]")
	client.Call("echo", harness.Object{})
	var times []time.Duration
	for i := range 60 {
		time.Sleep(time.Duration(i%17) * 3 * time.Millisecond)
		word, start := fmt.Sprintf("word-%d-", i), time.Now()
		client.Call("echo", harness.Object{"word": word})
		w.await(word)
		times = append(times, time.Since(start))
	}
	report(b, "event", times)
}

// flood makes calls at this rate a second, and counts them, until it is stopped.
func flood(client *harness.Client, rate int) (calls *atomic.Int64, stop func()) {
	var done atomic.Bool
	var callers sync.WaitGroup
	calls, start := new(atomic.Int64), time.Now()
	for range 16 {
		callers.Go(func() {
			for !done.Load() {
				time.Sleep(time.Until(start.Add(time.Duration(calls.Add(1)) * time.Second / time.Duration(rate))))
				client.Call("fill", harness.Object{"bytes": 1024})
			}
		})
	}
	return calls, func() { done.Store(true); callers.Wait() }
}

func BenchmarkFlood(b *testing.B) {
	home := unlimited(b)
	client, w := home.Serve(), watch(b, home)
	w.await("1 proxy")
	start := time.Now()
	calls, stop := flood(client, 5000)
	defer stop()
	var times []time.Duration
	for _, seconds := range []time.Duration{10, 30} {
		for time.Since(start) < seconds*time.Second {
			for _, step := range [][2]string{{"2", "[2 Calls]"}, {"j", "follows the newest"}, {"g", "● live"}, {"1", "[1 Overview]"}} {
				time.Sleep(100 * time.Millisecond)
				times = append(times, w.press(step[0], step[1]))
			}
		}
		_, memory := usage(w.process.Pid)
		b.ReportMetric(memory, fmt.Sprintf("MiB-at-%ds", seconds))
	}
	cpu, _ := usage(w.process.Pid)
	b.ReportMetric(100*cpu.Seconds()/time.Since(start).Seconds(), "%-of-a-core")
	b.ReportMetric(float64(calls.Load())/time.Since(start).Seconds(), "calls/s")
	report(b, "key", times)
}

func BenchmarkIdle(b *testing.B) {
	home := unlimited(b)
	client, w := home.Serve(), watch(b, home)
	w.await("1 proxy")
	client.Call("echo", harness.Object{})
	time.Sleep(3 * time.Second)
	before, _ := usage(w.process.Pid)
	time.Sleep(10 * time.Second)
	after, memory := usage(w.process.Pid)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(100*(after-before).Seconds()/10, "%-of-a-core")
	b.ReportMetric(memory, "MiB")
}

// BenchmarkStoppedCockpit times calls with no cockpit, with one that has just been stopped, and once it is dropped.
func BenchmarkStoppedCockpit(b *testing.B) {
	home := unlimited(b)
	client := home.Serve()
	measure := func(name string) {
		var times []time.Duration
		for end := time.Now().Add(2 * time.Second); time.Now().Before(end); {
			start := time.Now()
			client.Call("fill", harness.Object{"bytes": 64})
			times = append(times, time.Since(start))
		}
		report(b, name, times)
	}
	measure("alone")
	w := watch(b, home)
	w.await("1 proxy")
	_ = w.process.Signal(syscall.SIGSTOP)
	measure("stopped")
	time.Sleep(2 * time.Second)
	measure("dropped")
	_ = w.process.Signal(syscall.SIGCONT)
	client.Call("echo", harness.Object{"word": "back-again"})
	w.await("back-again")
}
