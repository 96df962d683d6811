// Worth: with ordinary indexes in its place, a small write takes half as long again.

package store

import (
	"context"
	"fmt"
	"hash/maphash"
	"strings"

	"spine/store/event"
)

// The table blocks lists the values that occur in each run of blockSize ids,
// and a query reads only the runs that can match.
const blockSize = 1024

// indexedColumns are the first columns of events. Of time, the hour is listed.
// The project is listed too.
const (
	indexedColumns = colClient + 1
	hourLength     = len("2006-01-02T15")
)

func isIndexed(column int) bool { return column < indexedColumns || column == colProject }

const pruneBlocks = "DELETE FROM blocks WHERE block < (SELECT min(id) FROM events) / ?"

// term is one value of one column.
type term struct {
	column int
	value  string
}

// blockIndex knows the terms that have been listed for the current block. It
// also forgets them at each hour, since Prune may remove a session that idles so long.
type blockIndex struct {
	block  int64
	recent [allColumns]string
	listed map[term]bool

	newSession bool // add has listed one
}

// newTerms calls found for each term of r that is new to its block.
func (x *blockIndex) newTerms(r *record, found func(term)) {
	hour := r.text[colTime][:min(len(r.text[colTime]), hourLength)]
	if block := r.id / blockSize; x.listed == nil || block != x.block || hour != x.recent[colTime] {
		x.block, x.recent, x.listed = block, [allColumns]string{}, map[term]bool{}
	}
	for column, value := range &r.text {
		if column == colTime {
			value = hour
		}
		if !isIndexed(column) || value == "" || value == x.recent[column] {
			continue
		}
		x.recent[column] = value
		if t := (term{column, value}); !x.listed[t] {
			x.listed[t] = true
			found(t)
		}
	}
}

func (x *blockIndex) add(s *script, r *record) {
	x.newTerms(r, func(t term) {
		x.newSession = x.newSession || t.column == colSession
		s.add("INSERT INTO blocks VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", columnNames[t.column], t.value, x.block, r.writer)
	})
}

// selectValues lists the values of a field. It skips from value to value, so
// that each is read once.
const selectValues = `WITH RECURSIVE known (value) AS (
		SELECT min(value) FROM blocks WHERE field = '%[1]s' UNION ALL
		SELECT (SELECT min(value) FROM blocks WHERE field = '%[1]s' AND value > known.value) FROM known WHERE value IS NOT NULL
	) SELECT value FROM known WHERE %[2]s`

// selectBlocks finds the blocks in which a field has a value that meets a condition.
const selectBlocks = "SELECT DISTINCT block FROM blocks WHERE field = '%[1]s' AND value IN (" + selectValues + ")"

// indexedValues returns the values that an indexed column has.
func (s *Store) indexedValues(ctx context.Context, column int) (values []string, err error) {
	var value string
	err = each(ctx, s.trail, fmt.Sprintf(selectValues, columnNames[column], "value IS NOT NULL"), nil,
		[]any{&value}, func() { values = append(values, value) })
	return values, err
}

// candidates returns the parts of within where rows may meet all conditions,
// in rising order.
func (s *Store) candidates(ctx context.Context, conditions []condition, within idRange) ([]idRange, error) {
	var selects []string
	var args []any
	for _, c := range conditions {
		if isIndexed(c.column) {
			selects = append(selects, fmt.Sprintf(selectBlocks, columnNames[c.column], c.on("value")))
			args = append(args, c.args...)
		}
	}
	if len(selects) == 0 {
		return []idRange{within}, nil
	}
	var ranges []idRange
	var block int64
	err := each(ctx, s.trail, strings.Join(selects, " INTERSECT ")+" ORDER BY 1", args, []any{&block}, func() {
		ranges = appendBlock(ranges, block, within)
	})
	return ranges, err
}

// appendBlock adds to rising ranges the ids of a block that lie within another.
func appendBlock(ranges []idRange, block int64, within idRange) []idRange {
	r := idRange{max(block*blockSize, within.first), min((block+1)*blockSize-1, within.last)}
	switch n := len(ranges); {
	case r.first > r.last:
	case n > 0 && ranges[n-1].last+1 == r.first:
		ranges[n-1].last = r.last
	default:
		ranges = append(ranges, r)
	}
	return ranges
}

// answerTo returns the id of the later row that ends the call that e forwarded, or 0.
func (s *Store) answerTo(ctx context.Context, e *event.Event) (id int64, err error) {
	err = one(ctx, s.trail, `SELECT id FROM events WHERE id > ? AND event_type = ? AND call_id = ?
		AND id < (SELECT (coalesce(max(block), ?) + 1) * ? FROM blocks WHERE field = 'session_id' AND value = ?)
		ORDER BY id LIMIT 1`, []any{e.ID, event.ToolResponse, e.Call, e.ID, blockSize, e.Session}, &id)
	return id, err
}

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
