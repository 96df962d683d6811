package store

import (
	"context"
	"encoding/json"
	"maps"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
)

// Each process keeps its own running totals in the table budget, so writing
// one twice is harmless and no process waits for another's row.
const upsertBudget = `INSERT INTO budget VALUES (?, ?, ?, ?, ?) ON CONFLICT (day, process, server_name, user_name)
	DO UPDATE SET tokens = excluded.tokens WHERE excluded.tokens > budget.tokens`

const (
	staleAfter = 20 * time.Millisecond // SQLite is asked again about other processes
	firstLoad  = time.Second           // a team's database may take to tell a day's use
)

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

// Spend counts tokens against a day. It never waits for the database.
func (s *Store) Spend(day, server, user string, tokens int64) {
	if s.ledger.spend(account{Day: day, Server: server, User: user}, tokens) {
		s.queue.mu.Lock()
		s.queue.arm()
		s.queue.mu.Unlock()
	}
}

// Used returns what a day's budgets have used. All that this process spent is
// in it, and what others spent up to a moment ago. It waits for no lock on the
// database, and for the network only at its first call of a day.
func (s *Store) Used(day, server, user string) Used {
	l := &s.ledger
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	// After an error, what was last heard still holds.
	switch turned := l.turnTo(day); {
	case !s.Shared() && (turned || time.Since(l.refreshed) > staleAfter):
		_ = s.loadSpending(context.Background(), day)
		l.refreshed = time.Now()
	case s.Shared() && (turned || l.refreshed.IsZero()):
		if l.refreshed.IsZero() && s.life.Err() == nil {
			go s.followSpending()
		}
		ctx, cancel := context.WithTimeout(s.life, firstLoad)
		defer cancel()
		_ = s.loadSpending(ctx, day)
		l.refreshed = time.Now()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return Used{l.sum.Total, l.sum.Servers[server], l.sum.Users[user]}
}

// followSpending hears of each total that a member of the team writes.
func (s *Store) followSpending() {
	s.outbox.team.listen(s.life, "budget", func(*pgx.Conn) error {
		s.ledger.mu.Lock()
		day := s.ledger.day
		s.ledger.mu.Unlock()
		return s.loadSpending(s.life, day)
	}, func(payload string) {
		var row spent
		if json.Unmarshal([]byte(payload), &row) == nil {
			s.ledger.hear(row)
		}
	})
}

// AwaitOthers gives other proxies, if any run, the moment that they need to
// write what they have spent so far. Spending is exact after it.
func (s *Store) AwaitOthers(ctx context.Context) {
	var running int
	if one(ctx, s.trail, "SELECT count(*) FROM writers WHERE running = 1", nil, &running) == nil && running > 1 {
		lag := 3 * flushDelay
		if s.Shared() {
			lag += 4 * deliveryPause
		}
		sleep(ctx, lag)
	}
}

// Spending reads a day's use from the database, and adds what this process has
// not yet written. With an error it returns what was last heard.
func (s *Store) Spending(ctx context.Context, day string) (Spending, error) {
	l := &s.ledger
	l.turnTo(day)
	err := s.loadSpending(ctx, day)
	l.mu.Lock()
	defer l.mu.Unlock()
	return Spending{l.sum.Total, maps.Clone(l.sum.Servers), maps.Clone(l.sum.Users)}, err
}

func (s *Store) loadSpending(ctx context.Context, day string) error {
	row := spent{account: account{Day: day}}
	return each(ctx, s.trail, "SELECT process, server_name, user_name, tokens FROM budget WHERE day = ?", []any{day},
		[]any{&row.Process, &row.Server, &row.User, &row.Tokens}, func() { s.ledger.hear(row) })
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
