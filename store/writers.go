package store

import (
	"context"
	"fmt"
)

// writerSet is the one row of the table trail. Its seal covers the count of
// writers, so none of them can go unnoticed.
type writerSet struct {
	id, keyCheck string
	writers      int64
	seal         string
}

func readWriters(ctx context.Context, db engine) (r writerSet, err error) {
	err = one(ctx, db, "SELECT id, key_check, writers, seal FROM trail", nil, &r.id, &r.keyCheck, &r.writers, &r.seal)
	return r, err
}

// sealer returns the trail's sealer. It makes a key only for a trail that has
// never had one, and never lets a second key into a trail.
func (r writerSet) sealer(db engine, source keySource) (*sealer, error) {
	key, err := source.load(r.keyCheck == "")
	if err == nil {
		s := newSealer(key, r.id)
		if r.keyCheck == "" || r.keyCheck == s.keyCheck() {
			return s, nil
		}
		err = fmt.Errorf("the audit key in %s is not the one that sealed it", source)
	}
	return nil, fmt.Errorf("the store %s needs its key; restore that, or start a new store: %w", db.name(), err)
}

func (r writerSet) intact(s *sealer) bool {
	return r.seal == s.writerSet(r.writers) || r.writers == 0 && r.seal == "" && r.keyCheck == ""
}

// brokenWriters is what a chain's first row follows if the set of writers was not
// intact. Stored MACs cover it, so it never changes.
const brokenWriters = "broken roster"
