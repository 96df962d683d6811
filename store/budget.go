package store

import (
	"context"
	"crypto/rand"
	"maps"
	"math"
	"sync"
	"time"
)

// Each process keeps its own running totals in the table budget, so writing
// one twice is harmless and no process waits for another's row.
const upsertBudget = `INSERT INTO budget VALUES (?, ?, ?, ?, ?) ON CONFLICT (day, process, server_name, user_name)
	DO UPDATE SET tokens = excluded.tokens WHERE excluded.tokens > budget.tokens`

// staleAfter is how long the use of other processes is taken from memory.
const staleAfter = 20 * time.Millisecond

// account names one row of the table budget.
type account struct {
	Day     string `json:"day"`
	Process string `json:"process"`
	Server  string `json:"server_name"`
	User    string `json:"user_name"`
}

type spent struct {
	account
	Tokens int64 `json:"tokens"`
}

// Spending is the tokens of one day, over all proxies.
type Spending struct {
	Total   int64
	Servers map[string]int64
	Users   map[string]int64 // by the name from [[clients]]
}

// Used is the part of a day's Spending that concerns one call.
type Used struct{ Total, Server, User int64 }

// Day names the local day of t, as budgets do.
func Day(t time.Time) string { return t.Local().Format(time.DateOnly) }

// ledger knows what this process has spent, and what it has heard of others.
type ledger struct {
	mu      sync.Mutex
	process string
	own     map[account]*balance
	changed []*balance

	// These are of the day that was last asked about.
	day    string
	sum    Spending
	others map[account]int64
	loaded time.Time
}

type balance struct {
	spent
	changed bool
}

// Spend counts tokens against a day. It never waits for the database.
func (s *Store) Spend(day, server, user string, tokens int64) {
	if s.ledger.spend(account{Day: day, Server: server, User: user}, tokens) {
		s.queue.mu.Lock()
		s.queue.arm()
		s.queue.mu.Unlock()
	}
}

// Used returns what a day's budgets have used. All that this process spent is
// in it, and what others spent up to a moment ago. It never waits for a lock
// on the database or for the network.
func (s *Store) Used(day, server, user string) Used {
	l := &s.ledger
	l.mu.Lock()
	l.turnTo(day)
	if time.Since(l.loaded) > staleAfter {
		first := l.loaded.IsZero()
		l.loaded = time.Now()
		l.mu.Unlock()
		s.hearOfOthers(day, first)
		l.mu.Lock()
		l.turnTo(day)
	}
	defer l.mu.Unlock()
	return Used{l.sum.Total, l.sum.Servers[server], l.sum.Users[user]}
}

func (s *Store) hearOfOthers(day string, _ bool) {
	_ = s.loadSpending(context.Background(), day) // what was last heard still holds
}

// AwaitOthers gives other proxies, if any run, the moment that they need to
// write what they have spent so far. Spending is exact after it.
func (s *Store) AwaitOthers(ctx context.Context) {
	var running int
	if one(ctx, s.trail, "SELECT count(*) FROM writers WHERE running = 1", nil, &running) == nil && running > 1 {
		time.Sleep(s.lag)
	}
}

// Spending reads a day's use from the database, and adds what this process has
// not yet written. With an error it returns what was last heard.
func (s *Store) Spending(ctx context.Context, day string) (Spending, error) {
	l := &s.ledger
	l.mu.Lock()
	l.turnTo(day)
	l.mu.Unlock()
	err := s.loadSpending(ctx, day)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.turnTo(day)
	return Spending{l.sum.Total, maps.Clone(l.sum.Servers), maps.Clone(l.sum.Users)}, err
}

func (s *Store) loadSpending(ctx context.Context, day string) error {
	row := spent{account: account{Day: day}}
	return each(ctx, s.trail, "SELECT process, server_name, user_name, tokens FROM budget WHERE day = ?", []any{day},
		[]any{&row.Process, &row.Server, &row.User, &row.Tokens}, func() { s.ledger.hear(row) })
}

// spend reports whether this is the first change since changes was called.
func (l *ledger) spend(a account, tokens int64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.own[a]
	if b == nil {
		if l.own == nil {
			l.own, l.process = map[account]*balance{}, rand.Text()
		}
		b = &balance{spent: spent{account: a}}
		b.Process, l.own[a] = l.process, b
	}
	b.Tokens += tokens
	l.count(a, tokens)
	return l.change(b)
}

func (l *ledger) change(b *balance) (first bool) {
	if b.changed {
		return false
	}
	b.changed, l.changed = true, append(l.changed, b)
	return len(l.changed) == 1
}

// hear takes note of a process's total. Totals only rise, so they may come in
// any order, and more than once.
func (l *ledger) hear(s spent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if known := l.others[s.account]; s.Day == l.day && s.Process != l.process && s.Tokens > known {
		l.others[s.account] = s.Tokens
		l.count(s.account, s.Tokens-known)
	}
}

func (l *ledger) count(a account, tokens int64) {
	if a.Day != l.day {
		return
	}
	l.sum.Total += tokens
	l.sum.Servers[a.Server] += tokens
	if a.User != "" {
		l.sum.Users[a.User] += tokens
	}
}

// turnTo makes day the one that is summed. It may be an earlier one, since
// clocks and time zones change.
func (l *ledger) turnTo(day string) {
	if day == l.day {
		return
	}
	l.day, l.others, l.loaded = day, map[account]int64{}, time.Time{}
	l.sum = Spending{Servers: map[string]int64{}, Users: map[string]int64{}}
	for a, b := range l.own {
		l.count(a, b.Tokens)
	}
}

// changes returns the totals that are to be written.
func (l *ledger) changes() (changes []spent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, b := range l.changed {
		b.changed, changes = false, append(changes, b.spent)
	}
	l.changed = l.changed[:0]
	return changes
}

// restore takes back changes that could not be written.
func (l *ledger) restore(changes []spent) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range changes {
		s.Process = ""
		l.change(l.own[s.account])
	}
}

// BudgetStatus is a budget as spine_budget and the reports give it.
type BudgetStatus struct {
	Used      int64   `json:"tokens_used"`
	Limit     int64   `json:"daily_limit"`      // 0 only counts
	Remaining int64   `json:"tokens_remaining"` // 0 with no limit
	Share     float64 `json:"usage_pct"`        // from 0 to 1
}

// Against holds the tokens used against a limit.
func Against(used, limit int64) BudgetStatus {
	status := BudgetStatus{Used: used, Limit: limit}
	if limit > 0 {
		status.Remaining = max(limit-used, 0)
		status.Share = math.Round(min(float64(used)/float64(limit), 1)*1e4) / 1e4
	}
	return status
}
