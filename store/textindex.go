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

// indexBlock stores the bloom of a block, unless it lacks a row: in PostgreSQL
// that one may yet appear.
func (s *Store) indexBlock(ctx context.Context, block int64) error {
	ids := idRange{block * blockSize, (block+1)*blockSize - 1}
	page, err := s.page(ctx, Filter{}, ids, false, blockSize, make([]record, 0, blockSize))
	if err != nil || len(page) < blockSize {
		return err
	}
	filter, size := make(bloom, maxBloom), 0
	for i := range page {
		e := page[i].event()
		for text := range searchedTexts(&e) {
			filter.add(text)
		}
		for _, text := range &page[i].text {
			size += len(text)
		}
	}
	var insert script
	insert.add("INSERT INTO text_index VALUES (?, ?) ON CONFLICT DO NOTHING", block, []byte(filter.shrink(size/12)))
	return run(ctx, s.trail, insert)
}

// withWords yields the parts of ranges in which f's texts may occur, in the
// order of reading. It looks further ahead each time, since a common word fills
// a page at once.
func (s *Store) withWords(ctx context.Context, f Filter, ranges []idRange, backward bool) iter.Seq2[[]idRange, error] {
	required := f.requiredTexts()
	return func(yield func([]idRange, error) bool) {
		if len(required) == 0 {
			yield(ranges, nil)
			return
		}
		s.indexer.wake()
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

// blocksWith returns the parts of ids that may hold one text of each list.
func (s *Store) blocksWith(ctx context.Context, required [][]string, ids idRange) (ranges []idRange, err error) {
	first, last := ids.first/blockSize, ids.last/blockSize
	excluded := map[int64]bool{}
	var block int64
	var filter sql.RawBytes
	err = each(ctx, s.trail, "SELECT block, bloom FROM text_index WHERE block BETWEEN ? AND ?", []any{first, last}, []any{&block, &filter}, func() {
		excluded[block] = slices.ContainsFunc(required, func(texts []string) bool { return !slices.ContainsFunc(texts, bloom(filter).mayContain) })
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
}

func (c *textCheck) hides(ctx context.Context, db engine, r *record) (bool, error) {
	if block := r.id / blockSize; !c.loaded || block != c.block {
		*c = textCheck{block: block, loaded: true}
		if err := one(ctx, db, "SELECT bloom FROM text_index WHERE block = ?", []any{block}, &c.filter); err != nil {
			return false, err
		}
	}
	if len(c.filter) == 0 {
		return false, nil
	}
	e := r.event()
	for text := range searchedTexts(&e) {
		if !bloom(c.filter).mayContain(text) {
			return true, nil
		}
	}
	return false, nil
}
