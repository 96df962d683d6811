package budget

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"spine/configs"
	"spine/proxy/call"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/testdata/wait"
)

// rig is a stage on a real store, in front of a server that gives one answer.
type rig struct {
	*Stage
	cfg    *configs.Config
	now    time.Time
	answer *call.Result
	events []string
	cost   int64 // of one call
}

func newRig(t testing.TB) *rig {
	t.Setenv("SPINE_HOME", t.TempDir())
	r := &rig{cfg: configs.Default(), now: time.Date(2031, 5, 6, 23, 59, 30, 0, time.Local), answer: call.Text(strings.Repeat("some words ", 50))}
	s, err := store.Open(r.cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.Close() })
	r.Stage = New(s, func(e event.Event) { r.events = append(r.events, e.Type) })
	r.Configure(r.cfg)
	c := r.newCall(&call.Session{}, "files")
	c.Started = time.Time{}
	r.handle(c)
	r.cost = int64(c.Tokens)
	return r
}

// askedLedger reports each day that it is asked about.
type askedLedger struct {
	Ledger
	days chan string
}

func (l askedLedger) Used(day, _, _ string) quota.Used {
	l.days <- day
	return quota.Used{}
}

func TestTeamsUseIsReadBeforeTheFirstCall(t *testing.T) {
	t.Setenv("SPINE_HOME", t.TempDir())
	cfg, ledger := configs.Default(), askedLedger{days: make(chan string)}
	cfg.Store.URL, cfg.Clients = "postgres:///team", []configs.Client{{Name: "ada", DailyLimit: 1}}
	New(ledger, nil).Configure(cfg)
	wait.Next(t, ledger.days)
}

func (r *rig) newCall(session *call.Session, server string) *call.Call {
	return &call.Call{Kind: call.KindTool, Session: session, Started: r.now, Tool: &call.Tool{Server: server, Name: "read"}, Args: []byte(`{"path":"a"}`)}
}

func (r *rig) handle(c *call.Call) *call.Result {
	return r.Handle(context.Background(), c, func(context.Context, *call.Call) *call.Result { return r.answer.Clone() })
}

// calls makes n calls, and gives a letter for each: passed, noticed or refused.
func (r *rig) calls(session *call.Session, server string, n int) (letters string) {
	for range n {
		switch result := r.handle(r.newCall(session, server)); {
		case !result.OK():
			letters += "r"
		case len(result.Notices) > 0:
			letters += "n"
		default:
			letters += "p"
		}
	}
	return letters
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWarnsOnceAtEachLevel(t *testing.T) {
	r := newRig(t)
	r.cfg.TokenBudget = configs.TokenBudget{DailyLimit: 4 * r.cost, WarnAt: 0.5, Action: "warn"}
	r.Configure(r.cfg)
	want(t, r.calls(&call.Session{}, "files", 6), "pnpnpp")
	want(t, r.calls(&call.Session{}, "files", 2), "np")
	want(t, strings.Join(r.events, " "), "budget_warn budget_exceeded")
}

func TestBlocksUntilMidnightOrAHigherLimit(t *testing.T) {
	r, session := newRig(t), &call.Session{}
	r.cfg.TokenBudget = configs.TokenBudget{DailyLimit: 2 * r.cost, WarnAt: 0.8, Action: "block"}
	r.Configure(r.cfg)
	want(t, r.calls(session, "files", 3), "pnr")
	r.cfg.TokenBudget.DailyLimit = 3 * r.cost
	r.Configure(r.cfg)
	want(t, r.calls(session, "files", 2), "nr")
	r.now = r.now.Add(30 * time.Second)
	want(t, r.calls(session, "files", 1), "p")
	r.now = r.now.Add(-time.Hour) // the clock is put back
	want(t, r.calls(session, "files", 1), "r")
}

func TestServersAndClientsHaveTheirOwnLimits(t *testing.T) {
	r, ada, bob := newRig(t), &call.Session{User: "ada"}, &call.Session{User: "bob"}
	r.cfg.Servers = []configs.Server{{Name: "git", TokenLimit: r.cost}, {Name: "files"}}
	r.cfg.Clients = []configs.Client{{Name: "ada", DailyLimit: 2 * r.cost, Servers: []string{"files"}}, {Name: "bob"}}
	r.Configure(r.cfg)
	want(t, r.calls(ada, "files", 3), "pnr")
	want(t, r.calls(bob, "git", 2), "np")
	r.cfg.TokenBudget.Action = "block"
	r.Configure(r.cfg)
	want(t, r.calls(bob, "git", 1)+r.calls(bob, "files", 1), "rp")

	text := gjson.GetBytes(r.Tools()[0].Run(t.Context(), r.newCall(ada, call.MetaServer)).Body, "content.0.text").String()
	var got []int64
	for _, value := range gjson.GetMany(text, "tokens_used", "servers.files.tokens_used", "client.tokens_used", "client.usage_pct") {
		got = append(got, value.Int())
	}
	if !slices.Equal(got, []int64{5 * r.cost, 3 * r.cost, 2 * r.cost, 1}) || strings.Contains(text, "git") {
		t.Errorf("spine_budget tells ada %s", text)
	}
}

func TestOnlyAnswersCost(t *testing.T) {
	r := newRig(t)
	for outcome, costs := range map[string]bool{
		event.OutcomeOK: true, event.OutcomeCached: true, event.OutcomeError: true,
		event.OutcomeHeld: false, event.OutcomeRefused: false, event.OutcomeFailed: false,
	} {
		r.answer.Outcome = outcome
		c := r.newCall(&call.Session{}, "files")
		r.handle(c)
		if c.Tokens > 50 != costs {
			t.Errorf("%s costs %d tokens", outcome, c.Tokens)
		}
	}
}

func BenchmarkHandle(b *testing.B) {
	for name, limit := range map[string]int64{"no limit": 0, "limit": 1 << 60} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			r.cfg.TokenBudget.DailyLimit = limit
			r.Configure(r.cfg)
			c, answer := r.newCall(&call.Session{}, "files"), call.Text("a result of about sixty-four bytes, as in the main benchmark")
			next := func(context.Context, *call.Call) *call.Result { return answer }
			for b.Loop() {
				r.Handle(b.Context(), c, next)
			}
		})
	}
}
