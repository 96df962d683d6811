package store

import "time"

// The table totals sums the trail by the minute and by the hour, and sessions
// sums it by session, so reports never read the rows themselves.
const (
	minuteSpan = int64(time.Minute / time.Second)
	hourSpan   = int64(time.Hour / time.Second)
)

const upsertTotal = `INSERT INTO totals VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)
	ON CONFLICT (span, start, kind, outcome, severity, server_name, tool_name, client, user_name, writer) DO UPDATE SET
	n = totals.n + excluded.n, tokens = totals.tokens + excluded.tokens,
	tokens_saved = totals.tokens_saved + excluded.tokens_saved, sum_us = totals.sum_us + excluded.sum_us,
	min_us = CASE WHEN excluded.min_us < totals.min_us THEN excluded.min_us ELSE totals.min_us END,
	max_us = CASE WHEN excluded.max_us > totals.max_us THEN excluded.max_us ELSE totals.max_us END`

const upsertSession = `INSERT INTO sessions VALUES (?,?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT (session_id) DO UPDATE SET
	client = coalesce(nullif(excluded.client, ''), sessions.client),
	client_version = coalesce(nullif(excluded.client_version, ''), sessions.client_version),
	last_seen = excluded.last_seen, ended = sessions.ended | excluded.ended, n = sessions.n + excluded.n,
	calls = sessions.calls + excluded.calls, errors = sessions.errors + excluded.errors,
	security = sessions.security + excluded.security, tokens = sessions.tokens + excluded.tokens`

// totalKey is what the rows of one total share. The kind is the event type,
// but tool_call stands for each row that ends a call, and for no other.
type totalKey struct {
	minute                                              int64
	kind, outcome, severity, server, tool, client, user string
}

type total struct{ n, tokens, saved, sum, least, most int64 }

// addTotals adds the statements that count events.
func addTotals(s *script, writer int64, lists ...[]Event) {
	totals := map[totalKey]*total{}
	sessions := map[string]*Session{}
	for _, events := range lists {
		for i := range events {
			countEvent(totals, &events[i])
			countSession(sessions, &events[i])
		}
	}
	for k, t := range totals {
		for _, span := range [...]int64{minuteSpan, hourSpan} {
			s.add(upsertTotal, span, k.minute-k.minute%span, k.kind, k.outcome, k.severity, k.server, k.tool, k.client, k.user,
				writer, t.n, t.tokens, t.saved, t.sum, t.least, t.most)
		}
	}
	for _, x := range sessions {
		var ended int64
		if x.Ended {
			ended = 1
		}
		s.add(upsertSession, x.ID, x.Client, x.ClientVersion, x.User, formatTime(x.Started), formatTime(x.LastSeen), ended,
			x.Events, x.Calls, x.Errors, x.Security, x.Tokens)
	}
}

func countEvent(totals map[totalKey]*total, e *Event) {
	key := totalKey{e.Time.Unix() / minuteSpan * minuteSpan, e.Type, e.Outcome, e.Severity, e.Server, e.Tool, e.Client, e.User}
	if e.Finished() {
		key.kind = EventToolCall
	} else if e.Type == EventToolCall {
		return
	}
	micros := e.Duration.Microseconds()
	t := totals[key]
	if t == nil {
		t = &total{least: micros}
		totals[key] = t
	}
	*t = total{t.n + 1, t.tokens + int64(e.Tokens), t.saved + int64(e.Saved), t.sum + micros, min(t.least, micros), max(t.most, micros)}
}

func countSession(sessions map[string]*Session, e *Event) {
	if e.Session == "" {
		return
	}
	x := sessions[e.Session]
	if x == nil {
		x = &Session{ID: e.Session, User: e.User, Started: e.Time}
		sessions[e.Session] = x
	}
	if e.Client != "" {
		x.Client, x.ClientVersion = e.Client, e.ClientVersion
	}
	x.LastSeen = e.Time
	x.Ended = x.Ended || e.Type == EventSessionEnd
	x.Events++
	if e.Severity != "" {
		x.Security++
	}
	if e.Finished() {
		x.Calls++
		x.Tokens += int64(e.Tokens)
		if e.Outcome == OutcomeError || e.Outcome == OutcomeFailed {
			x.Errors++
		}
	}
}
