package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"spine/store/event"
	"spine/store/quota"
)

// pruneRows is the most that one transaction deletes, so that proxies can write between.
const pruneRows = 2000

// cut removes one writer's rows from first to last, and makes its chain start at end.
type cut struct {
	idRange
	end position
}

// prunePlan is what a reading of the trail found to be old.
type prunePlan struct {
	before      string
	rows        int64
	steps       []map[int64]cut // by writer
	reachedKept map[int64]bool  // writers whose chain has reached a row that stays
	sessions    map[string]bool // true where a row stays
}

// consider takes only the start of each chain: an old date on a later row
// comes from a clock that was wrong.
func (p *prunePlan) consider(r *record) {
	keep := p.reachedKept[r.writer] || r.text[colTime] >= p.before
	p.reachedKept[r.writer] = keep
	p.sessions[r.text[colSession]] = keep || p.sessions[r.text[colSession]]
	if keep {
		return
	}
	if p.rows%pruneRows == 0 {
		p.steps = append(p.steps, map[int64]cut{})
	}
	p.rows++
	step := p.steps[len(p.steps)-1]
	c, begun := step[r.writer]
	if !begun {
		c.first = r.id
	}
	c.last, c.end = r.id, position{r.seq, r.mac}
	step[r.writer] = c
}

// Prune removes the rows from before a time, notes that in the trail, and
// returns their number. It refuses a trail that does not verify, since it would
// destroy the evidence. The trail verifies at each step on the way.
func (s *Store) Prune(ctx context.Context, before time.Time) (int64, error) {
	plan := prunePlan{before: formatTime(before), reachedKept: map[int64]bool{}, sessions: map[string]bool{}}
	a := verifier{store: s}
	if err := a.run(ctx, plan.consider); errors.Is(err, errBroken) {
		return 0, fmt.Errorf("nothing was pruned, because %w: %s", err, a.Problem)
	} else if err != nil || plan.rows == 0 {
		return 0, err
	}
	// This row also keeps SQLite from using an id again.
	message := fmt.Sprintf("%d rows from before %s are removed", plan.rows, before.Format(time.RFC3339))
	if err := s.Commit(event.Event{Type: event.Pruned, Message: message}); err != nil {
		return 0, err
	}
	for _, step := range plan.steps {
		var changes script
		for writer, c := range step {
			changes.add("DELETE FROM events WHERE id BETWEEN ? AND ? AND writer = ?", c.first, c.last, writer)
			changes.add("DELETE FROM text_index WHERE block BETWEEN ? AND ?", c.first/blockSize, c.last/blockSize)
			changes.add("UPDATE writers SET pruned_seq = ?, pruned_mac = ?, pruned_seal = ? WHERE writer = ? AND pruned_seq < ?",
				c.end.seq, c.end.mac, a.sealer.pruned(writer, c.end), writer, c.end.seq)
		}
		if err := run(ctx, s.trail, changes); err != nil {
			return 0, err
		}
		time.Sleep(2 * time.Millisecond) // longer than a waiting proxy sleeps
	}
	var changes script
	idle := formatTime(time.Now().Add(-time.Hour)) // until then its writer counts on the entry; see blockIndex
	for session, kept := range plan.sessions {
		if !kept {
			changes.add("DELETE FROM sessions WHERE session_id = ? AND last_seen < ? AND (ended = 1 OR last_seen < ?)", session, plan.before, idle)
		}
	}
	changes.add(pruneBlocks, int64(blockSize))
	changes.add(pruneProjects, int64(blockSize))
	changes.add("UPDATE tally SET last_id = 0, counts = '[]'")
	changes.add("DELETE FROM totals WHERE start + span <= ?", before.Unix())
	changes.add("DELETE FROM budget WHERE day < ?", quota.Day(before))
	return plan.rows, run(ctx, s.trail, changes)
}
