// Package process starts child programs without a shell, so that nothing of
// their tree outlives them or spine, even when spine is killed. The exception
// is a daemon whose program has stopped cleanly.
package process

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"spine/configs"
)

// Spec describes a program to start.
type Spec struct {
	Command string            // a path, or a name for LookPath
	Args    []string          // passed verbatim
	Env     map[string]string // laid over spine's own, less the SPINE_* variables
	Dir     string
	Grace   Grace // the zero value suits a helper that has nothing to save
	// Launch, if set, starts the program in a sandbox, and so decides on its
	// arguments and environment. release is called once the program has exited.
	Launch func(*exec.Cmd) (release func(), err error)
}

// Child is a running program and whatever it has started. Its owner reads
// Stdout and Stderr, and calls Stop also when the program exits by itself.
type Child struct {
	PID            int
	Stdin          *os.File
	Stdout, Stderr *os.File

	tree    *tree
	grace   Grace
	launch  func(*exec.Cmd) (release func(), err error)
	release func()
	exited  chan struct{}
	status  error
	stop    sync.Once
}

// Grace is how long a program has to exit after its input is closed, and then after SIGTERM.
type Grace struct{ Input, Terminate time.Duration }

// ServerGrace is what the official SDKs give a server.
var ServerGrace = Grace{Input: 2 * time.Second, Terminate: 2 * time.Second}

// briefly is a helper's grace, and how long a killed program may take to go.
const briefly = 80 * time.Millisecond

// Start starts the program.
func Start(spec Spec) (*Child, error) {
	if info, err := os.Stat(spec.Dir); spec.Dir != "" && (err != nil || !info.IsDir()) {
		return nil, fmt.Errorf("its working directory %s is not a folder", spec.Dir)
	}
	path, searchPath, err := Locate(spec)
	if err != nil {
		return nil, err
	}
	command, err := prepare(path, spec.Args)
	if err != nil {
		return nil, err
	}
	if spec.Launch == nil {
		command.Dir, command.Env = spec.Dir, environment(spec.Env, searchPath)
	}

	child := &Child{grace: cmp.Or(spec.Grace, Grace{briefly, briefly}), launch: spec.Launch, exited: make(chan struct{})}
	stdin, ours, inErr := os.Pipe()
	child.Stdin = ours
	ours, stdout, outErr := os.Pipe()
	child.Stdout = ours
	ours, stderr, errErr := os.Pipe()
	child.Stderr = ours
	defer closeAll(stdin, stdout, stderr)
	err = errors.Join(inErr, outErr, errErr)
	if err == nil {
		command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
		child.tree, err = startTree(command, child)
	}
	if err != nil {
		closeAll(child.Stdin, child.Stdout, child.Stderr)
		return nil, err
	}
	child.PID = command.Process.Pid
	go child.wait(command)
	return child, nil
}

func environment(overlay map[string]string, searchPath string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(entry), "=")
		return strings.HasPrefix(name, "SPINE_") || configs.IsPrivateVariable(name)
	})
	env = append(env, "PATH="+searchPath)
	for _, name := range slices.Sorted(maps.Keys(overlay)) {
		if overlay[name] != "" || !configs.IsPrivateVariable(name) { // one that spine was not given stays unset
			env = append(env, name+"="+overlay[name])
		}
	}
	return env
}

func (c *Child) start(command *exec.Cmd) (err error) {
	if c.launch == nil {
		return command.Start()
	}
	c.release, err = c.launch(command)
	return err
}

func (c *Child) wait(command *exec.Cmd) {
	c.status = cmp.Or(command.Wait(), errExitedCleanly)
	if c.release != nil {
		c.release()
	}
	close(c.exited)
}

// Exited is closed once the program itself has exited.
func (c *Child) Exited() <-chan struct{} { return c.exited }

var errExitedCleanly = errors.New("exit status 0")

// Succeeded reports whether the program ended with status 0. Call it after Exited.
func (c *Child) Succeeded() bool { return errors.Is(c.status, errExitedCleanly) }

// Status says how the program ended. Call it after Exited.
func (c *Child) Status() error { return c.status }

// Stop ends the whole tree: it closes the input, asks the program to terminate
// when its grace is over, and at last kills whatever is left.
func (c *Child) Stop() {
	c.stop.Do(func() {
		c.tree.remember()
		c.Stdin.Close()
		c.tree.stop(c.exited, c.Succeeded, c.grace)
		closedWithin(c.exited, briefly)
		// What the pipes still hold may be read meanwhile.
		time.AfterFunc(time.Second, func() { closeAll(c.Stdout, c.Stderr) })
	})
}

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func closeAll(files ...io.Closer) {
	for _, file := range files {
		file.Close()
	}
}
