package agent

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/wait"
)

// Step gives the model's next call, from the results so far. It runs while the
// client waits for the model, off the test's goroutine, and may block. It runs
// again after a search for its tool.
type Step func(results []Result) ToolCall

// ToolCall is what the model asks the client to run.
type ToolCall struct {
	Name    string // without the client's prefix
	Args    any    // an Object, or the text for a free-form tool
	Builtin bool
}

// Call is a step that calls an MCP tool, of whichever server has it. Where the
// client defers the tool, the model first loads it with the client's search.
func Call(tool string, args Object) Step {
	return func([]Result) ToolCall { return ToolCall{Name: tool, Args: args} }
}

// Builtin is a step that calls one of the client's own tools.
func Builtin(tool string, args any) Step {
	return func([]Result) ToolCall { return ToolCall{Name: tool, Args: args, Builtin: true} }
}

// Request is one turn that the client sent to the model.
type Request struct {
	Body    string // as sent
	Tools   []Tool
	Results []Result // of the script's steps so far
}

// Tool is a tool that the model is offered.
type Tool struct {
	Name       string // in full, as the model calls it
	Namespace  string // in the Responses API
	MCP        bool
	Definition string // raw JSON; empty if the client defers it, and sends only its name
}

// Result is what the model was told of a call.
type Result struct {
	Text    string
	Images  int
	IsError bool   // the Responses API has no such mark
	Raw     string // JSON, in the model's API
}

// Find returns the MCP tool that has this name behind the client's prefix.
func (r Request) Find(name string) (Tool, bool) {
	plain := strings.NewReplacer("-", "_").Replace // as Codex writes names
	var found Tool
	for _, tool := range r.Tools {
		matches := tool.MCP && strings.HasSuffix("_"+plain(tool.Name), "_"+plain(name))
		if matches && (!found.MCP || len(tool.Name) < len(found.Name)) {
			found = tool
		}
	}
	return found, found.MCP
}

func (r Request) offers(name string) bool {
	return slices.ContainsFunc(r.Tools, func(tool Tool) bool { return tool.Name == name })
}

// Chat is one run of a script. It is safe for concurrent use.
type Chat struct {
	Output   string            // what a headless client printed
	Terminal *harness.Terminal // of an interactive client

	t      testing.TB
	script []Step

	mu       sync.Mutex
	requests []Request
	others   []string
}

// Requests returns the turns so far, oldest first.
func (c *Chat) Requests() []Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}

// SideRequests returns the bodies of all else that the client has sent, such
// as requests for a title or a count of tokens.
func (c *Chat) SideRequests() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.others)
}

// Result returns what the model was first told of a step, counted from 0. In an
// interactive chat it waits for that.
func (c *Chat) Result(step int) Result {
	c.t.Helper()
	find := func() int {
		return slices.IndexFunc(c.Requests(), func(r Request) bool { return len(r.Results) > step })
	}
	if c.Terminal != nil {
		wait.Until(c.t, fmt.Sprint("the result of step ", step), func() bool { return find() >= 0 })
	} else if find() < 0 {
		c.t.Fatalf("step %d has no result:\n%s", step, c.Output)
	}
	return c.Requests()[find()].Results[step]
}
