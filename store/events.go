package store

import (
	"context"
	"iter"
	"math"
	"slices"
	"time"
)

// pageRows is the most that one query reads. No query stays open while its
// caller works, so a slow reader holds up nothing.
const pageRows = 1000

// Events returns up to limit rows that match f, newest first. With before set
// to the ID of the last of them, it returns the next page; 0 is the first page.
func (s *Store) Events(ctx context.Context, f Filter, before int64, limit int) ([]Event, error) {
	if before <= 0 {
		before = math.MaxInt64
	}
	var events []Event
	for e, err := range s.search(ctx, f, idRange{0, before - 1}, true, limit) {
		if err != nil {
			return nil, err
		}
		events = append(events, e)
	}
	return events, nil
}

// Tail yields the last n rows up to an ID that match f, oldest first, in
// constant memory.
func (s *Store) Tail(ctx context.Context, f Filter, last int64, n int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		found := idRange{last + 1, 0}
		for e, err := range s.search(ctx, f, idRange{0, last}, true, n) {
			if err != nil {
				yield(e, err)
				return
			}
			found = idRange{e.ID, max(found.last, e.ID)}
		}
		s.search(ctx, f, found, false, n)(yield)
	}
}

// Forward yields the rows that match f and come after an ID, oldest first, in
// constant memory. It ends with the trail as it stood when it began.
func (s *Store) Forward(ctx context.Context, f Filter, after int64) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		last, err := s.LastID(ctx)
		if err != nil {
			yield(Event{}, err)
			return
		}
		s.search(ctx, f, idRange{after + 1, last}, false, math.MaxInt)(yield)
	}
}

// LastID returns the ID of the newest row, or 0.
func (s *Store) LastID(ctx context.Context) (id int64, err error) {
	err = one(ctx, s.trail, "SELECT coalesce(max(id), 0) FROM events", nil, &id)
	return id, err
}

func (s *Store) search(ctx context.Context, f Filter, within idRange, backward bool, limit int) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ranges, err := s.candidates(ctx, f.conditions(s.trail.like()), within)
		if err != nil {
			yield(Event{}, err)
		}
		if err != nil || limit <= 0 {
			return
		}
		if backward {
			slices.Reverse(ranges)
		}
		left := limit
		for r, err := range s.records(ctx, f, ranges, backward, min(max(limit, 16), pageRows)) {
			if err != nil {
				yield(Event{}, err)
				return
			}
			e := r.event()
			skip := !f.Match(&e)
			if !skip && f.Calls && !e.Finished() {
				skip, err = s.answered(ctx, &e)
			}
			if err != nil || !skip {
				if left--; !yield(e, err) || left == 0 || err != nil {
					return
				}
			}
		}
	}
}

// answered reports whether a later row ends the call that e forwarded.
func (s *Store) answered(ctx context.Context, e *Event) (found bool, err error) {
	err = one(ctx, s.trail, `SELECT 1 FROM events WHERE id > ? AND event_type = ? AND call_id = ?
		AND id < (SELECT (coalesce(max(block), ?) + 1) * ? FROM blocks WHERE field = 'session_id' AND value = ?)
		ORDER BY id LIMIT 1`, []any{e.ID, EventToolResponse, e.Call, e.ID, blockSize, e.Session}, &found)
	return found, err
}

// records yields the rows in ranges that may match f, a page at a time.
func (s *Store) records(ctx context.Context, f Filter, ranges []idRange, backward bool, size int) iter.Seq2[*record, error] {
	where, args := f.where(s.trail.like())
	query := selectRecords + " WHERE id BETWEEN ? AND ?" + where + " ORDER BY id"
	if backward {
		query += " DESC"
	}
	return func(yield func(*record, error) bool) {
		var row record
		var page []record
		for len(ranges) > 0 {
			ids := &ranges[0]
			page = page[:0]
			err := each(ctx, s.trail, query+" LIMIT ?", slices.Concat([]any{ids.first, ids.last}, args, []any{size}),
				row.fields(), func() { page = append(page, row) })
			for i := range page {
				if !yield(&page[i], nil) {
					return
				}
			}
			switch {
			case err != nil:
				yield(&row, err)
				return
			case len(page) < size:
				ranges = ranges[1:]
			case backward:
				ids.last = row.id - 1
			default:
				ids.first = row.id + 1
			}
		}
	}
}

const (
	followEvery = 50 * time.Millisecond
	// In PostgreSQL a row may appear after one with a higher id. Follow looks
	// for the ids that it passed over for this long.
	gapLife = 30 * time.Second
)

// Follow calls found with the rows that match f and come after an ID, as they
// arrive, each once. It returns when ctx ends or on an error, with the ID to
// go on from.
func (s *Store) Follow(ctx context.Context, f Filter, after int64, found func([]Event) error) (int64, error) {
	type gap struct {
		idRange
		until time.Time
	}
	var gaps []gap
	tick := time.NewTicker(followEvery)
	defer tick.Stop()
	for {
		now := time.Now()
		open := append(gaps, gap{idRange{after + 1, math.MaxInt64}, now.Add(gapLife)})
		gaps = nil
		for _, g := range open {
			var events []Event
			for r, err := range s.records(ctx, Filter{}, []idRange{g.idRange}, false, pageRows) {
				if err != nil {
					return after, err
				}
				if r.id > g.first && s.Shared() {
					gaps = append(gaps, gap{idRange{g.first, r.id - 1}, g.until})
				}
				if e := r.event(); f.Match(&e) {
					events = append(events, e)
				}
				if g.first = r.id + 1; len(events) == pageRows {
					break
				}
			}
			if len(events) > 0 {
				if err := found(events); err != nil {
					return after, err
				}
			}
			if g.last == math.MaxInt64 {
				after = g.first - 1
			} else if g.first <= g.last && now.Before(g.until) {
				gaps = append(gaps, g)
			}
			if len(events) == pageRows {
				tick.Reset(time.Nanosecond)
			} else {
				tick.Reset(followEvery)
			}
		}
		select {
		case <-ctx.Done():
			return after, ctx.Err()
		case <-tick.C:
		}
	}
}
