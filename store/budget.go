package store

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/jackc/pgx/v5"

	"spine/store/quota"
)

// Each process keeps its own running totals in the table budget, so writing
// one twice is harmless and no process waits for another's row.
const upsertBudget = `INSERT INTO budget VALUES (?, ?, ?, ?, ?) ON CONFLICT (day, process, server_name, user_name)
	DO UPDATE SET tokens = excluded.tokens WHERE excluded.tokens > budget.tokens`

const (
	staleAfter = 20 * time.Millisecond // SQLite is asked again about other processes
	firstLoad  = time.Second           // a team's database may take to tell a day's use
)

// Spend counts tokens against a day. It never waits for the database.
func (s *Store) Spend(day, server, user string, tokens int64) {
	total, firstChange := s.ledger.spend(account{Day: day, Server: server, User: user}, tokens)
	s.journal.write(total, &s.ledger)
	if firstChange {
		s.queue.mu.Lock()
		s.queue.arm()
		s.queue.mu.Unlock()
	}
}

// Used returns what a day's budgets have used. It has all that was spent on this
// machine by processes that call Used, and the rest up to a moment ago. It waits
// for no lock on the database, and for the network only at its first call of a day.
func (s *Store) Used(day, server, user string) quota.Used {
	l := &s.ledger
	l.refreshing.Lock()
	defer l.refreshing.Unlock()
	// After an error, what was last heard still holds.
	newDay := l.setDay(day)
	switch {
	case !s.Shared() && (newDay || time.Since(l.refreshed) > staleAfter):
		_ = s.loadSpending(context.Background(), day)
		l.refreshed = time.Now()
	case s.Shared() && (newDay || l.refreshed.IsZero()):
		if l.refreshed.IsZero() && s.life.Err() == nil {
			go s.followSpending()
		}
		ctx, cancel := context.WithTimeout(s.life, firstLoad)
		defer cancel()
		_ = s.loadSpending(ctx, day)
		l.refreshed = time.Now()
	}
	s.journal.read(l)
	l.mu.Lock()
	defer l.mu.Unlock()
	return quota.Used{Total: l.sum.Total, Server: l.sum.Servers[server], User: l.sum.Users[user]}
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
			s.ledger.merge(row)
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
func (s *Store) Spending(ctx context.Context, day string) (quota.Spending, error) {
	l := &s.ledger
	l.setDay(day)
	err := s.loadSpending(ctx, day)
	l.mu.Lock()
	defer l.mu.Unlock()
	return quota.Spending{Total: l.sum.Total, Servers: maps.Clone(l.sum.Servers), Users: maps.Clone(l.sum.Users)}, err
}

func (s *Store) loadSpending(ctx context.Context, day string) error {
	row := spent{account: account{Day: day}}
	return each(ctx, s.trail, "SELECT process, server_name, user_name, tokens FROM budget WHERE day = ?", []any{day},
		[]any{&row.Process, &row.Server, &row.User, &row.Tokens}, func() { s.ledger.merge(row) })
}
