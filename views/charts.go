package views

import (
	"slices"
	"time"

	"spine/store"
	"spine/themes"
	"spine/views/widget"
)

// pulse counts the calls of the last two minutes by the second, which is finer than the store does.
type pulse [120]struct {
	second       int64
	calls, timed int64
	total        time.Duration
}

func (p *pulse) add(e *store.Event) {
	second := time.Now().Unix()
	beat := &p[second%int64(len(p))]
	if beat.second != second {
		beat.second, beat.calls, beat.timed, beat.total = second, 0, 0, 0
	}
	if beat.calls++; e.Outcome == store.OutcomeOK || e.Outcome == store.OutcomeError || e.Outcome == store.OutcomeFailed {
		beat.timed, beat.total = beat.timed+1, beat.total+e.Duration
	}
}

// buckets returns the last n stretches of so many seconds, oldest first.
func (p *pulse) buckets(n int, seconds int64) []store.Bucket {
	buckets, timed := make([]store.Bucket, n), make([]int64, n)
	for _, beat := range p {
		if i := int64(n) - 1 - (time.Now().Unix()/seconds - beat.second/seconds); 0 <= i && i < int64(n) {
			buckets[i].Calls, buckets[i].Avg, timed[i] = buckets[i].Calls+beat.calls, buckets[i].Avg+beat.total, timed[i]+beat.timed
		}
	}
	for i := range buckets {
		buckets[i].Avg /= time.Duration(max(timed[i], 1))
	}
	return buckets
}

func hasCalls(b store.Bucket) bool { return b.Calls > 0 }

// shownPeriod is the person's choice, or the shortest that holds the last hour's calls, or else the day.
func (o *Overview) shownPeriod() int {
	hour := o.today.value.hour
	switch {
	case o.period >= 0:
		return o.period % 3
	case slices.ContainsFunc(hour[:max(len(hour)-3, 0)], hasCalls):
		return 1
	case slices.ContainsFunc(o.pulse.buckets(120, 1), hasCalls):
		return 0
	case slices.ContainsFunc(hour, hasCalls) || !slices.ContainsFunc(o.today.value.day, hasCalls):
		return 1
	}
	return 2
}

// charts returns the panes for calls a minute and for mean latency.
func (o *Overview) charts() (calls, latency pane) {
	period := []struct {
		name    string
		step    time.Duration
		buckets []store.Bucket
	}{
		{"2 min", 2 * time.Second, o.pulse.buckets(60, 2)},
		{"1 hour", time.Minute, o.today.value.hour},
		{"24 hours", time.Hour, o.today.value.day},
	}[o.shownPeriod()]

	var rates, times []float64
	var slowest, latest time.Duration
	for _, b := range period.buckets {
		rates, times = append(rates, float64(b.Calls)/period.step.Minutes()), append(times, float64(b.Avg))
		if slowest = max(slowest, b.Avg); b.Avg > 0 {
			latest = b.Avg
		}
	}
	var rate int64
	for _, b := range o.pulse.buckets(60, 1) {
		rate += b.Calls
	}
	if hour := o.today.value.hour; len(hour) > 0 { // it knows of calls from before the cockpit was opened
		rate = max(rate, hour[len(hour)-1].Calls)
	}
	calls = pane{title("Calls a minute ").Add(themes.Accent|themes.Strong, widget.Number(rate)), muted(period.name), chart(themes.Accent, rates)}
	latency = pane{title("Latency"), muted(period.name), chart(themes.Number, times)}
	if latest > 0 {
		latency.title = latency.title.Add(themes.Number|themes.Strong, " "+widget.Duration(latest))
		latency.note = muted("peak " + widget.Duration(slowest))
	}
	return calls, latency
}

// chart stretches values over the width of a pane. Where several share a column, the largest shows.
func chart(role themes.Role, values []float64) func(width, height int) widget.Block {
	return func(width, height int) widget.Block {
		columns := make([]float64, width)
		for x := range columns {
			if from := x * len(values) / width; from < len(values) {
				columns[x] = slices.Max(values[from:max((x+1)*len(values)/width, from+1)])
			}
		}
		return widget.Sparkline(role, columns, height)
	}
}
