package web_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/need"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

// dashboard is a running spine web.
type dashboard struct {
	*testing.T
	address *url.URL // as printed
	stop    func()
	client  *http.Client
}

func start(t *testing.T, h *harness.Home, args ...string) *dashboard {
	command := h.Command(append([]string{"web", "--port", "0"}, args...)...)
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	d := &dashboard{T: t, client: http.DefaultClient, stop: func() { _, _ = command.Process.Kill(), command.Wait() }}
	t.Cleanup(d.stop)
	defer time.AfterFunc(wait.Patience, func() { _ = command.Process.Kill() }).Stop()
	line, _ := bufio.NewReader(out).ReadString('\n')
	var err error
	d.address, err = url.Parse(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]))
	if err != nil || d.token() == "" {
		t.Fatalf("it printed %q", line)
	}
	return d
}

func (d *dashboard) token() string { return d.address.Query().Get("token") }

// request takes headers as names and values in turn.
func (d *dashboard) request(method, path string, headers ...string) (status int, header http.Header, body string) {
	ctx, cancel := context.WithTimeout(d.Context(), wait.Patience)
	defer cancel()
	request, _ := http.NewRequestWithContext(ctx, method, d.address.Scheme+"://"+d.address.Host+path, nil)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := d.client.Do(request)
	if err != nil {
		d.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, response.Header, string(text)
}

func (d *dashboard) await(path, text string) {
	d.Helper()
	wait.Until(d, text+" in "+path, func() bool {
		_, _, body := d.request(http.MethodGet, path, "Authorization", "Bearer "+d.token())
		return strings.Contains(body, text)
	})
}

func TestAccess(t *testing.T) {
	d := start(t, harness.NewHome(t).Config("[http]\nallowed_hosts = [\"spine.example\"]"))
	if d.address.Hostname() != "127.0.0.1" {
		t.Errorf("it listens on %s", d.address.Host)
	}
	bearer := "Bearer " + d.token()
	expect := func(want int, method, path string, headers ...string) {
		t.Helper()
		status, header, body := d.request(method, path, headers...)
		if status != want || !strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'none'") || strings.Contains(body, d.token()) {
			t.Errorf("%s %s %v: %d, want %d; %v", method, path, headers, status, want, header)
		}
	}
	for _, path := range []string{"/api/status", "/api/overview", "/api/events", "/api/sessions", "/metrics"} {
		expect(200, "GET", path, "Authorization", bearer)
		expect(200, "GET", path+"?token="+d.token())
		expect(200, "GET", path, "Authorization", bearer, "Host", "spine.example")
		expect(401, "GET", path)
		expect(401, "GET", path, "Authorization", bearer+"x")
		expect(403, "GET", path, "Authorization", bearer, "Host", "other.example")
		expect(403, "GET", path, "Authorization", bearer, "Origin", "http://other.example")
		expect(405, "POST", path, "Authorization", bearer)
	}
	expect(401, "GET", "/api/unknown")
	expect(401, "GET", "/x/../api/events")
	expect(200, "GET", "/")
	expect(403, "GET", "/", "Host", "other.example")
}

func TestFlags(t *testing.T) {
	other := harness.NewHome(t)
	other.Config("[spine]\naudit_db = \"other.db\"", other.Mock("elsewhere", mock.Script{})).Run("call", "echo")
	h := harness.NewHome(t)
	d := start(t, h, "--db", filepath.Join(other.Dir, "other.db"), "--host", "localhost")
	d.await("/api/events?only=calls", "elsewhere")
	if out := h.Run("web", "-p", d.address.Port(), "--host", d.address.Hostname()); out.Code != 1 || !strings.Contains(out.Stderr, "--port") {
		t.Errorf("on a port that is taken: %+v", out)
	}
	if out := h.Run("web", "--host", "127.0.0.1:1"); out.Code != 1 || !strings.Contains(out.Stderr, "--host") {
		t.Errorf("with a port in the host: %+v", out)
	}
}

func TestTLS(t *testing.T) {
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback, and a client that trusts it
	defer lender.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	h := harness.NewHome(t)
	d := start(t, h.Config(fmt.Sprintf("[http]\ntls_cert = %q\ntls_key = %q",
		h.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		h.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))))
	d.client = lender.Client()
	if d.address.Scheme != "https" {
		t.Fatalf("it serves %s", d.address.Scheme)
	}
	d.await("/api/status", "version")
}

func TestMetricsOutlastProxyAndDashboard(t *testing.T) {
	h := harness.NewHome(t)
	server := h.Mock("files", mock.Script{}) + "\n[[security.tools]]\npattern = \"crash\"\naction = \"deny\"\n"
	client := h.Config(server).Serve()
	d := start(t, h)
	client.Call("echo", nil)
	client.Call("crash", nil)
	d.await("/metrics", `spine_server_up{server="files"} 1`)
	h.Config(server, "[token_budget]\ndaily_limit = 12345")
	d.await("/api/overview", `"daily_limit":12345`)
	client.Close()
	d.stop()

	again := start(t, h)
	if again.token() != d.token() {
		t.Error("the token changed, which would lock Prometheus out")
	}
	again.await("/metrics", `spine_calls_total{outcome="ok",server="files",tool="echo"} 1`)
	again.await("/metrics", `spine_refusals_total{guard="policy"} 1`)
}

func TestMetricsOfServeHTTP(t *testing.T) {
	h := harness.NewHome(t)
	listener := h.Config(h.Mock("files", mock.Script{}), "[security]\naudit_all_tool_calls = false").Listen()
	address, _ := url.Parse(listener.URL + "?token=" + listener.Token)
	d := &dashboard{T: t, address: address, client: http.DefaultClient}
	if status, _, _ := d.request("GET", "/metrics"); status != http.StatusUnauthorized {
		t.Errorf("without the token: %d", status)
	}
	d.await("/metrics", `spine_server_up{server="files"} 1`)

	peer, err := client.NewStreamableHttpClient(listener.URL, transport.WithHTTPHeaders(map[string]string{"Authorization": "Bearer " + listener.Token}))
	if err != nil {
		t.Fatal(err)
	}
	defer peer.Close()
	ctx, cancel := context.WithTimeout(t.Context(), wait.Patience)
	defer cancel()
	_, err = peer.Initialize(ctx, mcp.InitializeRequest{})
	if err == nil {
		_, err = peer.CallTool(ctx, mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "read_file", Arguments: harness.Object{"path": h.Write("a.txt", "a")}}})
	}
	if err != nil {
		t.Fatal(err)
	}
	d.await("/metrics", `spine_calls_total{outcome="ok",server="files",tool="read_file"} 1`)
	d.await("/metrics", `spine_call_duration_seconds_count{server="files"} 1`)
}

func TestATeamIsSeenFromAnyMachine(t *testing.T) {
	database := pg.Start(t).Database(t)
	machine := func() *harness.Home {
		h := harness.NewHome(t)
		h.Env = append(h.Env, "SPINE_AUDIT_KEY=the key of the test team")
		return h.Config(h.Mock("files", mock.Script{}), fmt.Sprintf("[store]\nurl = %q", database))
	}
	machine().Serve().Call("echo", nil)
	d := start(t, machine())
	d.await("/api/events?only=calls", `"echo"`)
	d.await("/api/overview", `"calls":1`)
	d.await("/api/sessions", `"connected":true`)
	d.await("/metrics", `spine_calls_total{outcome="ok",server="files",tool="echo"} 1`)
	d.await("/metrics", `spine_server_up{server="files"} 1`)
}

// TestInChromium runs testdata/browser.mjs, which asks for each next step on its stdout.
// With TEST_SCREENSHOTS set to a folder, it leaves pictures there.
func TestInChromium(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)>`
	node, chromium, playwright := need.Program(t, "node"), need.Program(t, "chromium"), need.Peer(t, "node/node_modules/playwright-core")
	h := harness.NewHome(t)
	client := h.Config(h.Mock("files", mock.Script{Tools: mock.Tools(markup, "echo", "write_file", "read_file")}),
		"[token_budget]\ndaily_limit = 100000\n[[security.tools]]\npattern = \"write_file\"\nrequire_confirmation = true").Serve()
	client.Call("read_file", harness.Object{"path": h.Write(".env", "")})
	client.Call(client.Tools()[0], json.RawMessage(`{"html":"<script>alert(1)</script>`+"\u202e"+`","id":9007199254740993}`))
	d := start(t, h)

	ctx, cancel := context.WithTimeout(t.Context(), 4*wait.Patience)
	defer cancel()
	browser := exec.CommandContext(ctx, node, "testdata/browser.mjs", playwright, chromium, d.address.String(), markup, os.Getenv("TEST_SCREENSHOTS"))
	var problems strings.Builder
	browser.Stderr, browser.WaitDelay = &problems, wait.Patience
	out, _ := browser.StdoutPipe()
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	steps := map[string]func(){
		"call":       func() { client.Call("echo", harness.Object{"said": "later"}) },
		"hold":       func() { client.Call("write_file", nil) },
		"stop proxy": client.Close,
		"stop web":   d.stop,
	}
	for lines := bufio.NewScanner(out); lines.Scan(); delete(steps, lines.Text()) {
		steps[lines.Text()]()
	}
	if err := browser.Wait(); err != nil || len(steps) > 0 {
		t.Fatalf("%v, with %d steps left:\n%s", err, len(steps), &problems)
	}
}
