package web

import (
	"context"
	"errors"
	"net/url"
	"slices"
	"strings"
	"time"

	"spine/ipc"
	"spine/store"
	"spine/store/event"
	"spine/store/quota"
	"spine/views"
	"spine/views/report"
)

const topTools = 8

type overview struct {
	store.Use
	Since     time.Time        `json:"since"`
	ListSaved int64            `json:"list_tokens_saved"`
	Security  map[string]int64 `json:"security"`
	Sessions  int64            `json:"sessions"` // that began in the period
	Connected int              `json:"connected"`
	Budget    views.Allowances `json:"budget"`
	WarnAt    float64          `json:"warn_at"`
	Activity  []store.Bucket   `json:"activity"`
	Tools     []store.Group    `json:"tools"` // the most used
	ToolCount int              `json:"tool_count"`
	Projects  []store.Group    `json:"projects"`
	Servers   []server         `json:"servers"`
	SlowAfter time.Duration    `json:"slow_after_ns"`
}

// server is one server's calls in the period, with its health if it runs.
type server struct {
	Name string `json:"name"`
	store.Use
	Slow   bool        `json:"slow"`
	Health *ipc.Server `json:"health,omitempty"`
}

func (d *Dashboard) overview(ctx context.Context, query url.Values) (any, error) {
	hours, err := number(query, "hours", 24, 366*24)
	if err != nil {
		return nil, err
	}
	now := visitorsNow(query)
	since := report.PeriodStart(now, int(hours))
	summary, summaryErr := d.Store.ProjectSummary(ctx, query.Get("project"), since)
	spent, spentErr := d.Store.Spending(ctx, quota.Day(now))
	activity, activityErr := d.Store.Between(ctx, query.Get("project"), edges(since, now))
	config, proxies := d.config.Load(), d.proxies()
	connected := 0
	for _, proxy := range proxies {
		connected += len(proxy.Sessions)
	}
	return overview{
		Use: summary.Use, Since: since, ListSaved: summary.ListSaved, Security: summary.Security,
		Sessions: summary.Counts[event.SessionStart], Connected: connected,
		Budget: views.AllowancesOf(config, quota.Day(now), spent), WarnAt: config.TokenBudget.WarnAt,
		Activity: activity, Tools: summary.Tools[:min(topTools, len(summary.Tools))], ToolCount: len(summary.Tools),
		Projects:  summary.Projects,
		Servers:   servers(summary.Servers, ipc.MergeServers(proxies), config.Latency.Warn.Duration()),
		SlowAfter: config.Latency.Warn.Duration(),
	}, errors.Join(summaryErr, spentErr, activityErr)
}

// edges divides a period where the clock of now's zone begins a new step. The
// first part may be short, and the last takes in the rows of a clock that is ahead.
func edges(since, now time.Time) []time.Time {
	step := 24 * time.Hour
	for _, shorter := range []time.Duration{3 * time.Hour, time.Hour, 10 * time.Minute, time.Minute} {
		if now.Sub(since) <= 60*shorter {
			step = shorter
		}
	}
	stepAt := func(t time.Time) time.Time {
		_, offset := t.In(now.Location()).Zone()
		return t.Add(time.Duration(offset) * time.Second).Truncate(step)
	}
	const tick = 5 * time.Minute // every zone's offset is a multiple
	all := []time.Time{since}
	for t := since.Truncate(min(tick, step)); !t.After(now); t = t.Add(min(tick, step)) {
		if t.After(since) && !stepAt(t).Equal(stepAt(all[len(all)-1])) {
			all = append(all, t)
		}
	}
	return append(all, now.AddDate(100, 0, 0).Truncate(time.Hour))
}

// servers takes a proxy's word on whether a server is slow now. With no recent
// calls, the period's average decides.
func servers(used []store.Group, running []ipc.Server, slowAfter time.Duration) []server {
	all := []server{}
	for _, group := range used {
		all = append(all, server{Name: group.Server, Use: group.Use, Slow: slowAfter > 0 && group.Avg > slowAfter})
	}
	for _, health := range running {
		at := slices.IndexFunc(all, func(s server) bool { return s.Name == health.Name })
		if at < 0 {
			at, all = len(all), append(all, server{Name: health.Name})
		}
		health.Stderr = nil
		all[at].Health = &health
		if health.Calls > 0 {
			all[at].Slow = health.Slow
		}
	}
	slices.SortFunc(all, func(a, b server) int { return strings.Compare(a.Name, b.Name) })
	return all
}
