package store

import (
	"context"
	"encoding/json"
	"math"
	"slices"
	"time"
)

const (
	tallyEvery = 8 * blockSize // rows, after which the tally is saved again
	// unsettledRows is the end of a team's trail, among which rows may yet appear.
	unsettledRows = 10_000
)

// DurationBounds are the upper bounds of the buckets that a Tally sorts durations into.
func DurationBounds() []time.Duration {
	const ms, s = time.Millisecond, time.Second
	return []time.Duration{ms, 5 * ms, 10 * ms, 25 * ms, 50 * ms, 100 * ms, 250 * ms, 500 * ms, s, 2500 * ms, 5 * s, 10 * s, 30 * s, 60 * s, 120 * s}
}

// Tally counts the whole trail up to a row. The table tally keeps the last one,
// so only the rows after that are read.
type Tally struct {
	LastID int64
	Groups []TallyGroup // in the order of their first rows
}

// TallyKey is what the rows of a group have in common.
type TallyKey struct {
	Type, Server, Tool, Outcome, Severity, Guard string
}

// TallyGroup sums rows.
type TallyGroup struct {
	TallyKey
	Rows, Tokens int64
	Saved, Added int64 // the rows that saved tokens, and those that cost some
	Duration     time.Duration
	// Buckets has the rows of each of DurationBounds, and then those above all.
	// It ends with the last that has any.
	Buckets []int64
}

// Tally counts the trail. Follow gives the rows after its LastID.
func (s *Store) Tally(ctx context.Context) (Tally, error) {
	t, _, err := s.tally(ctx, math.MaxInt32)
	return t, err
}

// tally reads at most so many rows, and reports whether it left some.
func (s *Store) tally(ctx context.Context, limit int64) (t Tally, more bool, err error) {
	var ids idRange
	var saved string
	err = s.idBounds(ctx, &ids)
	if err == nil {
		err = one(ctx, s.trail, "SELECT last_id, counts FROM tally", nil, &t.LastID, &saved)
	}
	if err != nil {
		return Tally{}, false, err
	}
	savedID := t.LastID
	if json.Unmarshal([]byte(saved), &t.Groups) != nil || savedID > ids.last {
		t = Tally{}
	}
	if s.Shared() {
		ids.last -= unsettledRows
	}
	from := t.LastID
	to := min(ids.last, max(from, ids.first)+limit)
	if err := t.extend(ctx, s.trail, to); err != nil {
		return Tally{}, false, err
	}
	if t.LastID-from < tallyEvery {
		return t, false, nil
	}
	counts, _ := json.Marshal(t.Groups) // strings and numbers always encode
	var update script
	update.add("UPDATE tally SET last_id = ?, counts = ? WHERE last_id = ? AND (SELECT min(id) FROM events) = ?", t.LastID, string(counts), savedID, ids.first)
	unsaved := run(ctx, s.trail, update) != nil // a reader may lack the right
	return t, to < ids.last && !unsaved, nil
}

// extend counts the rows up to an id.
func (t *Tally) extend(ctx context.Context, db engine, last int64) error {
	positions, bounds := map[TallyKey]int{}, DurationBounds()
	for i, group := range t.Groups {
		positions[group.TallyKey] = i
	}
	var key TallyKey
	var micros, tokens, saved int64
	return each(ctx, db, `SELECT id, event_type, server_name, tool_name, outcome, severity, guard, duration_us, tokens, tokens_saved
		FROM events WHERE id > ? AND id <= ? ORDER BY id`, []any{t.LastID, last},
		[]any{&t.LastID, &key.Type, &key.Server, &key.Tool, &key.Outcome, &key.Severity, &key.Guard, &micros, &tokens, &saved}, func() {
			i, known := positions[key]
			if !known {
				i = len(t.Groups)
				positions[key] = i
				t.Groups = append(t.Groups, TallyGroup{TallyKey: key})
			}
			group, took := &t.Groups[i], time.Duration(micros)*time.Microsecond
			group.Rows++
			group.Tokens += max(tokens, 0)
			group.Saved += max(saved, 0)
			group.Added += max(-saved, 0)
			group.Duration += took
			bucket, _ := slices.BinarySearch(bounds, took)
			for len(group.Buckets) <= bucket {
				group.Buckets = append(group.Buckets, 0)
			}
			group.Buckets[bucket]++
		})
}
