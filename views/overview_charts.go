package views

import (
	"cmp"
	"slices"
	"time"

	"spine/store"
	"spine/store/event"
	"spine/themes"
	"spine/views/widget"
)

func hasCalls(b store.Bucket) bool { return b.Calls > 0 }

// chartPeriod is how far back the charts reach. Zero is no choice.
type chartPeriod int

const (
	lastMinutes chartPeriod = iota + 1
	lastHour
	lastDay
)

// shownPeriod is the person's choice, or the shortest that holds the last hour's calls, or else the day.
func (o *Overview) shownPeriod() chartPeriod {
	hour := o.today.value.hour
	switch {
	case o.period != 0:
		return o.period
	case slices.ContainsFunc(hour[:max(len(hour)-3, 0)], hasCalls):
		return lastHour
	case slices.ContainsFunc(o.seconds.buckets(120, 1), hasCalls):
		return lastMinutes
	case slices.ContainsFunc(hour, hasCalls) || !slices.ContainsFunc(o.today.value.day, hasCalls):
		return lastHour
	}
	return lastDay
}

func (o *Overview) series() (name string, step time.Duration, buckets []store.Bucket) {
	switch o.shownPeriod() {
	case lastMinutes:
		return "2 min", 2 * time.Second, o.seconds.buckets(60, 2)
	case lastHour:
		return "1 hour", time.Minute, o.today.value.hour
	}
	return "24 hours", time.Hour, o.today.value.day
}

// rate returns the calls of the last minute.
func (o *Overview) rate() (calls int64) {
	for _, b := range o.seconds.buckets(60, 1) {
		calls += b.Calls
	}
	if hour := o.today.value.hour; len(hour) > 0 { // it knows of calls from before the cockpit was opened
		return max(calls, hour[len(hour)-1].Calls)
	}
	return calls
}

// charts returns the panes for calls a minute and for mean latency.
func (o *Overview) charts() (calls, latency pane) {
	period, step, buckets := o.series()
	var rates, times []float64
	var slowest, latest time.Duration
	for _, b := range buckets {
		rates, times = append(rates, float64(b.Calls)/step.Minutes()), append(times, float64(b.Avg))
		slowest, latest = max(slowest, b.Avg), cmp.Or(b.Avg, latest)
	}
	calls = pane{title("Calls a minute ").Add(themes.Accent|themes.Strong, widget.Number(o.rate())), muted(period), chart(themes.Accent, rates)}
	latency = pane{title("Latency"), muted(period), chart(themes.Number, times)}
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

// Midnight returns the start of the local day, some days ago.
func Midnight(now time.Time, daysBack int) time.Time {
	return time.Date(now.Year(), now.Month(), now.Day()-daysBack, 0, 0, 0, 0, now.Location())
}

// callsBySecond counts the calls of the last two minutes by the second, which is finer than the store does.
type callsBySecond [120]secondUse

type secondUse struct {
	second int64
	store.Use
}

func (p *callsBySecond) add(e *event.Event) {
	now := time.Now().Unix()
	b := &p[now%int64(len(p))]
	if b.second != now {
		*b = secondUse{second: now}
	}
	b.Add(store.UseOf(e))
}

// buckets returns the last n stretches of so many seconds, oldest first.
func (p *callsBySecond) buckets(n, seconds int64) []store.Bucket {
	buckets, now := make([]store.Bucket, n), time.Now().Unix()
	for _, b := range p {
		if age := now/seconds - b.second/seconds; 0 <= age && age < n {
			buckets[n-1-age].Add(b.Use)
		}
	}
	return buckets
}
