package store

import (
	"context"
	"math"
	"time"

	"spine/store/event"
)

const (
	followEvery = 50 * time.Millisecond
	// In PostgreSQL a row may appear after one with a higher id. Follow looks
	// for the ids that it passed over for this long.
	gapLife = 30 * time.Second
)

// gap is ids in which rows may yet appear. The last gap has no end.
type gap struct {
	idRange
	until time.Time
}

// Follow calls found with the rows that match f and come after an ID, as they
// arrive, each once. It returns when ctx ends or on an error, with the ID to
// go on from.
func (s *Store) Follow(ctx context.Context, f Filter, after int64, found func([]event.Event) error) (int64, error) {
	gaps := []gap{{idRange: idRange{after + 1, math.MaxInt64}}}
	for {
		var left []gap
		pause := followEvery
		for _, g := range gaps {
			page, err := s.page(ctx, Filter{}, g.idRange, false, pageRows, nil)
			if err != nil {
				return after, err
			}
			var events []event.Event
			for i := range page {
				if id := page[i].id; id > g.first && s.Shared() {
					left = append(left, gap{idRange{g.first, id - 1}, time.Now().Add(gapLife)})
				}
				if e := page[i].event(); f.Match(&e) {
					events = append(events, e)
				}
				g.first = page[i].id + 1
			}
			if len(events) > 0 {
				if err := found(events); err != nil {
					return after, err
				}
			}
			if g.last == math.MaxInt64 {
				after, left = g.first-1, append(left, g)
			} else if g.first <= g.last && (len(page) > 0 || time.Now().Before(g.until)) {
				left = append(left, g)
			}
			if len(page) == pageRows {
				pause = 0
			}
		}
		gaps = left
		if !sleep(ctx, pause) {
			return after, ctx.Err()
		}
	}
}
