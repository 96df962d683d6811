package remote_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/wait"
)

func TestServerThatRestartsIsReconnected(t *testing.T) {
	for mode, entry := range map[string]string{"streamableHttp": "/mcp\"", "sse": "/sse\"\ntransport = 'sse'"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			port := freePort(t)
			start := func() func() {
				command := exec.Command(need.NodeProgram(t, "mcp-server-everything"), mode)
				command.Env = append(os.Environ(), "PORT="+port)
				return background(t, port, command)
			}
			stop := start()
			client := harness.NewHome(t).Config("[[servers]]\nname = 'far'\nurl = \"http://127.0.0.1:" + port + entry).Serve()
			harness.WantIn(t, client.Call("echo", object{"message": "first"}).Text(), "first")
			client.Call("toggle-simulated-logging", nil)
			client.Await("notifications/message") // it belongs to no request

			stop()
			harness.WantIn(t, client.Call("echo", object{"message": "second"}), "far", "127.0.0.1:"+port)
			start()
			wait.Until(t, "the server", func() bool { return strings.Contains(client.Call("echo", object{"message": "third"}).Text(), "third") })
		})
	}
}

// relayed puts a spine with a mock server behind a handler, which may pass a request on.
func relayed(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body string) (handled bool)) string {
	home := harness.NewHome(t)
	target, _ := url.Parse(home.Config(home.Mock("mock", mock.Script{Tools: mock.Tools("get_far")})).Listen("--no-auth").URL)
	forward := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = target, "" }}
	return handled(t, func(w http.ResponseWriter, r *http.Request, body string) {
		r.Body = io.NopCloser(strings.NewReader(body))
		if !handle(w, r, body) {
			forward.ServeHTTP(w, r)
		}
	})
}

// handled returns the address of a server that reads each body for its handler.
func handled(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, body string)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		handle(w, r, string(body))
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestFailingServerCostsOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	cut := make(chan bool, 10)
	address := relayed(t, func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch {
		case r.Header.Get("X-Key") != "from-the-environment":
			w.WriteHeader(http.StatusForbidden)
		case strings.Contains(body, "as-a-page"):
			fmt.Fprint(w, "<html>Sign in to the hotel's network")
		case strings.Contains(body, "as-a-cut"):
			cut <- true
			panic(http.ErrAbortHandler)
		case strings.Contains(body, "as-a-hang"):
			<-r.Context().Done()
		default:
			return false
		}
		return true
	})
	home := harness.NewHome(t)
	home.Env = append(home.Env, "KEY=from-the-environment")
	client := home.Config(remoteServer("far", address+"/hidden-path?key=hidden-key"), "headers = { X-Key = '${KEY}' }", home.Mock("near", mock.Script{})).Serve()
	_, giveUp := client.Begin("get_far", object{"fail": "as-a-hang"})
	defer giveUp()
	for fault, want := range map[string]string{"as-a-page": "HTML page", "as-a-cut": "may have run"} {
		reply := client.Call("get_far", object{"fail": fault})
		harness.WantIn(t, reply, "far", want)
		lacks(t, reply.String()+client.Stderr(), "hidden-")
		harness.WantIn(t, client.Call("get_far", object{"all": "well"}).Text(), "well")
		harness.WantIn(t, client.Call("echo", object{"all": "well"}).Text(), "well")
	}
	if len(cut) != 1 {
		t.Errorf("the call that was cut was sent %d times", len(cut))
	}
}

func TestASessionOutlastsAFaultOfTheNetwork(t *testing.T) {
	t.Parallel()
	var sessions atomic.Int32
	target, _ := url.Parse(relayed(t, func(_ http.ResponseWriter, _ *http.Request, body string) bool {
		if strings.Contains(body, `"initialize"`) {
			sessions.Add(1)
		}
		return false
	}))
	address := "127.0.0.1:" + freePort(t)
	connect := func() *http.Server {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			t.Fatal(err)
		}
		network := &http.Server{Handler: httputil.NewSingleHostReverseProxy(target)}
		network.SetKeepAlivesEnabled(false)
		t.Cleanup(func() { network.Close() })
		go network.Serve(listener) //nolint:errcheck // it is closed
		return network
	}
	network := connect()
	client := harness.NewHome(t).Config(remoteServer("far", "http://"+address)).Serve()
	harness.WantIn(t, client.Call("get_far", object{"all": "well"}).Text(), "well")
	network.Close()
	harness.WantIn(t, client.Call("get_far", nil), address)
	connect()
	harness.WantIn(t, client.Call("get_far", object{"all": "well"}).Text(), "well")
	if sessions.Load() != 1 {
		t.Errorf("%d sessions", sessions.Load())
	}
}

func TestProxyVariables(t *testing.T) {
	t.Parallel()
	proxy := relayed(t, func(_ http.ResponseWriter, r *http.Request, _ string) bool { return r.URL.Host != "far.invalid" })
	home := harness.NewHome(t).Config(remoteServer("far", "http://far.invalid/mcp"))
	home.Env = append(home.Env, "HTTP_PROXY="+proxy, "NO_PROXY=", "no_proxy=")
	harness.WantIn(t, home.Run("call", "get_far", `{"through":"the proxy"}`).Stdout, "the proxy")
}

func TestServerWithoutALoginNeedsNoVault(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t).Config(remoteServer("far", relayed(t, func(http.ResponseWriter, *http.Request, string) bool { return false })))
	home.Write(filepath.Join(home.Dir, "state", "vault.json"), "damaged")
	harness.WantIn(t, home.Run("call", "get_far", `{"all":"well"}`).Stdout, "well")
}
