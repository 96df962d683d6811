package store

import (
	"context"
	"os"

	"spine/store/event"
)

// chain writes one process's rows. Each row's MAC covers the row before it, and
// each transaction seals the new end of the chain. Chains share no row, so no
// writer waits for another's. It is for one goroutine at a time.
type chain struct {
	db      engine
	key     keySource
	anchors string
	indexer *indexer

	// join sets these.
	writer int64
	sealer *sealer
	anchor anchor

	head      position
	blocks    blockIndex
	projects  projectWriter
	forwarded forwardedCalls
	uncounted []event.Event     // stored, but not yet in the totals
	spent     map[account]int64 // not yet in the budget
	rows      inserter
}

// join adds this writer to the set.
func (c *chain) join(ctx context.Context) error {
	host, _ := os.Hostname()
	var failure error
	for seen := int64(-1); ; {
		r, err := readWriters(ctx, c.db)
		if err != nil {
			return err
		}
		if r.writers == seen { // no other writer got in first, so a retry would fail too
			return failure
		}
		seen = r.writers
		c.sealer, err = r.sealer(c.db, c.key)
		if err != nil {
			return err
		}
		// Whatever was tampered with must stay visible, so no number is used
		// again, and a chain that begins on a broken set of writers says so.
		var highest int64
		if err := one(ctx, c.db, "SELECT coalesce(max(writer), 0) FROM writers", nil, &highest); err != nil {
			return err
		}
		c.anchor = anchorOf(c.anchors, c.db.name(), r.id)
		writer := max(r.writers, highest, c.anchor.writers()) + 1
		start := position{mac: brokenWriters}
		if r.intact(c.sealer) {
			start, r.seal = position{}, c.sealer.writerSet(writer)
		}
		var s script
		s.add("INSERT INTO writers (writer, host, seal) VALUES (?, ?, ?)", writer, host, c.sealer.head(writer, start))
		s.add("UPDATE trail SET key_check = ?, seal = ?, writers = CASE WHEN writers = ? THEN CAST(? AS BIGINT) END",
			c.sealer.keyCheck(), r.seal, r.writers, writer)
		failure = run(ctx, c.db, s)
		if failure == nil {
			c.writer, c.head = writer, start
			c.forget()
			return nil
		}
	}
}

// write stores a batch, and runs first in the same transaction. An urgent batch
// leaves totals and budget to a later one, unless it may be the first of a session.
func (c *chain) write(ctx context.Context, b batch, first script) error {
	if c.writer == 0 {
		if err := c.join(ctx); err != nil {
			return err
		}
	}
	for _, s := range b.Spent {
		c.spent[s.account] = s.Tokens
	}
	head := c.head
	err := c.db.commit(ctx, len(b.Events), func(ids []int64) script {
		s := first
		c.blocks.newSession = false
		head = c.insert(&s, b.Events, ids)
		b.urgent = b.urgent && !c.blocks.newSession && len(c.uncounted) < blockSize
		if !b.urgent {
			addTotals(&s, c.writer, c.uncounted, b.Events)
			for a, tokens := range c.spent {
				s.add(upsertBudget, a.Day, a.Process, a.Server, a.User, tokens)
			}
		}
		if b.last {
			s.add("UPDATE writers SET running = 0 WHERE writer = ?", c.writer)
		}
		return s
	})
	c.rows.reset()
	switch {
	case err != nil:
		c.forget()
		return err
	case b.urgent:
		c.uncounted = append(c.uncounted, b.Events...)
	default:
		clear(c.spent)
		clear(c.uncounted)
		c.uncounted = c.uncounted[:0]
	}
	c.indexer.wrote(c.head.seq, head.seq)
	c.head = head
	return nil
}

// forget drops what c believes the tables to hold.
func (c *chain) forget() {
	c.blocks, c.projects, c.forwarded = blockIndex{}, projectWriter{}, forwardedCalls{}
}

// insert adds the statements that store events, and returns the new head.
func (c *chain) insert(s *script, events []event.Event, ids []int64) position {
	if len(events) == 0 {
		return c.head
	}
	head := c.head
	for i := range events {
		r := recordOf(&events[i])
		r.id, r.writer, r.seq = ids[i], c.writer, head.seq+1
		c.forwarded.deduplicate(&r)
		r.mac = c.sealer.row(&r, head.mac)
		head = position{r.seq, r.mac}
		c.blocks.add(s, &r)
		c.projects.add(s, &r)
		c.rows.add(s, &r)
	}
	c.rows.flush(s)
	s.add("UPDATE writers SET seq = ?, mac = ?, seal = ? WHERE writer = ?", head.seq, head.mac, c.sealer.head(c.writer, head), c.writer)
	return head
}

// localTrail is the sink of a store that keeps its trail in the SQLite file.
type localTrail struct {
	chain
	log *checkpointer
}

func newLocalTrail(db *sqliteDB, c chain) *localTrail {
	t := &localTrail{c, &db.log}
	db.log.durable = func(rows int64) { t.anchor.advance(t.writer, rows) }
	return t
}

func (t *localTrail) writeBatch(b batch) error {
	err := t.write(context.Background(), b, nil)
	t.log.mark.Store(t.head.seq)
	return err
}
