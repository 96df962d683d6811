package harness

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/testdata/wait"
)

// Object is shorthand for params and arguments. json.RawMessage passes verbatim.
type Object = peer.Object

// Client is an MCP client of one process on stdio. Its methods are safe for
// concurrent use.
type Client struct {
	*peer.Peer
	Process *os.Process
	Hello   Reply // the answer to initialize

	t      testing.TB
	stdin  io.Closer
	stderr string // the path of its file
	exited chan struct{}

	mu     sync.Mutex
	heard  []Reply
	answer peer.Handler
}

// Serve starts spine serve, and initialises it with no capabilities.
func (h *Home) Serve() *Client {
	h.t.Helper()
	return h.Start().Initialize("2025-11-25", Object{})
}

// Start starts spine serve, and says nothing to it.
func (h *Home) Start() *Client {
	h.t.Helper()
	return Connect(h.t, h.Command("serve"))
}

// Connect starts any server. It is stopped when the test ends.
func Connect(t testing.TB, command *exec.Cmd) *Client {
	t.Helper()
	stderr, err := os.CreateTemp(t.TempDir(), "stderr")
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	command.Stderr = stderr
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	c := &Client{Peer: peer.New(stdin), Process: command.Process, t: t, stdin: stdin, stderr: stderr.Name(), exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		c.Serve(stdout, c.hear)
		_ = command.Wait()
	}()
	t.Cleanup(func() {
		defer func() { _ = c.Process.Kill() }()
		c.Close()
		if t.Failed() {
			t.Logf("stderr:\n%.8000s", c.Stderr())
		}
	})
	return c
}

// Initialize does the handshake of the older revisions, as the client "tester".
func (c *Client) Initialize(revision string, capabilities Object) *Client {
	c.t.Helper()
	c.Hello = c.Do("initialize", Object{
		"protocolVersion": revision, "capabilities": capabilities, "clientInfo": Object{"name": "tester", "version": "1.0"},
	})
	c.Notify("notifications/initialized", nil)
	return c
}

// Modern returns params with the _meta that the modern revision wants.
func Modern(capabilities, params Object) Object {
	params["_meta"] = Object{
		"io.modelcontextprotocol/protocolVersion":    "2026-07-28",
		"io.modelcontextprotocol/clientCapabilities": capabilities,
		"io.modelcontextprotocol/clientInfo":         Object{"name": "tester", "version": "1.0"},
	}
	return params
}

// Answer sets how the client answers elicitation, sampling and roots.
func (c *Client) Answer(handle peer.Handler) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.answer = handle
}

func (c *Client) hear(ctx context.Context, m peer.Message) (any, error) {
	c.mu.Lock()
	c.heard = append(c.heard, Reply{m})
	answer := c.answer
	c.mu.Unlock()
	if answer == nil || m.ID == nil || m.Method == "" {
		return nil, peer.ErrUnknownMethod
	}
	return answer(ctx, m)
}

// Heard returns the messages so far that answer no Do, and hold text.
func (c *Client) Heard(text string) []Reply {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.heard), func(r Reply) bool { return !strings.Contains(r.String(), text) })
}

// Await waits for the first message that Heard returns.
func (c *Client) Await(text string) Reply {
	c.t.Helper()
	wait.Until(c.t, "a message with "+text, func() bool { return len(c.Heard(text)) > 0 })
	return c.Heard(text)[0]
}

// Do sends a request and returns its response.
func (c *Client) Do(method string, params any) Reply {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	m, err := c.Request(ctx, method, params)
	if err != nil {
		c.t.Fatalf("%s got no answer: %v", method, err)
	}
	return Reply{m}
}

// Call calls a tool.
func (c *Client) Call(tool string, args any) Reply {
	c.t.Helper()
	return c.Do("tools/call", callParams(tool, args))
}

// Begin starts a call. await returns its response; cancel cancels it.
func (c *Client) Begin(tool string, args any) (await func() Reply, cancel func()) {
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	response := sync.OnceValues(func() (peer.Message, error) { return c.Request(ctx, "tools/call", callParams(tool, args)) })
	go func() { _, _ = response() }()
	return func() Reply {
		c.t.Helper()
		m, err := response()
		if err != nil {
			c.t.Fatalf("%s got no answer: %v", tool, err)
		}
		return Reply{m}
	}, cancel
}

func callParams(tool string, args any) Object {
	if args == nil {
		args = Object{}
	}
	return Object{"name": tool, "arguments": args}
}

// Tools returns the listed names.
func (c *Client) Tools() []string {
	c.t.Helper()
	var names []string
	for _, name := range c.Do("tools/list", nil).Get("result.tools.#.name").Array() {
		names = append(names, name.String())
	}
	return names
}

// AwaitTool waits until a tool is listed. On a busy machine a real server can
// take longer to start than spine waits for it.
func (c *Client) AwaitTool(name string) *Client {
	c.t.Helper()
	wait.Until(c.t, "the tool "+name, func() bool { return slices.Contains(c.Tools(), name) })
	return c
}

// Stderr returns what the process has written there so far.
func (c *Client) Stderr() string {
	text, _ := os.ReadFile(c.stderr)
	return string(text)
}

// Close closes the process's input, and waits for it to exit.
func (c *Client) Close() {
	c.t.Helper()
	c.stdin.Close()
	c.Wait()
}

// Wait waits for the process to exit.
func (c *Client) Wait() {
	c.t.Helper()
	wait.Until(c.t, "the process to exit", func() bool {
		select {
		case <-c.exited:
			return true
		default:
			return false
		}
	})
}

// Reply is a message that a Client received.
type Reply struct{ peer.Message }

func (r Reply) String() string { return strings.TrimSpace(string(r.Line)) }

// Get reads the whole message by a gjson path, such as "result.content.0.text".
func (r Reply) Get(path string) gjson.Result { return gjson.GetBytes(r.Line, path) }

// Text joins the text blocks of a tool result.
func (r Reply) Text() string {
	var texts []string
	_ = json.Unmarshal([]byte(r.Get("result.content.#.text").Raw), &texts)
	return strings.Join(texts, "\n")
}

// Failed reports whether r is a JSON-RPC error or a result with isError.
func (r Reply) Failed() bool { return r.Error != nil || r.Get("result.isError").Bool() }
