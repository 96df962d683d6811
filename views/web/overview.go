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
)

const topTools = 8

type overview struct {
	store.Use
	ListSaved int64            `json:"list_tokens_saved"`
	Security  map[string]int64 `json:"security"`
	Sessions  int64            `json:"sessions"` // that began in the period
	Connected int              `json:"connected"`
	Budget    quota.Status     `json:"budget"`
	WarnAt    float64          `json:"warn_at"`
	Activity  []store.Bucket   `json:"activity"`
	Tools     []store.Group    `json:"tools"` // the most used
	ToolCount int              `json:"tool_count"`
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
	now, period := time.Now(), time.Duration(hours)*time.Hour
	summary, summaryErr := d.Store.Summary(ctx, now.Add(-period))
	spent, spentErr := d.Store.Spending(ctx, quota.Day(now))
	activity, activityErr := d.activity(ctx, now, period)
	config, running := d.Config(), d.live.Load()
	connected := 0
	for _, proxy := range running.proxies {
		connected += len(proxy.Sessions)
	}
	return overview{
		Use: summary.Use, ListSaved: summary.ListSaved, Security: summary.Security,
		Sessions: summary.Counts[event.SessionStart], Connected: connected,
		Budget: quota.Against(spent.Total, config.TokenBudget.DailyLimit), WarnAt: config.TokenBudget.WarnAt,
		Activity: activity, Tools: summary.Tools[:min(topTools, len(summary.Tools))], ToolCount: len(summary.Tools),
		Servers:   servers(summary.Servers, ipc.MergeServers(running.proxies), config.Latency.Warn.Duration()),
		SlowAfter: config.Latency.Warn.Duration(),
	}, errors.Join(summaryErr, spentErr, activityErr)
}

// activity divides a period into at most 60 steps, or else into local days.
func (d *Dashboard) activity(ctx context.Context, now time.Time, period time.Duration) ([]store.Bucket, error) {
	for _, step := range []time.Duration{time.Minute, 10 * time.Minute, time.Hour, 3 * time.Hour} {
		if period <= 60*step {
			return d.Store.Activity(ctx, now.Add(-period).Truncate(step), step, int((period+step-1)/step)+1)
		}
	}
	return d.Store.Days(ctx, int(period/(24*time.Hour))+1)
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
