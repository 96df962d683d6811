// Package remote_test drives the built binary over HTTP, in both directions.
package remote_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

type object = harness.Object

func remoteServer(name, url string) string {
	return fmt.Sprintf("[[servers]]\nname = %q\nurl = %q\n", name, url)
}

func lacks(t *testing.T, got any, text string) {
	t.Helper()
	if strings.Contains(fmt.Sprint(got), text) {
		t.Errorf("%q is in %.2000v", text, got)
	}
}

// freePort is for programs that cannot pick one and say so.
func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// background starts a server, and returns once it listens on port.
func background(t *testing.T, port string, command *exec.Cmd) (stop func()) {
	t.Helper()
	server := harness.Connect(t, command)
	stop = func() {
		_ = server.Process.Kill()
		server.Wait()
	}
	t.Cleanup(stop)
	wait.Until(t, "a server on port "+port, func() bool {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		return err == nil && conn.Close() == nil
	})
	return stop
}

// nodeScript copies a script from testdata to where it can import the SDKs.
func nodeScript(t *testing.T, name string) []string {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(need.Peer(t, "node/node_modules"), filepath.Join(folder, "node_modules")); err != nil {
		t.Fatal(err)
	}
	return []string{need.Program(t, "node"), filepath.Join(folder, name)}
}

// caller is an MCP client on HTTP, of the last revision with sessions.
type caller struct {
	t                   *testing.T
	url, token, session string
	client              *http.Client
	header              http.Header
}

func callerOf(t *testing.T, l *harness.Listener, token string) *caller {
	return &caller{t: t, url: l.URL, token: token, client: &http.Client{Timeout: wait.Patience}, header: http.Header{}}
}

func (c *caller) open(method, body string) (*http.Response, error) {
	request, _ := http.NewRequest(method, c.url, strings.NewReader(body))
	request.Header, request.Host = c.header.Clone(), c.header.Get("Host")
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Mcp-Session-Id", c.session)
	return c.client.Do(request)
}

// do returns the status and the body, or the error.
func (c *caller) do(method, params string) string {
	response, err := c.open("POST", fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params))
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	if method == "initialize" {
		c.session = response.Header.Get("Mcp-Session-Id")
	}
	body, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("HTTP %d %s", response.StatusCode, body)
}

func (c *caller) initialize() string {
	return c.do("initialize", `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"tester","version":"1"}}`)
}

func (c *caller) ready() *caller {
	c.t.Helper()
	harness.WantIn(c.t, c.initialize(), "HTTP 200")
	return c
}

func (c *caller) call(tool, args string) string {
	return c.do("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, args))
}
