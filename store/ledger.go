package store

import (
	"sync"
	"time"

	"spine/store/quota"
)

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

// ledger knows what this process has spent, and what it has heard of others.
type ledger struct {
	process string // never changes

	refreshing sync.Mutex // guards refreshed; taken before mu
	refreshed  time.Time

	mu      sync.Mutex // guards the rest
	own     map[account]*balance
	changed []*balance

	// These are of the day that was last asked about.
	day    string
	sum    quota.Spending
	others map[account]int64
}

type balance struct {
	spent
	changed bool
}

// spend returns the new total, and whether this is the first change since changes was called.
func (l *ledger) spend(a account, tokens int64) (total spent, firstChange bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	b := l.own[a]
	if b == nil {
		if l.own == nil {
			l.own = map[account]*balance{}
		}
		b = &balance{spent: spent{account: a}}
		b.Process, l.own[a] = l.process, b
	}
	b.Tokens += tokens
	l.count(a, tokens)
	return b.spent, l.change(b)
}

func (l *ledger) change(b *balance) (first bool) {
	if b.changed {
		return false
	}
	b.changed, l.changed = true, append(l.changed, b)
	return len(l.changed) == 1
}

// merge takes note of a process's total. Totals only rise, so they may come in
// any order, and more than once.
func (l *ledger) merge(s spent) {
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

// setDay makes day the one that is summed. It may be an earlier one, since
// clocks and time zones change.
func (l *ledger) setDay(day string) (newDay bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if day == l.day {
		return false
	}
	l.day, l.others = day, map[account]int64{}
	l.sum = quota.Spending{Servers: map[string]int64{}, Users: map[string]int64{}}
	for a, b := range l.own {
		l.count(a, b.Tokens)
	}
	return true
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
