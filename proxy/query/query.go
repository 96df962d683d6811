// Package query outlines a large result, and answers questions about it with jq
// and grep. A query runs in a child process: a filter can take any time or
// memory inside one step of gojq, and only a process can be stopped there.
package query

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"
)

// The limits of one query.
const (
	timeLimit   = 5 * time.Second
	memoryLimit = 512 << 20 // and memoryRatio bytes for each of the result's
	memoryRatio = 32
	answerBytes = 1 << 20
)

// helperFlag as its one argument makes the program answer a query.
const helperFlag = "--answer-query"

// Result is what a query reads. Any part may be empty.
type Result struct {
	Text       string
	Structured string // JSON that says more than Text
	Wrapper    string // JSON that repeats it
}

// Query is a question about a Result. With both, Grep reads what JQ gives.
type Query struct {
	Result
	JQ, Grep string
	Context  int
}

// Answer has a line for each value or match. Past a bound, they are only counted.
type Answer struct {
	Text    []byte
	Count   int
	Cut     bool
	OfText  bool   // the filter was given the result as one string
	Failure string // of the query itself, with the way to mend it
}

func (a *Answer) full() bool {
	a.Cut = a.Cut || len(a.Text) >= answerBytes
	return a.Cut
}

func (a *Answer) add(line string) {
	if !a.full() {
		a.Text, a.Cut = append(append(a.Text, clip(line, answerBytes)...), '\n'), len(line) > answerBytes
	}
}

func (q Query) answer() (a Answer) {
	var err error
	switch {
	case q.Grep == "":
		begin := func(input any) {
			_, isText := input.(string)
			a = Answer{OfText: isText}
		}
		err = jq(q.Result, q.JQ, begin, func(value any) {
			a.Count++
			if !a.full() {
				a.add(encode(value))
			}
		})
	case q.JQ == "" && q.Structured != "" && q.Text != "":
		err = grep(q.Text+"\n"+q.Structured, q.Grep, q.Context, &a)
	case q.JQ == "":
		err = grep(cmp.Or(q.Text, q.Structured), q.Grep, q.Context, &a)
	default:
		var text string
		text, a.OfText, err = jqText(q.Result, q.JQ)
		err = cmp.Or(err, grep(text, q.Grep, q.Context, &a))
	}
	if err != nil {
		return Answer{Failure: err.Error()}
	}
	a.Text = bytes.TrimSuffix(a.Text, []byte("\n"))
	return a
}

// Run answers q in a child of this program, whose main must call RunHelper.
func (q Query) Run(ctx context.Context) (a Answer, err error) {
	self, err := os.Executable()
	if err != nil {
		return a, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	child := exec.CommandContext(ctx, self, helperFlag)
	child.Env = []string{"GORACE=atexit_sleep_ms=0"} // and nothing of the user's
	input, err := child.StdinPipe()
	if err != nil {
		return a, err
	}
	output, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		return a, err
	}
	go q.send(input)
	err = gob.NewDecoder(output).Decode(&a)
	go child.Wait() //nolint:errcheck // the answer does not wait for a large heap to be torn down
	switch {
	case ctx.Err() != nil:
		return a, fmt.Errorf("it took more than %s", timeLimit)
	case err != nil:
		return a, errors.New("it needs too much memory")
	}
	return a, nil
}

func (q *Query) texts() []*string {
	return []*string{&q.JQ, &q.Grep, &q.Text, &q.Structured, &q.Wrapper}
}

// send writes each text after its length, where an encoder would copy it twice.
// A child that fails to read says so itself.
func (q *Query) send(w io.Writer) {
	fmt.Fprintln(w, q.Context)
	for _, text := range q.texts() {
		fmt.Fprintln(w, len(*text))
		_, _ = io.WriteString(w, *text)
	}
}

func (q *Query) receive(r *bufio.Reader) error {
	_, err := fmt.Fscanln(r, &q.Context)
	for _, text := range q.texts() {
		var size int
		var read strings.Builder
		_, badSize := fmt.Fscanln(r, &size)
		read.Grow(size)
		_, short := io.CopyN(&read, r, int64(size))
		*text, err = read.String(), cmp.Or(err, badSize, short)
	}
	return err
}

// RunHelper answers a query and exits, if this process was started for that.
func RunHelper() {
	if len(os.Args) != 2 || os.Args[1] != helperFlag {
		return
	}
	debug.SetGCPercent(-1) // most queries end before a collection would pay
	debug.SetMaxStack(memoryLimit / 4)
	var q Query
	if q.receive(bufio.NewReader(os.Stdin)) != nil {
		os.Exit(1)
	}
	limit := memoryLimit + memoryRatio*int64(len(q.Text)+len(q.Structured))
	debug.SetMemoryLimit(limit / 2)
	go exitPast(uint64(limit))
	if gob.NewEncoder(os.Stdout).Encode(q.answer()) != nil {
		os.Exit(1)
	}
	os.Exit(0)
}

// exitPast ends the process once its heap passes a limit, or it has outlived its parent's wait.
func exitPast(limit uint64) {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	for started := time.Now(); time.Since(started) < 2*timeLimit; time.Sleep(5 * time.Millisecond) {
		metrics.Read(heap)
		if heap[0].Value.Uint64() > limit {
			break
		}
	}
	os.Exit(1)
}
