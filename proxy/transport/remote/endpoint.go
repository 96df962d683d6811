package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"spine/proxy/transport"
)

const maxRedirects = 5

// endpoint sends authorised requests to one origin, and nowhere else.
type endpoint struct {
	url       *url.URL
	headers   http.Header
	command   *HeadersCommand
	tokens    Tokens
	cookies   http.CookieJar
	transport *http.Transport

	lastCredentials  atomic.Pointer[credentials]
	lacksCertificate atomic.Bool // the server has asked for one, and the entry has none
}

func newEndpoint(options Options) (*endpoint, error) {
	address, err := url.Parse(strings.TrimSpace(options.URL))
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the url must be of the form http://HOST/PATH or https://HOST/PATH")
	}
	e := &endpoint{url: address, headers: http.Header{"User-Agent": {"spine"}}, command: options.Command, tokens: options.Tokens}
	e.cookies, _ = cookiejar.New(nil) // it cannot fail, and one origin needs no list of public suffixes
	if user := address.User; user != nil {
		password, _ := user.Password()
		e.headers.Set("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	for name, value := range options.Headers {
		e.headers.Set(name, strings.TrimSpace(value))
	}
	e.transport = options.Transport()
	if config := e.transport.TLSClientConfig; config != nil && config.GetClientCertificate == nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			e.lacksCertificate.Store(true)
			return &tls.Certificate{}, nil
		}
	}
	e.transport.MaxIdleConnsPerHost = e.transport.MaxIdleConns
	e.transport.ReadBufferSize, e.transport.WriteBufferSize = 32<<10, 32<<10
	e.transport.MaxResponseHeaderBytes = 256 << 10
	e.transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second} // every call shares one connection, which may be dead
	return e, nil
}

// Origin returns the scheme, host and port of an address, in a form that can
// be compared and shown.
func Origin(address *url.URL) string {
	defaultPort := ":80"
	if address.Scheme == "https" {
		defaultPort = ":443"
	}
	return address.Scheme + "://" + strings.TrimSuffix(strings.ToLower(address.Host), defaultPort)
}

// resolve reads an address that the server gave, which must be of its origin.
func (e *endpoint) resolve(base *url.URL, reference string) (*url.URL, error) {
	target, err := base.Parse(reference)
	if err != nil {
		return nil, fmt.Errorf("%s points to an address that is not valid", Origin(e.url))
	}
	if Origin(target) != Origin(e.url) {
		return nil, fmt.Errorf("%s points to another origin, %q, which gets neither calls nor credentials; "+
			"if you trust it, make it the server's url", Origin(e.url), Origin(target))
	}
	return target, nil
}

// follow sends a request, and follows the redirects that keep its method.
func (e *endpoint) follow(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	for name, values := range e.headers {
		if header[name] == nil {
			header[name] = values
		}
	}
	for range maxRedirects {
		response, err := e.roundTrip(ctx, method, target, header, body)
		if err != nil || response.StatusCode/100 != 3 {
			return response, err
		}
		response.Body.Close()
		target, err = e.resolve(target, response.Header.Get("Location"))
		if err != nil {
			return nil, err
		}
		repeat := response.StatusCode == http.StatusTemporaryRedirect || response.StatusCode == http.StatusPermanentRedirect
		if !repeat && method != http.MethodGet {
			return nil, fmt.Errorf("%s answered with a redirect (HTTP %d) that a call cannot follow; check the url",
				Origin(e.url), response.StatusCode)
		}
	}
	return nil, fmt.Errorf("%s redirects more than %d times", Origin(e.url), maxRedirects)
}

// roundTrip leaves GetBody unset, and so net/http cannot send a body twice.
func (e *endpoint) roundTrip(ctx context.Context, method string, target *url.URL, header http.Header, body []byte) (*http.Response, error) {
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	request := http.Request{Method: method, URL: target, Host: cmp.Or(header.Get("Host"), target.Host), Header: header.Clone()}
	if body != nil {
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	}
	for _, cookie := range e.cookies.Cookies(target) {
		request.AddCookie(cookie)
	}
	response, err := e.transport.RoundTrip(request.WithContext(ctx))
	switch {
	case err == nil:
		e.cookies.SetCookies(target, response.Cookies())
		return response, nil
	case !connected.Load() || refusesCertificate(err): // in TLS 1.3 that refusal follows the handshake
		return nil, fmt.Errorf("%w at %s: %w", transport.ErrUnreachable, Origin(e.url), WithTLSAdvice(err))
	case e.lacksCertificate.Load(): // its refusal is lost if it closes first
		return nil, fmt.Errorf("%w; %s", e.cut(err), certificateAdvice)
	}
	return nil, e.cut(err)
}

func (e *endpoint) cut(err error) error {
	return fmt.Errorf("the connection to %s broke before the answer came (%w); the request may have run", Origin(e.url), err)
}
