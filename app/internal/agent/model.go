package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// api is the protocol in which a client speaks to its model.
type api interface {
	read(body gjson.Result) Request
	// search streams a call that loads a deferred tool. It reports false, and
	// sends nothing, if the request offers no way to.
	search(w http.ResponseWriter, id string, r Request, name string) bool
	// answer streams a call, or the final words if its name is empty.
	answer(w http.ResponseWriter, id string, tool Tool, args any)
}

// finalWords is what the model says when it has nothing to call.
const finalWords = "The script has ended."

// model is the scripted model of one client.
type model struct {
	*httptest.Server
	t    testing.TB
	api  api
	chat atomic.Pointer[Chat]
}

func startModel(t testing.TB, api api) *model {
	m := &model{t: t, api: api}
	m.chat.Store(&Chat{})
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	return m
}

func (m *model) begin(script []Step) *Chat {
	chat := &Chat{t: m.t, script: script}
	m.chat.Store(chat)
	return chat
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodConnect || r.URL.IsAbs() {
		m.t.Logf("refused the client a request to %s", r.Host) // interactive Codex looks for announcements
		http.Error(w, "nothing leaves loopback", http.StatusForbidden)
		return
	}
	if r.Method != http.MethodPost {
		http.NotFound(w, r)
		return
	}
	body, _ := io.ReadAll(r.Body) // a client that has gone reads no answer
	request, chat := m.api.read(gjson.ParseBytes(body)), m.chat.Load()
	request.Body = string(body)
	counts := strings.Contains(r.URL.Path, "count")
	isTurn := !counts && len(request.Tools) > 0

	chat.mu.Lock()
	if isTurn {
		chat.requests = append(chat.requests, request)
	} else {
		chat.others = append(chat.others, request.Body)
	}
	chat.mu.Unlock()

	switch step := len(request.Results); {
	case counts:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, `{"input_tokens":1,"totalTokens":1}`)
	case isTurn && step < len(chat.script):
		m.call(w, request, chat.script[step](request.Results))
	default:
		m.api.answer(w, "end", Tool{}, nil)
	}
}

// The ids of the model's calls begin with one of these.
const (
	stepPrefix   = "step_"
	searchPrefix = "search_"
)

func (m *model) call(w http.ResponseWriter, request Request, call ToolCall) {
	step := strconv.Itoa(len(request.Results))
	if call.Builtin {
		m.api.answer(w, stepPrefix+step, Tool{Name: call.Name}, call.Args)
		return
	}
	tool, offered := request.Find(call.Name)
	searched := strings.Contains(request.Body, strconv.Quote(searchPrefix+step))
	if tool.Definition == "" && !searched && m.api.search(w, searchPrefix+step, request, call.Name) {
		return
	}
	if !offered {
		m.t.Errorf("the model is not offered the tool %s", call.Name)
	}
	m.api.answer(w, stepPrefix+step, tool, call.Args)
}

// stream sends server-sent events, each named after its type if it has one.
func stream(w http.ResponseWriter, events ...Object) {
	w.Header().Set("Content-Type", "text/event-stream")
	for _, event := range events {
		if name, ok := event["type"]; ok {
			fmt.Fprintf(w, "event: %s\n", name)
		}
		fmt.Fprintf(w, "data: %s\n\n", encode(event))
	}
}

func encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// readBlocks reads a result that is a string, or an array of text and images.
func readBlocks(raw string, content gjson.Result) Result {
	result := Result{Raw: raw}
	if !content.IsArray() {
		result.Text = content.String()
		return result
	}
	var texts []string
	for _, block := range content.Array() {
		if strings.HasSuffix(block.Get("type").Str, "image") {
			result.Images++
		} else {
			texts = append(texts, block.Get("text").Str)
		}
	}
	result.Text = strings.Join(texts, "\n")
	return result
}
