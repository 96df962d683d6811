// Package budget counts the tokens of each call against the day's limits:
// overall, per server and per named client. A Stage is safe for concurrent use.
package budget

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/tokens"
	"spine/store/event"
	"spine/store/quota"
)

const guard = "budget"

// Ledger sums tokens over all proxies. *store.Store is one.
type Ledger interface {
	Spend(day, server, user string, tokens int64)
	Used(day, server, user string) quota.Used
	AwaitOthers(ctx context.Context)
	Spending(ctx context.Context, day string) (quota.Spending, error)
}

// Stage fills in Call.Tokens, and warns or refuses as a limit is reached.
type Stage struct {
	ledger Ledger
	record call.Recorder
	limits atomic.Pointer[limits]
	today  atomic.Pointer[day]
	raised sync.Map // of alert
}

// New returns a stage that counts in ledger.
func New(ledger Ledger, record call.Recorder) *Stage { return &Stage{ledger: ledger, record: record} }

// limits is the stage's part of the config.
type limits struct {
	configs.TokenBudget
	servers map[string]int64
	clients map[string]configs.Client
}

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure sets the limits. What has been used stays counted.
func (s *Stage) Configure(cfg *configs.Config) {
	l := &limits{cfg.TokenBudget, map[string]int64{}, map[string]configs.Client{}}
	for _, server := range cfg.Servers {
		if server.TokenLimit > 0 {
			l.servers[server.Name] = server.TokenLimit
		}
	}
	limited := l.DailyLimit > 0 || len(l.servers) > 0
	for _, client := range cfg.Clients {
		l.clients[client.Name] = client
		limited = limited || client.DailyLimit > 0
	}
	s.limits.Store(l)
	if limited && cfg.Store.URL != "" { // or the first call would wait for the team's database
		go s.ledger.Used(quota.Day(time.Now()), "", "")
	}
}

// budget is one limit that a call counts against.
type budget struct {
	kind, name  string // "server" and its name, for example; empty for the overall one
	key         string // in the config
	used, limit int64
	blocks      bool
}

func (b budget) String() string {
	if b.kind == "" {
		return "the daily token budget"
	}
	return fmt.Sprintf("the daily token budget of %s %q", b.kind, b.name)
}

func (b budget) setting() configs.Setting {
	switch b.kind {
	case "server":
		return configs.Setting{Key: "servers." + b.key, Server: b.name}
	case "client":
		return configs.Setting{Key: "clients." + b.key, Name: b.name}
	}
	return configs.Setting{Key: b.key}
}

// budgets returns the three that c counts against, or false if none has a limit.
// A client's limit always blocks: it is set by someone else than its user.
func (s *Stage) budgets(l *limits, c *call.Call) (all [3]budget, limited bool) {
	server, user := c.Tool.Server, c.Session.User
	serverLimit, clientLimit := l.servers[server], l.clients[user].DailyLimit
	if l.DailyLimit == 0 && serverLimit == 0 && clientLimit == 0 {
		return all, false
	}
	used, blocks := s.ledger.Used(s.day(c.Started), server, user), l.Action == "block"
	return [...]budget{
		{"", "", "token_budget.daily_limit", used.Total, l.DailyLimit, blocks},
		{"server", server, "token_limit", used.Server, serverLimit, blocks},
		{"client", user, "daily_limit", used.User, clientLimit, true},
	}, true
}

// Handle counts the arguments and the answer of a call. A call that a guard
// stopped, or that got no answer, costs nothing.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	l := s.limits.Load()
	before, limited := s.budgets(l, c)
	for i := 0; limited && i < len(before); i++ {
		if b := before[i]; b.blocks && b.limit > 0 && b.used >= b.limit {
			message := fmt.Sprintf("%s is used up (%d of %d tokens). It resets at local midnight, and the user can raise %s in spine.toml.",
				b, b.used, b.limit, b.key)
			s.raise(c, event.BudgetExceeded, b, message)
			return c.Refuse(event.Note{Guard: guard, Message: message, Rule: b.setting()})
		}
	}
	r := next(ctx, c)
	if !r.OK() && r.Outcome != event.OutcomeError {
		return r
	}
	c.Tokens = tokens.Text(c.Args) + tokens.Text(r.Error) + tokens.Result(r.Body)
	s.ledger.Spend(s.day(c.Started), c.Tool.Server, c.Session.User, int64(c.Tokens))
	if limited {
		after, _ := s.budgets(l, c)
		for _, b := range after {
			if b.limit > 0 && float64(b.used) >= min(l.WarnAt, 1)*float64(b.limit) {
				s.warn(c, r, b)
			}
		}
	}
	return r
}
