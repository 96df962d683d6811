package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func (b *bench) targets() {
	small, medium, large, crowd, write := b.inputs.targets()
	subjects := b.onStdio(serverFolder(b.path("targets"), b.tools("issue", 25), small, medium, large, crowd, write))
	t := newTable("On stdio", subjects, 1, 2, "Ratio", "Target")
	timed := func(w workload) func() []float64 { return func() []float64 { return latency(subjects, w) } }
	for _, row := range []struct {
		title   string
		measure func() []float64
		format  func(float64) string
		judge   func(value, limit float64) string
		limit   float64
	}{
		{small.title, timed(small), duration, atMost, 1.4},
		{medium.title, timed(medium), duration, atMost, 2},
		{large.title, timed(large), duration, atMost, 3},
		{write.title, timed(write), duration, atMost, 2},
		{"Calls a second, 16 callers, 1 KiB", func() []float64 { return throughput(subjects, crowd) }, number, atLeast, 0.5},
		{"Start to `initialize` answered", func() []float64 { return startUp(subjects, hello) }, duration, atMost, 2},
	} {
		if wanted(row.title) {
			values := row.measure()
			t.row(row.title, values, row.format, decimal(t.ratio(values)), row.judge(t.ratio(values), row.limit))
		}
	}
	if wanted("Idle memory") {
		private, pss := idleMemory(subjects, small)
		t.row("Idle memory, private", private, mebibytes, "", atMost(private[t.spine], 8))
		t.row("Idle memory, PSS", pss, mebibytes, "", "")
	}
	if wanted("Shutdown") {
		values := shutDown(subjects, small)
		t.row("Shutdown", values, duration, "", atMost(values[t.spine]*1000, 400))
	}
	t.end()
}

// peers compares what each proxy on stdio adds to a direct connection.
func (b *bench) peers() {
	small, medium, large, _, _ := b.inputs.targets()
	folder := serverFolder(b.path("peers"), nil, small, medium, large)
	subjects := b.onStdio(folder)
	python := installed("python-old/bin/mcp-spine")
	if python == "" {
		return
	}
	home := b.home(fmt.Sprintf("[spine]\naudit_db = %q\n[state_guard]\nenabled = false\n", b.path("python.db")) + b.server("bench", folder))
	check(appendTo(filepath.Join(home, "spine.toml"), "allowed_commands = [\"upstream\"]\n"))
	subjects = append(subjects, program("Python MCP Spine", python, "serve", "--config", filepath.Join(home, "spine.toml")))
	b.shares("Other proxies on stdio", subjects, 2, small, medium, large)
}

func appendTo(path, text string) error {
	return os.WriteFile(path, append(must(os.ReadFile(path)), text...), 0o600)
}

// shares prints what spine adds to the first subject, as a share of the least
// that any subject after it adds.
func (b *bench) shares(title string, subjects []subject, spine int, workloads ...workload) {
	t := newTable(title, subjects, 0, spine, "Share of the fastest other proxy's added time", "Target")
	for _, w := range slices.DeleteFunc(workloads, func(w workload) bool { return !wanted(w.title) }) {
		values := latency(subjects, w)
		others := slices.DeleteFunc(slices.Clone(values[spine+1:]), func(v float64) bool { return v != v })
		if len(others) == 0 {
			t.row(w.title, values, duration, "", "")
			continue
		}
		share := (values[spine] - values[0]) / (slices.Min(others) - values[0])
		t.row(w.title, values, duration, decimal(share), atMost(share, 0.5))
	}
	t.end()
}

func listening(s subject, address string) subject {
	s.address = address
	return s
}

func (b *bench) http() {
	small, medium, large, _, _ := b.inputs.targets()
	folder, upstream := serverFolder(b.path("http"), nil, small, medium, large), b.path("upstream")
	node, python := installed("node/node_modules/.bin/mcp-proxy"), installed("python-old/bin/mcp-proxy")
	port := func(address string) string {
		_, port, _ := net.SplitHostPort(address)
		return port
	}

	direct, ours, nodes, pythons := freeAddress(), freeAddress(), freeAddress(), freeAddress()
	front := []subject{
		listening(program("Direct", upstream, folder, direct), direct),
		listening(b.spine("spine", b.asSetUp(folder), "--http", ours, "--no-auth"), ours),
	}
	b.againstHTTPRelay(front, folder, small, medium, large)
	if node != "" {
		front = append(front, listening(program("npm mcp-proxy", node, "--host", "127.0.0.1", "--port", port(nodes), "--", upstream, folder), nodes))
	}
	if python != "" {
		front = append(front, listening(program("PyPI mcp-proxy", python, "--host", "127.0.0.1", "--port", port(pythons), upstream, folder), pythons))
	}
	b.shares("HTTP in front, a stdio server behind", front, 1, small, medium, large)

	remote := freeAddress()
	server := startHTTPClient(exec.Command(upstream, folder, remote), remote)
	defer server.close()
	behind := []subject{front[0], b.spine("spine", fmt.Sprintf("[[servers]]\nname = \"bench\"\ntransport = \"streamable-http\"\nurl = %q\n", server.url))}
	if python != "" {
		behind = append(behind, program("PyPI mcp-proxy", python, "--transport", "streamablehttp", server.url))
	}
	b.shares("stdio in front, an HTTP server behind", behind, 1, small, medium, large)
}

// againstHTTPRelay compares what spine adds to a direct connection with what a bare relay adds.
func (b *bench) againstHTTPRelay(front []subject, folder string, workloads ...workload) {
	b.build("./app/internal/bench/httprelay")
	address := freeAddress()
	subjects := []subject{front[0], listening(program("Bare relay", b.path("httprelay"), address, b.path("upstream"), folder), address), front[1]}
	t := newTable("HTTP in front, against a bare relay", subjects, 1, 2, "Ratio of the times added", "Target")
	for i, w := range workloads {
		if !wanted(w.title) {
			continue
		}
		values, target := latency(subjects, w), ""
		ratio := (values[2] - values[0]) / (values[1] - values[0])
		if i == 0 {
			target = atMost(ratio, 1.3)
		}
		t.row(w.title, values, duration, decimal(ratio), target)
	}
	t.end()
}

func (b *bench) wide() {
	small, medium, _, _, _ := b.inputs.targets()
	workloads := b.inputs.wide()
	slices.SortStableFunc(workloads, func(a, b workload) int { return strings.Compare(a.title[:4], b.title[:4]) })
	subjects := b.onStdio(serverFolder(b.path("wide"), nil, append(workloads, small, medium)...))
	t := newTable("Other traffic", subjects, 1, 2, "Ratio")
	timed := func(title string, subjects []subject, w workload) {
		if wanted(title) {
			values := latency(subjects, w)
			t.row(title, values, duration, decimal(t.ratio(values)))
		}
	}
	for _, w := range workloads {
		timed(w.title, subjects, w)
	}
	for _, w := range []workload{b.resource(16 << 10), b.resource(160 << 10), b.prompt(2 << 10), b.prompt(20 << 10)} {
		timed(w.title, b.onStdio(serverFolder(b.path("read"), nil, w)), w)
	}
	with := func(config string) []subject {
		return append(subjects[:2:2], b.spine("spine", b.server("bench", b.path("wide"))+config))
	}
	plugins := b.path("plugins")
	check(os.MkdirAll(plugins, 0o700))
	check(os.WriteFile(filepath.Join(plugins, "pass.star"), []byte(
		"def on_tool_call(tool_name, arguments):\n    return arguments\n\ndef on_tool_response(tool_name, arguments, response):\n    return response\n"), 0o600))
	for _, w := range []workload{small, medium} {
		timed("Cache hit, "+w.title, with("[tool_cache]\nenabled = true\ncacheable_tools = [\"*\"]\n"), w)
		timed("Starlark hooks, "+w.title, with(fmt.Sprintf("[plugins]\nenabled = true\ndirectory = %q\n", plugins)), w)
	}
	t.end()
	if wanted("Large catalogs") {
		b.catalogs(small)
	}
}

// catalogs times spine with many servers, which no relay can merge.
func (b *bench) catalogs(small workload) {
	var subjects []subject
	for _, count := range []int{5, 50} {
		config := b.server("first", serverFolder(b.path("first"), b.tools("first", 59), small))
		for i := 1; i < count; i++ {
			name := fmt.Sprint("server", i)
			config += b.server(name, serverFolder(b.path(name), b.tools(name, 60)))
		}
		subjects = append(subjects, b.spine(fmt.Sprintf("%d tools on %d servers", count*60, count), config))
	}
	t := newTable("Large catalogs", subjects, 0, 1)
	t.row("Start to `initialize` answered", startUp(subjects, hello), duration)
	t.row("Start to the first list", startUp(subjects, hello, toolList), duration)
	t.row("A later list", latency(subjects, toolList), duration)
	t.row("A 64 B call", latency(subjects, small), duration)
	private, pss := idleMemory(subjects, small)
	t.row("Idle memory, private", private, mebibytes)
	t.row("Idle memory, PSS", pss, mebibytes)
	t.row("Shutdown", shutDown(subjects, small), duration)
	t.end()
}
