package remote_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"spine/proxy/transport"
	"spine/proxy/transport/remote"
	"spine/proxy/wire"
	"spine/testdata/wait"
)

const pathSecret = "s3cret-in-path"

// client is a connection with what it has received, as "line cause".
type client struct {
	transport.Conn
	t     *testing.T
	heard chan string
}

func (c *client) Receive(line, cause []byte)  { c.heard <- string(line) + " " + string(cause) }
func (c *client) Dropped(*wire.OversizeError) { c.heard <- "dropped" }
func (c *client) Lost(err error)              { c.heard <- "lost: " + err.Error() }

func serve(t *testing.T, handle func(http.ResponseWriter, *http.Request, wire.Message)) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m, _ := wire.Parse(body)
		handle(w, r, m)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/" + pathSecret
}

func dial(t *testing.T, options remote.Options) *client {
	c := &client{t: t, heard: make(chan string, 100)}
	options.MaxMessage = func() int { return 10_000 }
	var err error
	c.Conn, err = remote.Dial(options, c)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.Close() })
	return c
}

func (c *client) request(method string) error {
	ctx, cancel := context.WithTimeout(c.t.Context(), time.Minute)
	defer cancel()
	return c.Send(ctx, transport.Outgoing{Message: wire.Message{ID: []byte("1"), Method: method}, Revision: wire.RevisionHandshake})
}

func (c *client) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *client) handshake() *client {
	c.t.Helper()
	c.must(c.request("initialize"))
	c.hears(`"result"`)
	c.must(c.Send(c.t.Context(), transport.Outgoing{Message: wire.Message{Method: "notifications/initialized"}, Revision: wire.RevisionHandshake}))
	return c
}

func (c *client) hears(want string) {
	c.t.Helper()
	contains(c.t, wait.Next(c.t, c.heard), want)
}

func contains(t *testing.T, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); !strings.Contains(text, want) || strings.Contains(text, pathSecret) {
		t.Errorf("got %s, want %s and no secret", text, want)
	}
}

func respond(w http.ResponseWriter, status int, mediaType, body string) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

func events(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", transport.TypeEvents)
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

const result = `{"jsonrpc":"2.0","id":1,"result":{"n":9007199254740993}}`

// withSession does the handshake of the session "s1", and leaves the rest to handle.
func withSession(t *testing.T, handle func(http.ResponseWriter, *http.Request)) *client {
	return dial(t, remote.Options{URL: serve(t, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		switch {
		case m.Method == "initialize" && r.Header.Get("Mcp-Session-Id") == "":
			w.Header().Set("Mcp-Session-Id", "s1")
			respond(w, 200, transport.TypeJSON, result)
		case r.Header.Get("Mcp-Session-Id") != "s1" || r.Header.Get("Mcp-Protocol-Version") != wire.RevisionHandshake:
			t.Errorf("%s %s has the headers %v", r.Method, m.Method, r.Header)
		case m.Method == "notifications/initialized":
			w.WriteHeader(202)
		default:
			handle(w, r)
		}
	})}).handshake()
}

func TestAnswersAndFailures(t *testing.T) {
	const rpcError = `{"code":-32021,"message":"no","data":{"z":1,"a":2}}`
	big := `{"id":1,"result":"` + strings.Repeat("x", 20_000) + `"}`
	for name, c := range map[string]struct {
		status          int
		mediaType, body string
		heard           []string
		failure         string
	}{
		"json":          {200, "Application/JSON; charset=utf-8", "\ufeff" + result, []string{result + " 1"}, ""},
		"folded":        {200, transport.TypeJSON, "{\r\n\"id\":1,\n\"result\":{}}\n", []string{`{  "id":1, "result":{}} 1`}, ""},
		"batch":         {200, transport.TypeJSON, `[` + result + `,{"method":"n"}]`, []string{`{"method":"n"} 1`, result}, ""},
		"stream":        {200, transport.TypeEvents, "data: {\"id\":1,\"method\":\"ping\"}\n\nevent: other\ndata: x\n\ndata: " + result + "\n\n", []string{`"ping"} 1`, result}, ""},
		"error in 400":  {400, transport.TypeJSON, `{"jsonrpc":"2.0","id":null,"error":` + rpcError + `}`, []string{`"id":1,"error":` + rpcError}, ""},
		"page":          {200, "text/html", "<html>" + pathSecret, nil, "HTML page"},
		"gateway":       {502, "text/html", "<html>", nil, "HTTP 502 Bad Gateway with an HTML page"},
		"not JSON-RPC":  {500, transport.TypeJSON, `{"error":"` + pathSecret + `"}`, nil, "HTTP 500"},
		"accepted":      {202, "", "", nil, "without a response"},
		"other id":      {200, transport.TypeJSON, `{"id":2,"result":{}}`, []string{`"id":2`}, "without a response"},
		"broken":        {200, transport.TypeJSON, `{"id":1,"result":{]}`, nil, "broken JSON-RPC"},
		"cut stream":    {200, transport.TypeEvents, "data: {\"id\":1,", nil, "may have run"},
		"large":         {200, transport.TypeJSON, big, nil, "max_message_size"},
		"large event":   {200, transport.TypeEvents, "data: " + big + "\n\n", nil, "max_message_size"},
		"large aside":   {200, transport.TypeEvents, "data: " + strings.Repeat("x", 20_000) + "\n\ndata: " + result + "\n\n", []string{"dropped", result}, ""},
		"needs a login": {401, transport.TypeJSON, `{"jsonrpc":"2.0","error":` + rpcError + `}`, nil, "needs a login"},
	} {
		t.Run(name, func(t *testing.T) {
			conn := dial(t, remote.Options{URL: serve(t, func(w http.ResponseWriter, _ *http.Request, _ wire.Message) {
				respond(w, c.status, c.mediaType, c.body)
			})})
			if err := conn.request("tools/call"); c.failure == "" {
				conn.must(err)
			} else {
				contains(t, err, c.failure)
			}
			for _, want := range c.heard {
				conn.hears(want)
			}
			if len(conn.heard) > 0 {
				t.Errorf("also heard %s", <-conn.heard)
			}
		})
	}
}

func TestServerThatIsDownIsUnreachable(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	err := dial(t, remote.Options{URL: server.URL + "/" + pathSecret}).request("initialize")
	contains(t, err, server.URL)
	if !errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("got %v", err)
	}
}

func TestCallThatMayHaveRunIsNotRepeated(t *testing.T) {
	var calls atomic.Int32
	c := dial(t, remote.Options{
		Headers: map[string]string{"Idempotency-Key": "which net/http takes as leave to retry"},
		URL: serve(t, func(w http.ResponseWriter, _ *http.Request, m wire.Message) {
			if m.Method == "tools/call" {
				calls.Add(1)
				panic(http.ErrAbortHandler)
			}
			respond(w, 200, transport.TypeJSON, result)
		}),
	})
	c.must(c.request("ping")) // only a connection that was used before is retried
	err := c.request("tools/call")
	contains(t, err, "may have run")
	if calls.Load() != 1 || errors.Is(err, transport.ErrUnreachable) {
		t.Errorf("%d calls, %v", calls.Load(), err)
	}
}

func TestCancellingClosesTheStream(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	closed := make(chan bool, 1)
	c := dial(t, remote.Options{URL: serve(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
		events(w, ": working\n\n")
		cancel()
		<-r.Context().Done()
		closed <- true
	})})
	if err := c.Send(ctx, transport.Outgoing{Message: wire.Message{ID: []byte("1"), Method: "tools/call"}}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wait.Next(t, closed)
}

func TestConnectionsAreKeptAlive(t *testing.T) {
	var opened atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { events(w, "data: "+result+"\n\n") }))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			opened.Add(1)
		}
	}
	server.Start()
	defer server.Close()
	c := dial(t, remote.Options{URL: server.URL})
	for range 90 {
		c.must(c.request("ping"))
	}
	if opened.Load() > 45 {
		t.Errorf("90 calls opened %d connections", opened.Load())
	}
}

func TestModernHeaders(t *testing.T) {
	seen := make(chan http.Header, 2)
	c := dial(t, remote.Options{URL: serve(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
		seen <- r.Header
		respond(w, 200, transport.TypeJSON, result)
	})})
	c.must(c.Send(t.Context(), transport.Outgoing{Message: wire.Message{Method: "notifications/cancelled"}, Revision: wire.RevisionModern}))
	c.must(c.Send(t.Context(), transport.Outgoing{
		Message:     wire.Message{ID: []byte("1"), Method: "tools/call", Params: []byte(`{"name":"é","arguments":{"region":"a\r\nb"}}`)},
		Revision:    wire.RevisionModern,
		InputSchema: []byte(`{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`),
	}))
	header := wait.Next(t, seen)
	for name, want := range map[string]string{
		"Mcp-Protocol-Version": wire.RevisionModern, "Mcp-Method": "tools/call", "Mcp-Name": "=?base64?w6k=?=", "Mcp-Param-Region": "=?base64?YQ0KYg==?=",
	} {
		contains(t, header.Get(name), want)
	}
}

func TestExpiredSession(t *testing.T) {
	for status, body := range map[int]string{404: "", 400: `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"No valid session ID"}}`} {
		c := withSession(t, func(w http.ResponseWriter, _ *http.Request) { respond(w, status, transport.TypeJSON, body) })
		if err := c.request("tools/call"); !errors.Is(err, transport.ErrSessionExpired) {
			t.Errorf("HTTP %d gave %v", status, err)
		}
		c.handshake()
	}
}

func TestFailedCallIsNotTakenForAnExpiredSession(t *testing.T) {
	for status, toPing := range map[int]int{400: 400, 404: 200} {
		var requests atomic.Int32
		c := withSession(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodPost:
				w.WriteHeader(405)
			case requests.Add(1) == 1:
				respond(w, status, transport.TypeJSON, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"paid, but the checkout session is not found"}}`)
			default:
				respond(w, toPing, transport.TypeJSON, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no ping in this session"}}`)
			}
		})
		c.must(c.request("tools/call"))
		c.hears("paid, but")
	}
}

func TestStandaloneStreamReconnectsUntilTheSessionIsGone(t *testing.T) {
	c := withSession(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Header.Get("Last-Event-ID") {
		case "":
			events(w, "retry: 1\nid: a\ndata: {\"method\":\"first\"}\n\n")
		case "a":
			events(w, "id: b\ndata: {\"method\":\"second\"}\n\n")
		default:
			w.WriteHeader(404)
		}
	})
	c.hears(`{"method":"first"} `)
	c.hears(`{"method":"second"} `)
	c.hears("lost: " + transport.ErrSessionExpired.Error())
}

func TestResponseMayComeOnTheStandaloneStream(t *testing.T) {
	accepted := make(chan bool, 1)
	c := withSession(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodPost:
			w.WriteHeader(202)
			accepted <- true
		case http.MethodGet:
			select {
			case <-accepted:
				events(w, "data: "+result+"\n\n")
			case <-r.Context().Done():
			}
		}
	})
	c.must(c.request("tools/call"))
	c.hears(result)
}

func TestBrokenStreamIsResumedAndCloseEndsTheSession(t *testing.T) {
	var posts, deletes atomic.Int32
	c := withSession(t, func(w http.ResponseWriter, r *http.Request) {
		switch last := r.Header.Get("Last-Event-ID"); {
		case r.Method == http.MethodPost:
			posts.Add(1)
			events(w, "retry: 1\nid: a\ndata:\n\n")
		case r.Method == http.MethodDelete:
			deletes.Add(1)
		case last == "a":
			events(w, "id: b\ndata: {\"method\":\"progress\"}\n\n")
		case last == "b":
			events(w, "data: "+result+"\n\n")
		default:
			w.WriteHeader(405)
		}
	})
	c.must(c.request("tools/call"))
	c.hears(`{"method":"progress"} 1`)
	c.hears(result)
	c.Close()
	if posts.Load() != 1 || deletes.Load() != 1 {
		t.Errorf("%d posts, %d deletes", posts.Load(), deletes.Load())
	}
}

func legacyServer(t *testing.T, endpoint string) string {
	answers := make(chan string, 10)
	return serve(t, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		switch {
		case r.Method == http.MethodGet:
			events(w, "event: endpoint\ndata: "+endpoint+"\n\n")
			for {
				select {
				case answer := <-answers:
					if answer == "" {
						return
					}
					events(w, answer)
				case <-r.Context().Done():
					return
				}
			}
		case r.URL.RawQuery != "session=1":
			w.WriteHeader(405)
		case m.Method == "quit":
			answers <- ""
		case m.IsRequest():
			answers <- "event: message\ndata: " + result + "\n\n"
		}
	})
}

func TestLegacySSEWhicheverTransportIsConfigured(t *testing.T) {
	for _, configured := range []bool{true, false} {
		c := dial(t, remote.Options{URL: legacyServer(t, "/messages?session=1"), SSE: configured})
		if c.Send(t.Context(), transport.Outgoing{Message: wire.Message{ID: []byte("1"), Method: "server/discover"}, Revision: wire.RevisionModern}) == nil {
			t.Error("the probe succeeded")
		}
		c.handshake().must(c.request("tools/call"))
		c.hears(result)
		c.must(c.request("quit"))
		c.hears("lost: the event stream")
	}
}

func TestStreamableServerConfiguredAsSSE(t *testing.T) {
	dial(t, remote.Options{SSE: true, URL: serve(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
		if r.Method == http.MethodGet {
			w.WriteHeader(405)
			return
		}
		respond(w, 200, transport.TypeJSON, result)
	})}).handshake()
}

func TestNothingGoesToAnotherOrigin(t *testing.T) {
	other := serve(t, func(_ http.ResponseWriter, r *http.Request, _ wire.Message) {
		t.Errorf("the other origin got %v", r.Header)
	})
	headers := map[string]string{"X-Api-Key": "key"}
	for _, status := range []int{301, 302, 303, 307, 308} {
		redirecting := serve(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) { http.Redirect(w, r, other, status) })
		for _, legacy := range []bool{true, false} {
			contains(t, dial(t, remote.Options{URL: redirecting, Headers: headers, SSE: legacy}).request("initialize"), "another origin")
		}
	}
	for _, legacy := range []bool{true, false} {
		contains(t, dial(t, remote.Options{URL: legacyServer(t, other), Headers: headers, SSE: legacy}).request("initialize"), "another origin")
	}
}

func TestRedirectWithinTheOriginKeepsBodyAndCredentials(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request, m wire.Message) {
		switch user, password, _ := r.BasicAuth(); {
		case r.URL.Path != "/moved":
			http.Redirect(w, r, "/moved", http.StatusTemporaryRedirect)
		case m.Method == "ping" && r.Header.Get("X-Api-Key") == "key" && user+password == "mepw":
			respond(w, 200, transport.TypeJSON, result)
		default:
			w.WriteHeader(401)
		}
	})
	c := dial(t, remote.Options{URL: strings.Replace(address, "//", "//me:pw@", 1), Headers: map[string]string{"x-api-key": "key\n"}})
	c.must(c.request("ping"))
	contains(t, c.request("other"), "refuses the configured credentials")
}

type tokens struct{ renewed string }

func (tokens) Token(context.Context) string { return "old" }
func (t tokens) Renew(context.Context, string, *http.Response) (string, error) {
	return t.renewed, nil
}

func TestRefusedTokenIsRenewedOnce(t *testing.T) {
	address := serve(t, func(w http.ResponseWriter, r *http.Request, _ wire.Message) {
		if r.Header.Get("Authorization") != "Bearer new" {
			w.WriteHeader(401)
			return
		}
		respond(w, 200, transport.TypeJSON, result)
	})
	c := dial(t, remote.Options{URL: address, Tokens: tokens{"new"}})
	c.must(c.request("ping"))
	if err := dial(t, remote.Options{URL: address, Tokens: tokens{"bad too"}}).request("ping"); !errors.Is(err, transport.ErrLoginNeeded) {
		t.Errorf("got %v", err)
	}
}

type deaf struct{ transport.Receiver }

func (deaf) Receive(_, _ []byte) {}

func BenchmarkCall(b *testing.B) {
	for _, size := range []int{64, 16 << 10, 1 << 20, 10 << 20} {
		answer := `{"id":1,"result":"` + strings.Repeat("x", size) + `"}`
		for mediaType, body := range map[string][]byte{transport.TypeJSON: []byte(answer), transport.TypeEvents: []byte("data: " + answer + "\n\n")} {
			b.Run(fmt.Sprint(size, " ", mediaType), func(b *testing.B) {
				server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					w.Header().Set("Content-Type", mediaType)
					_, _ = w.Write(body)
				}))
				defer server.Close()
				conn, _ := remote.Dial(remote.Options{URL: server.URL, MaxMessage: func() int { return 64 << 20 }}, deaf{})
				defer conn.Close()
				for b.Loop() {
					if err := conn.Send(b.Context(), transport.Outgoing{Message: wire.Message{ID: []byte("1"), Method: "tools/call"}}); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
