package store

import (
	"context"
	"hash/maphash"
)

// indexCheck checks that the tables blocks and sessions still lead to each row.
// Otherwise a row could be hidden from reports with its chain intact.
type indexCheck struct {
	seed    maphash.Seed
	entries map[uint64]struct{} // hashes of indexEntry, to save memory
	filled  map[indexEntry]bool
	index   blockIndex
}

// indexEntry is a row of blocks, or with no field a row of sessions.
type indexEntry struct {
	field, value string
	block        int64
}

func (c *indexCheck) read(ctx context.Context, db engine) error {
	c.seed, c.entries, c.filled = maphash.MakeSeed(), map[uint64]struct{}{}, map[indexEntry]bool{}
	var e indexEntry
	return each(ctx, db, "SELECT field, value, block FROM blocks UNION ALL SELECT '', session_id, 0 FROM sessions", nil,
		[]any{&e.field, &e.value, &e.block}, func() {
			c.entries[maphash.Comparable(c.seed, e)] = struct{}{}
			if e.field == filledInAll || e.field == filledInCalls {
				c.filled[e] = true
			}
		})
}

// missing names the table that lacks an entry for r, if one does.
func (c *indexCheck) missing(ctx context.Context, db engine, r *record) (table string, err error) {
	need := func(name string, e indexEntry, where string, args ...any) {
		_, found := c.entries[maphash.Comparable(c.seed, e)]
		if !found && table == "" && err == nil { // it may have been written since
			err = one(ctx, db, "SELECT 1 FROM "+name+" WHERE "+where, args, &found)
			if !found {
				table = name
			}
		}
	}
	c.index.newTerms(r, func(t term) {
		e := indexEntry{columnNames[t.column], t.value, c.index.block}
		need("blocks", e, "field = ? AND value = ? AND block = ?", e.field, e.value, e.block)
		if t.column == colSession {
			need("sessions", indexEntry{value: t.value}, "session_id = ?", t.value)
		}
	})
	return table, err
}

// textCheck checks that no bloom hides a row from searches.
type textCheck struct {
	block  int64
	loaded bool
	filter []byte
	grams  blockGrams
}

func (c *textCheck) hides(ctx context.Context, db engine, r *record) (bool, error) {
	if block := r.id / blockSize; !c.loaded || block != c.block {
		*c = textCheck{block: block, loaded: true}
		if err := one(ctx, db, "SELECT bloom FROM text_index WHERE block = ?", []any{block}, &c.filter); err != nil {
			return false, err
		}
	}
	return len(c.filter) > 0 && !bloom(c.filter).mayContain(c.grams.of(r)), nil
}
