package store

import (
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

const (
	flushDelay = 10 * time.Millisecond // rows gather for this long
	retryDelay = time.Second           // after a write that failed
	batchRows  = 256                   // in one transaction
	queueRows  = 8192                  // in memory
)

// batch is what one transaction stores.
type batch struct {
	Events []Event `json:"events,omitempty"`
	Spent  []spent `json:"spent,omitempty"`
	urgent bool    // a call waits for it
	last   bool    // the store is closing
}

// sink stores batches, each whole or not at all, and keeps no part of them.
type sink interface {
	take(batch) error
}

// queue gathers rows into batches. A timer writes them, or else the first
// caller of Commit to find them unwritten.
type queue struct {
	sink   sink
	ledger *ledger

	writing sync.Mutex // held while a batch is out; taken before mu
	spare   []Event

	mu      sync.Mutex
	room    sync.Cond
	rows    []Event
	commits []*commit
	timer   *time.Timer
	armed   bool
	failure error // of the last write
	lost    int   // rows that found no room while writes failed
	closed  bool
}

// commit is a queued row that someone waits for. queue.writing guards done and err.
type commit struct {
	index int // in queue.rows
	done  bool
	err   error
}

func (q *queue) open(sink sink, ledger *ledger) {
	q.sink, q.ledger, q.room.L = sink, ledger, &q.mu
}

// Append adds a row to the trail soon. It waits only when thousands of rows are
// ahead of it. If that is because the store cannot be written, the row is
// dropped instead, and the log and later the trail say how many were.
func (s *Store) Append(e Event) {
	q := &s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.rows) >= queueRows && q.failure == nil && !q.closed {
		q.room.Wait()
	}
	switch {
	case q.closed:
		slog.Error("a row came after the store was closed", "event", e.Type)
	case len(q.rows) >= queueRows:
		if q.lost++; q.lost == 1 {
			slog.Error("rows of the audit trail are being lost", "error", q.failure)
		}
	default:
		q.push(&e)
	}
}

// Commit adds a row, and those queued before it, to the trail. Once it returns
// nil the row outlives this process. After an error the row is not stored.
func (s *Store) Commit(e Event) error {
	q := &s.queue
	q.mu.Lock()
	if q.closed {
		q.mu.Unlock()
		return errClosed
	}
	c := &commit{index: len(q.rows)}
	q.commits = append(q.commits, c)
	q.push(&e)
	q.mu.Unlock()

	q.writing.Lock()
	defer q.writing.Unlock()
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

// push and arm need q.mu.
func (q *queue) push(e *Event) {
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
		q.timer = time.AfterFunc(delay, func() { _ = q.settle(false) }) // flush logs it
	} else {
		q.timer.Reset(delay)
	}
}

// settle writes all that is queued, with the totals and the budget.
func (q *queue) settle(last bool) error {
	q.writing.Lock()
	defer q.writing.Unlock()
	q.mu.Lock()
	due := q.armed || last && q.timer != nil
	q.armed = false
	q.mu.Unlock()
	if !due {
		return nil
	}
	spent := q.ledger.changes()
	err := q.flush(batch{Spent: spent, last: last})
	if err != nil {
		q.ledger.restore(spent)
	}
	return err
}

// flush writes the queued rows in batches like b. The caller holds q.writing.
func (q *queue) flush(b batch) error {
	q.mu.Lock()
	rows, commits, lost := q.rows, q.commits, q.lost
	q.rows, q.commits = q.spare, nil
	q.room.Broadcast()
	q.mu.Unlock()

	written, err := q.write(b, rows)
	if err == nil && lost > 0 {
		_, err = q.write(batch{}, []Event{{
			Time: time.Now(), Type: EventRowsLost, Severity: SeverityHigh,
			Message: fmt.Sprintf("%d rows were lost while the store could not be written", lost),
		}})
	}
	for _, c := range slices.Backward(commits) {
		if c.done = true; c.index >= written {
			c.err, rows = err, slices.Delete(rows, c.index, c.index+1)
		}
	}

	q.mu.Lock()
	defer q.mu.Unlock()
	q.report(err)
	if err != nil {
		q.putBack(rows[written:])
	} else {
		q.lost -= lost
	}
	if q.spare = nil; cap(rows) <= 4*batchRows {
		clear(rows)
		q.spare = rows[:0]
	}
	return err
}

func (q *queue) write(b batch, rows []Event) (written int, err error) {
	for i := range rows {
		rows[i].clean()
	}
	for ; len(rows)-written > batchRows; written += batchRows {
		if err := q.sink.take(batch{Events: rows[written : written+batchRows]}); err != nil {
			return written, err
		}
	}
	b.Events = rows[written:]
	if err := q.sink.take(b); err != nil {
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
func (q *queue) putBack(rows []Event) {
	q.rows = slices.Insert(q.rows, 0, rows...)
	for _, c := range q.commits {
		c.index += len(rows)
	}
	q.room.Broadcast()
	q.arm()
}

func (q *queue) close() error {
	q.mu.Lock()
	q.closed = true
	if q.timer != nil {
		q.timer.Stop()
	}
	q.room.Broadcast()
	q.mu.Unlock()
	if err := q.settle(true); err != nil {
		q.mu.Lock()
		defer q.mu.Unlock()
		return fmt.Errorf("%d rows were not written: %w", len(q.rows)+q.lost, err)
	}
	return nil
}
