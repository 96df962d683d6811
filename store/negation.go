package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"spine/store/event"
)

// The table blocks lists no empty value, and an empty value passes every negation.
// So for a complete block it also names the columns that are never empty, under
// these two fields. A negation that excludes all listed values then excludes the block.
const (
	filledInAll   = "filled"
	filledInCalls = "filled in calls"
)

// maxPassing is the most values that are looked up for a negation. With more, a page fills soon.
const maxPassing = 256

// eachGap calls found for each entry that must not stand for the block of r.
func eachGap(r *record, found func(indexEntry)) {
	isCall := r.text[colType] == event.ToolCall || r.text[colType] == event.ToolResponse
	for column, value := range &r.text {
		if value != "" || !isIndexed(column) {
			continue
		}
		found(indexEntry{filledInAll, columnNames[column], r.id / blockSize})
		if isCall {
			found(indexEntry{filledInCalls, columnNames[column], r.id / blockSize})
		}
	}
}

// addFilled adds the entries for the rows of a complete block.
func addFilled(s *script, block int64, rows []record) {
	gaps := map[indexEntry]bool{}
	for i := range rows {
		eachGap(&rows[i], func(e indexEntry) { gaps[e] = true })
	}
	for column := colType; column < allColumns; column++ {
		for _, field := range [...]string{filledInAll, filledInCalls} {
			if isIndexed(column) && !gaps[indexEntry{field, columnNames[column], block}] {
				s.add("INSERT INTO blocks VALUES (?, ?, ?, 0) ON CONFLICT DO NOTHING", field, columnNames[column], block)
				break // the first implies the second
			}
		}
	}
}

// claimsFilled reports whether the table blocks hides r from a negation.
func (c *indexCheck) claimsFilled(r *record) (hidden bool) {
	eachGap(r, func(e indexEntry) { hidden = hidden || c.filled[e] })
	return hidden
}

// withoutExcluded takes from rising ranges the blocks in which f.Not matches every row.
func (s *Store) withoutExcluded(ctx context.Context, f Filter, ranges []idRange) ([]idRange, error) {
	if f.Not == nil {
		return ranges, nil
	}
	excluded := map[int64]bool{}
	for column, patterns := range f.Not.lists() {
		if patterns == nil || !isIndexed(column) || len(*patterns)+len(f.Not.Words) == 0 {
			continue
		}
		blocks, err := s.excludedBy(ctx, f, column)
		if err != nil {
			return nil, err
		}
		maps.Copy(excluded, blocks)
	}
	blocks := slices.Sorted(maps.Keys(excluded))
	var left []idRange
	for _, r := range ranges {
		from, _ := slices.BinarySearch(blocks, r.first/blockSize)
		for _, block := range blocks[from:] {
			if block > r.last/blockSize {
				break
			}
			left, r.first = append(left, idRange{r.first, block*blockSize - 1}), (block+1)*blockSize
		}
		left = append(left, r)
	}
	return slices.DeleteFunc(left, func(r idRange) bool { return r.first > r.last }), nil
}

// excludedBy returns the blocks in which f.Not matches one column of every row.
func (s *Store) excludedBy(ctx context.Context, f Filter, column int) (map[int64]bool, error) {
	name, fields := columnNames[column], []any{filledInAll, filledInAll}
	if f.Calls {
		fields[1] = filledInCalls
	}
	// These come first, since a block that is complete gains no value.
	blocks := map[int64]bool{}
	var block int64
	err := each(ctx, s.trail, "SELECT block FROM blocks WHERE field IN (?, ?) AND value = ?", append(fields, name), []any{&block}, func() { blocks[block] = true })
	if err != nil || len(blocks) == 0 {
		return nil, err
	}
	values, err := s.indexedValues(ctx, column)
	passing := []any{name}
	for _, value := range values {
		var row event.Event
		*textsOf(&row)[column] = value
		if !f.Not.matchesAny(&row) {
			passing = append(passing, value)
		}
	}
	count := len(passing) - 1
	if err != nil || count > maxPassing || count == len(values) {
		return nil, err
	}
	query := "SELECT DISTINCT block FROM blocks WHERE field = ? AND value IN (''" + strings.Repeat(", ?", count) + ")"
	return blocks, each(ctx, s.trail, query, passing, []any{&block}, func() { delete(blocks, block) })
}
