package web_test

import (
	"bufio"
	"context"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

// dashboard is a running spine web.
type dashboard struct {
	*testing.T
	address *url.URL // as printed
	process *os.Process
	stop    func()
	client  *http.Client
}

func start(t *testing.T, h *harness.Home, args ...string) *dashboard {
	command := h.Command(append([]string{"web", "--port", "0"}, args...)...)
	out, _ := command.StdoutPipe()
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	d := &dashboard{T: t, client: http.DefaultClient, process: command.Process, stop: func() { _, _ = command.Process.Kill(), command.Wait() }}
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
	t.Parallel()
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
	for _, path := range []string{"/api/status", "/api/overview", "/api/events", "/api/sessions", "/api/changes", "/api/completions", "/metrics"} {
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
	expect(401, "GET", "/api/change?id=1")
	expect(401, "GET", "/api/event?id=1")
	expect(401, "GET", "/x/../api/events")
	expect(200, "GET", "/")
	expect(403, "GET", "/", "Host", "other.example")
}

func TestFlags(t *testing.T) {
	t.Parallel()
	other := harness.NewHome(t)
	other.Config("[spine]\naudit_db = \"other.db\"", other.Mock("elsewhere", mock.Script{})).Run("call", "echo")
	h := harness.NewHome(t)
	h.Config(h.Mock("live", mock.Script{})).Serve().Call("write_file", harness.Object{"path": filepath.Join(h.Files, "a.txt"), "content": "a"})
	d := start(t, h, "--db", filepath.Join(other.Dir, "other.db"), "--host", "localhost")
	d.await("/api/events?only=calls", "elsewhere")
	other.Serve()
	beside := start(t, other, "--db", "../spine/other.db")
	beside.await("/api/status", `"proxies":1`)
	start(t, h).await("/api/overview", `"name":"live"`) // by now the first has heard of that proxy too
	d.await("/api/status", `"changes":false,"proxies":0`)
	d.await("/api/overview", `"connected":0`)
	d.await("/api/changes", "not shown")
	if out := h.Run("web", "-p", d.address.Port(), "--host", d.address.Hostname()); out.Code != 1 || !strings.Contains(out.Stderr, "--port") {
		t.Errorf("on a port that is taken: %+v", out)
	}
	if out := h.Run("web", "--host", "127.0.0.1:1"); out.Code != 1 || !strings.Contains(out.Stderr, "--host") {
		t.Errorf("with a port in the host: %+v", out)
	}
}

// withTLS returns the config for HTTPS on loopback, and a client that trusts its certificate.
func withTLS(h *harness.Home) (config string, client *http.Client) {
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, _ := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	return fmt.Sprintf("[http]\ntls_cert = %q\ntls_key = %q",
		h.Write("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		h.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))), lender.Client()
}

func TestTLS(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	config, client := withTLS(h)
	h.Config(config, h.Mock("files", mock.Script{})).Run("call", "echo")
	d := start(t, h)
	d.client = client
	if d.address.Scheme != "https" {
		t.Fatalf("it serves %s", d.address.Scheme)
	}
	d.await("/api/events?only=calls", `"echo"`)
	d.await("/metrics", `tool="echo"} 1`)
	if status, _, _ := d.request("GET", "/api/events"); status != http.StatusUnauthorized {
		t.Errorf("without the token: %d", status)
	}
	d.address.Scheme = "http"
	if status, _, body := d.request("GET", "/api/events?token="+d.token()); status != http.StatusBadRequest {
		t.Errorf("in the clear: %d %s", status, body)
	}
}

func TestAConfigThatNamesAnotherStoreIsFollowed(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	d := start(t, h)
	for _, name := range []string{"first", "second"} {
		h.Config("[spine]\naudit_db = '"+name+".db'", h.Mock(name, mock.Script{})).Run("call", "echo")
		d.await("/api/events?only=calls", `"server_name":"`+name)
	}
}

func TestMetricsOutlastProxyAndDashboard(t *testing.T) {
	t.Parallel()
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
	t.Parallel()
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
	t.Parallel()
	server := pg.Start(t)
	database := server.Database(t)
	machine := func() *harness.Home {
		h := harness.NewHome(t)
		h.Env = append(h.Env, "SPINE_AUDIT_KEY=the key of the test team")
		inProject(h)
		return h.Config(h.Mock("files", mock.Script{}), fmt.Sprintf("[store]\nurl = %q", database), holding("move_file"))
	}
	theirs := machine()
	client := theirs.Serve()
	client.Call("echo", nil)
	d := start(t, machine())
	d.await("/api/events?only=calls&q=project:=shop+tool:=echo+since:1h", `"echo"`)
	d.await("/api/overview?hours=720&zone=Asia/Kolkata", `{"calls":1`)
	d.await("/api/sessions", `"connected":true`)
	d.await("/api/completions?q=project:s", `"project:shop"`)
	d.await("/metrics", `spine_calls_total{outcome="ok",server="files",tool="echo"} 1`)
	d.await("/metrics", `spine_server_up{server="files"} 1`)

	held := client.Call("move_file", nil)
	d.await("/api/status", `"waiting":1`)
	theirs.Run("deny", holdID(held))
	d.await("/api/events?only=calls&q=tool:move", `"approval_denied"`)

	// Not even the machine that made a change shows it beside the team's rows.
	client.Call("write_file", harness.Object{"path": filepath.Join(theirs.Files, "shop", "a.txt"), "content": "a"})
	own := start(t, theirs)
	own.await("/api/status", `"changes":false,"proxies":1`)
	own.await("/api/changes", "not shown")
	own.await("/api/change?id=1", "not shown")

	server.Crash()
	wait.Until(t, "the status to fail", func() bool {
		status, _, _ := d.request("GET", "/api/status?token="+d.token())
		return status == http.StatusInternalServerError
	})
	server.Resume()
	d.await("/api/events?only=calls", `"echo"`)
}

// inProject makes the folder shop the project of h's sessions.
func inProject(h *harness.Home) {
	h.Env = append(h.Env, "CLAUDE_PROJECT_DIR="+filepath.Dir(h.Write("shop/README.md", "")))
}

func holding(tool string) string {
	return fmt.Sprintf("[approvals]\nwait_seconds = 0\n[[security.tools]]\npattern = %q\nrequire_confirmation = true", tool)
}

func holdID(held harness.Reply) string {
	_, rest, _ := strings.Cut(held.Text(), "confirmation_id: ")
	id, _, _ := strings.Cut(rest, "\n")
	return id
}
