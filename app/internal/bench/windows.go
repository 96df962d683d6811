package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	windowCount = 4
	// starts is how often a start is timed.
	starts = 5
)

// realServer is a server that needs no network, and a call to it.
type realServer struct {
	name    string
	command []string
	call    workload
}

// desk is a project with real servers, which windows reach directly or through spine.
type desk struct {
	servers []realServer
	project string
	env     []string // whose last entry marks every process
}

// newDesk returns nil if a server is not installed.
func (b *bench) newDesk() *desk {
	project := b.path("project")
	check(exec.Command("git", "init", "-q", project).Run())
	calling := func(tool string, arguments object) workload { return workload{name: tool, params: arguments} }
	d := &desk{project: project, servers: []realServer{
		{"filesystem", []string{installed("node/node_modules/.bin/mcp-server-filesystem"), project}, calling("list_directory", object{"path": project})},
		{"memory", []string{installed("node/node_modules/.bin/mcp-server-memory")}, calling("read_graph", object{})},
		{"git", []string{installed("popular/python/bin/mcp-server-git")}, calling("git_status", object{"repo_path": project})},
		{"everything", []string{installed("node/node_modules/.bin/mcp-server-everything")}, calling("echo", object{"message": "hello"})},
		{"time", []string{installed("popular/python/bin/mcp-server-time")}, calling("get_current_time", object{"timezone": "UTC"})},
	}}
	config := ""
	for _, s := range d.servers {
		if s.command[0] == "" {
			return nil
		}
		config += fmt.Sprintf("[[servers]]\nname = %q\ncommand = %q\nargs = %s\nshare = \"all\"\n", s.name, s.command[0], encode(s.command[1:]))
	}
	d.env = append(os.Environ(), "SPINE_HOME="+b.home(config), "BENCH_DESK="+project)
	check(d.command(*spineBinary, "tools").Run()) // as setup would
	return d
}

func (d *desk) command(words ...string) *exec.Cmd {
	command := exec.Command(words[0], words[1:]...)
	command.Env, command.Dir = d.env, d.project
	return command
}

// connections is what some windows have open.
type connections []*pipeClient

// connect starts each command, all at once, and returns when all have listed their tools.
func (d *desk) connect(commands ...[]string) (all connections) {
	for _, words := range commands {
		c := startPipeClient(d.command(words...), bufio.NewReaderSize(nil, 1<<20))
		c.watchdog.Reset(10 * stepTimeout)
		check(c.notify(requestOf(hello)()))
		all = append(all, c)
	}
	for _, c := range all {
		must(c.response())
		check(c.notify(append([]byte(initialized), requestOf(toolList)()...)))
	}
	for _, c := range all {
		must(c.response())
	}
	return all
}

func (all connections) close() {
	for _, c := range all {
		c.in.Close()
	}
	for _, c := range all {
		c.close()
	}
}

func (d *desk) direct(windows int) connections {
	var commands [][]string
	for _, s := range slices.Repeat(d.servers, windows) {
		commands = append(commands, s.command)
	}
	return d.connect(commands...)
}

func (d *desk) throughSpine(windows int) connections {
	return d.connect(slices.Repeat([][]string{{*spineBinary, "serve"}}, windows)...)
}

func (s realServer) use(c *pipeClient) {
	response, err := c.roundTrip(requestOf(s.call)())
	check(whole(s.call, response, err))
}

// memory is the PSS of every process that the windows have started, however far
// it has moved from them, a few seconds from now. It closes all.
func (d *desk) memory(all connections) (mib float64) {
	defer all.close()
	time.Sleep(3 * time.Second)
	files, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environ, _ := os.ReadFile(file)
		if slices.Contains(strings.Split(string(environ), "\x00"), d.env[len(d.env)-1]) {
			mib += memoryOf(must(strconv.Atoi(filepath.Base(filepath.Dir(file)))), "Pss")
		}
	}
	return mib
}

func (d *desk) idle() []float64 {
	return []float64{d.memory(d.direct(windowCount)), d.memory(d.throughSpine(windowCount))}
}

func (d *desk) inUse() []float64 {
	one := d.direct(1)
	for i, s := range d.servers {
		s.use(one[i])
	}
	direct := d.memory(one)
	windows := d.throughSpine(windowCount)
	for _, c := range windows {
		for _, s := range d.servers {
			s.use(c)
		}
	}
	return []float64{direct, d.memory(windows)}
}

// timeInTurn gives the median seconds of each step. What a step opens is closed after its time is taken.
func timeInTurn(steps ...func() (began time.Time, opened connections)) (medians []float64) {
	seconds := make([][]float64, len(steps))
	for range starts {
		for i, step := range steps {
			began, opened := step()
			seconds[i] = append(seconds[i], time.Since(began).Seconds())
			opened.close()
		}
	}
	for _, samples := range seconds {
		medians = append(medians, median(samples))
	}
	return medians
}

func (d *desk) firstList() []float64 {
	return timeInTurn(
		func() (time.Time, connections) { return time.Now(), d.direct(windowCount) },
		func() (time.Time, connections) { return time.Now(), d.throughSpine(windowCount) },
	)
}

func (d *desk) firstCall(s realServer) []float64 {
	return timeInTurn(func() (time.Time, connections) {
		began, own := time.Now(), d.connect(s.command)
		s.use(own[0])
		return began, own
	}, func() (time.Time, connections) {
		windows := d.throughSpine(windowCount)
		time.Sleep(300 * time.Millisecond) // no model calls sooner
		began := time.Now()
		s.use(windows[0])
		return began, windows
	})
}

// sharedCall times a server that answers at once, while three more windows are attached to it.
func (b *bench) sharedCall() []float64 {
	small, _, _, _, _ := b.inputs.targets()
	folder := serverFolder(b.path("shared"), nil, small)
	shared := b.spine("spine", b.server("bench", folder)+"share = \"all\"\n")
	for range windowCount - 1 {
		c := must(shared.connect())
		defer c.close()
		must(c.roundTrip(requestOf(small)()))
	}
	return latency([]subject{b.onStdio(folder)[1], shared}, small)
}

// windows compares four windows behind spine with direct connections.
func (b *bench) windows() {
	d := b.newDesk()
	if d == nil {
		return
	}
	t := newTable("Four windows, five real servers", []subject{{name: "Direct"}, {name: "spine"}}, 0, 1, "Ratio", "Target")
	for _, row := range []struct {
		title   string
		measure func() []float64
		format  func(float64) string
		limit   float64
	}{
		{"Idle, PSS", d.idle, mebibytes, 0.1},
		{"All in use, PSS; direct is one window", d.inUse, mebibytes, 1.4},
		{"Start to the first list", d.firstList, duration, 0.1},
		{"64 B to a shared server; direct is the byte relay", b.sharedCall, duration, 2},
	} {
		if wanted(row.title) {
			values := row.measure()
			t.row(row.title, values, row.format, decimal(t.ratio(values)), atMost(t.ratio(values), row.limit))
		}
	}
	for _, s := range d.servers {
		if title := "First call to " + s.name + ", with its start"; wanted(title) {
			values := d.firstCall(s)
			added := (values[1] - values[0]) * 1000
			t.row(title, values, duration, fmt.Sprintf("%+.0f ms", added), atMost(added, 20))
		}
	}
	t.end()
}
