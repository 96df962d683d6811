package plugins

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// rig is a stage in front of a server that answers with its arguments.
type rig struct {
	testing.TB
	stage   *Stage
	config  *configs.Config
	answer  *call.Result // in place of the arguments
	reached atomic.Int32
	reloads atomic.Int32

	mu     sync.Mutex
	events []event.Event
}

// interpreter gets past a version manager's slow shim.
var interpreter = sync.OnceValue(func() string {
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	path, _ := exec.CommandContext(ctx, findPython(), "-c", "import sys; print(sys.executable)").Output()
	return strings.TrimSpace(string(path))
})

// newRig writes files, given as names and texts in turn.
func newRig(t testing.TB, files ...string) *rig {
	r := &rig{TB: t, config: configs.Default()}
	r.config.Plugins = configs.Plugins{Enabled: true, Directory: t.TempDir(), Timeout: 60}
	for i := 0; i < len(files); i += 2 {
		r.write(files[i], files[i+1])
	}
	r.stage = New(func(e event.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}, func() { r.reloads.Add(1) })
	t.Cleanup(r.close)
	return r
}

func (r *rig) write(name, text string) {
	if strings.HasSuffix(name, ".py") && r.config.Plugins.Python == "" {
		r.config.Plugins.Python = interpreter()
		if r.config.Plugins.Python == "" {
			need.Missing(r, "Python")
		}
	}
	if err := os.WriteFile(r.path(name), []byte(text), 0o600); err != nil {
		r.Fatal(err)
	}
}

// inBackground returns a bounded wait for what do returns.
func (r *rig) inBackground(do func() string) (await func() string) {
	done := make(chan string, 1)
	go func() { done <- do() }()
	return func() string {
		r.Helper()
		wait.Until(r, "a call or a shutdown to end", func() bool { return len(done) > 0 })
		return <-done
	}
}

func (r *rig) close() { r.inBackground(func() string { r.stage.Close(); return "" })() }

func (r *rig) filter(tools ...*call.Tool) []Verdict {
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	return r.stage.Filter(ctx, tools)
}

func (r *rig) path(name string) string { return filepath.Join(r.config.Plugins.Directory, name) }

func (r *rig) start() *rig {
	config := *r.config
	r.stage.Configure(&config)
	return r
}

func (r *rig) handler() call.Handler {
	return call.Chain(func(_ context.Context, c *call.Call) *call.Result {
		r.reached.Add(1)
		if r.answer != nil {
			return r.answer.Clone()
		}
		return &call.Result{Body: c.Args, Outcome: event.OutcomeOK}
	}, r.stage, r.stage.Responses())
}

func tool(server, name string) *call.Tool {
	return &call.Tool{Server: server, Name: name, Listed: name, Definition: []byte(`{"name": "` + name + `", "n": 1.50}`)}
}

func toolCall(name, args string) *call.Call {
	return &call.Call{Kind: call.KindTool, Tool: tool("files", name), Args: []byte(args)}
}

// do returns the result or the error as JSON.
func (r *rig) do(c *call.Call) string {
	ctx, cancel := context.WithTimeout(context.Background(), wait.Patience)
	defer cancel()
	result := r.handler()(ctx, c)
	return string(result.Body) + string(result.Error)
}

func (r *rig) call(name, args string) string { return r.do(toolCall(name, args)) }

func (r *rig) trail() (text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		text += e.Severity + ": " + e.Message + "\n"
	}
	return text
}

func (r *rig) same(got, want string) {
	r.Helper()
	if got != want {
		r.Errorf("got  %s\nwant %s", got, want)
	}
}

func (r *rig) has(got string, parts ...string) {
	r.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			r.Errorf("%q is missing from %s", part, got)
		}
	}
}

func (r *rig) refused(got string, parts ...string) {
	r.Helper()
	if !wire.IsTrue(wire.Get([]byte(got), "isError")) {
		r.Errorf("not refused: %s", got)
	}
	r.has(got, parts...)
}

// kind writes a plugin of one kind from hooks in the language that both share.
// Either way the hooks begin on line 4.
type kind string

func (k kind) file(stem string) string { return stem + "." + string(k) }

func (k kind) plugin(name, hooks string) string {
	if k == "star" {
		return "name = '" + name + "'\n\n\n" + hooks + "\n"
	}
	hooks = strings.NewReplacer("def on_shutdown(", "def on_shutdown(self", "block(", "raise PluginBlockError(", "\n", "\n    ").Replace(hooks)
	for _, h := range []hook{onStartup, onCall, onResponse, onResource, onPrompt, onList} {
		hooks = strings.ReplaceAll(hooks, string(h)+"(", string(h)+"(self, ")
	}
	return "from spine.plugins import SpinePlugin, PluginBlockError\nclass P(SpinePlugin):\n    name = '" + name + "'\n    " + hooks + "\n"
}

func (k kind) rig(t testing.TB, hooks string) *rig {
	return newRig(t, k.file("p"), k.plugin("mine", hooks))
}

func bothKinds(t *testing.T, test func(*testing.T, kind)) {
	for _, k := range []kind{"star", "py"} {
		t.Run(string(k), func(t *testing.T) { test(t, k) })
	}
}
