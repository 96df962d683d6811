package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"spine/configs"
	"spine/ipc"
)

func TestScopeOf(t *testing.T) {
	own := []netip.Addr{netip.MustParseAddr("203.0.113.7"), netip.MustParseAddr("192.168.1.20")}
	for want, addresses := range map[scope]string{
		public:  "203.0.113.8 2001:db8::1 64:ff9b::cb00:7108",
		private: "10.1.2.3 172.16.0.1 192.168.1.1 100.64.0.1 fd12::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
		local: "127.0.0.1 127.9.9.9 ::1 0.0.0.0 0.1.2.3 :: 169.254.169.254 fe80::1 fe80::1%eth0 ::ffff:169.254.169.254 ::ffff:127.0.0.1 ::127.0.0.1" +
			" fd00:ec2::254 100.100.100.200 168.63.129.16 192.0.0.192 224.0.0.1 255.255.255.255 64:ff9b::a9fe:a9fe 2002:7f00:1:: 203.0.113.7 192.168.1.20",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := scopeOf(netip.MustParseAddr(address), own); got != want {
				t.Errorf("%s has scope %d, want %d", address, got, want)
			}
		}
	}
}

type table map[string]string

func (names table) LookupNetIP(_ context.Context, _, name string) (addresses []netip.Addr, err error) {
	for address := range strings.FieldsSeq(names[name]) {
		addresses = append(addresses, netip.MustParseAddr(address))
	}
	if addresses == nil {
		err = errors.New("no such host")
	}
	return addresses, err
}

func newProxy(hosts string) *Proxy {
	return &Proxy{
		Hosts:    func() []string { return strings.Fields(hosts) },
		Ask:      func(_ context.Context, host configs.Host) bool { return strings.HasPrefix(host.Name, "granted") },
		Refused:  func(*Refusal) {},
		Carried:  func(ipc.Traffic) {},
		Upstream: func(*url.URL) (*url.URL, error) { return nil, nil },
		Resolver: table{
			"api.test": "203.0.113.8", "a.api.test": "203.0.113.8", "office.test": "10.0.0.5", "granted.test": "10.0.0.5",
			"rebound.test": "169.254.169.254", "granted-rebound.test": "127.0.0.1", "mixed.test": "127.0.0.1 203.0.113.8",
		},
	}
}

// route dials nothing.
func TestRoute(t *testing.T) {
	for _, test := range []struct{ hosts, target, want string }{
		{"api.test", "api.test:443", "[203.0.113.8]"},
		{"API.test:443", "api.TEST.:443", "[203.0.113.8]"},
		{"api.test:443", "api.test:22", "refused"},
		{"api.test", "a.api.test:443", "refused"},
		{"api.test", "203.0.113.8:443", "refused"},
		{"*.api.test", "a.api.test:443", "[203.0.113.8]"},
		{"*.api.test", "api.test:443", "refused"},
		{"office.test", "office.test:443", "[10.0.0.5]"},
		{"rebound.test", "rebound.test:80", "refused"},
		{"mixed.test", "mixed.test:80", "[203.0.113.8]"},
		{"*", "api.test:22", "[203.0.113.8]"},
		{"*:443", "api.test:22", "refused"},
		{"*", "office.test:443", "refused"},
		{"* 10.0.0.5", "office.test:443", "[10.0.0.5]"},
		{"*", "granted.test:443", "[10.0.0.5]"},
		{"*", "granted-rebound.test:443", "refused"},
		{"*", "169.254.169.254:80", "refused"},
		{"*", "[::ffff:169.254.169.254]:80", "refused"},
		{"*", "localhost:80", "refused"},
		{"*", "app.localhost:80", "refused"},
		{"127.0.0.1:5432", "localhost:5432", "[127.0.0.1 ::1]"},
		{"localhost:5432", "127.0.0.2:5432", "refused"},
		{"", "granted.test:443", "[10.0.0.5]"},
	} {
		target, err := parseTarget(test.target)
		if err != nil {
			t.Fatal(err)
		}
		found, err := newProxy(test.hosts).route(t.Context(), target)
		got := fmt.Sprint(found.addresses)
		if _, refused := errors.AsType[*Refusal](err); refused {
			got = "refused"
		}
		if got != test.want {
			t.Errorf("with %q, %s gives %s (%v), want %s", test.hosts, test.target, got, err, test.want)
		}
	}
}

// exchange sends text to the proxy, and returns all that comes back.
func exchange(t *testing.T, p *Proxy, text string) string {
	ours, theirs := net.Pipe()
	defer ours.Close()
	go p.Serve(t.Context(), theirs, "")
	go io.WriteString(ours, text) //nolint:errcheck // the answer shows it
	answer, _ := io.ReadAll(ours)
	return string(answer)
}

func TestARequestArrivesWholeAndIsCounted(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s %s %q", r.Method, r.RequestURI, body, r.Header.Get("Proxy-Authorization")+r.Header.Get("X-Own"))
	}))
	defer server.Close()
	p, counts := newProxy(server.Listener.Addr().String()), new(atomic.Int64)
	p.Carried = func(traffic ipc.Traffic) { counts.Add(traffic.Received) }
	answer := exchange(t, p, "POST "+server.URL+"/a%2Fb?q=1;2 HTTP/1.1\r\nProxy-Authorization: x\r\nX-Own: kept\r\nContent-Length: 4\r\n\r\nbody")
	if !strings.HasSuffix(answer, `POST /a%2Fb?q=1;2 body "kept"`) || counts.Load() != int64(len(answer)) {
		t.Errorf("got %q", answer)
	}
}

func TestRefusalsAndNonsenseAreAnswered(t *testing.T) {
	for text, want := range map[string]string{
		"CONNECT evil.test:443 HTTP/1.1\r\n\r\n": "403",
		"CONNECT *:443 HTTP/1.1\r\n\r\n":         "400",
		"CONNECT \x1b[2J:443 HTTP/1.1\r\n\r\n":   "400",
		"GET /relative HTTP/1.1\r\n\r\n":         "400",
		"GET http://gone.test/ HTTP/1.1\r\n\r\n": "502",
		strings.Repeat("x", 2*maxHead):           "400",
	} {
		if answer := exchange(t, newProxy("gone.test"), text); !strings.HasPrefix(answer, "HTTP/1.1 "+want) {
			t.Errorf("%.40q gives %q", text, answer)
		}
	}
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		line, _ := bufio.NewReader(conn).ReadString('\n')
		fmt.Fprint(conn, r.Host, " ", r.Header.Get("Proxy-Authorization"), " ", line)
	}))
	defer upstream.Close()
	p := newProxy("outside.test")
	p.Upstream = func(*url.URL) (*url.URL, error) { return url.Parse("http://a:b@" + upstream.Listener.Addr().String()) }
	if answer := exchange(t, p, "CONNECT outside.test:443 HTTP/1.1\r\n\r\nhello\n"); !strings.HasSuffix(answer, "outside.test:443 Basic YTpi hello\n") {
		t.Errorf("got %q", answer)
	}
}

func FuzzReadRequest(f *testing.F) {
	f.Add("CONNECT a.test:443 HTTP/1.1\r\n\r\nrest")
	f.Add("GET https://[::1]:8/x?y HTTP/1.1\r\nUpgrade: websocket\r\n\r\n")
	f.Fuzz(func(t *testing.T, text string) {
		r, err := readRequest(strings.NewReader(text))
		if err != nil {
			return
		}
		// What a person is asked about, and what is written to the config, must be this very host.
		if again, err := configs.ParseHost(r.target.String()); err != nil || again != r.target || strings.Contains(again.Name, "*") {
			t.Errorf("%q names %#v", text, r.target)
		}
	})
}
