package web_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spine/app/internal/harness"
	"spine/app/internal/mock"
	"spine/configs"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/testdata/need"
	"spine/testdata/wait"
)

// steps are what a scenario may ask its test to do. It gets each one's answer.
type steps map[string]func() string

func do(step func()) func() string {
	return func() string {
		step()
		return ""
	}
}

// browse runs a scenario of testdata in Chromium, which must ask for every step.
// With TEST_SCREENSHOTS set to a folder, it leaves pictures there.
func (d *dashboard) browse(scenario string, left steps) {
	node, chromium, playwright := need.Program(d, "node"), need.Program(d, "chromium"), need.Peer(d, "node/node_modules/playwright-core")
	ctx, cancel := context.WithTimeout(d.Context(), 4*wait.Patience)
	defer cancel()
	browser := exec.CommandContext(ctx, node, "testdata/browser.mjs", playwright, chromium, scenario, d.address.String(), os.Getenv("TEST_SCREENSHOTS"))
	var problems strings.Builder
	browser.Stderr, browser.WaitDelay = &problems, wait.Patience
	in, _ := browser.StdinPipe()
	out, _ := browser.StdoutPipe()
	if err := browser.Start(); err != nil {
		d.Fatal(err)
	}
	for lines := bufio.NewScanner(out); lines.Scan(); {
		fmt.Fprintln(in, left[lines.Text()]())
		delete(left, lines.Text())
	}
	if err := browser.Wait(); err != nil || len(left) > 0 {
		d.Fatalf("%v, with %d steps left:\n%s", err, len(left), &problems)
	}
}

// seeding guards SPINE_HOME, which parallel tests cannot set with t.Setenv. Their programs get their own.
var seeding sync.Mutex

// seed writes to h's store as a proxy would.
func seed(t *testing.T, h *harness.Home, write func(*store.Store)) {
	seeding.Lock()
	defer seeding.Unlock()
	_ = os.Setenv("SPINE_HOME", h.Dir) // the name is valid
	trail, err := store.Open(configs.Default())
	if err != nil {
		t.Fatal(err)
	}
	write(trail)
	if err := trail.Close(); err != nil {
		t.Fatal(err)
	}
}

func TestTourInChromium(t *testing.T) {
	t.Parallel()
	const markup = `<img src=x onerror=alert(1)>`
	h := harness.NewHome(t)
	client := h.Config(h.Mock("files", mock.Script{Tools: mock.Tools(markup, "echo", "write_file", "read_file")}),
		"[token_budget]\ndaily_limit = 100000\n[[security.tools]]\npattern = \"write_file\"\nrequire_confirmation = true").Serve()
	client.Call("read_file", harness.Object{"path": h.Write(".env", "")})
	client.Call(client.Tools()[0], json.RawMessage(`{"html":"<script>alert(1)</script>`+"\u202e"+`","id":9007199254740993}`))
	d := start(t, h)
	d.browse("tour", steps{
		"call":       do(func() { client.Call("echo", harness.Object{"said": "later"}) }),
		"hold":       do(func() { client.Call("write_file", nil) }),
		"stop proxy": do(client.Close),
		"stop web":   do(d.stop),
	})
}

func TestThePageKeepsItsPlace(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	echoes := func(age string) {
		seed(t, h, func(trail *store.Store) {
			for n := 1; n <= 60; n++ {
				trail.Append(event.Event{
					Time: time.Now(), Type: event.ToolCall, Session: fmt.Sprintf("session-%02d", n), Server: "files", Tool: "echo",
					Outcome: event.OutcomeOK, Arguments: fmt.Sprintf(`{"n":"%s %d"}`, age, n),
				})
			}
			trail.Append(event.Event{Time: time.Now(), Type: event.ToolCall, Tool: "other_tool", Outcome: event.OutcomeOK})
		})
	}
	echoes("old")
	client := h.Config(h.Mock("files", mock.Script{}), "[[security.tools]]\npattern = 'wait'\neffect = 'write'", holding("move_file")).Serve()
	key := harness.Object{"key": "k"}
	var held harness.Reply
	start(t, h).browse("place", steps{
		"flood": do(func() { echoes("new") }),
		"begin": do(func() { client.Begin("wait", key) }),
		"end": do(func() {
			client.Call("echo", nil)
			client.Call("release", key)
		}),
		"hold": do(func() { held = client.Call("move_file", nil) }),
		"deny": do(func() { h.Run("deny", holdID(held), "--reason", "not today") }),
	})
}

func TestFiguresAgreeAndLeadToTheirRows(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	seed(t, h, func(trail *store.Store) {
		add := func(n int, e event.Event) {
			e.Type, e.Time, e.Duration = event.ToolCall, cmp.Or(e.Time, time.Now()), time.Millisecond
			e.Session, e.Project, e.Server = cmp.Or(e.Session, "s-now"), cmp.Or(e.Project, "/src/shop"), cmp.Or(e.Server, "my files")
			e.Client, e.Tool, e.Arguments = "tester", cmp.Or(e.Tool, "read"), `{"path":"/src/shop/internal/checkout/cart_test.go"}`
			for range n {
				trail.Append(e)
			}
		}
		// Just outside each period, where a chart's first column could take them in, and well inside the longer ones.
		const hour = time.Hour
		for _, age := range []time.Duration{720*hour + time.Minute, 500 * hour, 168*hour + time.Minute, 100 * hour, 24*hour + time.Minute} {
			add(3, event.Event{Time: time.Now().Add(-age), Session: "s-old", Outcome: event.OutcomeError})
		}
		add(1, event.Event{Outcome: event.OutcomeForwarded, Call: "never ended"})
		add(3, event.Event{Outcome: event.OutcomeError})
		add(2, event.Event{Outcome: event.OutcomeFailed})
		add(2, event.Event{Outcome: event.OutcomeOK})
		add(2, event.Event{Outcome: event.OutcomeOK, Tool: "read_file"})
		add(2, event.Event{Outcome: event.OutcomeOK, Server: "my files in the company-wide-knowledge-base", Project: "/src/shop-admin"})
		add(1, event.Event{Outcome: event.OutcomeRefused, Guard: "jail", Tool: "list_directory_with_sizes_of_each_file"})
		trail.Spend(quota.Day(time.Now()), "my files", "", 1200)
	})
	asked := steps{"write config": do(func() {
		h.Config(harness.Server("my files", "npx"), "token_limit = 1000\n[token_budget]\ndaily_limit = 50000")
	})}
	for _, hours := range []string{"1", "24", "168", "720"} {
		asked["analytics "+hours] = func() string {
			return gjson.Get(h.Run("analytics", "--json-output", "--hours", hours).Stdout, "total_calls").Raw
		}
	}
	start(t, h).browse("figures", asked)
}

func TestOldDataIsNeverShownAsLive(t *testing.T) {
	t.Parallel()
	kill := need.Program(t, "kill")
	h := harness.NewHome(t)
	client := h.Config(h.Mock("files", mock.Script{})).Serve()
	client.Call("echo", harness.Object{"in": "first store"})
	d := start(t, h)
	check := func(err error) {
		if err != nil {
			t.Error(err)
		}
	}
	signal := func(name string) func() string {
		return do(func() { check(exec.Command(kill, name, strconv.Itoa(d.process.Pid)).Run()) })
	}
	restart := func() { d = start(t, h, "--port", d.address.Port()) }
	state := filepath.Join(h.Dir, "state")
	d.browse("faults", steps{
		"move store": do(func() {
			client.Close()
			check(os.Rename(filepath.Join(state, "spine.db"), filepath.Join(state, "old.db")))
		}),
		"new proxy": do(func() { h.Serve().Call("echo", harness.Object{"in": "second store"}) }),
		"freeze":    signal("-STOP"),
		"thaw":      signal("-CONT"),
		"stop web":  do(d.stop),
		"start web": do(restart),
		"change token": func() string {
			d.stop()
			check(os.Remove(filepath.Join(state, "web.token")))
			restart()
			return d.address.String()
		},
	})
	if out := h.Run("audit", "--db", filepath.Join(state, "old.db"), "--json"); !strings.Contains(out.Stdout, "first store") {
		t.Errorf("the store that was moved while the dashboard had it open has lost its rows: %+v", out)
	}
}

func TestChangesAndMaskedSecretsOverHTTPS(t *testing.T) {
	t.Parallel()
	h := harness.NewHome(t)
	inProject(h)
	content := strings.Repeat("# more than the trail keeps of a result\n", 40) + "replicas: 2\ngithub_token: ghp_" + "Zk3vQ8sLm2Xc7RtY9bNw" + "4HdJ6fGa1PeU5oKi\n"
	path := h.Write("shop/deploy.yaml", content)
	config, _ := withTLS(h)
	client := h.Config(config, h.Mock("files", mock.Script{})).Serve()
	masked := client.Call("read_file", harness.Object{"path": path}).Get("result.content.0.text").Str
	client.Call("write_file", harness.Object{"path": path, "content": strings.Replace(masked, "replicas: 2", "replicas: 3 <b>", 1)})
	start(t, h).browse("changes", steps{"undo": do(func() { h.Run("undo", "1", "--yes") })})
}
