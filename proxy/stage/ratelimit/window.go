package ratelimit

import "time"

const (
	span = time.Minute
	// grain is how close together calls must be to share an entry, which
	// bounds a window at span/grain entries whatever its limit. They leave the
	// window with the last of them, so a limit is never exceeded.
	grain = 100 * time.Millisecond
)

// window counts the calls of the last minute. Times are monotonic.
type window struct {
	bursts []burst // oldest first
	total  int
}

type burst struct {
	first, last time.Duration
	calls       int
}

// wait returns how long it is until a call fits under limit; 0 if it does now.
func (w *window) wait(now time.Duration, limit int) time.Duration {
	for len(w.bursts) > 0 && now-w.bursts[0].last >= span {
		w.total -= w.bursts[0].calls
		w.bursts = w.bursts[1:]
	}
	var wait time.Duration
	for i, left := 0, w.total; left >= limit; i++ {
		left -= w.bursts[i].calls
		wait = w.bursts[i].last + span - now
	}
	return wait
}

func (w *window) add(now time.Duration) {
	if n := len(w.bursts); n == 0 || now-w.bursts[n-1].first >= grain {
		w.bursts = append(w.bursts, burst{first: now})
	}
	latest := &w.bursts[len(w.bursts)-1]
	latest.last = now
	latest.calls++
	w.total++
}

// remove takes back a call that was added at then, if it is still counted.
func (w *window) remove(then time.Duration) {
	for i := len(w.bursts) - 1; i >= 0; i-- {
		if b := &w.bursts[i]; b.first <= then {
			b.calls--
			w.total--
			return
		}
	}
}
