package remote_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"spine/app/internal/harness"
)

func TestEachServerHasItsOwnCookies(t *testing.T) {
	t.Parallel()
	balancer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m := readRequest(r)
		_, unset := r.Cookie("node")
		switch {
		case m.Method == "initialize" && unset != nil:
			http.SetCookie(w, &http.Cookie{Name: "node", Value: r.URL.Path[1:], Path: "/"})
		case unset != nil:
			http.Error(w, "unknown session", http.StatusBadGateway)
			return
		}
		m.greet(w, r.Header.Get("Cookie"))
	}))
	defer balancer.Close()
	client := harness.NewHome(t).Config(
		remoteServer("a", balancer.URL+"/a"), remoteServer("b", balancer.URL+"/b"), `headers.Cookie = "ui=1"`).Serve()
	for tool, want := range map[string]string{"a__get_greeting": "node=a", "b__get_greeting": "ui=1; node=b"} {
		if got := client.Call(tool, nil).Text(); got != want {
			t.Errorf("%s was sent %q", tool, got)
		}
	}
}

func TestPrivateAuthorityAndClientCertificate(t *testing.T) {
	t.Parallel()
	p := newProvider(t, ways{})
	p.mcp, p.as = mutualTLS(t, p), mutualTLS(t, p)
	home := harness.NewHome(t)
	key, _ := x509.MarshalPKCS8PrivateKey(p.mcp.TLS.Certificates[0].PrivateKey)
	asPEM := func(kind string, content []byte) string {
		return "\ufeff" + string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: content}))
	}
	certFile := home.Write("cert.pem", asPEM("CERTIFICATE", p.mcp.Certificate().Raw))
	keyFile := home.Write("key.pem", asPEM("PRIVATE KEY", key))
	for keys, want := range map[string]string{
		"":                                   "tls_ca in the server's entry",
		`tls_ca = "~/key.pem"`:               "holds no certificate",
		`tls_ca = "${HOME}/cert.pem"`:        "tls_cert and tls_key in the server's entry",
		fmt.Sprintf("tls_key = %q", keyFile): "both tls_cert and tls_key",
		fmt.Sprintf("tls_ca = %q\ntls_cert = %[1]q\ntls_key = %q", certFile, keyFile): "welcome",
	} {
		entry := p.entry(keys + "\n" + `oauth = { grant = "client_credentials", client_id = "job", client_secret = "hush" }`)
		harness.WantIn(t, home.Config(entry).Run("call", "get_greeting"), want)
	}
}

func mutualTLS(t *testing.T, handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}
