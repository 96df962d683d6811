package store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"sync"

	"spine/store/event"
)

// pageRows is the most that one query reads. No query stays open while its
// caller works, so a slow reader holds up nothing.
const pageRows = 1000

// idRange is the ids from first to last.
type idRange struct{ first, last int64 }

// Events returns up to limit rows that match f, newest first. With before set
// to the ID of the last of them, it returns the next page; 0 is the first page.
func (s *Store) Events(ctx context.Context, f Filter, before int64, limit int) ([]event.Event, error) {
	if before <= 0 {
		before = math.MaxInt64
	}
	var events []event.Event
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
func (s *Store) Tail(ctx context.Context, f Filter, last int64, n int) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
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
func (s *Store) Forward(ctx context.Context, f Filter, after int64) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		last, err := s.LastID(ctx)
		if err != nil {
			yield(event.Event{}, err)
			return
		}
		s.search(ctx, f, idRange{after + 1, last}, false, math.MaxInt)(yield)
	}
}

// EndOf returns the row that ends the call that e forwarded, or e while there is none.
func (s *Store) EndOf(ctx context.Context, e event.Event) (event.Event, error) {
	id, err := s.answerTo(ctx, &e)
	if id > 0 {
		for end, err := range s.search(ctx, Filter{}, idRange{id, id}, false, 1) {
			return end, err
		}
	}
	return e, err
}

// LastID returns the ID of the newest row, or 0.
func (s *Store) LastID(ctx context.Context) (id int64, err error) {
	err = one(ctx, s.trail, "SELECT coalesce(max(id), 0) FROM events", nil, &id)
	return id, err
}

// idBounds sets ids to those of the oldest and the newest row.
func (s *Store) idBounds(ctx context.Context, ids *idRange) error {
	return one(ctx, s.trail, "SELECT coalesce((SELECT min(id) FROM events), 0), coalesce((SELECT max(id) FROM events), 0)", nil, &ids.first, &ids.last)
}

func (s *Store) search(ctx context.Context, f Filter, within idRange, backward bool, limit int) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		ranges, err := s.candidates(ctx, f.conditions(s.trail.like()), within)
		if err == nil {
			ranges, err = s.withoutExcluded(ctx, f, ranges)
		}
		if err != nil {
			yield(event.Event{}, err)
		}
		if err != nil || limit <= 0 {
			return
		}
		if backward {
			slices.Reverse(ranges)
		}
		left := limit
		for ranges, err := range s.withWords(ctx, f, ranges, backward) {
			if err != nil {
				yield(event.Event{}, err)
				return
			}
			for r, err := range s.records(ctx, f, ranges, backward, min(max(limit, 16), pageRows)) {
				if err != nil {
					yield(event.Event{}, err)
					return
				}
				e := r.event()
				skip := !f.Match(&e)
				if !skip && f.Calls && !e.Finished() {
					var answer int64
					answer, err = s.answerTo(ctx, &e)
					skip = answer > 0
				}
				if err != nil || !skip {
					left--
					if !yield(e, err) || left == 0 || err != nil {
						return
					}
				}
			}
		}
	}
}

// records yields the rows in ranges that may match f. Once its caller has used
// up a page, it reads the next while the caller works on the present one.
func (s *Store) records(ctx context.Context, f Filter, ranges []idRange, backward bool, size int) iter.Seq2[*record, error] {
	return func(yield func(*record, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		var reading sync.WaitGroup
		defer reading.Wait()
		defer cancel()
		var page, next []record
		var err error
		read := func() {
			ids := &ranges[0]
			next, err = s.page(ctx, f, *ids, backward, size, next[:0])
			switch {
			case len(next) < size:
				ranges = ranges[1:]
			case backward:
				ids.last = next[size-1].id - 1
			default:
				ids.first = next[size-1].id + 1
			}
		}
		for pages := 0; err == nil && len(ranges)+len(next) > 0; pages++ {
			if len(next) == 0 {
				read()
			}
			page, next = next, page[:0]
			if pages > 0 && size == pageRows && err == nil && len(ranges) > 0 {
				reading.Go(read)
			}
			for i := range page {
				if !yield(&page[i], nil) {
					return
				}
			}
			reading.Wait()
		}
		for i := range next { // those before an error
			if !yield(&next[i], nil) {
				return
			}
		}
		if err != nil {
			yield(nil, err)
		}
	}
}

// page appends up to size rows among ids that may match f.
func (s *Store) page(ctx context.Context, f Filter, ids idRange, backward bool, size int, page []record) ([]record, error) {
	where, args := f.where(s.trail)
	query := selectRecords(s.trail) + " WHERE id BETWEEN ? AND ?" + where + " ORDER BY id"
	if backward {
		query += " DESC"
	}
	var row record
	err := each(ctx, s.trail, query+" LIMIT ?", slices.Concat([]any{ids.first, ids.last}, args, []any{size}),
		row.fields(), func() { page, row.id = append(page, row), 0 })
	if err != nil && row.id != 0 {
		err = &badRow{row.id, err}
	}
	return page, err
}

// badRow is a row with a value of the wrong type.
type badRow struct {
	id  int64
	err error
}

func (b *badRow) Error() string { return fmt.Sprintf("row %d cannot be read: %v", b.id, b.err) }
