package store

import (
	"cmp"
	"context"
	"slices"
	"time"
)

// Session is what the trail knows of one client's conversation.
type Session struct {
	ID            string    `json:"session_id"`
	Client        string    `json:"client"`
	ClientVersion string    `json:"client_version"`
	User          string    `json:"user,omitempty"`
	Started       time.Time `json:"started"`
	LastSeen      time.Time `json:"last_seen"`
	Ended         bool      `json:"ended"` // false while it runs, and after a crash
	Events        int64     `json:"events"`
	Calls         int64     `json:"calls"`
	Errors        int64     `json:"errors"`
	Security      int64     `json:"security_events"`
	Tokens        int64     `json:"tokens"`
}

// Sessions returns up to limit sessions, those that began last first.
func (s *Store) Sessions(ctx context.Context, limit int) (sessions []Session, err error) {
	var x Session
	var started, lastSeen string
	err = each(ctx, s.trail, `SELECT session_id, client, client_version, user_name, started, last_seen, ended,
		n, calls, errors, security, tokens FROM sessions ORDER BY started DESC LIMIT ?`, []any{limit},
		[]any{&x.ID, &x.Client, &x.ClientVersion, &x.User, &started, &lastSeen, &x.Ended, &x.Events, &x.Calls, &x.Errors, &x.Security, &x.Tokens},
		func() {
			x.Started, x.LastSeen = parseTime(started), parseTime(lastSeen)
			sessions = append(sessions, x)
		})
	return sessions, err
}

// Use sums finished calls. Its times are of those that reached a server.
type Use struct {
	Calls   int64         `json:"calls"`
	Errors  int64         `json:"errors"`  // error and failed
	Refused int64         `json:"refused"` // by a guard
	Cached  int64         `json:"cached"`
	Tokens  int64         `json:"tokens"`
	Saved   int64         `json:"tokens_saved"` // kept from the model, by paging for example
	Avg     time.Duration `json:"avg_ns"`
	Min     time.Duration `json:"min_ns"`
	Max     time.Duration `json:"max_ns"`

	timed, micros int64
}

func (u *Use) add(outcome string, t total) {
	u.Calls += t.n
	u.Tokens += t.tokens
	u.Saved += t.saved
	switch outcome {
	case OutcomeRefused:
		u.Refused += t.n
	case OutcomeCached:
		u.Cached += t.n
	case OutcomeError, OutcomeFailed:
		u.Errors += t.n
		fallthrough
	case OutcomeOK:
		if least := time.Duration(t.least) * time.Microsecond; u.timed == 0 || least < u.Min {
			u.Min = least
		}
		u.Max = max(u.Max, time.Duration(t.most)*time.Microsecond)
		u.timed += t.n
		u.micros += t.sum
		u.Avg = time.Duration(u.micros/u.timed) * time.Microsecond
	}
}

// Group is the Use of one tool, server or client. Only the names that define
// the group are set.
type Group struct {
	Server string `json:"server_name,omitempty"`
	Tool   string `json:"tool_name,omitempty"`
	Client string `json:"client,omitempty"`
	User   string `json:"user,omitempty"`
	Use
}

// Summary is a period of the trail in figures. Groups are ordered by their
// calls, the most first.
type Summary struct {
	Use
	Tools    []Group          `json:"tools"`   // by Server and Tool
	Servers  []Group          `json:"servers"` // by Server
	Clients  []Group          `json:"clients"` // by Client and User
	Counts   map[string]int64 `json:"counts"`  // rows by event type, calls aside
	Security map[string]int64 `json:"security"`
	// ListSaved is what minifying and routing took off the lists of tools,
	// counted once for each list that was sent.
	ListSaved int64 `json:"list_tokens_saved"`
}

// The sums of a group of totals, in the order of total.fields.
const sumTotals = `CAST(sum(n) AS BIGINT), CAST(sum(tokens) AS BIGINT), CAST(sum(tokens_saved) AS BIGINT),
	CAST(sum(sum_us) AS BIGINT), min(min_us), max(max_us)`

func (t *total) fields(keys ...any) []any {
	return append(keys, &t.n, &t.tokens, &t.saved, &t.sum, &t.least, &t.most)
}

// period selects the totals of the minutes that begin in [from, to): whole
// hours where it can, and minutes at the two ends.
func period(from, to int64) (sql string, args []any) {
	first := min((from+hourSpan-1)/hourSpan*hourSpan, to)
	last := max(to/hourSpan*hourSpan, first)
	const part = "SELECT * FROM totals WHERE span = ? AND start >= ? AND start < ?"
	return "(" + part + " UNION ALL " + part + " UNION ALL " + part + ") AS period",
		[]any{minuteSpan, from, first, hourSpan, first, last, minuteSpan, last, to}
}

// minuteOf returns the start of t's minute in Unix time, and 0 for the zero time.
func minuteOf(t time.Time) int64 { return max(t.Unix(), 0) / minuteSpan * minuteSpan }

// Summary sums the trail from the minute of since on.
func (s *Store) Summary(ctx context.Context, since time.Time) (Summary, error) {
	sum := Summary{Counts: map[string]int64{}, Security: map[string]int64{}}
	var tools, servers, clients groups
	var k totalKey
	var t total
	const keys = "kind, outcome, severity, server_name, tool_name, client, user_name"
	from, args := period(minuteOf(since), 1<<53)
	err := each(ctx, s.trail, "SELECT "+keys+", "+sumTotals+" FROM "+from+" GROUP BY "+keys, args,
		t.fields(&k.kind, &k.outcome, &k.severity, &k.server, &k.tool, &k.client, &k.user), func() {
			if k.severity != "" {
				sum.Security[k.kind] += t.n
			}
			if k.kind == EventToolList {
				sum.ListSaved += t.saved
			}
			if k.kind != EventToolCall {
				sum.Counts[k.kind] += t.n
				return
			}
			sum.add(k.outcome, t)
			tools.of(Group{Server: k.server, Tool: k.tool}).add(k.outcome, t)
			servers.of(Group{Server: k.server}).add(k.outcome, t)
			clients.of(Group{Client: k.client, User: k.user}).add(k.outcome, t)
		})
	sum.Tools, sum.Servers, sum.Clients = tools.sorted(), servers.sorted(), clients.sorted()
	return sum, err
}

// MostUsed returns the tools that had a call succeed from since on, the most
// used first. Only those calls are counted.
func (s *Store) MostUsed(ctx context.Context, since time.Time) ([]Group, error) {
	var tools groups
	var g Group
	var t total
	from, args := period(minuteOf(since.Truncate(time.Hour)), 1<<53)
	err := each(ctx, s.trail, "SELECT server_name, tool_name, "+sumTotals+" FROM "+from+
		" WHERE kind = ? AND outcome IN (?, ?) GROUP BY server_name, tool_name", append(args, EventToolCall, OutcomeOK, OutcomeCached),
		t.fields(&g.Server, &g.Tool), func() { tools.of(g).add(OutcomeOK, t) })
	return tools.sorted(), err
}

// groups collects Use by the names of a Group.
type groups map[Group]*Use

func (g *groups) of(names Group) *Use {
	if *g == nil {
		*g = groups{}
	}
	if (*g)[names] == nil {
		(*g)[names] = &Use{}
	}
	return (*g)[names]
}

func (g groups) sorted() []Group {
	list := make([]Group, 0, len(g))
	for group, use := range g {
		group.Use = *use
		list = append(list, group)
	}
	slices.SortFunc(list, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool),
			cmp.Compare(a.User, b.User), cmp.Compare(a.Client, b.Client))
	})
	return list
}

// Bucket is the Use of one stretch of time.
type Bucket struct {
	Start time.Time `json:"start"`
	Use
}

// Activity returns n buckets of one step each, from the minute of start on.
// A step is a whole number of minutes.
func (s *Store) Activity(ctx context.Context, start time.Time, step time.Duration, n int) ([]Bucket, error) {
	return s.buckets(ctx, n, func(i int) time.Time { return start.Truncate(time.Minute).Add(time.Duration(i) * step) })
}

// Days returns a bucket for each of the last n local days, today last.
func (s *Store) Days(ctx context.Context, n int) ([]Bucket, error) {
	year, month, day := time.Now().Date()
	return s.buckets(ctx, n, func(i int) time.Time { return time.Date(year, month, day-n+1+i, 0, 0, 0, 0, time.Local) })
}

// buckets sums the calls between each edge and the next.
func (s *Store) buckets(ctx context.Context, n int, edge func(int) time.Time) ([]Bucket, error) {
	buckets := make([]Bucket, n)
	span := hourSpan
	for i := range n + 1 {
		if edge(i).Unix()%hourSpan != 0 {
			span = minuteSpan
		}
	}
	for i := range buckets {
		buckets[i].Start = edge(i)
	}
	var start int64
	var outcome string
	var t total
	i := 0
	err := each(ctx, s.trail, "SELECT start, outcome, "+sumTotals+` FROM totals
		WHERE span = ? AND start >= ? AND start < ? AND kind = ? GROUP BY start, outcome ORDER BY start`,
		[]any{span, edge(0).Unix(), edge(n).Unix(), EventToolCall}, t.fields(&start, &outcome), func() {
			for i+1 < n && start >= buckets[i+1].Start.Unix() {
				i++
			}
			buckets[i].add(outcome, t)
		})
	return buckets, err
}
