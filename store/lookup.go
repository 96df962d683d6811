package store

import (
	"context"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"strings"

	"spine/store/event"
)

// The functions here use the indexes to narrow a query to some ranges of ids.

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

// requirement is the runs of some texts, of which a row must have one.
type requirement [][]uint64

// withWords yields the parts of ranges in which f's texts may occur, in the
// order of reading. It looks further ahead each time, since a common word fills
// a page at once.
func (s *Store) withWords(ctx context.Context, f Filter, ranges []idRange, backward bool) iter.Seq2[[]idRange, error] {
	required := f.requirements()
	return func(yield func([]idRange, error) bool) {
		if len(required) > 0 || f.Not != nil {
			s.indexer.wake()
		}
		if len(required) == 0 {
			yield(ranges, nil)
			return
		}
		var stored idRange
		if err := s.idBounds(ctx, &stored); err != nil {
			yield(nil, err)
			return
		}
		span := int64(blockSize)
		for _, rest := range ranges {
			rest = idRange{max(rest.first, stored.first), min(rest.last, stored.last)}
			for rest.first <= rest.last {
				part := rest
				if backward {
					part.first = max(rest.first, rest.last-span+1)
					rest.last = part.first - 1
				} else {
					part.last = rest.first + min(rest.last-rest.first, span-1)
					rest.first = part.last + 1
				}
				found, err := s.blocksWith(ctx, required, part)
				if backward {
					slices.Reverse(found)
				}
				if !yield(found, err) || err != nil {
					return
				}
				span = min(4*span, 256*blockSize)
			}
		}
	}
}

// blocksWith returns the parts of ids that may meet all requirements.
func (s *Store) blocksWith(ctx context.Context, required []requirement, ids idRange) (ranges []idRange, err error) {
	first, last := ids.first/blockSize, ids.last/blockSize
	excluded := map[int64]bool{}
	var block int64
	var filter sql.RawBytes
	err = each(ctx, s.trail, "SELECT block, bloom FROM text_index WHERE block BETWEEN ? AND ?", []any{first, last}, []any{&block, &filter}, func() {
		excluded[block] = slices.ContainsFunc(required, func(r requirement) bool { return !slices.ContainsFunc(r, bloom(filter).mayContain) })
	})
	for block := first; block <= last; block++ {
		if !excluded[block] {
			ranges = appendBlock(ranges, block, ids)
		}
	}
	return ranges, err
}
