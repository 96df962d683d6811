package remote

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"spine/configs"
)

// Options say how to reach a server. Variables in them are expanded.
type Options struct {
	Name       string // of its entry
	URL        string
	Headers    map[string]string
	Command    *HeadersCommand // may be nil
	TLS        *tls.Config     // may be nil
	SSE        bool            // try HTTP with SSE first
	MaxMessage func() int      // in bytes
	Tokens     Tokens          // may be nil; unused if the URL or a header holds an authorisation
}

// Tokens supplies a server's OAuth access token. It is safe for concurrent use.
type Tokens interface {
	// Token returns the token to send, or "" if nobody has logged in.
	Token(ctx context.Context) string
	// Renew returns a token other than the one that the server has refused
	// with this response, or an error that wraps transport.ErrLoginNeeded.
	Renew(ctx context.Context, refused string, response *http.Response) (string, error)
}

// OptionsFor returns what an entry, whose variables are expanded, says of the
// way to its server. learn is told each secret before it is sent.
func OptionsFor(server configs.Server, learn func(secret string)) (Options, error) {
	options := Options{Name: server.Name, URL: server.URL, Headers: server.Headers, SSE: server.Transport == configs.TransportSSE}
	if len(server.HeadersCommand) > 0 {
		options.Command = newHeadersCommand(server, learn)
	}
	var err error
	options.TLS, err = tlsConfig(server)
	return options, err
}

// Transport returns an HTTP transport with the entry's TLS settings.
func (o Options) Transport() *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if o.TLS != nil {
		transport.TLSClientConfig = o.TLS.Clone()
	}
	return transport
}

func tlsConfig(server configs.Server) (*tls.Config, error) {
	config := &tls.Config{}
	if server.TLSCA != "" {
		authorities, err := ReadPEM(server.TLSCA)
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		config.RootCAs, err = x509.SystemCertPool() // the login may be at a public provider
		if err != nil {
			config.RootCAs = x509.NewCertPool()
		}
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("tls_ca: %s holds no certificate in PEM", server.TLSCA)
		}
	}
	if server.TLSCert == "" {
		return config, nil
	}
	// Read at each handshake, so that a renewed certificate takes no restart.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return loadKeyPair(server.TLSCert, server.TLSKey)
	}
	_, err := config.GetClientCertificate(nil)
	return config, err
}

func loadKeyPair(certFile, keyFile string) (*tls.Certificate, error) {
	cert, certErr := ReadPEM(certFile)
	key, keyErr := ReadPEM(keyFile)
	err := errors.Join(certErr, keyErr)
	var pair tls.Certificate
	if err == nil {
		pair, err = tls.X509KeyPair(cert, key)
	}
	if err != nil {
		return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
	}
	return &pair, nil
}

// ReadPEM reads a file without its byte order mark, which would hide the first block.
func ReadPEM(path string) ([]byte, error) {
	text, err := os.ReadFile(path)
	return bytes.TrimPrefix(text, []byte("\ufeff")), err
}

const certificateAdvice = "it asks for a client certificate, which tls_cert and tls_key in the server's entry name"

// WithTLSAdvice adds to a failed handshake the key that would mend it.
func WithTLSAdvice(err error) error {
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return fmt.Errorf("%w; tls_ca in the server's entry names a private authority", err)
	}
	if refusesCertificate(err) {
		return fmt.Errorf("%w; %s", err, certificateAdvice)
	}
	return err
}

// refusesCertificate goes by the text, since crypto/tls exports no type for a peer's alert.
func refusesCertificate(err error) bool {
	_, alert, _ := strings.Cut(err.Error(), "remote error: tls: ")
	return strings.Contains(alert, "certificate")
}
