// Package quota holds the values of token budgets. It imports nothing of spine,
// so that whatever counts tokens need not know the database.
package quota

import (
	"math"
	"time"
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

// Status is a budget as spine_budget and the reports give it.
type Status struct {
	Used      int64   `json:"tokens_used"`
	Limit     int64   `json:"daily_limit"`      // 0 only counts
	Remaining int64   `json:"tokens_remaining"` // 0 with no limit
	Share     float64 `json:"usage_pct"`        // from 0 to 1
}

// Against holds the tokens used against a limit.
func Against(used, limit int64) Status {
	status := Status{Used: used, Limit: limit}
	if limit > 0 {
		status.Remaining = max(limit-used, 0)
		status.Share = math.Round(min(float64(used)/float64(limit), 1)*1e4) / 1e4
	}
	return status
}
