// Package egress is a sandboxed server's only way to the network. It decides by
// host and port, and then copies bytes: it never looks inside TLS. A Proxy is
// safe for concurrent use.
package egress

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/textproto"
	"net/url"
	"strings"
	"sync"

	"spine/configs"
	"spine/ipc"
)

// maxHead bounds the request line and headers of a request to the proxy.
const maxHead = 256 << 10

// Proxy serves the connections of one sandbox. Every exported field must be set.
type Proxy struct {
	// Hosts returns the entries that are allowed now.
	Hosts func() []string
	// Ask decides on any other host, and may wait for a person.
	Ask     func(ctx context.Context, host configs.Host) bool
	Refused func(*Refusal)
	// Carried is told of each connection, and then of its bytes.
	Carried  func(ipc.Traffic)
	Resolver Resolver
	// Upstream returns the proxy that the user has set for a URL, or nil.
	Upstream func(*url.URL) (*url.URL, error)

	serving sync.RWMutex // read-locked by each connection
	relays  sync.Map     // the set of open *relay
}

// Resolver looks names up, as net.Resolver does.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Serve carries one connection to its end, or to that of ctx. destination is the
// host and port that it was made to, or "" if it speaks to an HTTP proxy.
func (p *Proxy) Serve(ctx context.Context, client net.Conn, destination string) {
	p.serving.RLock()
	defer p.serving.RUnlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { client.Close() })
	if destination == "" {
		p.serveHTTP(ctx, client)
		return
	}
	target, err := parseTarget(destination)
	var server net.Conn
	if err == nil {
		server, err = p.dial(ctx, target)
	}
	if err == nil {
		p.relay(ctx, target, client, server, nil)
	} else if tcp, ok := client.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // a reset, so that it does not look like an empty answer
	}
}

// Wait returns once every connection has ended, and has been counted.
func (p *Proxy) Wait() {
	p.serving.Lock()
	defer p.serving.Unlock()
}

func parseTarget(text string) (configs.Host, error) {
	target, err := configs.ParseHost(text)
	if err != nil || target.Port == 0 || strings.HasPrefix(target.Name, "*") {
		return target, fmt.Errorf("%q is no host and port", text)
	}
	return target, nil
}

// request is what a client asks of an HTTP proxy.
type request struct {
	target  configs.Host
	connect bool
	tls     bool   // it names an https URL, and leaves TLS to the proxy
	opening []byte // the first bytes for the server
}

// readRequest reads a head, and leaves the body to flow as it is. The server is
// asked to close after one exchange, since the next may be for another host.
func readRequest(client io.Reader) (r request, err error) {
	buffered := bufio.NewReader(io.LimitReader(client, maxHead))
	lines := textproto.NewReader(buffered)
	line, err := lines.ReadLine()
	words := strings.Fields(line)
	if err != nil || len(words) != 3 {
		return r, errors.New("this is an HTTP proxy")
	}
	fields, err := lines.ReadMIMEHeader()
	if err != nil {
		return r, err
	}
	method, address, version := words[0], words[1], words[2]
	r.connect = method == http.MethodConnect
	var opening bytes.Buffer
	if !r.connect {
		u, err := url.Parse(address)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" {
			return r, errors.New("a request to a proxy needs a whole http or https URL")
		}
		r.tls = u.Scheme == "https"
		port := "80"
		if r.tls {
			port = "443"
		}
		address = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
		header := http.Header(fields)
		header.Set("Host", u.Host)
		header.Del("Proxy-Connection")
		header.Del("Proxy-Authorization")
		if header.Get("Upgrade") == "" {
			header.Set("Connection", "close")
		}
		fmt.Fprintf(&opening, "%s %s %s\r\n", method, u.RequestURI(), version)
		_ = header.Write(&opening) // a buffer takes all
		opening.WriteString("\r\n")
	}
	rest, _ := buffered.Peek(buffered.Buffered())
	r.opening = append(opening.Bytes(), rest...)
	r.target, err = parseTarget(address)
	return r, err
}

func (p *Proxy) serveHTTP(ctx context.Context, client net.Conn) {
	r, err := readRequest(client)
	if err != nil {
		answer(client, http.StatusBadRequest, err)
		return
	}
	server, err := p.dial(ctx, r.target)
	if _, refused := errors.AsType[*Refusal](err); refused {
		answer(client, http.StatusForbidden, err)
		return
	}
	if err != nil {
		answer(client, http.StatusBadGateway, err)
		return
	}
	if r.tls {
		secured := tls.Client(server, &tls.Config{ServerName: r.target.Name})
		if err := secured.HandshakeContext(ctx); err != nil {
			server.Close()
			answer(client, http.StatusBadGateway, err)
			return
		}
		server = secured
	}
	if r.connect {
		_, _ = io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n") // the relay meets the same error
	}
	p.relay(ctx, r.target, client, server, r.opening)
}

func answer(client io.Writer, status int, cause error) {
	body := "spine: " + cause.Error() + "\n"
	fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s",
		status, http.StatusText(status), len(body), body)
}
