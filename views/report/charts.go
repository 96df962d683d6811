package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"spine/store/event"
	"spine/store/quota"
	"spine/themes"
	"spine/views"
	"spine/views/widget"
)

const (
	topBars    = 10
	labelWidth = 28
	barWidth   = 20
	sparkWidth = 72
)

// bar is one row of a chart.
type bar struct {
	label string
	value float64
	text  string
}

// Analytics prints the figures as charts.
func (o *Output) Analytics(a Analytics) error {
	period := "the last " + widget.Count(a.Hours, "hour")
	if a.Calls == 0 && a.Saved == 0 && len(a.Security) == 0 {
		none := widget.Lines(themes.Plain, "No calls in "+period+". --hours looks further back.")
		return o.block(widget.Stack(none, budgetChart(a.Budget)))
	}
	head := widget.Block{
		widget.Text(themes.Strong, widget.Count(a.Calls, "call")+" in "+period),
		widget.Text(themes.Plain, fmt.Sprintf("%s, %s refused, %s from the cache, %s on average",
			widget.Count(a.Errors, "error"), widget.Number(a.Refused), widget.Number(a.Cached), duration(a.AvgMillis))),
		widget.Text(themes.Plain, fmt.Sprintf("%s approved and %s denied by a person",
			widget.Number(a.Held.Confirmed), widget.Number(a.Held.Denied))),
	}
	calls := func(g Group) (float64, string) {
		if g.Errors > 0 {
			return float64(g.Calls), widget.Number(g.Calls) + " (" + widget.Count(g.Errors, "error") + ")"
		}
		return float64(g.Calls), widget.Number(g.Calls)
	}
	latency := func(g Group) (float64, string) { return g.Avg, duration(g.Avg) + ", at most " + duration(g.Max) }
	tokens := func(g Group) (float64, string) { return float64(g.Tokens), widget.Number(g.Tokens) }
	var security []bar
	for _, c := range a.Security {
		security = append(security, counted(c.Type, c.Count))
	}
	return o.block(widget.Stack(head, activityChart(a),
		ranking("Use", themes.Accent, bars(a.Tools, calls)),
		ranking("Latency", themes.Accent, bars(a.Tools, latency)),
		ranking("Tokens", themes.Accent, bars(a.Servers, tokens)),
		ranking("Clients", themes.Accent, bars(a.Clients, calls)),
		ranking("Projects", themes.Accent, bars(a.Projects, calls)),
		ranking("Savings", themes.Good, []bar{
			counted("tokens used by calls", a.Tokens),
			counted("saved in tool lists", a.ListSaved),
			counted("saved in results", a.Saved-a.ListSaved),
		}),
		ranking("Security events", themes.Warn, security), budgetChart(a.Budget)))
}

func duration(millis float64) string {
	return widget.Duration(time.Duration(millis * float64(time.Millisecond)))
}

func counted(label string, n int64) bar { return bar{label, float64(n), widget.Number(n)} }

// bars measures groups, and returns those that are above nothing, the largest first.
func bars(groups []Group, measure func(Group) (float64, string)) (list []bar) {
	for _, g := range groups {
		if value, text := measure(g); value > 0 {
			list = append(list, bar{cmp.Or(widget.Joined("/", g.Server, g.Tool, g.User, g.Client, event.ProjectName(g.Project)), "unnamed"), value, text})
		}
	}
	slices.SortStableFunc(list, func(a, b bar) int { return cmp.Compare(b.value, a.value) })
	return list
}

func heading(title string) widget.Block { return widget.Block{nil, widget.Text(themes.Strong, title)} }

func gauge(role themes.Role, label string, share float64, text string) widget.Line {
	return widget.Text(themes.Plain, "  "+label).Fit(labelWidth).Add(themes.Plain, "  ").
		Join(widget.Gauge(role, share, barWidth)).Add(themes.Plain, "  "+text)
}

// ranking draws the first bars, scaled to the largest.
func ranking(title string, role themes.Role, list []bar) widget.Block {
	if len(list) == 0 {
		return nil
	}
	peak := slices.MaxFunc(list, func(a, b bar) int { return cmp.Compare(a.value, b.value) }).value
	chart := heading(title)
	for _, b := range list[:min(len(list), topBars)] {
		chart = append(chart, gauge(role, b.label, max(b.value, 0)/cmp.Or(peak, 1), b.text))
	}
	if rest := len(list) - topBars; rest > 0 {
		chart = append(chart, widget.Text(themes.Muted, fmt.Sprintf("  and %d more in --json-output", rest)))
	}
	return chart
}

func activityChart(a Analytics) widget.Block {
	step := (a.Hours-1)/sparkWidth + 1 // hours in a column
	columns := (a.Hours-1)/step + 1
	wide := min(sparkWidth/columns, 3)
	values := make([]float64, columns*wide)
	for _, h := range a.Hourly {
		for i := range wide {
			values[(columns-1-(a.Hours-1-h.Offset)/step)*wide+i] += float64(h.Calls)
		}
	}
	chart := heading(fmt.Sprintf("Activity, up to %s in %s", widget.Count(int(slices.Max(values)), "call"), widget.Count(step, "hour")))
	for _, l := range widget.Sparkline(themes.Accent, values, 3) {
		chart = append(chart, widget.Text(themes.Plain, "  ").Join(l))
	}
	return chart
}

func budgetChart(b views.Allowances) widget.Block {
	row := func(label string, s quota.Status) widget.Line {
		role := themes.Good
		if s.Limit == 0 {
			return gauge(role, label, 0, widget.Count(s.Used, "token")+", no limit")
		} else if s.Remaining == 0 {
			role = themes.Bad
		}
		return gauge(role, label, s.Share, fmt.Sprintf("%s of %s (%d%%)", widget.Number(s.Used), widget.Number(s.Limit), s.Used*100/s.Limit))
	}
	chart := append(heading("Budget for "+b.Date), row("overall", b.Status))
	for _, name := range slices.Sorted(maps.Keys(b.Servers)) {
		chart = append(chart, row("server "+name, b.Servers[name]))
	}
	for _, name := range slices.Sorted(maps.Keys(b.Clients)) {
		chart = append(chart, row("client "+name, b.Clients[name]))
	}
	return chart
}
