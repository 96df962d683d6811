package report

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"spine/configs"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/views"
)

// Analytics is the figures of one period. Its JSON keeps the keys of the Python MCP Spine.
type Analytics struct {
	Hours     int     `json:"period_hours"`
	Calls     int64   `json:"total_calls"`
	Errors    int64   `json:"errors"`
	Refused   int64   `json:"refused"`
	Cached    int64   `json:"cached"`
	AvgMillis float64 `json:"avg_latency_ms"`
	Tokens    int64   `json:"tokens"`
	Saved     int64   `json:"tokens_saved"`
	ListSaved int64   `json:"tokens_saved_in_lists"` // the part of Saved from minifying and routing

	Tools    []Group `json:"tools"`
	Servers  []Group `json:"servers"`
	Clients  []Group `json:"clients"`
	Projects []Group `json:"projects,omitempty"`
	Security []Count `json:"security_events"`
	Held     struct {
		Confirmed int64 `json:"confirmed"`
		Denied    int64 `json:"denied"`
	} `json:"hitl"`
	Hourly []Hour           `json:"hourly_activity"` // hours without calls are left out
	Budget views.Allowances `json:"token_budget"`
}

// Group is the calls of one tool, server, client or project.
type Group struct {
	Tool    string  `json:"tool_name,omitempty"`
	Server  string  `json:"server_name,omitempty"`
	Client  string  `json:"client,omitempty"`
	User    string  `json:"user,omitempty"`
	Project string  `json:"project,omitempty"`
	Calls   int64   `json:"calls"`
	Errors  int64   `json:"errors"`
	Tokens  int64   `json:"tokens"`
	Avg     float64 `json:"avg_ms"`
	Min     float64 `json:"min_ms"`
	Max     float64 `json:"max_ms"`
}

// Count is how often a type of event occurred.
type Count struct {
	Type  string `json:"event_type"`
	Count int64  `json:"cnt"`
}

// Hour is the calls of one hour, counted from the start of the period.
type Hour struct {
	Offset int   `json:"hour_offset"`
	Calls  int64 `json:"calls"`
}

// MaxHours is the longest period, some 23 years. A longer one means the same.
const MaxHours = 200_000

// PeriodStart returns the start of the last hours. A period ends with the present
// minute, or if it is longer than two days with the present hour.
func PeriodStart(now time.Time, hours int) time.Time {
	unit := time.Minute
	if hours > 48 {
		unit = time.Hour
	}
	return now.Truncate(unit).Add(unit - time.Duration(hours)*time.Hour)
}

// Analyse sums the last hours.
func Analyse(ctx context.Context, s *store.Store, cfg *configs.Config, hours int) (Analytics, error) {
	now, counted := time.Now(), min(hours, MaxHours)
	since := PeriodStart(now, counted)
	sum, sumErr := s.Summary(ctx, since)
	activity, activityErr := s.Activity(ctx, since, time.Hour, counted)
	spending, spendingErr := s.Spending(ctx, quota.Day(now))
	a := Analytics{
		Hours: hours, Calls: sum.Calls, Errors: sum.Errors, Refused: sum.Refused, Cached: sum.Cached, AvgMillis: millis(sum.Avg),
		Tokens: sum.Tokens, Saved: sum.Saved + sum.ListSaved, ListSaved: sum.ListSaved,
		Tools: groups(sum.Tools), Servers: groups(sum.Servers), Clients: groups(sum.Clients), Projects: groups(sum.Projects),
		Security: []Count{}, Hourly: []Hour{}, Budget: views.AllowancesOf(cfg, quota.Day(now), spending),
	}
	a.Held.Confirmed, a.Held.Denied = sum.Counts[event.ApprovalGranted], sum.Counts[event.ApprovalDenied]
	for _, name := range slices.Sorted(maps.Keys(sum.Security)) {
		a.Security = append(a.Security, Count{name, sum.Security[name]})
	}
	slices.SortStableFunc(a.Security, func(x, y Count) int { return cmp.Compare(y.Count, x.Count) })
	for i, bucket := range activity {
		if bucket.Calls > 0 {
			a.Hourly = append(a.Hourly, Hour{hours - counted + i, bucket.Calls})
		}
	}
	return a, cmp.Or(sumErr, activityErr, spendingErr)
}

func groups(from []store.Group) []Group {
	list := make([]Group, len(from))
	for i, g := range from {
		list[i] = Group{g.Tool, g.Server, g.Client, g.User, g.Project, g.Calls, g.Errors, g.Tokens, millis(g.Avg), millis(g.Min), millis(g.Max)}
	}
	return list
}
