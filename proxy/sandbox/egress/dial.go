package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"spine/configs"
)

const (
	dialTimeout = 30 * time.Second
	// fallbackDelay is how long an address has before the next is tried beside it.
	fallbackDelay = 250 * time.Millisecond
)

// Refusal is the error of a connection that the sandbox does not allow.
type Refusal struct {
	Host configs.Host
	// Address is set when the name is allowed, and the address that it leads to is not.
	Address netip.Addr
}

func (r *Refusal) Error() string {
	if r.Address.IsValid() {
		return fmt.Sprintf("the sandbox refused %s, which leads to the local address %s: that address is not in sandbox.hosts", r.Host, r.Address)
	}
	return fmt.Sprintf("the sandbox refused a connection to %s, which is not in sandbox.hosts", r.Host)
}

// Lacking returns the entry that would allow the connection.
func (r *Refusal) Lacking() configs.Host {
	if r.Address.IsValid() {
		return configs.Host{Name: r.Address.String(), Port: r.Host.Port}
	}
	return r.Host
}

// route is how an allowed target is reached: at these addresses, or by name through the user's own proxy.
type route struct {
	addresses []netip.Addr
	via       *url.URL
}

// route decides whether target may be reached. A name that is not allowed is
// never looked up, since a lookup carries data out too.
func (p *Proxy) route(ctx context.Context, target configs.Host) (route, error) {
	list := parseHosts(p.Hosts())
	named := list.has(target)
	var found route
	var err error
	if !named && list.hasWildcard(target.Port) {
		found, err = p.resolve(ctx, target, list, public)
		if _, refused := err.(*Refusal); !refused { //nolint:errorlint // resolve wraps none
			return found, err
		}
	}
	if !named && !p.Ask(ctx, target) {
		return route{}, &Refusal{Host: target}
	}
	return p.resolve(ctx, target, append(list, target), private)
}

func (p *Proxy) resolve(ctx context.Context, target configs.Host, list hostList, reach scope) (route, error) {
	own, err := ownAddresses()
	if err != nil {
		return route{}, err
	}
	via, err := p.Upstream(&url.URL{Scheme: schemeOf(target), Host: target.String()})
	if err != nil {
		return route{}, err
	}
	addresses, err := p.addressesOf(ctx, target.Name)
	if via != nil && err != nil { // behind a proxy, outside names often resolve only there
		return route{via: via}, nil
	}
	if err != nil {
		return route{}, err
	}
	allowed := list.reachable(addresses, own, target.Port, reach)
	if len(allowed) == 0 {
		return route{}, &Refusal{Host: target, Address: addresses[0].Unmap()}
	}
	return route{allowed, via}, nil
}

func schemeOf(target configs.Host) string {
	if target.Port == 80 {
		return "http"
	}
	return "https"
}

func (p *Proxy) addressesOf(ctx context.Context, name string) ([]netip.Addr, error) {
	if name == localhost || strings.HasSuffix(name, "."+localhost) {
		return []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}, nil
	}
	if address, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{address}, nil
	}
	return p.Resolver.LookupNetIP(ctx, "ip", name)
}

// dial connects to target at the very addresses that were checked.
func (p *Proxy) dial(ctx context.Context, target configs.Host) (net.Conn, error) {
	target.Name = canonical(target.Name)
	found, err := p.route(ctx, target)
	if refusal, ok := err.(*Refusal); ok { //nolint:errorlint // route wraps none
		p.Refused(refusal)
	}
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	if found.via != nil && (target.Port == 80 || target.Port == 443) {
		return tunnel(ctx, found.via, target)
	}
	if len(found.addresses) == 0 {
		return nil, fmt.Errorf("%s has no address", target.Name)
	}
	return dialFirst(ctx, found.addresses, target.Port)
}

// dialFirst returns the first connection that one of the addresses accepts.
func dialFirst(ctx context.Context, addresses []netip.Addr, port uint16) (net.Conn, error) {
	type attempt struct {
		conn net.Conn
		err  error
	}
	attempts := make(chan attempt)
	var failure error
	for started, failed := 0, 0; failed < len(addresses); {
		if started < len(addresses) {
			address := netip.AddrPortFrom(addresses[started], port).String()
			started++
			go func() {
				conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
				select {
				case attempts <- attempt{conn, err}:
				case <-ctx.Done():
					if err == nil {
						conn.Close()
					}
				}
			}()
		}
		select {
		case done := <-attempts:
			if done.err == nil {
				return done.conn, nil
			}
			failure = cmp.Or(failure, done.err)
			failed++
		case <-time.After(fallbackDelay):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return nil, failure
}

// tunnel reaches target through the proxy that spine itself is told to use.
// Both protocols of the ports that go this way have the client speak first, so
// nothing follows the proxy's answer.
func tunnel(ctx context.Context, via *url.URL, target configs.Host) (net.Conn, error) {
	dial, port := new(net.Dialer).DialContext, "80"
	if via.Scheme == "https" {
		dial, port = new(tls.Dialer).DialContext, "443"
	}
	conn, err := dial(ctx, "tcp", net.JoinHostPort(via.Hostname(), cmp.Or(via.Port(), port)))
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	defer stop()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target.String()}, Host: target.String(), Header: http.Header{}}
	if via.User != nil {
		password, _ := via.User.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(via.User.Username()+":"+password)))
	}
	// A failed write shows as a failed read.
	_ = request.Write(conn)
	response, err := http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // its body is the tunnel
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the proxy %s answered %s", via.Host, response.Status)
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
