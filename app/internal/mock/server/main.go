// Server is the MCP server that a mock.Script describes. Its first argument is
// the script's file.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"os"
	"os/signal"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/app/internal/mock"
)

const modern = "2026-07-28"

type server struct {
	mock.Script
	peer   *peer.Peer
	mu     sync.Mutex
	gates  map[string]chan struct{}
	tasks  map[string]*task
	roots  string
	listen json.RawMessage // the id of the open subscriptions/listen
}

func main() {
	if os.Args[1] == "console" {
		runOnConsole(os.Args[2], os.Args[3:]...)
		return
	}
	if os.Args[1] == "linger" {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
		linger()
	}
	s := &server{peer: peer.New(os.Stdout), gates: map[string]chan struct{}{}, tasks: map[string]*task{}}
	script, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if err := json.Unmarshal(script, &s.Script); err != nil {
		log.Fatal(err)
	}
	if s.Tools == nil {
		s.Tools = mock.Tools(builtIn...)
	}
	if s.Tasks {
		s.listTaskTools()
	}
	if s.IgnoreShutdown {
		signal.Ignore(syscall.SIGTERM, syscall.SIGINT)
		defer linger()
	}
	if s.Banner != "" {
		fmt.Println(s.Banner)
	}
	if s.Listen {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			log.Fatal(err)
		}
		defer listener.Close()
	}
	if s.AskRoots {
		s.Tools = append(s.Tools, mock.Tool("roots"))
	}
	s.peer.Serve(s.input(), s.handle)
	if s.SaveTo != "" {
		save(s.SaveTo)
	}
}

func save(path string) {
	var text []byte
	for line := range 40 {
		time.Sleep(25 * time.Millisecond)
		log.Println(strings.Repeat("saving ", 500))
		text = fmt.Appendln(text, line)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			log.Fatal(err)
		}
	}
}

// linger is bounded, so that a failing test leaves nothing behind for long.
func linger() {
	time.Sleep(5 * time.Minute)
	os.Exit(0)
}

func (s *server) input() io.Reader {
	in := io.Reader(os.Stdin)
	if s.Log != "" {
		file, err := os.OpenFile(s.Log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Fprintln(file, "start")
		in = io.TeeReader(in, file)
	}
	if s.FailToStart {
		log.Fatal("failing as asked")
	}
	for s.Gate != "" {
		if _, err := os.Stat(s.Gate); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return in
}

func (s *server) handle(ctx context.Context, m peer.Message) (any, error) {
	params := gjson.ParseBytes(m.Params)
	if s.Revision == modern && m.Method != "" && m.ID != nil && !params.Get(`_meta.io\.modelcontextprotocol/protocolVersion`).Exists() {
		return nil, peer.Error(`{"code":-32602,"message":"_meta has no protocol version"}`)
	}
	result, err := s.answer(ctx, m, params)
	if object, ok := result.(peer.Object); ok && s.Revision == modern && object["resultType"] == nil {
		object["resultType"] = "complete"
	}
	return result, err
}

func (s *server) answer(ctx context.Context, m peer.Message, params gjson.Result) (any, error) {
	if items, scripted := s.Lists[m.Method]; scripted {
		return page(s, path.Dir(m.Method), items, params), nil
	}
	switch m.Method {
	case "server/discover":
		return s.discover(ctx)
	case "initialize":
		s.mu.Lock()
		defer s.mu.Unlock()
		for capability, tools := range s.ToolsIf {
			if params.Get("capabilities." + capability).Exists() {
				s.Tools = tools
			}
		}
		hello := s.hello()
		hello["protocolVersion"] = s.Revision
		if s.Revision == "" {
			hello["protocolVersion"] = params.Get("protocolVersion").String()
		}
		return hello, nil
	case "notifications/initialized", "notifications/roots/list_changed":
		s.begin()
	case "subscriptions/listen":
		s.mu.Lock()
		s.listen = m.ID
		s.mu.Unlock()
		s.notify("notifications/subscriptions/acknowledged", peer.Object{"notifications": raw(params.Get("notifications"))})
		<-ctx.Done()
		return nil, ctx.Err()
	case "tools/list":
		s.mu.Lock()
		defer s.mu.Unlock()
		return page(s, "tools", slices.Clone(s.Tools), params), nil
	case "tools/call":
		return s.call(ctx, params)
	case "tasks/get", "tasks/result", "tasks/update", "tasks/cancel":
		return s.answerTask(ctx, m.Method, params)
	case "resources/list":
		return page(s, "resources", named("uri", slices.Sorted(maps.Keys(s.Resources))), params), nil
	case "resources/templates/list":
		return page(s, "resourceTemplates", named("uriTemplate", s.Templates), params), nil
	case "resources/read":
		uri := params.Get("uri").String()
		text, listed := s.Resources[uri]
		if !listed {
			text = "contents of " + uri
		}
		return peer.Object{"contents": []peer.Object{{"uri": uri, "text": text}}}, nil
	case "prompts/list":
		return page(s, "prompts", named("name", slices.Sorted(maps.Keys(s.Prompts))), params), nil
	case "prompts/get":
		content := peer.Object{"type": "text", "text": s.Prompts[params.Get("name").String()]}
		return peer.Object{"messages": []peer.Object{{"role": "user", "content": content}}}, nil
	case "completion/complete":
		return peer.Object{"completion": peer.Object{"values": []string{params.Get("ref").Raw}}}, nil
	case "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe":
		return peer.Object{}, nil
	}
	return nil, peer.ErrUnknownMethod
}

func (s *server) begin() {
	if s.Announce != "" {
		s.peer.Notify(s.Announce, peer.Object{})
	}
	if s.AskRoots {
		go func() {
			answer, _ := s.peer.Request(context.Background(), "roots/list", nil)
			s.mu.Lock()
			defer s.mu.Unlock()
			s.roots = string(answer.Result)
		}()
	}
}

func (s *server) discover(ctx context.Context) (any, error) {
	switch {
	case s.OnProbe == "exit":
		os.Exit(1)
	case s.OnProbe == "ignore":
		<-ctx.Done()
	case s.Revision == modern:
		hello := s.hello()
		hello["supportedVersions"] = []string{modern}
		return hello, nil
	}
	return nil, peer.ErrUnknownMethod
}

func (s *server) hello() peer.Object {
	capabilities := peer.Object{"tools": peer.Object{"listChanged": true}, "logging": peer.Object{}}
	if s.Resources != nil || s.Templates != nil {
		capabilities["resources"] = peer.Object{"subscribe": true, "listChanged": true}
	}
	if s.Prompts != nil {
		capabilities["prompts"] = peer.Object{"listChanged": true}
		capabilities["completions"] = peer.Object{}
	}
	if s.Tasks && s.Revision == modern {
		capabilities["extensions"] = peer.Object{"io.modelcontextprotocol/tasks": peer.Object{}}
	} else if s.Tasks {
		capabilities["tasks"] = json.RawMessage(`{"cancel":{},"requests":{"tools":{"call":{}}}}`)
	}
	hello := peer.Object{"capabilities": capabilities, "serverInfo": peer.Object{"name": "mock", "version": "1"}}
	if s.Instructions != "" {
		hello["instructions"] = s.Instructions
	}
	return hello
}

// notify tags a notification with the open subscription, if there is one.
func (s *server) notify(method string, params peer.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.listen != nil {
		params["_meta"] = peer.Object{"io.modelcontextprotocol/subscriptionId": s.listen}
	}
	s.peer.Notify(method, params)
}

func named(key string, names []string) []peer.Object {
	items := []peer.Object{}
	for _, name := range names {
		items = append(items, peer.Object{"name": name, key: name})
	}
	return items
}

func page[T any](s *server, key string, items []T, params gjson.Result) peer.Object {
	start := int(params.Get("cursor").Int())
	if end := start + s.PageSize; s.PageSize > 0 && end < len(items) {
		return peer.Object{key: items[start:end], "nextCursor": strconv.Itoa(end)}
	}
	return peer.Object{key: items[start:]}
}

func raw(value gjson.Result) json.RawMessage {
	if !value.Exists() {
		return json.RawMessage("{}")
	}
	return json.RawMessage(value.Raw)
}
