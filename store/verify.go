package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
)

// Verdict is what Verify found.
type Verdict struct {
	Rows    int64 `json:"rows"` // that were found sound
	Writers int64 `json:"writers"`
	Pruned  int64 `json:"pruned"` // rows that Prune removed
	// Problem says what is wrong, and is empty if the trail is whole.
	Problem string `json:"problem,omitempty"`
	// Row is the first bad row, or the first one that is missing.
	Row int64 `json:"row,omitempty"`
}

// writerState is a row of the table writers, and how far its chain has been read.
type writerState struct {
	host             string
	head, pruned     link
	seal, prunedSeal string

	at     link
	lastID int64
}

// audit is one reading of the whole trail.
type audit struct {
	Verdict
	sealer   *sealer
	roster   roster
	writers  map[int64]*writerState
	anchored []int64
	previous int64 // the id of the last row read
	firstGap int64 // the first id that no row has, if the engine leaves none out
}

// Verify checks every row of the trail, while proxies go on writing. An error
// means that it could not check.
func (s *Store) Verify(ctx context.Context) (Verdict, error) {
	for {
		a, err := s.audit(ctx)
		if err != nil || a.Problem == "" {
			return a.Verdict, err
		}
		// Rows that were pruned during the reading look deleted.
		var pruned int64
		err = one(ctx, s.trail, "SELECT CAST(coalesce(sum(pruned_seq), 0) AS BIGINT) FROM writers", nil, &pruned)
		if err != nil || pruned == a.Pruned {
			return a.Verdict, err
		}
	}
}

func (s *Store) audit(ctx context.Context) (*audit, error) {
	a, err := s.beginAudit(ctx)
	if err != nil {
		return a, err
	}
	for r, err := range s.allRecords(ctx) {
		if err != nil {
			return a, err
		}
		if err := s.meet(ctx, a, r); err != nil {
			return a, err
		}
		if !a.check(r) {
			return a, nil
		}
	}
	a.checkEnds()
	return a, nil
}

func (s *Store) allRecords(ctx context.Context) func(func(*record, error) bool) {
	return s.records(ctx, Filter{}, []idRange{{math.MinInt64, math.MaxInt64}}, false, pageRows)
}

// beginAudit reads what the rows will be held against. Each thing is read
// before those that it vouches for, since writers carry on.
func (s *Store) beginAudit(ctx context.Context) (*audit, error) {
	a := &audit{writers: map[int64]*writerState{}}
	key := userKey()
	r, err := readRoster(ctx, s.trail)
	if err != nil {
		return a, err
	}
	if a.anchored, err = anchorOf(key.dir, s.trail.name(), r.id).rows(); err != nil {
		return a, err
	}
	if a.roster, err = readRoster(ctx, s.trail); err != nil {
		return a, err
	}
	if a.sealer, err = a.roster.sealer(s.trail, key); err != nil {
		return a, err
	}
	return a, s.readWriters(ctx, a)
}

func (s *Store) readWriters(ctx context.Context, a *audit) error {
	var number int64
	var w writerState
	return each(ctx, s.trail, "SELECT writer, host, seq, mac, seal, pruned_seq, pruned_mac, pruned_seal FROM writers", nil,
		[]any{&number, &w.host, &w.head.seq, &w.head.mac, &w.seal, &w.pruned.seq, &w.pruned.mac, &w.prunedSeal}, func() {
			if a.writers[number] == nil {
				w.at = w.pruned
				a.writers[number] = new(w)
				a.Writers++
				a.Pruned += w.pruned.seq
			}
		})
}

// meet looks up a writer that joined after the reading began.
func (s *Store) meet(ctx context.Context, a *audit, r *record) error {
	if a.writers[r.writer] != nil {
		return nil
	}
	return s.readWriters(ctx, a)
}

func (a *audit) fail(row int64, format string, args ...any) bool {
	a.Row, a.Problem = row, fmt.Sprintf(format, args...)
	return false
}

func (a *audit) check(r *record) bool {
	if r.id > a.previous+1 && a.firstGap == 0 {
		a.firstGap = a.previous + 1
	}
	w := a.writers[r.writer]
	switch {
	case w == nil:
		return a.fail(r.id, "row %d names writer %d, which is not on the roster", r.id, r.writer)
	case r.seq > w.at.seq+1:
		return a.fail(r.id, "row %d does not follow its writer's previous row: %d before it were deleted or moved", r.id, r.seq-w.at.seq-1)
	case r.seq <= w.at.seq:
		return a.fail(r.id, "row %d is out of order, or repeats an earlier row", r.id)
	case r.mac != a.sealer.row(r, w.at.mac):
		return a.fail(r.id, "row %d was changed or moved", r.id)
	case r.seq == w.head.seq && r.mac != w.head.mac:
		return a.fail(r.id, "row %d is not the row that its writer sealed", r.id)
	}
	w.at, w.lastID, a.previous = link{r.seq, r.mac}, r.id, r.id
	a.Rows++
	return true
}

// checkEnds looks for rows that are missing with none after them to show it.
func (a *audit) checkEnds() bool {
	last := a.previous // the row before those of the writer in hand
	if a.firstGap != 0 {
		last = a.firstGap - 1
	}
	for number := int64(1); number <= max(a.roster.writers, int64(len(a.anchored))); number++ {
		w := a.writers[number]
		if w == nil {
			return a.fail(last+1, "writer %d was removed with all its rows, from about row %d on", number, last+1)
		}
		next := cmp.Or(w.lastID, last) + 1
		switch {
		case w.pruned != link{} && w.prunedSeal != a.sealer.pruned(number, w.pruned):
			return a.fail(next, "rows of writer %d (%s) were removed before row %d, and not by pruning", number, w.host, next)
		case w.seal != a.sealer.head(number, w.head):
			return a.fail(next, "the end of writer %d (%s) was changed: rows from %d on may be missing", number, w.host, next)
		case w.at.seq < w.head.seq:
			return a.fail(next, "the last %d rows of writer %d (%s) were cut off, from row %d on", w.head.seq-w.at.seq, number, w.host, next)
		case number <= int64(len(a.anchored)) && w.at.seq < a.anchored[number-1]:
			return a.fail(next, "the store was put back to an earlier state: %d rows of writer %d (%s) are gone, from row %d on",
				a.anchored[number-1]-w.at.seq, number, w.host, next)
		}
	}
	if !a.roster.intact(a.sealer) {
		return a.fail(last+1, "the roster of writers was changed: rows from %d on may be missing", last+1)
	}
	return true
}
