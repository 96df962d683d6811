package views

import (
	"time"

	"spine/store"
	"spine/store/event"
)

// pulse counts the calls of the last two minutes by the second, which is finer than the store does.
type pulse [120]beat

type beat struct {
	second int64
	store.Use
}

func (p *pulse) add(e *event.Event) {
	now := time.Now().Unix()
	b := &p[now%int64(len(p))]
	if b.second != now {
		*b = beat{second: now}
	}
	b.Add(store.UseOf(e))
}

// buckets returns the last n stretches of so many seconds, oldest first.
func (p *pulse) buckets(n, seconds int64) []store.Bucket {
	buckets, now := make([]store.Bucket, n), time.Now().Unix()
	for _, b := range p {
		if age := now/seconds - b.second/seconds; 0 <= age && age < n {
			buckets[n-1-age].Add(b.Use)
		}
	}
	return buckets
}
