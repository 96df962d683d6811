package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// runs gives each subject's median time from its start to its exit, in seconds. They take turns.
func runs(subjects []subject, times int) (medians []float64) {
	samples := make([][]float64, len(subjects))
	for range times {
		for i, s := range subjects {
			command, began := s.command(), time.Now()
			must(command.Output())
			samples[i] = append(samples[i], time.Since(began).Seconds())
		}
	}
	for _, seconds := range samples {
		medians = append(medians, median(seconds))
	}
	return medians
}

// beside returns another command of the spine that s starts, in the same home.
func beside(s subject, name string, input []byte, args ...string) subject {
	return subject{name: name, command: func() *exec.Cmd {
		command := s.command()
		command.Args, command.Stdin = append(command.Args[:1], args...), bytes.NewReader(input)
		return command
	}}
}

func (b *bench) hooks() {
	b.build("./app/internal/bench/nothing")
	server := b.server("bench", serverFolder(b.path("hooks"), b.tools("issue", 25)))
	attached, alone := b.spine("", server, "--client", "claude-code"), b.spine("", server)
	proxy := must(attached.connect())
	defer proxy.close()
	path := b.path("hooked.go")
	check(os.WriteFile(path, []byte(b.code(8<<10)), 0o600))
	t := newTable("A hook, from start to exit", []subject{{name: "A Go program that does nothing"}, {name: "With its proxy"}, {name: "Alone"}}, 0, 1, "Ratio with its proxy", "Target")
	for _, row := range []struct {
		title, tool string
		args        object
	}{
		{"Before Read", "Read", object{"file_path": path}},
		{"Before Bash", "Bash", object{"command": "go test ./... | tail -20"}},
		{"Before Write, 8 KiB", "Write", object{"file_path": path, "content": b.code(8 << 10)}},
	} {
		event := encode(object{"hook_event_name": "PreToolUse", "session_id": "bench", "cwd": b.dir, "tool_name": row.tool, "tool_input": row.args})
		values := runs([]subject{
			program("", b.path("nothing")), beside(attached, "", event, "hook", "claude-code"), beside(alone, "", event, "hook", "claude-code"),
		}, 60)
		t.row(row.title, values, duration, decimal(t.ratio(values)), atMost(t.ratio(values), 3))
	}
	t.end()
}

// overwrite has the server replace a file with new text, and returns the seconds that this took.
func (b *bench) overwrite(c client, path string, size int) (float64, error) {
	w := workload{name: "write_file", params: object{"path": path, "content": b.code(size)}}
	request, began := requestOf(w)(), time.Now()
	response, err := c.roundTrip(request)
	return time.Since(began).Seconds(), whole(w, response, err)
}

func (b *bench) changes() {
	write := workload{name: "write_file", writes: true, results: [][]byte{encode(textResult("Saved."))}}
	server := b.server("bench", serverFolder(b.path("changes"), nil, write))
	subjects := []subject{b.spine("Changes off", server+"[changes]\nenabled = false\n"), b.spine("Changes on", server)}
	t := newTable("Changes", subjects, 0, 1, "Target")
	values := compare(subjects, func(c client) (seconds []float64, err error) {
		for range 50 {
			took, failure := b.overwrite(c, b.path(fmt.Sprintf("kept-%p.go", c)), 100<<10)
			seconds, err = append(seconds, took), errors.Join(err, failure)
		}
		return seconds, err
	})
	t.row("Overwriting a file of 100 KiB", values, duration, "ms added, "+atMost((values[1]-values[0])*1000, 1))
	t.end()

	if !wanted("100,000 changes") {
		return
	}
	full := b.spine("spine", server)
	c := must(full.connect())
	for i := range 100_000 {
		c.(*pipeClient).watchdog.Reset(stepTimeout)
		must(b.overwrite(c, filepath.Join(b.path("changes"), fmt.Sprintf("file%d.go", i%500)), 200))
	}
	c.close()
	t = newTable("With 100,000 changes", []subject{full}, 0, 0, "Target")
	for _, args := range [][]string{{"changes"}, {"changes", "--json"}, {"changes", "file77.go"}, {"changes", "absent"}, {"changes", "tool:absent"}} {
		values := runs([]subject{beside(full, "", nil, args...)}, 7)
		t.row("`spine "+strings.Join(args, " ")+"`", values, duration, "ms, "+atMost(values[0]*1000, 100))
	}
	t.end()
}
