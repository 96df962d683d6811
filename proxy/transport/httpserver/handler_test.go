package httpserver_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"spine/proxy/transport"
	"spine/proxy/transport/auth"
	"spine/proxy/transport/httpserver"
	"spine/proxy/wire"
	"spine/testdata/wait"
)

// host numbers its sessions, and reports what happens to them.
type host struct {
	opened  atomic.Int32
	events  chan string
	filling []byte
}

type session struct {
	host       *host
	name       string
	standalone transport.Sink
}

func (h *host) Open(client string, standalone transport.Sink) transport.Session {
	return &session{h, fmt.Sprint(client, h.opened.Add(1)), standalone}
}

func (s *session) Close() { s.host.events <- "closed " + s.name }

func (s *session) Rejected(err *wire.Error) {
	s.host.events <- fmt.Sprint(s.name, " rejected ", err.Code)
}

func (s *session) InputSchema(context.Context, string) []byte {
	return []byte(`{"properties":{"region":{"type":"string","x-mcp-header":"Region"}}}`)
}

func (s *session) Accept(ctx context.Context, m wire.Message, out transport.Sink) func() {
	if m.Error != nil {
		s.host.events <- "failed " + string(m.ID)
	}
	if !m.IsRequest() {
		return nil
	}
	return func() {
		answer := wire.Message{ID: m.ID, Result: wire.Set(m.Params, "session", wire.Quote(s.name))}
		switch m.Method {
		case "fail":
			answer = wire.Message{ID: m.ID, Error: wire.Get(m.Params, "error")}
		case "progress":
			_ = out.Send(wire.Message{Method: "notifications/progress", Params: []byte("{\r\r}")})
		case "fill":
			answer.Result = s.host.filling
		case "announce":
			_ = s.standalone.Send(wire.Message{Method: "notifications/news"})
		case "flood":
			for m := (wire.Message{Method: "n", Params: wire.Quote(strings.Repeat("x", 1<<20))}); out.Send(m) == nil; {
			}
			fallthrough
		case "wait":
			s.host.events <- "waiting"
			<-ctx.Done()
			s.host.events <- "cancelled"
			return
		}
		_ = out.Send(answer)
	}
}

type rig struct {
	*httpserver.Handler
	t    testing.TB
	host *host
	url  string
}

func settings(names ...string) *httpserver.Settings {
	s := &httpserver.Settings{
		Callers: map[auth.Key]httpserver.Caller{}, MaxMessage: 4096, SessionIdle: time.Hour,
		Site: auth.Site{Hosts: []string{"spine.test"}, Origins: []string{"https://app.test/"}},
	}
	for _, name := range names {
		s.Callers[auth.KeyOf(name)] = httpserver.Caller{Name: name, MCP: true, Metrics: name == "ann"}
	}
	return s
}

func start(t testing.TB) *rig {
	h := &host{events: make(chan string, 10_000)}
	f := httpserver.New(h, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "figures") }), settings("ann", "bob"))
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	t.Cleanup(f.Close)
	return &rig{f, t, h, server.URL}
}

// open sends a request as ann. Headers are written "Name: value".
func (r *rig) open(target, body string, headers ...string) *http.Response {
	method, path, _ := strings.Cut(target, " ")
	request, _ := http.NewRequest(method, r.url+path, strings.NewReader(body))
	for _, header := range append([]string{"Authorization: Bearer ann", "Content-Type: application/json", "Accept: application/json, text/event-stream"}, headers...) {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Client{Timeout: time.Minute}).Do(request)
	if err != nil {
		panic(err)
	}
	return response
}

// do returns the whole response as text.
func (r *rig) do(target, body string, headers ...string) string {
	response := r.open(target, body, headers...)
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprintf("HTTP %d %s %v %s", response.StatusCode, transport.MediaType(response.Header), response.Header, text)
}

func (r *rig) post(body string, headers ...string) string { return r.do("POST /mcp", body, headers...) }

// session returns the header of a new session.
func (r *rig) session(revision string, headers ...string) string {
	response := r.open("POST /mcp", request("initialize", `{"protocolVersion":"`+revision+`"}`), headers...)
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body)
	return "Mcp-Session-Id: " + response.Header.Get("Mcp-Session-Id")
}

func (r *rig) want(got string, texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		if !strings.Contains(got, text) {
			r.t.Errorf("no %q in %s", text, got)
		}
	}
}

func (r *rig) event() string {
	r.t.Helper()
	return wait.Next(r.t, r.host.events)
}

func request(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":%q,"params":%s}`, method, params)
}

const asBob = "Authorization: bearer bob"

func TestSessionFromStartToEnd(t *testing.T) {
	r := start(t)
	s := r.session(wire.RevisionHandshake)
	r.want(r.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, s), "HTTP 202")
	r.want(r.post(request("echo", "{\r\n\"n\":9007199254740993}"), s), "HTTP 200 application/json", `"result":{  "n":9007199254740993,"session":"ann1"}`)
	r.want(r.post(request("progress", "{}"), s), "HTTP 200 text/event-stream", "progress\",\"params\":{  }}\n\nevent: message\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\"")
	r.want(r.post(request("progress", "{}"), s, "Accept: application/json"), "HTTP 200 application/json")
	r.want(r.post(request("fail", `{"error":{"code":-32601}}`), s), "HTTP 200", "-32601")
	r.want(r.post(request("echo", "{}"), s, asBob), "HTTP 404")
	r.want(r.do("DELETE /mcp", "", s, asBob), "HTTP 404")
	r.want(r.do("DELETE /mcp", "", s), "HTTP 204")
	r.want(r.event(), "closed ann1")
	r.want(r.post(request("echo", "{}"), s), "HTTP 404")
}

func TestBadRequestsLeaveTheSessionAlive(t *testing.T) {
	r := start(t)
	s := r.session(wire.RevisionHandshake)
	r.want(r.post(request("echo", "{}")), "HTTP 400", "initialize first")
	r.want(r.post(`{"id":1,`, s), "HTTP 400", "-32700")
	r.want(r.post(request("echo", `{"name":"a","name":"b"}`), s), "HTTP 400", "duplicate key")
	r.want(r.post(request("echo", `{"a":"`+strings.Repeat("x", 5000)+`"}`), s), "HTTP 413", `"id":1`, "max_message_size")
	r.want(r.post(request("echo", "{}"), s, "Content-Type: text/plain"), "HTTP 415")
	r.want(r.post(request("echo", "{}"), s, "Mcp-Protocol-Version: 1999-01-01"), "HTTP 400", "-32022")
	r.want(r.post("["+request("echo", "{}")+"]", s), "HTTP 400", "batches")
	r.want(r.do("GET /mcp", ""), "HTTP 405")
	r.want(r.post(request("echo", "{}"), s), "HTTP 200")
}

func TestSessionHearsOfWhatCannotBeParsed(t *testing.T) {
	r := start(t)
	s := r.session(wire.RevisionBatches)
	for _, c := range []struct {
		body   string
		events []string
	}{
		{`{"id":1,`, []string{"ann1 rejected -32700"}},
		{`[7]`, []string{"ann1 rejected"}},
		{`[]`, []string{"ann1 rejected"}},
		{`{"jsonrpc":"2.0","id":5,"result":{"a":1,"a":2}}`, []string{"ann1 rejected", "failed 5"}},
		{`{"jsonrpc":"2.0","id":6,"result":"` + strings.Repeat("x", 5000) + `"}`, []string{"ann1 rejected", "failed 6"}},
	} {
		r.post(c.body, s)
		for _, event := range c.events {
			r.want(r.event(), event)
		}
	}
	r.post(`{`, s, asBob)
	r.want(r.event()+r.event(), "bob2 rejected", "closed bob2")
}

func TestGate(t *testing.T) {
	r := start(t)
	port := r.url[strings.LastIndex(r.url, ":"):]
	for header, status := range map[string]string{
		"Authorization: ": "401", "Authorization: Bearer ": "401", "Authorization: Bearer an": "401", "Authorization: Basic ann": "401",
		"Host: evil.test" + port: "403", "Host: localhost.evil.test": "403", "Host: SPINE.test:443": "200", "Host: localhost" + port: "200", "Host: [::1]": "200",
		"Origin: https://evil.test": "403", "Origin: null": "403", "Origin: http://localhost:1": "403", "Origin: http://localhost" + port: "200", "Origin: https://app.test": "200",
	} {
		r.want(header+r.post(request("initialize", "{}"), header), "HTTP "+status)
	}
	r.want(r.do("OPTIONS /mcp", "", "Origin: https://app.test", "Authorization: "), "HTTP 204", "Allow-Origin:[https://app.test]")
	r.want(r.do("GET /metrics", ""), "figures")
	r.want(r.do("GET /metrics", "", asBob), "HTTP 401")
	r.want(r.do("GET /metrics", "", "Authorization: "), "HTTP 401")
}

func TestBatches(t *testing.T) {
	r := start(t)
	s := r.session(wire.RevisionBatches)
	r.want(r.post(`[`+request("echo", "{}")+`,7,{"jsonrpc":"2.0","method":"n"}]`, s), "HTTP 200 application/json", `[{"jsonrpc":"2.0","id":`, `"id":1,"result"`, `"id":null,"error"`)
	r.want(r.post(`[{"jsonrpc":"2.0","method":"n"}]`, s), "HTTP 202")
	r.want(r.post(`[]`, s), "HTTP 400")
	r.want(r.post(`[`+strings.Repeat("1,", 300)+`1]`, s), "HTTP 400")
}

func TestStandaloneStreamGetsWhatCameBeforeAndEndsWithItsClient(t *testing.T) {
	r := start(t)
	s, kept := r.session(wire.RevisionHandshake, asBob), r.session(wire.RevisionHandshake)
	r.post(request("announce", "{}"), s, asBob)
	stream := r.open("GET /mcp", "", s, asBob)
	defer stream.Body.Close()
	r.post(request("announce", "{}"), s, asBob)
	lines := bufio.NewScanner(stream.Body)
	for news := 0; news < 2; news += strings.Count(lines.Text(), "news") {
		if !lines.Scan() {
			t.Fatal("the stream ended early")
		}
	}
	answer := make(chan string, 1)
	go func() { answer <- r.post(request("wait", "{}"), s, asBob) }()
	r.want(r.event(), "waiting")

	r.Configure(settings("ann"))
	r.want(r.event()+r.event(), "closed bob1", "cancelled")
	r.want(<-answer, `"id":1,"error"`)
	if _, err := io.Copy(io.Discard, stream.Body); err != nil {
		t.Error(err)
	}
	r.want(r.post(request("echo", "{}"), s, asBob), "HTTP 401")
	r.want(r.post(request("echo", "{}"), kept), "HTTP 200")
}

func TestOnlyIdleSessionsExpire(t *testing.T) {
	r := start(t)
	busy, idle := r.session(wire.RevisionHandshake), r.session(wire.RevisionHandshake)
	stream := r.open("GET /mcp", "", busy)
	hasty := settings("ann")
	hasty.SessionIdle = time.Millisecond
	r.Configure(hasty)
	r.want(r.event(), "closed ann2")
	r.want(r.post(request("echo", "{}"), idle), "HTTP 404")
	r.want(r.post(request("echo", "{}"), busy), "HTTP 200")
	stream.Body.Close()
	r.want(r.event(), "closed ann1")
}

func TestOldestIdleSessionOfTheSameTokenMakesRoom(t *testing.T) {
	r := start(t)
	r.session(wire.RevisionHandshake, asBob)
	for range 4097 {
		request := httptest.NewRequest("POST", "http://localhost/mcp", strings.NewReader(request("initialize", "{}")))
		request.Header = http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {transport.TypeJSON}}
		r.ServeHTTP(httptest.NewRecorder(), request)
	}
	r.want(r.event(), "closed ann")
	if len(r.host.events) > 0 {
		t.Error("also", r.event())
	}
}

func TestClientThatStopsReadingIsCutOff(t *testing.T) {
	r := start(t)
	s := r.session(wire.RevisionHandshake)
	go func() {
		request, _ := http.NewRequestWithContext(t.Context(), "POST", r.url+"/mcp", strings.NewReader(request("flood", "{}")))
		request.Header = http.Header{"Authorization": {"Bearer ann"}, "Content-Type": {transport.TypeJSON}, "Mcp-Session-Id": {s[len("Mcp-Session-Id: "):]}}
		if unread, err := http.DefaultClient.Do(request); err == nil {
			<-t.Context().Done()
			unread.Body.Close()
		}
	}()
	r.want(r.event()+r.event(), "waitingcancelled")
	r.want(r.post(request("echo", "{}"), s), "HTTP 200")
}

func TestModern(t *testing.T) {
	r := start(t)
	meta := func(program string) string {
		return fmt.Sprintf(`"_meta":{%q:%q,%q:{},%q:{"name":%q}}`, wire.MetaVersion, wire.RevisionModern, wire.MetaCapabilities, wire.MetaClient, program)
	}
	post := func(method, members string, headers ...string) string {
		return r.post(request(method, "{"+members+"}"), append([]string{"Mcp-Protocol-Version: " + wire.RevisionModern, "Mcp-Method: " + method}, headers...)...)
	}
	r.want(post("echo", meta("a")), `"ann1"`)
	r.want(post("echo", meta("b")), `"ann2"`)
	r.want(post("echo", meta("a"), asBob), `"bob3"`)
	r.want(post("echo", meta("a")), `"ann1"`)
	r.want(post("echo", meta("a"), "User-Agent: other"), `"ann4"`)
	r.want(post("echo", meta("a"), "Mcp-Session-Id: mine"), `"ann5"`)
	r.want(post("echo", meta("a"), "X-Forwarded-For: 192.0.2.1:4000, 192.0.2.8"), `"ann6"`)
	r.want(post("echo", meta("a"), "X-Forwarded-For: 192.0.2.1:4001, 192.0.2.9"), `"ann6"`)
	r.want(post("echo", meta("a"), "X-Forwarded-For: 192.0.2.2"), `"ann7"`)

	r.want(post("echo", ""), "HTTP 400", "-32602")
	r.want(post("echo", strings.Replace(meta("a"), "clientCapabilities", "x", 1)), "HTTP 400", "-32602")
	r.want(post("echo", meta("a"), "Mcp-Method: other"), "HTTP 400", "-32020")
	r.want(post("echo", meta("a"), "Mcp-Protocol-Version: 2025-11-25"), "HTTP 400", "-32020")
	r.want(post("echo", strings.Replace(meta("a"), wire.RevisionModern, "v9", 1), "Mcp-Protocol-Version: v9"), "HTTP 400", "-32022", `"requested":"v9"`)
	call := meta("a") + `,"name":"tool","arguments":{"region":"eu"}`
	r.want(post("tools/call", call, "Mcp-Name: tool", "Mcp-Param-Region: eu"), "HTTP 200")
	r.want(post("tools/call", call, "Mcp-Name: other", "Mcp-Param-Region: eu"), "HTTP 400", "-32020")
	r.want(post("tools/call", call, "Mcp-Name: tool", "Mcp-Param-Region: us"), "HTTP 400", "-32020")
	for code, status := range map[string]string{"-32601": "404", "-32021": "400", "-32603": "200"} {
		r.want(post("fail", meta("a")+`,"error":{"code":`+code+`}`), "HTTP "+status, code)
	}
}

func BenchmarkCall(b *testing.B) {
	for _, size := range []int{64, 16 << 10, 1 << 20, 10 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			r := start(b)
			r.host.filling = wire.Quote(strings.Repeat("x", size))
			s := r.session(wire.RevisionHandshake)
			for b.Loop() {
				response := r.open("POST /mcp", request("fill", "{}"), s)
				_, _ = io.Copy(io.Discard, response.Body)
				response.Body.Close()
			}
		})
	}
}
