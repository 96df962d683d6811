package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"spine/store/event"
)

// Session is what the trail knows of one client's conversation.
type Session struct {
	ID            string    `json:"session_id"`
	Client        string    `json:"client"`
	ClientVersion string    `json:"client_version"`
	User          string    `json:"user,omitempty"`
	Project       string    `json:"project,omitempty"`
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
		n, calls, errors, security, tokens, `+projectOfSession+" FROM sessions ORDER BY started DESC LIMIT ?", []any{limit},
		[]any{&x.ID, &x.Client, &x.ClientVersion, &x.User, &started, &lastSeen, &x.Ended, &x.Events, &x.Calls, &x.Errors, &x.Security, &x.Tokens, &x.Project},
		func() {
			x.Started, x.LastSeen = parseTime(started), parseTime(lastSeen)
			sessions = append(sessions, x)
		})
	return sessions, err
}

// Group is the Use of one tool, server, client or project. Only the names that define
// the group are set.
type Group struct {
	Server  string `json:"server_name,omitempty"`
	Tool    string `json:"tool_name,omitempty"`
	Client  string `json:"client,omitempty"`
	User    string `json:"user,omitempty"`
	Project string `json:"project,omitempty"`
	Use
}

// Summary is a period of the trail in figures. Groups are ordered by their
// calls, the most first.
type Summary struct {
	Use
	Tools    []Group          `json:"tools"`    // by Server and Tool
	Servers  []Group          `json:"servers"`  // by Server
	Clients  []Group          `json:"clients"`  // by Client and User
	Projects []Group          `json:"projects"` // by Project; calls in none are left out
	Counts   map[string]int64 `json:"counts"`   // rows by event type, calls aside
	Security map[string]int64 `json:"security"`
	// ListSaved is what minifying and routing took off the lists of tools,
	// counted once for each list that was sent.
	ListSaved int64 `json:"list_tokens_saved"`
}

// eachTotal calls found with the sum of each group of totals, after scanning
// the columns that group them into keys.
func (s *Store) eachTotal(ctx context.Context, from string, args []any, columns string, keys []any, found func(Use)) error {
	var u Use
	query := "SELECT " + columns
	for _, column := range [...]string{"n", "errors", "refused", "cached", "tokens", "tokens_saved", "timed", "sum_us"} {
		query += ", CAST(sum(" + column + ") AS BIGINT)"
	}
	var took, least, most int64
	return each(ctx, s.trail, query+", coalesce(min(min_us), 0), max(max_us) FROM "+from+" GROUP BY "+columns+" ORDER BY "+columns, args,
		append(keys, &u.Calls, &u.Errors, &u.Refused, &u.Cached, &u.Tokens, &u.Saved, &u.timed, &took, &least, &most), func() {
			u.took, u.Min, u.Max = time.Duration(took)*time.Microsecond, time.Duration(least)*time.Microsecond, time.Duration(most)*time.Microsecond
			found(u)
		})
}

// eachName calls found for each pair of names among a kind of totals, from the
// minute of since on: by the minute up to the next hour, and then by the hour.
func (s *Store) eachName(ctx context.Context, kind string, since time.Time, found func(name, detail string, u Use)) error {
	const part = "SELECT * FROM totals WHERE span = ? AND kind = ? AND start >= ?"
	minute := minuteOf(since)
	hour := (minute + hourSpan - 1) / hourSpan * hourSpan
	var name, detail string
	return s.eachTotal(ctx, "("+part+" AND start < ? UNION ALL "+part+") AS parts", []any{minuteSpan, kind, minute, hour, hourSpan, kind, hour},
		"name, detail", []any{&name, &detail}, func(u Use) { found(name, detail, u) })
}

// Summary sums the trail from the minute of since on.
func (s *Store) Summary(ctx context.Context, since time.Time) (Summary, error) {
	return s.ProjectSummary(ctx, "", since)
}

// ProjectSummary is Summary for the calls of the project with this path, by tool, server and
// client. Here and below, an empty path stands for the whole trail.
func (s *Store) ProjectSummary(ctx context.Context, project string, since time.Time) (Summary, error) {
	sum := Summary{Counts: map[string]int64{}, Security: map[string]int64{}}
	tools, servers, clients, projects := uses[Group]{}, uses[Group]{}, uses[Group]{}, uses[Group]{}
	err := s.eachName(ctx, kindIn(project, byTool), since, func(server, tool string, u Use) {
		sum.Add(u)
		tools.add(Group{Server: server, Tool: tool}, u)
		servers.add(Group{Server: server}, u)
	})
	if err == nil {
		err = s.eachName(ctx, kindIn(project, byClient), since, func(client, user string, u Use) { clients.add(Group{Client: client, User: user}, u) })
	}
	if err == nil && project == "" {
		err = s.eachName(ctx, byProject, since, func(project, _ string, u Use) { projects.add(Group{Project: project}, u) })
	}
	if err == nil && project == "" {
		err = s.eachName(ctx, byEvent, since, func(eventType, severity string, u Use) {
			sum.Counts[eventType] += u.Calls
			if severity != "" {
				sum.Security[eventType] += u.Calls
			}
			if eventType == event.ToolList {
				sum.ListSaved += u.Saved
			}
		})
	}
	sum.Tools, sum.Servers, sum.Clients, sum.Projects = ranked(tools), ranked(servers), ranked(clients), ranked(projects)
	return sum, err
}

// MostUsed returns the tools that were called from since on, the most used
// first. Their Calls leave out those that a guard refused.
func (s *Store) MostUsed(ctx context.Context, since time.Time) ([]Group, error) {
	tools := uses[Group]{}
	err := s.eachName(ctx, byTool, since, func(server, tool string, u Use) {
		u.Calls -= u.Refused
		if u.Calls > 0 {
			tools.add(Group{Server: server, Tool: tool}, u)
		}
	})
	return ranked(tools), err
}

func ranked(groups uses[Group]) []Group {
	list := make([]Group, 0, len(groups))
	for group, use := range groups {
		group.Use = *use
		list = append(list, group)
	}
	slices.SortFunc(list, func(a, b Group) int {
		return cmp.Or(cmp.Compare(b.Calls, a.Calls), cmp.Compare(a.Server, b.Server), cmp.Compare(a.Tool, b.Tool),
			cmp.Compare(a.User, b.User), cmp.Compare(a.Client, b.Client), cmp.Compare(a.Project, b.Project))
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
	return s.ProjectActivity(ctx, "", start, step, n)
}

// ProjectActivity is Activity for one project.
func (s *Store) ProjectActivity(ctx context.Context, project string, start time.Time, step time.Duration, n int) ([]Bucket, error) {
	return s.buckets(ctx, project, n, func(i int) time.Time { return start.Truncate(time.Minute).Add(time.Duration(i) * step) })
}

// ProjectDays returns a bucket for each of the last n local days, today last.
func (s *Store) ProjectDays(ctx context.Context, project string, n int) ([]Bucket, error) {
	year, month, day := time.Now().Date()
	return s.buckets(ctx, project, n, func(i int) time.Time { return time.Date(year, month, day-n+1+i, 0, 0, 0, 0, time.Local) })
}

// Between returns a bucket from each of edges to the next. They are whole minutes.
func (s *Store) Between(ctx context.Context, project string, edges []time.Time) ([]Bucket, error) {
	return s.buckets(ctx, project, len(edges)-1, func(i int) time.Time { return edges[i] })
}

// buckets sums the calls between each edge and the next.
func (s *Store) buckets(ctx context.Context, project string, n int, edge func(int) time.Time) ([]Bucket, error) {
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
	i := 0
	err := s.eachTotal(ctx, "totals WHERE span = ? AND kind = ? AND start >= ? AND start < ?",
		[]any{span, kindIn(project, byClient), edge(0).Unix(), edge(n).Unix()}, "start", []any{&start}, func(u Use) {
			for i+1 < n && start >= buckets[i+1].Start.Unix() {
				i++
			}
			buckets[i].Add(u)
		})
	return buckets, err
}
