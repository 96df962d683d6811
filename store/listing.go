package store

import (
	"context"
	"hash/maphash"
)

// listing checks that the tables blocks and sessions still lead to each row.
// Otherwise a row could be hidden from reports with its chain intact.
type listing struct {
	seed    maphash.Seed
	entries map[uint64]struct{} // hashes of entry, to save memory
	index   blockIndex
}

// entry is a row of blocks, or with no field a row of sessions.
type entry struct {
	field, value string
	block        int64
}

func (l *listing) read(ctx context.Context, db engine) error {
	l.seed, l.entries = maphash.MakeSeed(), map[uint64]struct{}{}
	var e entry
	return each(ctx, db, "SELECT field, value, block FROM blocks UNION ALL SELECT '', session_id, 0 FROM sessions", nil,
		[]any{&e.field, &e.value, &e.block}, func() { l.entries[maphash.Comparable(l.seed, e)] = struct{}{} })
}

// missing names the table that lacks an entry for r, if one does.
func (l *listing) missing(ctx context.Context, db engine, r *record) (table string, err error) {
	need := func(name string, e entry, where string, args ...any) {
		_, found := l.entries[maphash.Comparable(l.seed, e)]
		if !found && table == "" && err == nil { // it may have been written since
			err = one(ctx, db, "SELECT 1 FROM "+name+" WHERE "+where, args, &found)
			if !found {
				table = name
			}
		}
	}
	l.index.fresh(r, func(t term) {
		e := entry{columnNames[t.column], t.value, l.index.block}
		need("blocks", e, "field = ? AND value = ? AND block = ?", e.field, e.value, e.block)
		if t.column == colSession {
			need("sessions", entry{value: t.value}, "session_id = ?", t.value)
		}
	})
	return table, err
}
