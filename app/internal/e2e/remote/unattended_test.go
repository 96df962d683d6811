package remote_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"spine/app/internal/harness"
)

func TestDeviceFlow(t *testing.T) {
	t.Parallel()
	for keys, flag := range map[string]string{`oauth.grant = "device_code"`: "--no-browser", "": "--device"} {
		t.Run(flag, func(t *testing.T) {
			t.Parallel()
			p, home := newProvider(t, ways{metadata: object{"device_authorization_endpoint": "$AS/device"}}), harness.NewHome(t)
			said := loginBy(t, home.Config(p.entry(keys)), func(address string, _ io.Writer) { browse(t, address) }, flag)
			harness.WantIn(t, said, "WDJB-MJHT", "exit 0")
			p.expire()
			harness.WantIn(t, home.Run("call", "get_greeting").Stdout, "welcome")
			harness.WantIn(t, p.history(), "device_code refresh_token]", "scope:[read]", "resource:["+p.mcp.URL+"/mcp]")
		})
	}
	p := newProvider(t, ways{})
	harness.WantIn(t, login(t, harness.NewHome(t).Config(p.entry(`oauth.grant = "device_code"`))), "offers no device flow", "exit 1")
}

func TestClientCredentialsNeedNoLogin(t *testing.T) {
	t.Parallel()
	p, home := newProvider(t, ways{}), harness.NewHome(t)
	entry := func(secret, audience string) string {
		return p.entry(`oauth = { grant = "client_credentials", client_id = "job", client_secret = "` + secret + `", params = { audience = "` + audience + `" } }`)
	}
	harness.WantIn(t, home.Config(entry("wrong", "a")).Run("call", "get_greeting"), "invalid_client", "oauth.client_secret")
	for range 2 {
		harness.WantIn(t, home.Config(entry("hush", "a")).Run("call", "get_greeting").Stdout, "welcome")
	}
	harness.WantIn(t, p.history(), "[client_credentials] after 0", "audience:[a]", "scope:[read]")

	client := home.Config(entry("hush", "b")).Serve()
	harness.WantIn(t, client.Call("get_greeting", nil).Text(), "welcome")
	harness.WantIn(t, p.history(), "audience:[b]")
	p.expire()
	greeting := client.Call("get_greeting", nil).Text()
	harness.WantIn(t, greeting, "welcome")
	lacks(t, greeting, "welcome, a.")
	harness.WantIn(t, home.Run("login", "cloud").Stdout, "Logged in")
	harness.WantIn(t, home.Config(p.entry(`oauth.grant = "client_credentials"`)).Run("tools").Stderr, "client_secret or private_key")
}

func TestClientIDMetadataDocument(t *testing.T) {
	t.Parallel()
	const document = "https://spine.test/client.json" // only a provider would fetch it
	for supported, want := range map[bool]string{true: "client_id:[" + document, false: "client_id:[registered"} {
		p := newProvider(t, ways{metadata: object{"client_id_metadata_document_supported": supported}})
		harness.WantIn(t, login(t, harness.NewHome(t).Config(p.entry(`oauth.client_id = "`+document+`"`))), "exit 0")
		harness.WantIn(t, p.history(), want)
	}
}

func TestHeadersCommand(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs cat")
	}
	t.Parallel()
	var valid atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != valid.Load() {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		readRequest(r).greet(w, "welcome, "+r.Header.Get("X-Team")+" with "+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}))
	defer server.Close()
	home := harness.NewHome(t)
	issue := func(token, output string) string {
		valid.Store("Bearer " + token)
		return home.Write("token", strings.ReplaceAll(output, "TOKEN", token))
	}
	file := issue("first.plain.words", "TOKEN\n")
	entry := remoteServer("cloud", server.URL) + `headers_command = ["cat", "${HOME}/token"]`
	client := home.Config(entry).Serve()
	greeting := client.Call("get_greeting", nil).Text()
	harness.WantIn(t, greeting, "welcome")
	lacks(t, greeting, "first.plain.words")

	issue("second.plain.words", "\ufeffauthorization: Bearer TOKEN\r\nX-Team: lines\r\n")
	harness.WantIn(t, client.Call("get_greeting", nil).Text(), "welcome, lines")
	issue("third.plain.words", `{"Authorization": "Bearer TOKEN", "X-Team": "object"}`)
	harness.WantIn(t, client.Call("get_greeting", nil).Text(), "welcome, object")
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	harness.WantIn(t, client.Call("get_greeting", nil).Text(), "welcome, object") // it runs only when it must
	valid.Store("revoked")
	harness.WantIn(t, client.Call("get_greeting", nil), "headers_command", "No such file")

	issue("fourth.plain.words", "Please log in first, TOKEN")
	out := home.Run("call", "get_greeting")
	harness.WantIn(t, out, "must print a token")
	lacks(t, out, "fourth.plain.words")
	harness.WantIn(t, home.Config(entry, "[security]\nallowed_commands = ['npx']").Run("call", "get_greeting"), "allowed_commands")
	harness.WantIn(t, home.Run("login", "cloud"), "allowed_commands")
}
