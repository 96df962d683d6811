package remote_test

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

// authority is an MCP server with its authorisation server. Its refresh tokens
// rotate, and using one twice ends the login, as it does at strict providers.
type authority struct {
	*httptest.Server
	t *testing.T

	mu                sync.Mutex
	metadata          object     // laid over the usual metadata
	answer            url.Values // laid over the usual answer to the browser
	lifetime          int        // of access tokens, as announced
	outage            bool       // of the token endpoint
	refusal           string     // an error that the token endpoint gives to everything
	refreshing        func()     // runs once a refresh token is spent, before the answer
	asked             url.Values // by the last login
	secret            string     // the client's, at the last exchange
	access, refresh   string
	refreshes, reuses int
}

func newAuthority(t *testing.T) *authority {
	a := &authority{t: t, lifetime: 3600}
	a.Server = httptest.NewServer(a)
	t.Cleanup(a.Close)
	return a
}

func (a *authority) with(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func (a *authority) entry() string { return remoteServer("cloud", a.URL+"/mcp") }

func (a *authority) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	w.Header().Set("Content-Type", "application/json")
	var body object
	switch r.URL.Path {
	case "/mcp":
		body = a.mcp(w, r)
	case "/about":
		body = object{"resource": a.URL + "/mcp", "authorization_servers": []string{a.URL + "/tenant"}, "scopes_supported": []string{"read"}}
	case "/.well-known/oauth-authorization-server/tenant":
		body = object{
			"issuer": a.URL + "/tenant", "authorization_endpoint": a.URL + "/ask", "token_endpoint": a.URL + "/trade", "registration_endpoint": a.URL + "/enrol",
			"code_challenge_methods_supported": []string{"S256"}, "authorization_response_iss_parameter_supported": true,
		}
		maps.Copy(body, a.metadata)
	case "/enrol":
		body = object{"client_id": "registered"}
	case "/ask":
		a.asked = r.URL.Query()
		answer := url.Values{"code": {"the-code"}, "state": a.asked["state"], "iss": {a.URL + "/tenant"}}
		maps.Copy(answer, a.answer)
		http.Redirect(w, r, a.asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
	case "/trade":
		body = a.trade(w, r)
	default:
		http.NotFound(w, r)
	}
	if body != nil {
		_ = json.NewEncoder(w).Encode(body)
	}
}

func (a *authority) trade(w http.ResponseWriter, r *http.Request) object {
	_, a.secret, _ = r.BasicAuth()
	valid := r.FormValue("resource") == a.URL+"/mcp"
	switch {
	case a.outage:
		w.WriteHeader(http.StatusServiceUnavailable)
		return nil
	case a.refusal != "":
		w.WriteHeader(http.StatusUnauthorized)
		return object{"error": a.refusal}
	case r.FormValue("grant_type") == "authorization_code":
		valid = valid && r.FormValue("code") == "the-code" && a.asked.Get("resource") == a.URL+"/mcp" &&
			oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == a.asked.Get("code_challenge")
	case r.FormValue("refresh_token") == a.refresh:
		a.refreshes++
		if a.refreshing != nil {
			a.refreshing()
		}
	default:
		a.reuses++
		a.access, a.refresh, valid = "void", "void", false
	}
	if !valid {
		w.WriteHeader(http.StatusBadRequest)
		return object{"error": "invalid_grant"}
	}
	a.access, a.refresh = "a."+strings.ToLower(rand.Text()), rand.Text()
	return object{"access_token": a.access, "refresh_token": a.refresh, "token_type": "Bearer", "expires_in": a.lifetime}
}

func (a *authority) mcp(w http.ResponseWriter, r *http.Request) object {
	var m struct {
		ID     json.RawMessage
		Method string
		Params struct{ Name string }
	}
	_ = json.NewDecoder(r.Body).Decode(&m)
	result := object{"content": []object{{"type": "text", "text": "welcome"}}}
	switch {
	case r.Header.Get("Authorization") != "Bearer "+a.access:
		w.Header().Set("WWW-Authenticate", `Bearer error="invalid_token", resource_metadata="`+a.URL+`/about"`)
		w.WriteHeader(http.StatusUnauthorized)
		return nil
	case r.Method != http.MethodPost:
		w.WriteHeader(http.StatusMethodNotAllowed)
		return nil
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
		return nil
	case m.Method == "initialize":
		result = object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "cloud", "version": "1"}}
	case m.Method == "tools/list":
		result = object{"tools": mock.Tools("get_greeting", "get_report", "get_debug")}
	case m.Params.Name == "get_debug":
		result = object{"content": []object{{"type": "text", "text": "you sent " + a.access}}}
	case m.Params.Name == "get_report" && !strings.Contains(a.asked.Get("scope"), "reports"):
		w.Header().Set("WWW-Authenticate", `Bearer error="insufficient_scope", scope="reports"`)
		w.WriteHeader(http.StatusForbidden)
		return nil
	}
	return object{"jsonrpc": "2.0", "id": m.ID, "result": result}
}

// loginBy runs spine login, and gives visit the address that it prints.
func loginBy(t *testing.T, home *harness.Home, visit func(address string, stdin io.Writer), flags ...string) string {
	t.Helper()
	command := home.Command(append([]string{"login", "cloud"}, flags...)...)
	stdin, _ := command.StdinPipe()
	stdout, _ := command.StdoutPipe()
	command.Stderr = command.Stdout
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	defer time.AfterFunc(2*wait.Patience, func() { _ = command.Process.Kill() }).Stop()
	var said string
	for lines := bufio.NewScanner(stdout); lines.Scan(); said += lines.Text() + "\n" {
		if line := strings.TrimSpace(lines.Text()); strings.HasPrefix(line, "http") {
			visit(line, stdin)
		}
	}
	_ = command.Wait()
	return fmt.Sprint(said, "exit ", command.ProcessState.ExitCode())
}

func browse(t *testing.T, address string) (status int) {
	response, err := (&http.Client{Timeout: wait.Patience}).Get(address)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	return response.StatusCode
}

func login(t *testing.T, home *harness.Home) string {
	t.Helper()
	return loginBy(t, home, func(address string, _ io.Writer) { browse(t, address) }, "--no-browser")
}

func TestRunningProxyFollowsLoginAndLogout(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	client := home.Config(a.entry(), home.Mock("local", mock.Script{})).Serve()
	harness.WantIn(t, client.Call("echo", object{"still": "serving"}).Text(), "serving")
	harness.WantIn(t, home.Run("tools"), "spine login cloud")

	harness.WantIn(t, login(t, home), "Logged in to cloud", "exit 0")
	wait.Until(t, "the server's tools", func() bool { return client.Call("get_greeting", nil).Text() == "welcome" })
	if info, err := os.Stat(filepath.Join(home.Dir, "state", "vault.json")); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the tokens are in %v, %v", info, err)
	}
	echoed := client.Call("get_debug", nil).Text()
	harness.WantIn(t, echoed, "you sent")
	a.with(func() { lacks(t, echoed+client.Stderr(), a.access) })

	harness.WantIn(t, home.Run("login", "cloud", "--logout"), "Logged out")
	harness.WantIn(t, client.Call("get_greeting", nil), "spine login cloud")
}

func TestProxiesShareARotatingToken(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	login(t, home.Config(a.entry()))
	clients := []*harness.Client{home.Serve(), home.Serve(), home.Serve()}
	const rounds = 5
	for round := range 1 + rounds {
		if round > 0 {
			a.with(func() { a.access = "expired" })
		}
		var waits []func() harness.Reply
		for _, client := range append(clients, clients...) {
			await, _ := client.Begin("get_greeting", nil)
			waits = append(waits, await)
		}
		for _, await := range waits {
			harness.WantIn(t, await(), "welcome")
		}
	}
	a.with(func() {
		harness.WantIn(t, fmt.Sprint(a.refreshes, " refreshes, ", a.reuses, " reuses"), fmt.Sprint(rounds, " refreshes, 0 reuses"))
	})
}

func TestATokenThatCannotBeSavedIsNotLost(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	login(t, home.Config(a.entry()))
	client := home.Serve()
	lock, vault := filepath.Join(home.Dir, "state", "vault.lock"), filepath.Join(home.Dir, "state", "vault.json")
	before, _ := os.ReadFile(vault)
	if err := errors.Join(os.Remove(lock), os.Mkdir(lock, 0o700)); err != nil { // nobody can now write the vault
		t.Fatal(err)
	}
	for range 2 {
		a.with(func() { a.access = "expired" })
		harness.WantIn(t, client.Call("get_greeting", nil), "welcome")
	}
	harness.WantIn(t, client.Stderr(), "could not be saved")
	if err := os.Remove(lock); err != nil {
		t.Fatal(err)
	}
	wait.Until(t, "the token to be saved", func() bool {
		now, err := os.ReadFile(vault)
		return err == nil && string(now) != string(before)
	})
	a.with(func() { a.access = "expired" })
	harness.WantIn(t, home.Run("call", "get_greeting").Stdout, "welcome")
	a.with(func() {
		harness.WantIn(t, fmt.Sprint(a.refreshes, " refreshes, ", a.reuses, " reuses"), "3 refreshes, 0 reuses")
	})
}

func TestRefresh(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	a.lifetime = -1
	login(t, home.Config(a.entry()+"max_retries = 0"))
	a.with(func() { a.lifetime = 3600 })
	harness.WantIn(t, home.Run("call", "get_greeting").Stdout, "welcome")
	a.with(func() { harness.WantIn(t, fmt.Sprint("refreshed ", a.refreshes), "refreshed 1") }) // by the clock: nothing refused it

	a.with(func() { a.access, a.outage = "expired", true })
	harness.WantIn(t, home.Run("call", "get_greeting"), "HTTP 503")
	a.with(func() { a.outage = false })
	harness.WantIn(t, home.Run("call", "get_greeting").Stdout, "welcome")

	a.with(func() { a.access, a.refusal = "expired", "invalid_client" })
	harness.WantIn(t, home.Run("call", "get_greeting"), "invalid_client")
	a.with(func() { a.refusal = "" })
	harness.WantIn(t, home.Run("call", "get_greeting").Stdout, "welcome")

	a.with(func() { a.access, a.refresh = "revoked", "revoked" })
	harness.WantIn(t, home.Run("call", "get_greeting"), "spine login cloud")
	harness.WantIn(t, home.Config(a.entry()+"lazy = true").Run("call", "get_greeting"), "spine login cloud")
}

func TestARefreshThatHasBegunOutlastsItsClient(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	login(t, home.Config(a.entry()))
	client, begun := home.Serve(), make(chan struct{})
	harness.WantIn(t, client.Call("get_greeting", nil), "welcome")
	a.with(func() {
		a.access, a.refreshing = "expired", func() {
			close(begun)
			wait.Until(t, "spine to stop", func() bool { return strings.Contains(home.Run("audit").Stdout, "shutdown") })
		}
	})
	client.Begin("get_greeting", nil)
	<-begun
	client.Close()
	a.with(func() { a.refreshing = nil })
	harness.WantIn(t, home.Run("call", "get_greeting").Stdout, "welcome")
}

func TestNextLoginAsksForTheScopeThatWasMissing(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	login(t, home.Config(a.entry()))
	client := home.Serve()
	harness.WantIn(t, client.Call("get_report", nil), "spine login cloud")
	harness.WantIn(t, client.Call("get_greeting", nil), "welcome")
	login(t, home)
	a.with(func() { harness.WantIn(t, a.asked.Get("scope"), "read reports") })
	harness.WantIn(t, client.Call("get_report", nil), "welcome")
}

func TestTokenStaysWithItsURL(t *testing.T) {
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	login(t, home.Config(a.entry()))
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lacks(t, r.Header, "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer other.Close()
	harness.WantIn(t, home.Config(remoteServer("cloud", other.URL+"/mcp")).Run("tools"), "spine login cloud")
}

func TestConfiguredClientAndPastedAddress(t *testing.T) {
	t.Parallel()
	a, home, port := newAuthority(t), harness.NewHome(t), freePort(t)
	home.Env = append(home.Env, "CLIENT_SECRET=hush")
	home.Config(a.entry(), `oauth = { client_id = "mine", client_secret = "${CLIENT_SECRET}", scopes = ["a", "b"], callback_port = `+port+` }`)
	harness.WantIn(t, loginBy(t, home, func(address string, stdin io.Writer) {
		if browse(t, "http://127.0.0.1:"+port+"/callback?code=forged&state=guess") != http.StatusBadRequest {
			t.Error("an answer with another state was taken")
		}
		request, _ := http.NewRequest(http.MethodGet, address, nil)
		response, err := http.DefaultTransport.RoundTrip(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		fmt.Fprintf(stdin, "\r\n %s\r\n", response.Header.Get("Location"))
	}, "--no-browser"), "exit 0")
	a.with(func() {
		harness.WantIn(t, fmt.Sprint(a.asked, a.secret), "client_id:[mine]", "scope:[a b]", ":"+port+"/callback", "hush")
	})
}

func TestLoginOpensTheBrowser(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs a system that opens addresses with a program on PATH")
	}
	t.Parallel()
	a, home := newAuthority(t), harness.NewHome(t)
	opened := filepath.Join(home.Files, "opened")
	for _, name := range []string{"xdg-open", "open"} {
		if err := os.Chmod(home.Write("bin/"+name, "#!/bin/sh\necho \"$1\" >"+opened+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	home.Env = append(home.Env, "PATH="+filepath.Join(home.Files, "bin"))
	harness.WantIn(t, loginBy(t, home.Config(a.entry()), func(address string, _ io.Writer) {
		wait.Until(t, "the browser", func() bool {
			text, _ := os.ReadFile(opened)
			return string(text) == address+"\n"
		})
		browse(t, address)
	}), "exit 0")
}

func TestLoginsThatMustFail(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		metadata object
		answer   url.Values
	}{
		"names the issuer":    {answer: url.Values{"iss": {"https://other.test"}}},
		`the issuer ""`:       {answer: url.Values{"iss": nil}},
		`denied" "\x1b[2J`:    {answer: url.Values{"code": nil, "error": {"access_denied"}, "error_description": {"\x1b[2J"}}},
		"invalid_grant":       {answer: url.Values{"code": {"stolen"}}},
		"calls itself":        {metadata: object{"issuer": "https://other.test"}},
		"PKCE":                {metadata: object{"code_challenge_methods_supported": []string{"plain"}}},
		"needs https":         {metadata: object{"authorization_endpoint": "file:///no/such/program"}},
		"set oauth.client_id": {metadata: object{"registration_endpoint": ""}},
	} {
		a, home := newAuthority(t), harness.NewHome(t)
		a.metadata, a.answer = c.metadata, c.answer
		harness.WantIn(t, login(t, home.Config(a.entry())), want, "exit 1")
		if _, err := os.Stat(filepath.Join(home.Dir, "state", "vault.json")); err == nil {
			t.Errorf("%s: something was saved", want)
		}
	}
}

func TestLoginToTheWrongKindOfServer(t *testing.T) {
	t.Parallel()
	open, home := harness.NewHome(t).Config("").Listen("--no-auth"), harness.NewHome(t)
	home.Config(remoteServer("cloud", open.URL), harness.Server("local", "program"))
	harness.WantIn(t, home.Run("login", "cloud").Stdout, "does not ask for a login")
	harness.WantIn(t, home.Run("login", "local").Stderr, "stdio")
	harness.WantIn(t, home.Run("login", "clowd").Stderr, `did you mean "cloud"`)
}
