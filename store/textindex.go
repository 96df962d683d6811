package store

import (
	"context"
	"iter"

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
