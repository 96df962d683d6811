package remote_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
)

// quirky serves one tool, get_far, and lets answer take any request: it
// returns the response's members, or "".
func quirky(t *testing.T, answer func(r *http.Request, m gjson.Result) string) string {
	return remoteServer("far", handled(t, func(w http.ResponseWriter, r *http.Request, body string) {
		m := gjson.Parse(body)
		if r.Method != http.MethodPost {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		if !m.Get("id").Exists() {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		members := answer(r, m)
		if members == "" {
			members = `"result":{"protocolVersion":"2024-11-05","capabilities":{"tools":{},"prompts":{}},"tools":[{"name":"get_far"}],` +
				`"prompts":[{"name":"tardy"}],"content":[{"type":"text","text":"from afar"}]}`
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, m.Get("id").Raw, members)
	}))
}

func TestServerThatInsistsOnItsRevisionAndOnParams(t *testing.T) {
	t.Parallel()
	home := harness.NewHome(t).Config(quirky(t, func(_ *http.Request, m gjson.Result) string {
		if !m.Get("params").Exists() || m.Get("method").Str == "initialize" && m.Get("params.protocolVersion").Str != "2024-11-05" {
			return `"error":{"code":-32602,"message":"Unsupported","data":{"supported":["2024-11-05"]}}`
		}
		return ""
	}))
	harness.WantIn(t, home.Run("call", "get_far"), "from afar")
}

func TestSlowPromptsHoldUpNoCallAndComeLater(t *testing.T) {
	t.Parallel()
	var slow atomic.Bool
	release := make(chan struct{})
	home := harness.NewHome(t).Config(quirky(t, func(r *http.Request, m gjson.Result) string {
		if m.Get("method").Str != "prompts/list" || !slow.Load() {
			return ""
		}
		select {
		case <-release:
		case <-r.Context().Done():
		}
		return `"result":{"prompts":[{"name":"newer"}]}`
	}))
	home.Run("tools")
	slow.Store(true)
	c := home.Serve()
	harness.WantIn(t, c.Call("get_far", nil), "from afar")
	harness.WantIn(t, c.Do("prompts/list", nil), "tardy")
	close(release)
	c.Await("notifications/prompts/list_changed")
	harness.WantIn(t, c.Do("prompts/list", nil), "newer")
}

func TestAServerThatRefusesToListToolsServesItsPrompts(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	home := harness.NewHome(t).Config(quirky(t, func(_ *http.Request, m gjson.Result) string {
		if m.Get("method").Str == "tools/list" && !mended.Load() {
			return `"error":{"code":-32603,"message":"no database"}`
		}
		return ""
	}))
	harness.WantIn(t, home.Run("tools").Stderr, "spine: server far: it refused tools/list", "no database")
	harness.WantIn(t, home.Run("doctor").Stdout, "no database")
	c := home.Serve()
	lacks(t, c.Tools(), "get_far")
	harness.WantIn(t, c.Do("prompts/get", object{"name": "tardy"}), "from afar")
	mended.Store(true)
	c.Await("notifications/tools/list_changed")
	harness.WantIn(t, c.Call("get_far", nil), "from afar")
}

// The SDKs promise list_changed also where they keep no session to send it to.
func TestAServerWithoutSessionsIsListedAgain(t *testing.T) {
	t.Parallel()
	var deployed atomic.Bool
	c := harness.NewHome(t).Config(quirky(t, func(_ *http.Request, m gjson.Result) string {
		if m.Get("method").Str == "initialize" {
			return `"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{"listChanged":true}}}`
		}
		if deployed.Load() {
			return `"result":{"tools":[{"name":"get_newer"}]}`
		}
		return ""
	})).Serve()
	harness.WantIn(t, c.Tools(), "get_far")
	deployed.Store(true)
	c.AwaitTool("get_newer")
}

func TestACallIsSentAgainThoughTheStreamFindsTheSessionGoneFirst(t *testing.T) {
	t.Parallel()
	var sessions, streams atomic.Int32
	called, reopened := make(chan struct{}), make(chan struct{})
	until := func(r *http.Request, event chan struct{}) {
		select {
		case <-event:
		case <-r.Context().Done():
		}
	}
	address := relayed(t, func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch first := sessions.Load() == 1; {
		case strings.Contains(body, `"initialize"`):
			if sessions.Add(1) == 2 {
				close(reopened)
			}
			return false
		case first && r.Method == http.MethodGet && streams.Add(1) == 1:
			w.Header().Set("Content-Type", "text/event-stream")
			until(r, called)
		case first && r.Method == http.MethodGet:
			w.WriteHeader(http.StatusNotFound)
		case first && strings.Contains(body, "tools/call"):
			close(called)
			until(r, reopened)
			w.WriteHeader(http.StatusNotFound)
		default:
			return false
		}
		return true
	})
	c := harness.NewHome(t).Config(remoteServer("far", address)).Serve()
	harness.WantIn(t, c.Call("get_far", object{"all": "well"}).Text(), "well")
}

func TestAnAcceptedCallEndsWithItsSession(t *testing.T) {
	t.Parallel()
	var streams atomic.Int32
	accepted := make(chan struct{})
	address := relayed(t, func(w http.ResponseWriter, r *http.Request, body string) bool {
		switch {
		case strings.Contains(body, "tools/call"):
			w.WriteHeader(http.StatusAccepted)
			close(accepted)
		case r.Method == http.MethodGet && streams.Add(1) == 1:
			w.Header().Set("Content-Type", "text/event-stream")
			select {
			case <-accepted:
			case <-r.Context().Done():
			}
		case r.Method == http.MethodGet:
			w.WriteHeader(http.StatusNotFound)
		default:
			return false
		}
		return true
	})
	harness.WantIn(t, harness.NewHome(t).Config(remoteServer("far", address)).Serve().Call("get_far", nil), "may have run")
}
