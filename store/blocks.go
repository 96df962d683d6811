package store

import (
	"context"
	"fmt"
	"strings"
)

// An index on events would cost every row and every commit. The table blocks
// instead lists the values that occur in each run of blockSize ids, and a
// query reads only the runs that can match.
const blockSize = 1024

// indexedColumns are the first columns of events. Of time, the hour is listed.
const (
	indexedColumns = colClient + 1
	hourLength     = len("2006-01-02T15")
)

// term is one value of one column.
type term struct {
	column int
	value  string
}

// blockIndex knows the terms that have been listed for the current block. It
// also forgets them at each hour, since Prune may remove a session that idles so long.
type blockIndex struct {
	block  int64
	recent [indexedColumns]string
	listed map[term]bool

	newSession bool // add has listed one
}

// fresh calls found for each term of r that is new to its block.
func (x *blockIndex) fresh(r *record, found func(term)) {
	hour := r.text[colTime][:min(len(r.text[colTime]), hourLength)]
	if block := r.id / blockSize; x.listed == nil || block != x.block || hour != x.recent[colTime] {
		x.block, x.recent, x.listed = block, [indexedColumns]string{}, map[term]bool{}
	}
	for column, value := range r.text[:indexedColumns] {
		if column == colTime {
			value = hour
		}
		if value == "" || value == x.recent[column] {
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
	x.fresh(r, func(t term) {
		x.newSession = x.newSession || t.column == colSession
		s.add("INSERT INTO blocks VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", columnNames[t.column], t.value, x.block, r.writer)
	})
}

// idRange is the ids from first to last.
type idRange struct{ first, last int64 }

// selectBlocks finds the blocks in which a field has a value that meets a
// condition. It skips from value to value, so that each is tested once.
const selectBlocks = `SELECT DISTINCT block FROM blocks WHERE field = '%[1]s' AND value IN (
	WITH RECURSIVE known (value) AS (
		SELECT min(value) FROM blocks WHERE field = '%[1]s' UNION ALL
		SELECT (SELECT min(value) FROM blocks WHERE field = '%[1]s' AND value > known.value) FROM known WHERE value IS NOT NULL
	) SELECT value FROM known WHERE %[2]s)`

// candidates returns the parts of within where rows may meet all conditions,
// in rising order.
func (s *Store) candidates(ctx context.Context, conditions []condition, within idRange) ([]idRange, error) {
	if len(conditions) == 0 {
		return []idRange{within}, nil
	}
	var selects []string
	var args []any
	for _, c := range conditions {
		selects = append(selects, fmt.Sprintf(selectBlocks, columnNames[c.column], c.on("value")))
		args = append(args, c.args...)
	}
	var ranges []idRange
	var block int64
	err := each(ctx, s.trail, strings.Join(selects, " INTERSECT ")+" ORDER BY 1", args, []any{&block}, func() {
		r := idRange{max(block*blockSize, within.first), min((block+1)*blockSize-1, within.last)}
		if n := len(ranges); n > 0 && ranges[n-1].last+1 == r.first && r.first <= r.last {
			ranges[n-1].last = r.last
		} else if r.first <= r.last {
			ranges = append(ranges, r)
		}
	})
	return ranges, err
}
