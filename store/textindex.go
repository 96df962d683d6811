package store

import (
	"context"
	"database/sql"
	"iter"
	"slices"

	"spine/store/event"
)

// The table text_index has a bloom of the texts of each block that is complete,
// so that a search for a rare word reads few blocks. It reads all that have none.

// searchedTexts yields the texts of e in which words are looked for.
func searchedTexts(e *event.Event) iter.Seq[string] {
	return func(yield func(string) bool) {
		texts := textsOf(e)
		for _, text := range texts[colType:colNotes] {
			if !yield(*text) {
				return
			}
		}
		for _, note := range e.Notes {
			if !yield(note.Guard) || !yield(note.Message) || !yield(note.Match) {
				return
			}
		}
	}
}

// appendColumnGrams marks the runs as one column's, so that guard:secrets does
// not lead to each mention of secrets. The table blocks lacks these columns.
func appendColumnGrams(grams []uint64, column int, text string) []uint64 {
	start := len(grams)
	grams = appendGrams(grams, text)
	for i := start; i < len(grams); i++ {
		grams[i] |= uint64(column) << 56
	}
	return grams
}

// requirement is the runs of some texts, of which a row must have one.
type requirement [][]uint64

// blockGrams finds the runs in the rows of one block.
type blockGrams struct {
	previous []string // the texts of the row before
	grams    []uint64
}

// of returns those of r, but for texts that the row before had. The next call overwrites them.
func (g *blockGrams) of(r *record) []uint64 {
	e, i := r.event(), 0
	g.grams = g.grams[:0]
	g.grams = appendColumnGrams(appendColumnGrams(g.grams, colEffect, e.Effect), colGuard, e.Guard)
	for text := range searchedTexts(&e) {
		if i == len(g.previous) {
			g.previous = append(g.previous, "")
		}
		if text != g.previous[i] {
			g.grams, g.previous[i] = appendGrams(g.grams, text), text
		}
		i++
	}
	return g.grams
}

// indexBlock stores the bloom of a block, unless it lacks a row: in PostgreSQL
// that one may yet appear.
func (s *Store) indexBlock(ctx context.Context, block int64) error {
	ids := idRange{block * blockSize, (block+1)*blockSize - 1}
	page, err := s.page(ctx, Filter{}, ids, false, blockSize, make([]record, 0, blockSize))
	if err != nil || len(page) < blockSize {
		return err
	}
	filter, size := make(bloom, maxBloom), 0
	var grams blockGrams
	for i := range page {
		filter.add(grams.of(&page[i]))
		for _, text := range &page[i].text {
			size += len(text)
		}
	}
	var insert script
	insert.add("INSERT INTO text_index VALUES (?, ?) ON CONFLICT DO NOTHING", block, []byte(filter.shrink(size/8)))
	addFilled(&insert, block, page)
	return run(ctx, s.trail, insert)
}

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
