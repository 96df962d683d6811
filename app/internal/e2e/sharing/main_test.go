// Package sharing tests servers that start on first use, and that several windows share.
package sharing

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/demo/peer"
	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/ipc"
	"spine/testdata/wait"
)

type object = harness.Object

const (
	handshake = "2025-11-25"
	modern    = "2026-07-28"
)

func TestMain(m *testing.M) { harness.MainForWaiting(m) }

// desk is a home whose config has the one mock server "one".
type desk struct {
	*harness.Home
	t *testing.T
}

func newDesk(t *testing.T, script mock.Script, settings string) desk {
	t.Parallel()
	h := harness.NewHome(t)
	h.Env = slices.DeleteFunc(h.Env, func(entry string) bool { return strings.HasPrefix(entry, "CLAUDE_PROJECT_DIR=") })
	return desk{h.Config(h.Mock("one", script), settings), t}
}

// window is a client of either era, in a project's folder.
type window struct {
	*harness.Client
	t            *testing.T
	modern       bool
	capabilities object
	answer       peer.Handler
}

func (d desk) folder(project string) string { return filepath.Dir(d.Write(project+"/README.md", "")) }

func (d desk) start(project string, env ...string) *window {
	command := d.Command("serve")
	command.Dir, command.Env = d.folder(project), slices.Concat(command.Env, env)
	return &window{Client: harness.Connect(d.t, command), t: d.t, capabilities: object{}}
}

func (d desk) open(project string, env ...string) *window {
	return d.start(project, env...).greet(handshake)
}

// can gives the client a capability, and the answer to each question.
func (w *window) can(capability string, answer peer.Handler) *window {
	w.capabilities[capability], w.answer = object{}, answer
	w.Answer(answer)
	return w
}

func (w *window) greet(revision string) *window {
	w.modern = revision == modern
	if !w.modern {
		w.Initialize(revision, w.capabilities)
	}
	return w
}

func (w *window) do(method string, params object) harness.Reply {
	w.t.Helper()
	if !w.modern {
		return w.Do(method, params)
	}
	for {
		reply := w.Do(method, harness.Modern(w.capabilities, params))
		if reply.Get("result.resultType").Str != "input_required" {
			return reply
		}
		responses := object{}
		for key, request := range reply.Get("result.inputRequests").Map() {
			responses[key], _ = w.answer(context.Background(), peer.Message{Params: []byte(request.Get("params").Raw)})
		}
		params["inputResponses"], params["requestState"] = responses, reply.Get("result.requestState").Str
	}
}

func (w *window) call(tool string, args object) harness.Reply {
	w.t.Helper()
	return w.do("tools/call", object{"name": tool, "arguments": args})
}

// pid is that of the copy which serves the window.
func (w *window) pid() int {
	w.t.Helper()
	reply := w.call("process", object{})
	if reply.Failed() {
		w.t.Fatal(reply)
	}
	return int(gjson.Get(reply.Text(), "pid").Int())
}

func (d desk) starts() int {
	return len(slices.DeleteFunc(d.Received("one"), func(line string) bool { return line != "start\n" }))
}

func (d desk) awaitReceived(n int, texts ...string) {
	d.t.Helper()
	wait.Until(d.t, "the server to get "+strings.Join(texts, " "), func() bool { return len(d.Received("one", texts...)) >= n })
}

func (d desk) bus() ipc.Dir { return ipc.Dir(filepath.Join(d.Dir, "run")) }

// awaitAll waits until each of n proxies reports the server in this state.
func (d desk) awaitAll(n int, state string) (servers []ipc.Server) {
	d.t.Helper()
	wait.Until(d.t, "the server to be "+state, func() bool {
		servers = nil
		for _, proxy := range d.bus().Look(d.t.Context()) {
			if len(proxy.Servers) == 1 && proxy.Servers[0].State == state {
				servers = append(servers, proxy.Servers[0])
			}
		}
		return len(servers) == n
	})
	return servers
}
