package remote_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"spine/app/internal/harness"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// script returns the command of a program in testdata, on the SDK of its era.
func script(t *testing.T, name string, args ...string) []string {
	if strings.HasSuffix(name, ".mjs") {
		return append(nodeScript(t, name), args...)
	}
	python := "python/bin/python"
	if strings.HasPrefix(name, "old") {
		python = "python-old/bin/python"
	}
	path, _ := filepath.Abs(filepath.Join("testdata", name))
	return append([]string{need.Peer(t, python), path}, args...)
}

func pythonServer(t *testing.T, name string, args ...string) string {
	port := freePort(t)
	command := script(t, name, append(args, port)...)
	background(t, port, exec.Command(command[0], command[1:]...))
	return "http://127.0.0.1:" + port
}

// modernOnly hides the older revisions of a server that speaks all.
func modernOnly(t *testing.T, address string) string {
	target, _ := url.Parse(address)
	forward := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Protocol-Version") != "2026-07-28" {
			http.Error(w, "unsupported protocol version", http.StatusBadRequest)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// A client of one era calls a server of the other, which asks the user a
// question. Both ends are official SDKs.
func TestElicitationAcrossEras(t *testing.T) {
	t.Parallel()
	stdio := func(name string) func(*testing.T) string {
		return func(t *testing.T) string {
			command := script(t, name)
			return harness.Server("greeter", command[0], command[1:]...)
		}
	}
	for _, c := range []struct {
		client, front, server string
		entry                 func(*testing.T) string
	}{
		{"old-client.mjs", "stdio", "TypeScript on stdio", stdio("modern-server.mjs")},
		{"old-client.py", "http", "TypeScript on stdio", stdio("modern-server.mjs")},
		{"modern-client.mjs", "stdio", "TypeScript on stdio", stdio("old-server.mjs")},
		{"modern-client.py", "http", "TypeScript on stdio", stdio("old-server.mjs")},
		{"old-client.mjs", "http", "Python on HTTP", func(t *testing.T) string {
			return remoteServer("greeter", modernOnly(t, pythonServer(t, "modern-server.py"))+"/mcp")
		}},
		{"modern-client.mjs", "http", "Python on HTTP", func(t *testing.T) string {
			return remoteServer("greeter", pythonServer(t, "old-server.py", "streamable-http")+"/mcp")
		}},
		{"modern-client.py", "stdio", "Python on SSE", func(t *testing.T) string {
			return remoteServer("greeter", pythonServer(t, "old-server.py", "sse")+"/sse")
		}},
	} {
		t.Run(c.client+" on "+c.front+" to "+c.server, func(t *testing.T) {
			t.Parallel()
			command := script(t, c.client)
			home := harness.NewHome(t).Config(c.entry(t))
			home.Run("tools") // which waits for the server, however long it takes to start
			target := harness.Binary(t)
			if c.front == "http" {
				target = home.Listen("--no-auth").URL
			}
			ctx, cancel := context.WithTimeout(t.Context(), 2*wait.Patience)
			defer cancel()
			client := exec.CommandContext(ctx, command[0], command[1], target)
			client.Env, client.WaitDelay = home.Env, wait.Patience
			var stderr strings.Builder
			client.Stderr = &stderr
			out, err := client.Output()
			if err != nil {
				t.Fatalf("%v\n%s", err, &stderr)
			}
			if strings.HasPrefix(c.client, "old") {
				harness.WantIn(t, string(out), "hello Ada (Who?) from the modern era")
			} else {
				harness.WantIn(t, string(out), "2026-07-28", "hello Ada (Who?) from the old era")
			}
		})
	}
}
