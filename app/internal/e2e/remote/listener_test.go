package remote_test

import (
	"bufio"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

func TestTokenIsGeneratedOnceAndGuardsCallsAndMetrics(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	l := home.Config(home.Mock("mock", mock.Script{})).Listen()
	if info, err := os.Stat(filepath.Join(home.Dir, "state", "http.token")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the token is in %v, %v", info, err)
	}
	harness.WantIn(t, callerOf(t, l, "").initialize(), "HTTP 401")
	c := callerOf(t, l, l.Token).ready()
	harness.WantIn(t, c.call("echo", `{"n":9007199254740993}`), "9007199254740993")
	lacks(t, l.Stderr()+fmt.Sprint(home.Received("mock")), l.Token)

	for token, want := range map[string]string{"": "Authorization", l.Token: `tool="echo"`} {
		scraper := callerOf(t, l, token)
		scraper.url = strings.TrimSuffix(l.URL, "mcp") + "metrics"
		wait.Until(t, want, func() bool { return strings.Contains(scraper.do("", "{}"), want) })
	}
	l.Stop()
	callerOf(t, home.Listen(), l.Token).ready()
}

// 0.0.0.0 is refused before anything listens there.
func TestUnsafeListenersAreRefused(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t).Config("")
	refused := func(want string, flags ...string) {
		t.Helper()
		out := home.Run(append([]string{"serve"}, flags...)...)
		harness.WantIn(t, out.Stderr, want)
		if out.Code == 0 {
			t.Errorf("%v succeeded", flags)
		}
	}
	refused("needs TLS", "--http", "0.0.0.0:0")
	refused("loopback only", "--http", "0.0.0.0:0", "--no-auth")
	refused("goes with --http", "--no-auth")
	refused("HOST:PORT", "--http", "127.0.0.1:99999")
	home.Config("[[clients]]\nname = 'ann'\ntoken = 'a'")
	refused("[[clients]]", "--http", "0", "--no-auth")
	home.Config("[http]\ntls_cert = 'no.pem'\ntls_key = 'no.key'")
	refused("tls_cert", "--http", "0")

	// With a proxy in front it gets one step further, to a token that it cannot save.
	home.Config("[http]\nbehind_tls_proxy = true").Write(filepath.Join(home.Dir, "state", "http.token", "obstacle"), "")
	refused("saving the bearer token", "--http", "0.0.0.0:0")
}

func TestHostsOriginsAndIdleSessionsFollowTheConfig(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t).Config("")
	l := home.Listen("--no-auth")
	idle, host, origin := callerOf(t, l, "").ready(), callerOf(t, l, ""), callerOf(t, l, "")
	host.header.Set("Host", "spine.test")
	origin.header.Set("Origin", "https://app.test")
	harness.WantIn(t, host.initialize(), "HTTP 403", "allowed_hosts")
	harness.WantIn(t, origin.initialize(), "HTTP 403", "allowed_origins")

	home.Config("[http]\nallowed_hosts = ['spine.test']\nallowed_origins = ['https://app.test']\nsession_idle_seconds = 0.002")
	wait.Until(t, "the reload", func() bool { return strings.HasPrefix(host.initialize(), "HTTP 200") })
	origin.ready()
	wait.Until(t, "the session to expire", func() bool { return strings.HasPrefix(idle.do("ping", "{}"), "HTTP 404") })
}

// certify writes a certificate for spine.test, and returns a client that trusts only it.
func certify(t *testing.T, home *harness.Home) *http.Client {
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	template := &x509.Certificate{DNSNames: []string{"spine.test"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})
	home.Write(filepath.Join(home.Dir, "tls.key"), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	home.Write(filepath.Join(home.Dir, "tls.pem"), string(text))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(text)
	return &http.Client{Timeout: wait.Patience, Transport: &http.Transport{ForceAttemptHTTP2: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "spine.test"}}}
}

func TestTLSFollowsARenewedCertificate(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	first := certify(t, home)
	l := home.Config("[http]\ntls_cert = 'tls.pem'\ntls_key = 'tls.key'", home.Mock("mock", mock.Script{})).Listen()
	c := callerOf(t, l, l.Token)
	c.client = first
	c.header.Set("Host", "spine.test")
	harness.WantIn(t, c.ready().do("tools/call", `{"name":"progress","arguments":{"steps":2},"_meta":{"progressToken":"p"}}`), "notifications/progress", `"result"`)
	c.client = certify(t, home)
	harness.WantIn(t, c.call("echo", "{}"), "HTTP 200")
}

func TestNamedClients(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	home.Env = append(home.Env, "BOB=token-of-bob", "EMPTY=")
	servers := home.Mock("open", mock.Script{}) + home.Mock("private", mock.Script{Tools: mock.Tools("get_salary")})
	const ann, bob = "[[clients]]\nname = 'ann'\ntoken = 'token-of-ann'", "[[clients]]\nname = 'bob'\ntoken = '${BOB}'\nservers = ['open']"
	l := home.Config(servers, ann, bob, "[[clients]]\nname = 'nobody'\ntoken = '${EMPTY}'").Listen()
	harness.WantIn(t, callerOf(t, l, "").initialize(), "HTTP 401")
	harness.WantIn(t, callerOf(t, l, l.Token).initialize(), "HTTP 401")

	a, b := callerOf(t, l, "token-of-ann").ready(), callerOf(t, l, "token-of-bob").ready()
	harness.WantIn(t, a.do("tools/list", "{}"), "get_salary")
	lacks(t, b.do("tools/list", "{}"), "get_salary")
	harness.WantIn(t, b.call("private__get_salary", "{}"), `"error"`)
	harness.WantIn(t, b.call("echo", "{}"), `"result"`)

	stream, err := b.open("GET", "")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	home.Config(servers, ann)
	if _, err := io.Copy(io.Discard, stream.Body); err != nil {
		t.Errorf("the stream of a removed client: %v", err)
	}
	harness.WantIn(t, b.call("echo", "{}"), "HTTP 401")
	harness.WantIn(t, a.call("echo", "{}"), "HTTP 200")
	if calls := home.Received("private", "tools/call"); len(calls) > 0 {
		t.Errorf("the private server got %s", calls)
	}
	l.Stop()
	harness.WantIn(t, home.Run("audit", "--json", "--tool", "echo").Stdout, `"ann"`, `"bob"`)
}

func TestASubscriptionEndsWithTheRightToItsServer(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	library := func(name string) string {
		return home.Mock(name, mock.Script{Resources: map[string]string{"doc://" + name: ""}})
	}
	config := library("open") + library("private") + "[[clients]]\nname = 'ann'\ntoken = 'token-of-ann'\n[[clients]]\nname = 'bob'\ntoken = 'token-of-bob'"
	l := home.Config(config).Listen()
	ann, bob := callerOf(t, l, "token-of-ann").ready(), callerOf(t, l, "token-of-bob").ready()
	for _, name := range []string{"open", "private"} {
		harness.WantIn(t, bob.do("resources/subscribe", `{"uri":"doc://`+name+`"}`), `"result"`)
	}
	home.Config(config, "servers = ['open']")
	wait.Until(t, "the reload", func() bool { return !strings.Contains(bob.do("resources/list", "{}"), "private") })
	for _, name := range []string{"private", "open"} {
		harness.WantIn(t, ann.call(name+"__notify", `{"method":"notifications/resources/updated","params":{"uri":"doc://`+name+`"}}`), `"result"`)
	}
	stream, err := bob.open("GET", "")
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Body.Close()
	for lines := bufio.NewScanner(stream.Body); !strings.Contains(lines.Text(), "doc://open"); {
		lacks(t, lines.Text(), "doc://private")
		if !lines.Scan() {
			t.Fatal("the stream ended early")
		}
	}
}

func TestSessionsShareServersAndNothingElse(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	l := home.Config(home.Mock("mock", mock.Script{}), "[[security.tools]]\npattern = 'write_file'\nrequire_confirmation = true").Listen("--no-auth")
	a, b := callerOf(t, l, "").ready(), callerOf(t, l, "").ready()

	var both sync.WaitGroup
	for steps, c := range map[int]*caller{3: a, 7: b} {
		both.Go(func() { // with the same id and the same progress token
			got := c.do("tools/call", fmt.Sprintf(`{"name":"progress","arguments":{"steps":%d},"_meta":{"progressToken":1}}`, steps))
			if strings.Count(got, "notifications/progress") != steps {
				t.Errorf("want %d steps in %s", steps, got)
			}
		})
	}
	both.Wait()

	a.call("echo", `{"note":"pelican"}`)
	harness.WantIn(t, a.call("spine_recall", "{}"), "pelican")
	lacks(t, b.call("spine_recall", "{}"), "pelican")

	held := a.call("write_file", fmt.Sprintf(`{"path":%q,"content":""}`, filepath.Join(home.Files, "note")))
	id := fmt.Sprintf(`{"confirmation_id":%q}`, regexp.MustCompile(`confirmation_id: ([\w-]+)`).FindStringSubmatch(held)[1])
	harness.WantIn(t, b.call("spine_deny", id), `"isError":true`)
	harness.WantIn(t, home.Run("approvals").Stdout, "write_file")

	if starts := home.Received("mock", `"initialize"`); len(starts) != 1 {
		t.Errorf("the server was opened %d times", len(starts))
	}
}

func TestHangingUpCancelsTheCall(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t)
	c := callerOf(t, home.Config(home.Mock("mock", mock.Script{})).Listen("--no-auth"), "").ready()
	harness.WantIn(t, c.call("echo", "{}"), `"result"`)
	c.client.Timeout = time.Second
	wait.Until(t, "a call to be under way when its client hangs up", func() bool {
		c.call("wait", `{"key":"never"}`)
		return len(home.Received("mock", `"wait"`, "tools/call")) > 0
	})
	wait.Until(t, "the cancellation", func() bool { return len(home.Received("mock", "notifications/cancelled")) > 0 })
}
