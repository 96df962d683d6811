package store

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"spine/store/event"
)

const (
	flushDelay = 10 * time.Millisecond // rows gather for this long
	retryDelay = time.Second           // after a write that failed
	batchRows  = 256                   // in one transaction
	queueRows  = 8192                  // in memory
	keptRows   = 2048                  // in a buffer that is used again
)

// batch is what one transaction stores.
type batch struct {
	Events []event.Event `json:"events,omitempty"`
	Spent  []spent       `json:"spent,omitempty"`
	urgent bool          // a call or more rows wait for it, so totals and budget are put off
	last   bool          // the store is closing
}

// sink stores batches, each whole or not at all, and keeps no part of them.
type sink interface {
	writeBatch(batch) error
}

// queue gathers rows into batches. A timer writes them, or else the first
// caller of Commit to find no write under way.
type queue struct {
	sink   sink
	ledger *ledger

	mu       sync.Mutex
	idle     sync.Cond // signalled when a write has ended
	writing  bool
	inFlight int // rows being written, which come back if that fails
	rows     []event.Event
	spare    []event.Event
	commits  []*commit
	timer    *time.Timer
	armed    bool  // rows, totals or the budget wait for the timer
	failure  error // of the last write
	lost     int   // rows that found no room while writes failed
	closed   bool
}

// commit is a queued row that someone waits for.
type commit struct {
	index int // in queue.rows
	done  bool
	err   error
}

func (q *queue) open(sink sink, ledger *ledger) {
	q.sink, q.ledger, q.idle.L = sink, ledger, &q.mu
}

// Append adds a row to the trail soon. It waits only when thousands of rows are
// ahead of it. If that is because the store cannot be written, the row is
// dropped instead, and the log and later the trail say how many were.
func (s *Store) Append(e event.Event) {
	q := &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.full() && q.failure == nil && !q.closed {
		q.idle.Wait()
	}
	switch {
	case q.closed:
		slog.Error("a row came after the store was closed", "event", e.Type)
	case q.full():
		q.arm()
		q.lost++
		if q.lost == 1 {
			slog.Error("rows of the audit trail are being lost", "error", q.failure)
		}
	default:
		q.push(&e)
	}
}

// Commit adds a row, and those queued before it, to the trail. Once it returns
// nil the row outlives this process. After an error the row is not stored.
func (s *Store) Commit(e event.Event) error {
	q := &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return errClosed
	}
	c := &commit{index: len(q.rows)}
	q.commits = append(q.commits, c)
	q.push(&e)
	for q.writing && !c.done {
		q.idle.Wait()
	}
	if !c.done {
		_ = q.flush(batch{urgent: true}) // it sets c.err
	}
	return c.err
}

// Err returns why the last write failed, or nil if it did not.
func (s *Store) Err() error {
	s.queue.mu.Lock()
	defer s.queue.mu.Unlock()
	return s.queue.failure
}

// drain writes all that is queued, and what urgent batches have put off. If b
// is urgent and a whole batch of rows waits, that is put off once more.
func (q *queue) drain(b batch) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.closed = q.closed || b.last
	for q.writing {
		q.idle.Wait()
	}
	if !q.armed && (!b.last || q.timer == nil) {
		return nil
	}
	q.armed = false
	q.timer.Stop()
	b.urgent = b.urgent && len(q.rows) >= batchRows
	if b.urgent {
		q.arm()
	}
	err := q.flush(b)
	if err != nil && b.last {
		return fmt.Errorf("%d rows were not written: %w", len(q.rows)+q.lost, err)
	}
	return err
}

// The methods below need q.mu.

func (q *queue) full() bool { return len(q.rows)+q.inFlight >= queueRows }

func (q *queue) push(e *event.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	q.rows = append(q.rows, *e)
	q.arm()
	if len(q.rows) == batchRows && q.failure == nil {
		q.timer.Reset(0)
	}
}

func (q *queue) arm() {
	if q.armed || q.closed {
		return
	}
	q.armed = true
	delay := flushDelay
	if q.failure != nil {
		delay = retryDelay
	}
	if q.timer == nil {
		q.timer = time.AfterFunc(delay, func() { _ = q.drain(batch{urgent: true}) }) // flush logs it
	} else {
		q.timer.Reset(delay)
	}
}

// flush writes the queued rows, the last of them as b. It lets go of q.mu meanwhile.
func (q *queue) flush(b batch) error {
	rows, commits, lost := q.rows, q.commits, q.lost
	q.rows, q.commits, q.spare, q.writing = q.spare, nil, nil, true
	q.inFlight = len(rows)
	b.Spent = q.ledger.changes()

	q.mu.Unlock()
	written, err := q.write(b, rows)
	if err == nil && lost > 0 {
		err = q.sink.writeBatch(batch{Events: []event.Event{{
			Time: time.Now(), Type: event.RowsLost, Severity: event.SeverityHigh,
			Message: fmt.Sprintf("%d rows were lost while the store could not be written", lost),
		}}})
	}
	q.mu.Lock()

	q.writing, q.inFlight = false, 0
	q.idle.Broadcast()
	q.report(err)
	for _, c := range slices.Backward(commits) {
		c.done = true
		if c.index >= written {
			c.err, rows = err, slices.Delete(rows, c.index, c.index+1)
		}
	}
	if err != nil {
		q.ledger.restore(b.Spent)
		q.putBack(rows[written:])
	} else {
		q.lost -= lost
	}
	if cap(rows) <= keptRows {
		clear(rows)
		q.spare = rows[:0]
	}
	return err
}

// write runs without q.mu.
func (q *queue) write(b batch, rows []event.Event) (written int, err error) {
	for i := range rows {
		clean(&rows[i])
	}
	for ; len(rows)-written > batchRows; written += batchRows {
		if err := q.sink.writeBatch(batch{Events: rows[written : written+batchRows], Spent: b.Spent, urgent: true}); err != nil {
			return written, err
		}
	}
	b.Events = rows[written:]
	if err := q.sink.writeBatch(b); err != nil {
		return written, err
	}
	return len(rows), nil
}

// report logs when writes begin to fail, and when they work again.
func (q *queue) report(err error) {
	if err != nil && q.failure == nil {
		slog.Error("cannot write the audit trail; calls that may write are refused", "error", err)
	} else if err == nil && q.failure != nil {
		slog.Info("the audit trail is being written again")
	}
	q.failure = err
}

// putBack queues unwritten rows again, ahead of those that came meanwhile.
func (q *queue) putBack(rows []event.Event) {
	q.rows = slices.Insert(q.rows, 0, rows...)
	for _, c := range q.commits {
		c.index += len(rows)
	}
	q.arm()
}
