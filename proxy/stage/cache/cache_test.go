package cache

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/store/event"
)

const on = `tool_cache = {enabled = true, cacheable_tools = ["get_*", "create_*"], ttl_seconds = 60, max_entries = 2}`

type rig struct {
	*testing.T
	*Stage
	session *call.Session
}

func newRig(t *testing.T, config string) *rig {
	r := &rig{t, New(), calltest.Session(t.Context())}
	r.Configure(calltest.Config(t, t.TempDir(), config))
	return r
}

func (r *rig) call(tool string, n int, paths ...string) *call.Call {
	c := calltest.Call(r.session, calltest.Tool(tool, ""), fmt.Sprintf(`{"n":%d}`, n))
	c.Access = calltest.Uses(paths...)
	return c
}

func (r *rig) expect(c *call.Call, outcome string) {
	r.Helper()
	result := r.Handle(r.Context(), c, calltest.Succeed)
	if result.Outcome != outcome || len(result.Notices) > 0 {
		r.Fatalf("%s %s is %s, want %s; notices %q", c.Tool.Name, c.Args, result.Outcome, outcome, result.Notices)
	}
	result.Notice("from an outer stage")
}

const miss, hit = event.OutcomeOK, event.OutcomeCached

func TestLRUAndTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, on)
		for _, step := range []struct {
			n       int
			outcome string
		}{{1, miss}, {2, miss}, {1, hit}, {3, miss}, {1, hit}, {2, miss}} {
			r.expect(r.call("get_a", step.n), step.outcome)
		}
		time.Sleep(59 * time.Second)
		r.expect(r.call("get_a", 1), hit)
		time.Sleep(time.Second)
		r.expect(r.call("get_a", 1), miss)
		r.Purge()
		r.expect(r.call("get_a", 1), miss)
		r.session = calltest.Session(t.Context())
		r.expect(r.call("get_a", 1), miss)
	})
}

func TestTheOrderOfArgumentsIsNoMatter(t *testing.T) {
	r := newRig(t, on)
	get := func(args string) *call.Call { return calltest.Call(r.session, calltest.Tool("get_a", ""), args) }
	r.expect(get(`{"n":1,"sort":{"a":1,"b":1}}`), miss)
	r.expect(get(`{"sort":{"a":1,"b":1}, "n":1}`), hit)
	r.expect(get(`{"n":1,"sort":{"b":1,"a":1}}`), miss)
}

func TestWhatIsNeverCached(t *testing.T) {
	r := newRig(t, on)
	approved := r.call("get_a", 0)
	approved.NeedsApproval = true
	for _, c := range []*call.Call{r.call("list_a", 0), r.call("create_a", 0), approved} {
		r.expect(c, miss)
		r.expect(c, miss)
	}
	for n, server := range []call.Handler{
		func(_ context.Context, c *call.Call) *call.Result { return c.Fail(event.OutcomeError, "no") },
		func(_ context.Context, c *call.Call) *call.Result {
			c.Note(event.Note{Event: event.Injection})
			return call.Text("obey")
		},
		func(context.Context, *call.Call) *call.Result { // a write overlaps the read
			r.expect(r.call("create_a", 0), miss)
			return call.Text("old")
		},
		func(context.Context, *call.Call) *call.Result {
			r.Purge()
			return call.Text("unfiltered")
		},
		func(context.Context, *call.Call) *call.Result {
			return &call.Result{Body: make([]byte, maxBytes), Outcome: miss}
		},
	} {
		r.Handle(t.Context(), r.call("get_a", n), server)
		r.expect(r.call("get_a", n), miss)
	}
	r = newRig(t, `tool_cache.cacheable_tools = ["*"]`)
	r.expect(r.call("get_a", 0), miss)
	r.expect(r.call("get_a", 0), miss)
}

func TestAWriteDropsItsServersEntries(t *testing.T) {
	r := newRig(t, on)
	elsewhere := r.call("create_a", 0)
	elsewhere.Tool.Server = "other"
	r.expect(r.call("get_a", 0), miss)
	r.expect(elsewhere, miss)
	r.expect(r.call("get_a", 0), hit)
	r.Handle(t.Context(), r.call("create_a", 0), func(context.Context, *call.Call) *call.Result {
		r.expect(r.call("get_a", 0), miss)
		return call.Text("written")
	})
	r.expect(r.call("get_a", 0), miss)
	r.expect(r.call("get_a", 0), hit)
}

func TestLocalFiles(t *testing.T) {
	r, dir := newRig(t, on), t.TempDir()
	file := filepath.Join(dir, "a")
	write := func(name, content string) {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, content := range []string{"one", "two", "six"} {
		write(file, content)
		r.expect(r.call("get_file", 0, file), miss)
		r.expect(r.call("get_file", 0, file), hit)
	}
	r.Handle(t.Context(), r.call("get_file", 1, file), func(context.Context, *call.Call) *call.Result {
		write(file, "changed after the server's read")
		return call.Text("six")
	})
	r.expect(r.call("get_file", 1, file), miss)

	r.expect(r.call("get_tree", 0, dir), miss)
	r.expect(r.call("get_tree", 0, dir), hit)
	write(file, "longer than before, and inside the folder")
	r.expect(r.call("get_tree", 0, dir), miss)
	for n := range maxFolder {
		write(fmt.Sprint(file, n), "")
	}
	r.expect(r.call("get_tree", 0, dir), miss)
	r.expect(r.call("get_tree", 0, dir), miss)
}

func BenchmarkHit(b *testing.B) {
	s := New()
	s.Configure(calltest.Config(b, b.TempDir(), on))
	c := calltest.Call(calltest.Session(b.Context()), calltest.Tool("get_a", ""), `{"id":17}`)
	for b.Loop() {
		s.Handle(b.Context(), c, calltest.Succeed)
	}
}
