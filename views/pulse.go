package views

import (
	"time"

	"spine/store"
)

// pulse counts the calls of the last two minutes by the second, which is finer than the store does.
type pulse [120]beat

type beat struct {
	second       int64
	calls, timed int64
	took         time.Duration // by the timed calls: those that reached a server
}

func (p *pulse) add(e *store.Event) {
	now := time.Now().Unix()
	b := &p[now%int64(len(p))]
	if b.second != now {
		*b = beat{second: now}
	}
	b.calls++
	switch e.Outcome {
	case store.OutcomeOK, store.OutcomeError, store.OutcomeFailed:
		b.timed++
		b.took += e.Duration
	}
}

// buckets returns the last n stretches of so many seconds, oldest first.
func (p *pulse) buckets(n, seconds int64) []store.Bucket {
	sums, now := make([]beat, n), time.Now().Unix()
	for _, b := range p {
		if age := now/seconds - b.second/seconds; 0 <= age && age < n {
			sum := &sums[n-1-age]
			sum.calls += b.calls
			sum.timed += b.timed
			sum.took += b.took
		}
	}
	buckets := make([]store.Bucket, n)
	for i, sum := range sums {
		buckets[i].Calls, buckets[i].Avg = sum.calls, sum.took/time.Duration(max(sum.timed, 1))
	}
	return buckets
}
