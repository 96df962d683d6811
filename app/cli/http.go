package cli

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"spine/configs"
	"spine/proxy/transport"
	"spine/proxy/transport/auth"
	"spine/proxy/transport/httpserver"
)

// httpListener is the socket of serve --http, and who may use it.
type httpListener struct {
	net.Listener
	host        string // as the user named it
	token       string // the user's own; empty with --no-auth
	certificate *auth.Certificate

	mu       sync.Mutex
	settings *httpserver.Settings
	handler  *httpserver.Handler // once it serves
}

func httpTokenFile() string { return filepath.Join(configs.UserDirs().Data, "http.token") }

// listenHTTP binds address if the config makes that safe. A port alone means loopback.
func listenHTTP(cfg *configs.Config, address string, noAuth bool) (*httpListener, error) {
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	if strings.HasPrefix(address, ":") {
		address = "127.0.0.1" + address
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("--http wants HOST:PORT, such as 127.0.0.1:8765: %w", err)
	}
	switch local := resolved.IP.IsLoopback(); {
	case noAuth && !local:
		return nil, fmt.Errorf("--no-auth is accepted on loopback only, and %s is not loopback", address)
	case noAuth && len(cfg.HTTPClients()) > 0:
		return nil, errors.New("--no-auth would let anyone past the limits of [[clients]]; leave out one or the other")
	case !local && cfg.HTTP.TLSCert == "" && !cfg.HTTP.BehindTLSProxy:
		return nil, fmt.Errorf("listening on %s, beyond loopback, needs TLS: set tls_cert and tls_key in [http], "+
			"or behind_tls_proxy = true if a proxy in front provides it", address)
	}
	l := &httpListener{}
	l.host, _, _ = net.SplitHostPort(address)
	if cfg.HTTP.TLSCert != "" {
		l.certificate = &auth.Certificate{}
		if err := l.certificate.Use(cfg.HTTP.TLSCert, cfg.HTTP.TLSKey); err != nil {
			return nil, err
		}
	}
	if !noAuth {
		l.token, err = auth.Token(httpTokenFile())
		if err != nil {
			return nil, err
		}
	}
	l.Configure(cfg)
	l.Listener, err = net.ListenTCP("tcp", resolved)
	if err != nil {
		return nil, err
	}
	return l, nil
}

// URL is what a client connects to.
func (l *httpListener) URL() string {
	if l.certificate != nil {
		return "https://" + l.Addr().String() + "/mcp"
	}
	return "http://" + l.Addr().String() + "/mcp"
}

// Configure applies a reloaded config: a client that it lacks is cut off.
func (l *httpListener) Configure(cfg *configs.Config) {
	if (l.certificate != nil) != (cfg.HTTP.TLSCert != "") {
		slog.Warn("turning TLS on or off takes a restart")
	} else if l.certificate != nil {
		if err := l.certificate.Use(cfg.HTTP.TLSCert, cfg.HTTP.TLSKey); err != nil {
			slog.Error("keeping the certificate in use", "error", err)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.settings = &httpserver.Settings{
		Site: auth.Site{
			Hosts: append([]string{l.host}, cfg.HTTP.AllowedHosts...), Origins: cfg.HTTP.AllowedOrigins, Certificate: l.certificate,
		},
		Callers:     l.callers(cfg.HTTPClients()),
		NoAuth:      l.token == "" && len(cfg.HTTPClients()) == 0,
		MaxMessage:  cfg.Security.MaxMessageSize,
		SessionIdle: cfg.HTTP.SessionIdle.Duration(),
	}
	if l.handler != nil {
		l.handler.Configure(l.settings)
	}
}

// callers says what each token opens. Once clients have names, every call
// carries one, and the user's own token is left with the metrics.
func (l *httpListener) callers(clients []configs.Client) map[auth.Key]httpserver.Caller {
	callers := map[auth.Key]httpserver.Caller{}
	for _, client := range clients {
		token, err := configs.Expand(client.Token)
		token = strings.TrimSpace(token)
		key := auth.KeyOf(token)
		switch _, taken := callers[key]; {
		case err != nil:
			slog.Error("a client cannot connect", "client", client.Name, "error", err)
		case token == "":
			slog.Error("a client cannot connect: its token is empty", "client", client.Name)
		case taken:
			slog.Error("two clients share a token, so neither can connect", "client", client.Name, "other", callers[key].Name)
			callers[key] = httpserver.Caller{}
		default:
			callers[key] = httpserver.Caller{Name: client.Name, MCP: true, Metrics: client.Servers == nil}
		}
	}
	if _, taken := callers[auth.KeyOf(l.token)]; l.token != "" && !taken {
		callers[auth.KeyOf(l.token)] = httpserver.Caller{MCP: len(clients) == 0, Metrics: true}
	}
	return callers
}

// Announce tells a person how to connect.
func (l *httpListener) Announce(out io.Writer, cfg *configs.Config) {
	switch {
	case len(cfg.HTTPClients()) > 0:
		fmt.Fprintf(out, "spine serves MCP at %s to the tokens in [[clients]]\n", l.URL())
	case l.token == "":
		fmt.Fprintf(out, "spine serves MCP at %s to every program on this machine\n", l.URL())
	default:
		fmt.Fprintf(out, "spine serves MCP at %s\nClients send \"Authorization: Bearer TOKEN\", with the token in %s\n", l.URL(), httpTokenFile())
	}
}

// Serve serves host until ctx ends, and then ends every session. metrics may be nil.
func (l *httpListener) Serve(ctx context.Context, host transport.Host, metrics http.Handler) error {
	l.mu.Lock()
	l.handler = httpserver.New(host, metrics, l.settings)
	l.mu.Unlock()
	server := &http.Server{
		Handler:           l.handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       5 * time.Minute,
		IdleTimeout:       10 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
	}
	failed := make(chan error, 1)
	go func() {
		if l.certificate == nil {
			failed <- server.Serve(l.Listener)
			return
		}
		server.TLSConfig = &tls.Config{GetCertificate: l.certificate.Get}
		failed <- server.ServeTLS(l.Listener, "", "")
	}()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	l.handler.Close()
	grace, cancel := context.WithTimeout(context.Background(), 100*time.Millisecond)
	defer cancel()
	_ = server.Shutdown(grace) // time for the callers that were cut off to hear of it
	server.Close()
	return err
}
