package plugins

import (
	"context"
	"fmt"
	"time"
)

// hook is the name of a function that a plugin may define.
type hook string

const (
	onStartup  hook = "on_startup"
	onCall     hook = "on_tool_call"
	onResponse hook = "on_tool_response"
	onResource hook = "on_resource_response"
	onPrompt   hook = "on_prompt_response"
	onList     hook = "on_tool_list"
	onShutdown hook = "on_shutdown"
)

var hooks = []hook{onStartup, onCall, onResponse, onResource, onPrompt, onList, onShutdown}

// program is one plugin file, of either kind. It is made with a context that
// interrupts whatever it does. Its errors are a *fault or, from run, a blocked
// or the context's.
type program interface {
	// names reads the names of its plugins without running any of it. A name
	// that only running would give is "".
	names() ([]string, error)
	// load runs the file, and starts those of its plugins that are selected.
	load(selected func(name string) bool, config []byte) ([]*plugin, error)
	// run calls a hook, and is safe for concurrent use. It returns the new form
	// of the last argument, or nil if the hook did not touch it.
	run(ctx context.Context, p *plugin, r request) ([]byte, error)
	// close shuts its plugins down.
	close() error
}

// plugin is one named set of hooks. A Python file may hold several.
type plugin struct {
	name    string
	file    string
	lines   map[hook]int // where each of its hooks is defined
	program program
}

func (p *plugin) has(h hook) bool {
	_, ok := p.lines[h]
	return ok
}

func (p *plugin) String() string { return fmt.Sprintf("%s (%s)", p.name, p.file) }

// request is one call of a hook.
type request struct {
	hook   hook
	server string   // for a hook that has a parameter of this name
	args   [][]byte // JSON values
}

// blocked is a plugin's deliberate refusal, in its own words.
type blocked string

func (b blocked) Error() string { return string(b) }

// fault is a plugin's failure.
type fault struct {
	file  string
	line  int // 0 if no line is to blame
	cause string
}

func (f *fault) place() string {
	if f.line == 0 {
		return f.file
	}
	return fmt.Sprintf("%s:%d", f.file, f.line)
}

func (f *fault) Error() string { return f.place() + ": " + f.cause }

func overrun(timeout time.Duration) string {
	return fmt.Sprintf("it overran its deadline of %v (plugins.timeout_seconds)", timeout)
}
