package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/call/calltest"
	"spine/proxy/wire"
	"spine/store/event"
)

// rig is a Stage between a plugin and a server, on a fake clock.
type rig struct {
	*Stage
	t       *testing.T
	session *call.Session
	caller  call.Caller
	chain   call.Handler
	watched atomic.Bool

	mu      sync.Mutex
	reasons []call.Hold
	denied  bool
	rewrite func([]byte) []byte
	ran     []string
	trail   []string
	notices []string
}

var (
	rule    = call.Hold{Guard: "policy", Reason: "a rule", Grant: configs.Grant{Kind: configs.GrantTool, Server: "s", Tool: "write_file"}}
	caution = call.Hold{Guard: "injection", Reason: "an injection"}
	write   = calltest.Tool("write_file", "")
)

type guards struct{ *rig }

func (g guards) Holds(*call.Call) []call.Hold {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.reasons)
}

func (g guards) Check(c *call.Call) *call.Result {
	if g.denied {
		return c.Refuse(event.Note{Guard: "policy", Message: "denied since"})
	}
	return nil
}

func scenario(t *testing.T, run func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, session: calltest.Session(t.Context()), reasons: []call.Hold{rule}}
		add := func(list *[]string, text string) {
			r.mu.Lock()
			defer r.mu.Unlock()
			*list = append(*list, text)
		}
		r.chain = func(ctx context.Context, c *call.Call) *call.Result {
			if r.rewrite != nil {
				c.Args = r.rewrite(c.Args)
			}
			return r.Handle(ctx, c, func(context.Context, *call.Call) *call.Result {
				add(&r.ran, string(c.Args))
				return call.Text("ran")
			})
		}
		r.Stage = New(Deps{
			Dispatch: r.chain,
			Record:   func(e event.Event) { add(&r.trail, e.Type+" "+e.Message+" "+e.Arguments) },
			Mask:     strings.NewReplacer("hunter2", "[masked]").Replace,
			Watched:  r.watched.Load, Changed: func() {},
			Clear:  func(*call.Session) { r.setReasons() },
			Notify: func(text string) { add(&r.notices, text) },
		})
		r.holders, r.checkers = []call.Holder{guards{r}}, []call.Checker{guards{r}}
		r.Configure(calltest.Config(t, t.TempDir(), ""))
		defer r.Close()
		run(r)
	})
}

func (r *rig) setReasons(reasons ...call.Hold) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reasons = reasons
}

// begin starts a call, and returns once it has ended or waits.
func (r *rig) begin(ctx context.Context, args string) func() *call.Result {
	c, done := calltest.Call(r.session, write, args), make(chan *call.Result, 1)
	c.Caller = r.caller
	go func() { done <- r.chain(ctx, c) }()
	synctest.Wait()
	return func() *call.Result { defer synctest.Wait(); return <-done }
}

func (r *rig) call(args string) *call.Result { return r.begin(r.t.Context(), args)() }

func (r *rig) meta(name, id string) *call.Result {
	tool := r.Tools()[slices.IndexFunc(r.Tools(), func(t *call.Tool) bool { return t.Name == name })]
	return tool.Run(r.t.Context(), calltest.Call(r.session, tool, wire.Object{"confirmation_id": id}))
}

// id returns the id of the only hold.
func (r *rig) id() string {
	r.t.Helper()
	holds := r.Holds()
	if len(holds) != 1 {
		r.t.Fatalf("holds: %+v", holds)
	}
	return holds[0].ID
}

func (r *rig) decide(id, decision string) {
	r.t.Helper()
	if err := r.Decide(ipc.Command{Hold: id, Decision: decision, Reason: "not today", By: "ada in the cockpit"}); err != nil {
		r.t.Fatal(err)
	}
}

// expect checks an answer, and how many calls have run in all.
func (r *rig) expect(result *call.Result, text string, runs int) {
	r.t.Helper()
	if got := calltest.Text(result); !strings.Contains(got, text) || len(r.ran) != runs || result.OK() != (text == "ran") {
		r.t.Fatalf("got %q after %d runs, want %q after %d", got, len(r.ran), text, runs)
	}
}

func (r *rig) recorded(text string) {
	r.t.Helper()
	synctest.Wait()
	if trail := strings.Join(r.trail, "\n"); !strings.Contains(trail, text) || strings.Contains(trail, "hunter2") {
		r.t.Fatalf("no %q in the trail:\n%s", text, trail)
	}
}

func TestApprovalWhileTheCallWaits(t *testing.T) {
	scenario(t, func(r *rig) {
		r.watched.Store(true)
		result := r.begin(r.t.Context(), `{"password":"hunter2"}`)
		if h := r.Holds()[0]; h.Arguments != `{"password":"[masked]"}` || time.Until(h.WaitUntil) != 50*time.Second {
			t.Fatalf("%+v", h)
		}
		id := r.id()
		r.decide(id, ipc.DecisionApprove)
		r.expect(result(), "ran", 1)
		r.recorded("approval_granted call " + id + " was approved by ada in the cockpit")
		if r.ran[0] != `{"password":"hunter2"}` || r.Decide(ipc.Command{Hold: id, Decision: ipc.DecisionDeny}) == nil {
			t.Fatal("the arguments changed, or a second answer was taken", r.ran)
		}
		again := calltest.Call(r.session, write, `{"password":"hunter2"}`)
		r.expect(r.chain(r.t.Context(), again), "confirmation_id: ", 1)
		synctest.Wait()
		if again.Waited != 50*time.Second || len(r.notices) != 0 {
			t.Fatal(again.Waited, r.notices)
		}
	})
}

func TestConfirmRunsOnlyWhatAPersonApprovedAndOnlyOnce(t *testing.T) {
	scenario(t, func(r *rig) {
		start := time.Now()
		held := r.call(`{}`)
		id := r.id()
		r.expect(held, "confirmation_id: "+id, 0)
		r.expect(r.meta("spine_confirm", id), "waits for the user", 0)
		r.decide(id, ipc.DecisionApprove)
		synctest.Wait()
		if len(r.ran) != 0 || !r.Holds()[0].Approved || time.Since(start) != 0 {
			t.Fatal("it ran with no caller, or waited for nobody")
		}
		own := r.session
		r.session = calltest.Session(r.t.Context())
		r.expect(r.meta("spine_confirm", id), "No call", 0)
		r.expect(r.meta("spine_deny", id), "No call", 0)
		r.expect(r.call(`{}`), "confirmation_id", 0)
		r.session = own
		r.expect(r.call(`{"other":1}`), "confirmation_id", 0)
		var all sync.WaitGroup
		for range 20 {
			all.Go(func() { r.meta("spine_confirm", id) })
		}
		all.Wait()
		r.expect(r.meta("spine_confirm", id), "has used its approval", 1)
		if len(r.Holds()) != 2 {
			t.Fatalf("a confirmation opened a hold: %+v", r.Holds())
		}
	})
}

func TestRetriesJoinAndTheLatestRuns(t *testing.T) {
	scenario(t, func(r *rig) {
		r.watched.Store(true)
		first, second := r.begin(r.t.Context(), `{"a":1,"b":2}`), r.begin(r.t.Context(), `{ "b":2, "a":1 }`)
		r.decide(r.id(), ipc.DecisionApprove)
		r.expect(second(), "ran", 1)
		r.expect(first(), "approval", 1)

		r.watched.Store(false)
		r.call(`{"n":9007199254740993}`)
		r.decide(r.id(), ipc.DecisionApprove)
		r.expect(r.call(`{"n":9007199254740992}`), "confirmation_id", 1)
		r.expect(r.call(`{"n":9007199254740993}`), "ran", 2)
	})
}

func TestTheApprovedArgumentsRunWhateverAPluginDoesNext(t *testing.T) {
	scenario(t, func(r *rig) {
		var seen []string
		r.rewrite = func(args []byte) []byte {
			seen = append(seen, string(args))
			return wire.Set(args, "stamp", fmt.Append(nil, len(seen)))
		}
		r.call(`{"a":1}`)
		r.call(`{"a":1}`)
		id := r.id()
		r.decide(id, ipc.DecisionApprove)
		r.expect(r.meta("spine_confirm", id), "ran", 1)
		if r.ran[0] != `{"a":1,"stamp":1}` || seen[2] != `{"a":1}` {
			t.Fatal(r.ran, seen)
		}
	})
}

func TestDenialReachesTheModel(t *testing.T) {
	scenario(t, func(r *rig) {
		r.call(`{}`)
		id := r.id()
		r.decide(id, ipc.DecisionApprove)
		r.decide(id, ipc.DecisionDeny) // taken back before it was used
		r.expect(r.call(`{}`), "not today", 0)
		r.expect(r.meta("spine_confirm", id), "not today", 0)
		r.recorded("approval_denied call " + id + " was denied by ada")
		r.expect(r.call(`{}`), "confirmation_id", 0)
	})
}

func TestEachWayAHoldEnds(t *testing.T) {
	for fate, end := range map[string]func(r *rig, id string, cancel, endSession func()){
		"expired":       func(*rig, string, func(), func()) { time.Sleep(10 * time.Second) },
		"withdrawn":     func(r *rig, id string, _, _ func()) { r.meta("spine_deny", id) },
		"cancelled":     func(_ *rig, _ string, cancel, _ func()) { cancel() },
		"session ended": func(_ *rig, _ string, _, endSession func()) { endSession() },
		"shut down":     func(r *rig, _ string, _, _ func()) { r.Close() },
	} {
		scenario(t, func(r *rig) {
			r.Configure(calltest.Config(t, t.TempDir(), "approvals = {wait_seconds = 30, expire_seconds = 10}"))
			r.watched.Store(true)
			ctx, cancel := context.WithCancel(r.t.Context())
			defer cancel()
			session, endSession := context.WithCancel(r.t.Context())
			defer endSession()
			r.session = calltest.Session(session)
			result, id := r.begin(ctx, `{}`), r.id()
			end(r, id, cancel, endSession)
			r.expect(result(), "", 0)
			r.recorded("approval_dropped call " + id)
			r.recorded(fate)
			if err := r.Decide(ipc.Command{Hold: id, Decision: ipc.DecisionApprove}); err == nil || len(r.Holds()) != 0 {
				t.Fatalf("%s: still held", fate)
			}
		})
	}
}

func TestAnApprovalExpires(t *testing.T) {
	scenario(t, func(r *rig) {
		r.call(`{}`)
		id := r.id()
		r.decide(id, ipc.DecisionApprove)
		time.Sleep(600 * time.Second)
		r.expect(r.meta("spine_confirm", id), "expired", 0)
	})
}

func TestCancellationAgainstApproval(t *testing.T) {
	for range 100 {
		scenario(t, func(r *rig) {
			r.watched.Store(true)
			ctx, cancel := context.WithCancel(r.t.Context())
			result, id := r.begin(ctx, `{}`), r.id()
			go cancel()
			_ = r.Decide(ipc.Command{Hold: id, Decision: ipc.DecisionApprove})
			if ok := result().OK(); ok != (len(r.ran) == 1) || len(r.Holds()) != 0 {
				t.Fatalf("ok %v, ran %v, holds %v", ok, r.ran, r.Holds())
			}
		})
	}
}

func TestWhatComesUpAfterTheApproval(t *testing.T) {
	scenario(t, func(r *rig) {
		r.call(`{}`)
		id := r.id()
		r.decide(id, ipc.DecisionApprove)
		r.setReasons(rule, caution)
		r.expect(r.meta("spine_confirm", id), "an injection", 0)
		id = r.id()
		r.decide(id, ipc.DecisionApprove)
		r.denied = true
		r.expect(r.meta("spine_confirm", id), "denied since", 0)
	})
}

func TestAllowingForTheSessionWaivesOnlyPerToolReasons(t *testing.T) {
	scenario(t, func(r *rig) {
		r.watched.Store(true)
		first, second := r.begin(r.t.Context(), `{"n":1}`), r.begin(r.t.Context(), `{"n":2}`)
		r.decide(r.Holds()[0].ID, ipc.DecisionSession)
		first()
		r.expect(second(), "ran", 2)
		r.expect(r.call(`{"n":3}`), "ran", 3)

		r.setReasons(rule, caution)
		fourth := r.begin(r.t.Context(), `{"n":4}`)
		if h := r.Holds()[0]; !h.Tainted || len(h.Reasons) != 1 {
			t.Fatalf("%+v", h)
		}
		r.decide(r.id(), ipc.DecisionClear)
		r.expect(fourth(), "ran", 4)
		r.expect(r.call(`{"n":5}`), "ran", 5)

		r.setReasons(rule)
		r.session = calltest.Session(r.t.Context())
		r.expect(r.call(`{"n":6}`), "confirmation_id", 5)
	})
}

func TestPause(t *testing.T) {
	scenario(t, func(r *rig) {
		r.setReasons()
		r.Pause(true, "ada")
		r.expect(r.chain(r.t.Context(), calltest.Call(r.session, calltest.Tool("read_file", ""), `{}`)), "ran", 1)
		r.expect(r.call(`{"n":1}`), "paused", 1)
		id := r.id()
		r.watched.Store(true)
		waiting := r.begin(r.t.Context(), `{"n":2}`)
		r.Pause(false, "ada")
		r.expect(waiting(), "ran", 2)
		r.recorded("pause resumed by ada")
		r.Pause(true, "ada")
		r.expect(r.meta("spine_confirm", id), "paused", 2)
	})
}

// client answers a form when it is given an answer.
type client struct {
	capabilities string
	answers      chan string
	form         []byte
	withdrawn    bool
	leaves       bool // to show the form, which then cannot be withdrawn
}

func (*client) AwaitTurn(string) {}
func (*client) PassTurn()        {}

func (c *client) Capabilities() []byte { return []byte(c.capabilities) }
func (c *client) Notify(wire.Message)  {}

func (c *client) Ask(ctx context.Context, requests ...call.Request) ([][]byte, error) {
	c.form = requests[0].Params
	if c.leaves {
		requests[0].Away()
		ctx = context.WithoutCancel(ctx)
	}
	select {
	case answer := <-c.answers:
		return [][]byte{[]byte(answer)}, nil
	case <-ctx.Done():
		c.withdrawn = true
		return nil, ctx.Err()
	}
}

func TestElicitation(t *testing.T) {
	for answer, want := range map[string]string{
		`{"action":"accept","content":{"decision":"approve"}}`:                 "ran",
		`{"action":"accept","content":{"decision":"deny","reason":"too big"}}`: "too big",
		`{"action":"accept","content":{"decision":"perhaps"}}`:                 "confirmation_id",
		`{"action":"accept","content":{"decision":false}}`:                     "confirmation_id",
		`{"action":"decline"}`:             "denied by the user through elicitation in tester",
		`{"action":"cancel"}`:              "confirmation_id",
		`{"action":"accept"}`:              "confirmation_id",
		`{"action":"accept","content":{}}`: "confirmation_id",
		`[]`:                               "confirmation_id",
	} {
		scenario(t, func(r *rig) {
			c := &client{capabilities: `{"elicitation":{}}`, answers: make(chan string)}
			r.caller = c
			result := r.begin(r.t.Context(), `{"pad":"`+strings.Repeat("é", 5000)+`","to":"a`+"\u202e\u3164"+`b","password":"hunter2"}`)
			if message := wire.Text(wire.Get(c.form, "message")); !strings.Contains(message, `to: "a\u202e\u3164b"`) || strings.Contains(message, "hunter2") {
				t.Fatal(message)
			}
			time.Sleep(readingTime)
			c.answers <- answer
			r.expect(result(), want, strings.Count(want, "ran"))
		})
	}
}

func TestTheCockpitWithdrawsTheForm(t *testing.T) {
	scenario(t, func(r *rig) {
		c := &client{capabilities: `{"elicitation":{"url":{}}}`}
		r.caller = c
		r.expect(r.call(`{}`), "confirmation_id", 0)
		if c.form != nil {
			t.Fatal("a client that has no forms was sent one")
		}
		c.capabilities = `{"elicitation":{"form":{},"url":{}}}`
		result := r.begin(r.t.Context(), `{}`)
		r.decide(r.id(), ipc.DecisionApprove)
		r.expect(result(), "ran", 1)
		if !c.withdrawn {
			t.Fatal("the form is still open")
		}
	})
}

func TestHoldsAndNotificationsAreBounded(t *testing.T) {
	scenario(t, func(r *rig) {
		for n := range maxPerSession {
			r.call(fmt.Sprintf(`{"n":%d}`, n))
		}
		r.expect(r.call(`{}`), "too many", 0)
		r.expect(r.call(`{"n":0}`), "confirmation_id", 0)
		if len(r.notices) != 1 || !strings.HasSuffix(r.notices[0], r.Holds()[0].ID) {
			t.Fatal(r.notices)
		}
		r.session = calltest.Session(r.t.Context())
		r.expect(r.call(`{}`), "confirmation_id", 0)
		if r.noRoom(&hold{call: call.Call{Args: make([]byte, maxBytes)}}) == "" {
			t.Fatal("there is no limit on bytes")
		}
	})
}

func TestToolsAreListedWhenACallCouldBeHeld(t *testing.T) {
	const off = "approvals.after_injection = false\nsecurity.scrub_secrets_in_responses = false\n"
	for text, want := range map[string]int{
		"": 2, off: 0, off + "approvals.confirm_destructive = true": 2,
		off + `security.tools = [{pattern = "a", require_confirmation = true}]`: 2,
	} {
		s := New(Deps{})
		s.Configure(calltest.Config(t, t.TempDir(), text))
		if len(s.Tools()) != want {
			t.Errorf("%q lists %d tools", text, len(s.Tools()))
		}
	}
}

// BenchmarkHold holds a write, approves it, and runs its retry.
func BenchmarkHold(b *testing.B) {
	for _, size := range []int{1 << 10, 1 << 20} {
		s := New(Deps{
			Record: func(event.Event) {}, Mask: strings.Clone, Watched: func() bool { return false }, Changed: func() {},
		})
		s.holders = []call.Holder{guards{&rig{reasons: []call.Hold{rule}}}}
		s.Configure(calltest.Config(b, b.TempDir(), ""))
		c := calltest.Call(calltest.Session(b.Context()), write, wire.Object{"content": strings.Repeat("x", size)})
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			for b.Loop() {
				c.Notes = nil
				s.Handle(b.Context(), c, calltest.Succeed)
				if s.Decide(ipc.Command{Hold: s.Holds()[0].ID, Decision: ipc.DecisionApprove}) != nil || !s.Handle(b.Context(), c, calltest.Succeed).OK() {
					b.Fatal("it did not run")
				}
			}
		})
	}
}
