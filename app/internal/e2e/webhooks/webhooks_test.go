package webhooks_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/testdata/wait"
)

type object = harness.Object

// receiver keeps the bodies that it gets, by path.
type receiver struct {
	*httptest.Server
	mu     sync.Mutex
	bodies map[string][]string
}

func newReceiver(t *testing.T) *receiver {
	r := &receiver{bodies: map[string][]string{}}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.bodies[request.URL.Path] = append(r.bodies[request.URL.Path], string(body))
		if request.URL.Path == "/gone" {
			w.WriteHeader(http.StatusGone)
		}
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *receiver) hook(path, settings string) string {
	return fmt.Sprintf("[[webhooks.hooks]]\nurl = %q\n%s\n", r.URL+path, settings)
}

// got returns the bodies so far as a JSON array.
func (r *receiver) got(path string) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return "[" + strings.Join(r.bodies[path], ",") + "]"
}

func (r *receiver) await(t *testing.T, path, query string) (found gjson.Result) {
	t.Helper()
	wait.Until(t, path+" to get "+query, func() bool { found = gjson.Get(r.got(path), query); return found.Exists() })
	return found
}

func TestEveryEventArrives(t *testing.T) {
	t.Parallel()
	r, h := newReceiver(t), harness.NewHome(t)
	h.Write(filepath.Join(h.Dir, "plugins", "p.star"), "def on_tool_call(name, arguments):\n  if name == 'notify': block('no')")
	h.Config(h.Mock("mock", mock.Script{}), r.hook("/all", `events = ["all"]`), r.hook("/security", ""), `
[plugins]
enabled = true
[token_budget]
daily_limit = 5000
warn_at = 0.0001
[latency]
warn_seconds = 0.001
[[security.tools]]
pattern = "crash"
action = "deny"
[[security.tools]]
pattern = "echo"
rate_limit = 1
[[security.tools]]
pattern = "write_file"
require_confirmation = true
`)
	client := h.Serve()
	for _, tool := range []string{"crash", "notify", "echo", "echo", "write_file"} {
		client.Call(tool, nil)
	}
	client.Call("read_file", object{"path": h.Write(".env", "")})
	client.Call("fill", object{"bytes": 3_000_000})
	client.Call("fill", object{"bytes": 1})

	for _, event := range strings.Fields("security policy_deny tool_blocked rate_limited approval_pending latency budget_warn budget_exceeded") {
		r.await(t, "/all", `#(event=="`+event+`")`)
	}
	if budget := r.await(t, "/all", `#(event=="budget_exceeded")`); budget.Get("tokens_limit").Int() != 5000 || budget.Get("usage_pct").Num < 1 {
		t.Error(budget)
	}
	for _, event := range strings.Fields("policy_deny tool_blocked rate_limited path_violation") {
		r.await(t, "/security", `#(event_type=="`+event+`")`)
	}
	if got := r.got("/security"); strings.Contains(got, "budget_warn") {
		t.Error(got)
	}
}

func TestAStormIsFoldedAndMasked(t *testing.T) {
	t.Parallel()
	r, h := newReceiver(t), harness.NewHome(t)
	token := "ghp" + "_" + strings.Repeat("aZ3kQ9", 6)
	h.Write(filepath.Join(h.Dir, "plugins", "p.star"), "def on_tool_call(name, arguments): block(arguments['why'])")
	h.Config(h.Mock("mock", mock.Script{}), "[plugins]\nenabled = true\n[security]\nscrub_secrets_in_logs = false",
		r.hook("/json", `events = ["tool_blocked"]`), r.hook("/slack", `format = "slack"`), r.hook("/discord", `format = "discord"`), r.hook("/gone", ""))
	client := h.Serve()
	for range 100 {
		client.Call("echo", object{"why": "@everyone <!channel> " + token})
	}
	wait.Until(t, "all to be counted", func() bool {
		total := int64(0)
		for _, count := range gjson.Get(r.got("/json"), "#.count").Array() {
			total += count.Int()
		}
		return total == 100
	})
	if messages := gjson.Get(r.got("/json"), "#").Int(); messages > 20 {
		t.Errorf("%d messages", messages)
	}
	r.await(t, "/slack", "0.blocks.1.text.text")
	r.await(t, "/discord", "0.embeds.0.description")
	wait.Until(t, "the failure in the log", func() bool { return strings.Contains(client.Stderr(), "410") })
	all := r.got("/json") + r.got("/slack") + r.got("/discord")
	for _, private := range []string{token, "@everyone", "<!channel>"} {
		if strings.Contains(all, private) {
			t.Errorf("%s is in %s", private, all)
		}
	}
	if strings.Contains(client.Stderr(), "/gone") {
		t.Errorf("a hook's URL is in the log: %s", client.Stderr())
	}
}

func TestAHookAddedByReloadIsUsed(t *testing.T) {
	t.Parallel()
	r, h := newReceiver(t), harness.NewHome(t)
	base := h.Mock("mock", mock.Script{}) + "\n[[security.tools]]\npattern = \"echo\"\naction = \"deny\"\n"
	client := h.Config(base).Serve()
	h.Config(base, r.hook("/new", ""))
	wait.Until(t, "the new hook", func() bool {
		client.Call("echo", nil)
		return r.got("/new") != "[]"
	})
}
