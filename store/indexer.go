package store

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
)

const (
	indexDelay  = time.Second // before each step
	indexBlocks = 32          // in one step
	yieldRows   = 128         // a step ends early once so many have been written during it
)

// indexer extends the text index and the tally in the background. It pauses
// while its process writes a block a second or more, so as not to slow those calls.
type indexer struct {
	store *Store
	rows  atomic.Int64 // written since the last step

	mu      sync.Mutex
	running bool

	stepping sync.Mutex // guards next
	next     int64      // the first block that this process has not tried
}

// wrote notes that a writer has gone from one length of its chain to another.
func (x *indexer) wrote(before, after int64) {
	x.rows.Add(after - before)
	if before == 0 || before/blockSize != after/blockSize {
		x.wake()
	}
}

// wake has the indexer run until it has caught up.
func (x *indexer) wake() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.running || x.store.life.Err() != nil {
		return
	}
	x.running = true
	x.store.background.Go(func() {
		x.run(x.store.life)
		x.mu.Lock()
		defer x.mu.Unlock()
		x.running = false
	})
}

func (x *indexer) run(ctx context.Context) {
	for more := true; more && sleep(ctx, indexDelay); {
		if x.rows.Swap(0) >= blockSize {
			continue
		}
		var err error
		more, err = x.step(ctx)
		if err != nil {
			slog.Debug("cannot index the trail; searches are slower", "error", err)
			return
		}
	}
}

func (x *indexer) step(ctx context.Context) (more bool, err error) {
	x.stepping.Lock()
	defer x.stepping.Unlock()
	s := x.store
	var ids idRange
	if err := s.idBounds(ctx, &ids); err != nil {
		return false, err
	}
	complete, before := (ids.last+1)/blockSize, x.rows.Load()
	for range indexBlocks {
		var indexed int64 // other processes do the same
		if err := one(ctx, s.trail, "SELECT coalesce(max(block), 0) FROM text_index", nil, &indexed); err != nil {
			return false, err
		}
		x.next = max(x.next, indexed+1, ids.first/blockSize)
		if x.next >= complete {
			break
		}
		if x.rows.Load()-before >= yieldRows {
			return true, nil
		}
		if err := s.indexBlock(ctx, x.next); err != nil {
			return false, err
		}
		x.next++
		sleep(ctx, time.Millisecond) // a call that has come meanwhile goes first
	}
	if complete*blockSize < tallyEvery {
		return x.next < complete, nil
	}
	_, behind, err := s.tally(ctx, indexBlocks*blockSize)
	return behind || x.next < complete, err
}

// Index does at once what a Store otherwise does in the background.
func (s *Store) Index(ctx context.Context) (err error) {
	for more := true; more && err == nil; {
		more, err = s.indexer.step(ctx)
	}
	return err
}
