package store

import (
	"cmp"
	"context"
	"errors"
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

// Verify checks every row of the trail, while proxies go on writing. An error
// means that it could not check.
func (s *Store) Verify(ctx context.Context) (Verdict, error) {
	for again := s.Shared(); ; again = false {
		a := verifier{store: s}
		if err := a.run(ctx, func(*record) {}); !errors.Is(err, errBroken) {
			return a.Verdict, err
		}
		// Rows look deleted if they were pruned during the reading, and so may
		// those of a transaction that PostgreSQL committed halfway through it.
		later := verifier{store: s}
		if err := later.readWriters(ctx); err != nil || later.Pruned == a.Pruned && !again {
			return a.Verdict, err
		}
	}
}

// errBroken stops a verifier whose Verdict has a Problem.
var errBroken = errors.New("the trail does not verify")

// verifier makes one reading of the whole trail.
type verifier struct {
	Verdict
	store     *Store
	sealer    *sealer
	writerSet writerSet
	writers   map[int64]*writerState
	anchor    anchor
	anchored  []int64
	index     indexCheck
	texts     textCheck
	previous  int64 // the id of the last row read
	firstGap  int64 // the first id that no row has, or 0
}

// writerState is a row of the table writers, and how far its chain has been read.
type writerState struct {
	host             string
	head, pruned     position
	seal, prunedSeal string

	at     position
	lastID int64
}

// run calls sound with each row that passes.
func (a *verifier) run(ctx context.Context, sound func(*record)) error {
	if err := a.begin(ctx); err != nil {
		return err
	}
	last, err := a.store.LastID(ctx)
	if err != nil {
		return err
	}
	for r, err := range a.store.records(ctx, Filter{}, []idRange{{math.MinInt64, last}}, false, pageRows) {
		if bad, ok := errors.AsType[*badRow](err); ok {
			return a.fail(bad.id, "%v", bad)
		}
		if err == nil && a.writers[r.writer] == nil { // it may have joined just now
			err = a.readWriters(ctx)
		}
		if err == nil {
			err = a.check(ctx, r)
		}
		if err != nil {
			return err
		}
		sound(r)
	}
	return a.checkEnds()
}

// begin reads what the rows will be held against. Each thing is read before
// those that it vouches for, since writers carry on.
func (a *verifier) begin(ctx context.Context) (err error) {
	db, key := a.store.trail, a.store.key
	a.writerSet, err = readWriters(ctx, db)
	if err != nil {
		return err
	}
	a.anchor = anchorOf(a.store.anchors, db.name(), a.writerSet.id)
	a.anchored, err = a.anchor.rows()
	if err != nil {
		return err
	}
	a.writerSet, err = readWriters(ctx, db)
	if err != nil {
		return err
	}
	a.sealer, err = a.writerSet.sealer(db, key)
	if err != nil {
		return err
	}
	if err := a.readWriters(ctx); err != nil {
		return err
	}
	return a.index.read(ctx, db)
}

func (a *verifier) readWriters(ctx context.Context) error {
	if a.writers == nil {
		a.writers = map[int64]*writerState{}
	}
	var number int64
	var w writerState
	return each(ctx, a.store.trail, "SELECT writer, host, seq, mac, seal, pruned_seq, pruned_mac, pruned_seal FROM writers", nil,
		[]any{&number, &w.host, &w.head.seq, &w.head.mac, &w.seal, &w.pruned.seq, &w.pruned.mac, &w.prunedSeal}, func() {
			if a.writers[number] == nil {
				w.at = w.pruned
				a.writers[number] = new(w)
				a.Writers++
				a.Pruned += w.pruned.seq
			}
		})
}

func (a *verifier) fail(row int64, format string, args ...any) error {
	a.Row, a.Problem = row, fmt.Sprintf(format, args...)
	return errBroken
}

func (a *verifier) check(ctx context.Context, r *record) error {
	// Pruning leaves gaps of its own, and so does PostgreSQL.
	if r.id > a.previous+1 && a.firstGap == 0 && (a.previous > 0 || a.Pruned == 0) && !a.store.Shared() {
		a.firstGap = a.previous + 1
	}
	w := a.writers[r.writer]
	switch {
	case w == nil:
		return a.fail(r.id, "row %d names writer %d, which is not in the table writers", r.id, r.writer)
	case w.pruned != position{} && w.lastID == 0 && w.prunedSeal != a.sealer.pruned(r.writer, w.pruned):
		return a.fail(r.id, "rows before row %d were removed, and not by pruning", r.id)
	case r.seq > w.at.seq+1 && a.firstGap > w.lastID:
		return a.fail(a.firstGap, "row %d was deleted or moved: the chain goes on at row %d, %d short", a.firstGap, r.id, r.seq-w.at.seq-1)
	case r.seq > w.at.seq+1:
		return a.fail(r.id, "row %d is out of place, or rows before it were deleted: its chain is %d short", r.id, r.seq-w.at.seq-1)
	case r.seq <= w.at.seq:
		return a.fail(r.id, "row %d is out of place, or repeats an earlier row", r.id)
	case r.seq == 1 && r.mac == a.sealer.row(r, brokenWriters):
		return a.fail(r.id, "rows before row %d may be gone: its writer found the set of writers changed", r.id)
	case r.mac != a.sealer.row(r, w.at.mac):
		return a.fail(r.id, "row %d was changed or moved", r.id)
	case r.seq == w.head.seq && r.mac != w.head.mac:
		return a.fail(r.id, "row %d is not the row that its writer sealed", r.id)
	}
	if err := a.checkIndexes(ctx, r); err != nil {
		return err
	}
	w.at, w.lastID, a.previous = position{r.seq, r.mac}, r.id, r.id
	a.Rows++
	return nil
}

// checkIndexes looks for entries that would keep r out of reports and searches.
func (a *verifier) checkIndexes(ctx context.Context, r *record) error {
	table, err := a.index.missing(ctx, a.store.trail, r)
	if err != nil {
		return err
	}
	hidden, err := a.texts.hides(ctx, a.store.trail, r)
	switch {
	case table != "":
		return a.fail(r.id, "row %d was hidden from reports: its entry in the table %s is gone", r.id, table)
	case a.index.claimsFilled(r):
		return a.fail(r.id, "row %d was hidden from searches: the table blocks has gained a false entry", r.id)
	case hidden:
		return a.fail(r.id, "row %d was hidden from searches: its entry in the table text_index was changed", r.id)
	}
	return err
}

// checkEnds looks for rows that are missing with none after them to show it.
func (a *verifier) checkEnds() error {
	missing := cmp.Or(a.firstGap, a.previous+1)
	for number := int64(1); number <= max(a.writerSet.writers, int64(len(a.anchored))); number++ {
		w := a.writers[number]
		if w == nil {
			return a.fail(missing, "row %d and others are gone: writer %d was removed with all its rows", missing, number)
		}
		row, name := max(missing, w.lastID+1), fmt.Sprintf("writer %d (%s)", number, w.host)
		if a.store.Shared() && w.lastID > 0 {
			row = w.lastID + 1
		}
		switch {
		case w.pruned != position{} && w.prunedSeal != a.sealer.pruned(number, w.pruned):
			return a.fail(row, "row %d and others may be gone: rows of %s were removed, and not by pruning", row, name)
		case w.seal != a.sealer.head(number, w.head):
			return a.fail(row, "row %d and others may be gone: the end of the chain of %s was changed", row, name)
		case w.at.seq < w.head.seq:
			return a.fail(row, "row %d is gone: the chain of %s was cut, and ends %d short", row, name, w.head.seq-w.at.seq)
		case number <= int64(len(a.anchored)) && w.at.seq < a.anchored[number-1]:
			return a.fail(row, "row %d is gone: the store was put back to an earlier state, and the chain of %s ends %d short",
				row, name, a.anchored[number-1]-w.at.seq)
		}
	}
	if !a.writerSet.intact(a.sealer) {
		return a.fail(missing, "row %d and others may be gone: the set of writers was changed", missing)
	}
	if earlier := a.anchor.predecessor(); earlier != "" {
		return a.fail(1, "an earlier trail in this place is gone, from row 1 on; if you removed it yourself, delete %s", earlier)
	}
	return nil
}
