package store

import (
	"crypto/sha256"
	"fmt"
	"time"

	"spine/store/event"
)

// The table totals sums the trail by the minute and by the hour, and sessions
// sums it by session, so reports never read the rows themselves.
const (
	minuteSpan = int64(time.Minute / time.Second)
	hourSpan   = int64(time.Hour / time.Second)
)

// The kinds of totals, with what their two names are.
const (
	byTool    = "tool"    // finished calls by server and tool
	byClient  = "client"  // finished calls by client and user
	byProject = "project" // finished calls by project
	byEvent   = "event"   // other rows by type and severity
)

const upsertTotal = `INSERT INTO totals VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)
	ON CONFLICT (span, kind, start, name, detail, writer) DO UPDATE SET
	n = totals.n + excluded.n, errors = totals.errors + excluded.errors, refused = totals.refused + excluded.refused,
	cached = totals.cached + excluded.cached, tokens = totals.tokens + excluded.tokens,
	tokens_saved = totals.tokens_saved + excluded.tokens_saved,
	timed = totals.timed + excluded.timed, sum_us = totals.sum_us + excluded.sum_us,
	min_us = CASE WHEN totals.min_us IS NULL OR excluded.min_us < totals.min_us THEN excluded.min_us ELSE totals.min_us END,
	max_us = CASE WHEN excluded.max_us > totals.max_us THEN excluded.max_us ELSE totals.max_us END`

const upsertSession = `INSERT INTO sessions VALUES (?,?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT (session_id) DO UPDATE SET
	client = coalesce(nullif(excluded.client, ''), sessions.client),
	client_version = coalesce(nullif(excluded.client_version, ''), sessions.client_version),
	last_seen = excluded.last_seen, ended = sessions.ended | excluded.ended, n = sessions.n + excluded.n,
	calls = sessions.calls + excluded.calls, errors = sessions.errors + excluded.errors,
	security = sessions.security + excluded.security, tokens = sessions.tokens + excluded.tokens`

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

	timed int64
	took  time.Duration
}

// UseOf returns the Use of one finished call.
func UseOf(e *event.Event) Use {
	u := Use{Calls: 1, Tokens: int64(e.Tokens), Saved: int64(e.Saved)}
	switch e.Outcome {
	case event.OutcomeRefused:
		u.Refused = 1
	case event.OutcomeCached:
		u.Cached = 1
	case event.OutcomeError, event.OutcomeFailed:
		u.Errors = 1
		fallthrough
	case event.OutcomeOK:
		u.timed, u.took = 1, e.Duration.Truncate(time.Microsecond)
		u.Min, u.Max = u.took, u.took
	}
	return u
}

// Add counts v into u.
func (u *Use) Add(v Use) {
	u.Calls += v.Calls
	u.Errors += v.Errors
	u.Refused += v.Refused
	u.Cached += v.Cached
	u.Tokens += v.Tokens
	u.Saved += v.Saved
	if v.timed == 0 {
		return
	}
	if u.timed == 0 || v.Min < u.Min {
		u.Min = v.Min
	}
	u.timed += v.timed
	u.took += v.took
	u.Max, u.Avg = max(u.Max, v.Max), u.took/time.Duration(u.timed)
}

// uses collects Use by a key.
type uses[K comparable] map[K]*Use

func (all uses[K]) add(key K, v Use) {
	u := all[key]
	if u == nil {
		u = &Use{}
		all[key] = u
	}
	u.Add(v)
}

type totalKey struct {
	minute             int64
	kind, name, detail string
}

type projectKey struct {
	project string
	totalKey
}

// kindIn returns the kind of totals that counts only one project, or with none all.
// It holds a digest, since a path may be too long for a key.
func kindIn(project, kind string) string {
	if project == "" {
		return kind
	}
	return fmt.Sprintf("%s in %.8x", kind, sha256.Sum256([]byte(project)))
}

// addTotals adds the statements that count events.
func addTotals(s *script, writer int64, lists ...[]event.Event) {
	totals, inProject, sessions := uses[totalKey]{}, uses[projectKey]{}, map[string]*Session{}
	for _, events := range lists {
		for i := range events {
			e := &events[i]
			minute, use := minuteOf(e.Time), UseOf(e)
			if e.Finished() {
				totals.add(totalKey{minute, byTool, e.Server, e.Tool}, use)
				totals.add(totalKey{minute, byClient, e.Client, e.User}, use)
				if e.Project != "" {
					totals.add(totalKey{minute, byProject, e.Project, ""}, use)
					inProject.add(projectKey{e.Project, totalKey{minute, byTool, e.Server, e.Tool}}, use)
					inProject.add(projectKey{e.Project, totalKey{minute, byClient, e.Client, e.User}}, use)
				}
			}
			if e.Severity != "" || e.Type != event.ToolCall && e.Type != event.ToolResponse {
				totals.add(totalKey{minute, byEvent, e.Type, e.Severity}, use)
			}
			if e.Session != "" {
				countSession(sessions, e, use)
			}
		}
	}
	for k, u := range inProject {
		k.kind = kindIn(k.project, k.kind)
		totals[k.totalKey] = u
	}
	for k, u := range totals {
		var least any
		if u.timed > 0 {
			least = u.Min.Microseconds()
		}
		for _, span := range [...]int64{minuteSpan, hourSpan} {
			s.add(upsertTotal, span, k.kind, k.minute-k.minute%span, k.name, k.detail, writer,
				u.Calls, u.Errors, u.Refused, u.Cached, u.Tokens, u.Saved, u.timed, u.took.Microseconds(), least, u.Max.Microseconds())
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

// minuteOf returns the start of t's minute in Unix time, and 0 for a time before that.
func minuteOf(t time.Time) int64 { return max(t.Unix(), 0) / minuteSpan * minuteSpan }

func countSession(sessions map[string]*Session, e *event.Event, use Use) {
	x := sessions[e.Session]
	if x == nil {
		x = &Session{ID: e.Session, User: e.User, Started: e.Time}
		sessions[e.Session] = x
	}
	if e.Client != "" {
		x.Client, x.ClientVersion = e.Client, e.ClientVersion
	}
	x.LastSeen = e.Time
	x.Ended = x.Ended || e.Type == event.SessionEnd
	x.Events++
	if e.Severity != "" {
		x.Security++
	}
	if e.Finished() {
		x.Calls++
		x.Errors += use.Errors
		x.Tokens += use.Tokens
	}
}
