package remote_test

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/oauth2"

	"spine/app/internal/mock"
)

// ways are where a provider differs from the specification's. In their texts,
// $MCP and $AS stand for the origins of the server and its authorisation server.
type ways struct {
	path       string // of the server; /mcp by default
	resource   object // laid over the usual resource metadata, where nil removes a member
	noResource bool
	metadataAt string // where the authorisation server's metadata is, if not at the usual place
	metadata   object // laid over the usual
	listsAll   bool   // only tools/call needs a token
	iss        string // in the answer to the browser

	refuseClient func(registration string) bool
	// refuseLogin and refuseToken return an error code, or "".
	refuseLogin func(p *provider, query url.Values) string
	refuseToken func(p *provider, r *http.Request) string
	// write sends the token endpoint's answer, which has "error" or "access_token".
	write func(p *provider, w http.ResponseWriter, answer object)
}

// provider is an MCP server and its authorisation server, on two origins.
type provider struct {
	ways
	mcp, as *httptest.Server

	sync.Mutex
	asked           url.Values // by the last login
	access, refresh string
	grants          []string // that gave tokens
	registrations   int
}

func newProvider(t *testing.T, w ways) *provider {
	p := &provider{ways: w, access: "none yet"}
	p.mcp, p.as = httptest.NewServer(p), httptest.NewServer(p)
	t.Cleanup(p.mcp.Close)
	t.Cleanup(p.as.Close)
	return p
}

func (p *provider) expand(text string) string {
	return strings.NewReplacer("$MCP", p.mcp.URL, "$AS", p.as.URL).Replace(text)
}

func (p *provider) entry(keys string) string {
	return remoteServer("cloud", p.mcp.URL+cmp.Or(p.path, "/mcp")) + "max_retries = 0\n" + p.expand(keys)
}

func (p *provider) expire() {
	p.Lock()
	defer p.Unlock()
	p.access = "expired"
}

func (p *provider) history() string {
	p.Lock()
	defer p.Unlock()
	return fmt.Sprint(p.grants, " after ", p.registrations, " registrations, for ", p.asked)
}

func (p *provider) send(w http.ResponseWriter, document, changes object) {
	maps.Copy(document, changes)
	maps.DeleteFunc(document, func(_ string, value any) bool { return value == nil })
	text, _ := json.Marshal(document)
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, p.expand(string(text)))
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.Lock()
	defer p.Unlock()
	scheme, _, _ := strings.Cut(p.mcp.URL, "//")
	switch address := scheme + "//" + r.Host + r.URL.Path; {
	case address == p.expand(cmp.Or(p.metadataAt, "$AS/.well-known/oauth-authorization-server")):
		p.send(w, object{
			"issuer": "$AS", "authorization_endpoint": "$AS/authorize", "token_endpoint": "$AS/token",
			"registration_endpoint": "$AS/register", "code_challenge_methods_supported": []string{"S256"},
		}, p.metadata)
	case strings.HasPrefix(address, p.mcp.URL+"/.well-known/oauth-protected-resource") && !p.noResource:
		p.send(w, object{"resource": "$MCP/mcp", "authorization_servers": []string{"$AS"}, "scopes_supported": []string{"read"}}, p.resource)
	case strings.Contains(address, "/.well-known/"):
		http.NotFound(w, r)
	case r.URL.Path == "/register":
		p.register(w, r)
	case r.URL.Path == "/authorize":
		p.authorise(w, r)
	case r.URL.Path == "/device":
		_ = r.ParseForm()
		p.send(w, object{"device_code": "the-code", "user_code": "WDJB-MJHT", "verification_url": "$AS/activate?" + r.PostForm.Encode(), "interval": 1}, nil)
	case r.URL.Path == "/activate":
		p.asked = r.URL.Query()
	case r.URL.Path == "/token":
		p.token(w, r)
	default:
		p.serveMCP(w, r)
	}
}

func (p *provider) register(w http.ResponseWriter, r *http.Request) {
	var registration json.RawMessage
	_ = json.NewDecoder(r.Body).Decode(&registration)
	if p.refuseClient != nil && p.refuseClient(string(registration)) {
		http.Error(w, `{"error":"invalid_redirect_uri"}`, http.StatusBadRequest)
		return
	}
	p.registrations++
	p.send(w, object{"client_id": "registered", "client_secret": "issued"}, nil)
}

func (p *provider) authorise(w http.ResponseWriter, r *http.Request) {
	p.asked = r.URL.Query()
	answer := url.Values{"code": {"the-code"}, "state": p.asked["state"]}
	if p.iss != "" {
		answer.Set("iss", p.expand(p.iss))
	}
	if p.refuseLogin != nil && p.refuseLogin(p, p.asked) != "" {
		answer.Del("code")
		answer.Set("error", p.refuseLogin(p, p.asked))
	}
	http.Redirect(w, r, p.asked.Get("redirect_uri")+"?"+answer.Encode(), http.StatusFound)
}

func (p *provider) token(w http.ResponseWriter, r *http.Request) {
	answer := object{"error": p.tokenError(r)}
	if answer["error"] == "" {
		p.access, p.refresh = "a."+strings.ToLower(rand.Text()), rand.Text()
		p.grants = append(p.grants, r.FormValue("grant_type"))
		answer = object{"access_token": p.access, "refresh_token": p.refresh, "token_type": "Bearer", "expires_in": 3600}
	}
	if p.write != nil {
		p.write(p, w, answer)
		return
	}
	if answer["error"] != nil {
		w.WriteHeader(http.StatusBadRequest)
	}
	p.send(w, answer, nil)
}

func (p *provider) tokenError(r *http.Request) string {
	if p.refuseToken != nil && p.refuseToken(p, r) != "" {
		return p.refuseToken(p, r)
	}
	valid := false
	switch r.FormValue("grant_type") {
	case "authorization_code":
		valid = r.FormValue("code") == "the-code" && r.FormValue("redirect_uri") == p.asked.Get("redirect_uri") &&
			oauth2.S256ChallengeFromVerifier(r.FormValue("code_verifier")) == p.asked.Get("code_challenge")
	case "refresh_token":
		valid = r.FormValue("refresh_token") == p.refresh
	case "client_credentials":
		_, secret, _ := r.BasicAuth()
		if secret != "hush" {
			return "invalid_client"
		}
		valid, p.asked = true, r.PostForm
	case "urn:ietf:params:oauth:grant-type:device_code":
		if p.asked == nil {
			return "authorization_pending"
		}
		valid = r.FormValue("device_code") == "the-code"
	}
	if !valid {
		return "invalid_grant"
	}
	return ""
}

func (p *provider) serveMCP(w http.ResponseWriter, r *http.Request) {
	m := readRequest(r)
	if r.Header.Get("Authorization") != "Bearer "+p.access && (!p.listsAll || m.Method == "tools/call") {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	m.greet(w, "welcome, "+p.access)
}

type rpcRequest struct {
	ID     json.RawMessage
	Method string
}

func readRequest(r *http.Request) (m rpcRequest) {
	_ = json.NewDecoder(r.Body).Decode(&m)
	return m
}

// greet answers as a server whose one tool, get_greeting, gives this text.
func (m rpcRequest) greet(w http.ResponseWriter, text string) {
	result := object{"content": []object{{"type": "text", "text": text}}}
	switch {
	case m.Method == "":
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	case m.ID == nil:
		w.WriteHeader(http.StatusAccepted)
		return
	case m.Method == "initialize":
		result = object{"protocolVersion": "2025-11-25", "capabilities": object{"tools": object{}}, "serverInfo": object{"name": "cloud", "version": "1"}}
	case m.Method == "tools/list":
		result = object{"tools": mock.Tools("get_greeting")}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(object{"jsonrpc": "2.0", "id": m.ID, "result": result})
}
