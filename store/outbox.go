package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	deliveryPause = 25 * time.Millisecond  // between two deliveries
	deliveryRows  = 2000                   // in one of them, roughly
	adoptEvery    = time.Second            // the batches of other processes
	lastDelivery  = 200 * time.Millisecond // what Close waits for
)

// The number of a process's last batch moves on only from where its deliverer
// saw it. Otherwise it would be NULL, which fails the transaction, so no batch
// arrives twice however many processes try.
const advanceDelivery = `INSERT INTO deliveries VALUES (?, ?) ON CONFLICT (process)
	DO UPDATE SET number = CASE WHEN deliveries.number = ? THEN excluded.number END`

// batchFormat follows the team's name in the outbox. It keeps a proxy of schema 1
// that still runs from delivering these batches, which would drop their projects.
const batchFormat = " (schema 2)"

// outbox is the sink of a team's store. It keeps each batch in the local file
// until the team's database has it. Any process on the machine may deliver any
// batch, so those of a killed proxy arrive too.
type outbox struct {
	local   *sqliteDB
	team    *postgresDB
	process string
	taken   int64 // the number of the last batch; the queue guards it
	wake    chan struct{}

	delivering sync.Mutex // guards the rest
	chain      chain
	adopted    time.Time
}

func newOutbox(local *sqliteDB, team *postgresDB, c chain) *outbox {
	return &outbox{local: local, team: team, process: rand.Text(), wake: make(chan struct{}, 1), chain: c}
}

func (o *outbox) writeBatch(b batch) error {
	if len(b.Events)+len(b.Spent) == 0 {
		return nil
	}
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	err = o.local.transact(context.Background(), len(b.Events), func() error {
		return o.local.exec("INSERT INTO outbox (team, process, number, batch) VALUES (?, ?, ?, ?)", o.team.name()+batchFormat, o.process, o.taken+1, data)
	})
	if err == nil {
		o.taken++
		notify(o.wake)
	}
	return explain(o.local, err)
}

// notify wakes one receiver, once for any number of calls.
func notify(signal chan struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}

// run delivers what is there and what comes, until ctx ends.
func (o *outbox) run(ctx context.Context) {
	for pause := time.Duration(0); ; {
		err := o.deliver(ctx, false)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil && pause == 0:
			slog.Warn("rows wait on the local disk until the team's database takes them", "error", err)
		case err == nil && pause > 0:
			slog.Info("the team's database has taken the rows that waited")
		}
		if err != nil {
			pause = backoff(pause)
			sleep(ctx, pause)
			continue
		}
		pause = 0
		sleep(ctx, deliveryPause)
		select {
		case <-o.wake:
		case <-ctx.Done():
			return
		}
	}
}

// finish makes a last delivery. What is left waits for the next process.
func (o *outbox) finish(ctx context.Context) {
	err := o.deliver(ctx, false)
	o.delivering.Lock()
	defer o.delivering.Unlock()
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("the store %s has not answered in time", o.team.name())
	}
	if err != nil {
		slog.Warn("rows wait on the local disk until spine next runs here", "error", err)
	} else if o.chain.writer != 0 {
		_ = o.chain.write(ctx, batch{last: true}, nil) // it only spares others a wait
	}
}

// deliver sends this process's batches, and now and then, or if all is set,
// those of others.
func (o *outbox) deliver(ctx context.Context, all bool) error {
	o.delivering.Lock()
	defer o.delivering.Unlock()
	all = all || time.Since(o.adopted) > adoptEvery
	type backlog struct {
		process string
		last    int64
	}
	var b backlog
	var backlogs []backlog
	err := each(ctx, o.local, "SELECT process, max(id) FROM outbox WHERE team IN (?, ?) AND (? OR process = ?) GROUP BY process ORDER BY min(id)",
		[]any{o.team.name(), o.team.name() + batchFormat, all, o.process}, []any{&b.process, &b.last}, func() { backlogs = append(backlogs, b) })
	for _, b := range backlogs {
		var failed error
		for reached := int64(0); reached < b.last && failed == nil; {
			reached, failed = o.deliverSome(ctx, b.process, b.last)
		}
		if err == nil {
			err = failed
		}
	}
	if all && err == nil {
		o.adopted = time.Now()
	}
	return err
}

// deliverSome sends the first batches of a process in one transaction, and
// returns the id that it reached. It takes no id to start from: ids are used
// again once the outbox is empty, so an old one could skip batches.
func (o *outbox) deliverSome(ctx context.Context, process string, last int64) (reached int64, err error) {
	arrived, err := o.arrived(ctx, process)
	if err != nil {
		return 0, err
	}
	merged, number, reached, err := o.read(ctx, process, last, arrived)
	if err != nil {
		return 0, err
	}
	if number > arrived {
		var guard script
		guard.add(advanceDelivery, process, number, arrived)
		if err := o.send(ctx, merged, guard); err != nil {
			if now, failed := o.arrived(ctx, process); failed == nil && now != arrived { // another process was faster
				return 0, nil
			}
			return 0, err
		}
	}
	var done script
	done.add("DELETE FROM outbox WHERE id <= ? AND process = ? AND number <= ?", reached, process, number)
	return reached, run(ctx, o.local, done)
}

// arrived returns the number of the last batch of a process that the team has.
func (o *outbox) arrived(ctx context.Context, process string) (number int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, commitWait)
	defer cancel()
	err = one(ctx, o.team, "SELECT number FROM deliveries WHERE process = ?", []any{process}, &number)
	return number, err
}

// read merges the first batches up to an id that have not arrived. It returns
// the number of the last one, and the id that it reached.
func (o *outbox) read(ctx context.Context, process string, last, arrived int64) (merged batch, number, reached int64, err error) {
	rows, err := o.local.query(ctx, "SELECT id, number, batch FROM outbox WHERE id <= ? AND process = ? ORDER BY id", last, process)
	if err != nil {
		return merged, 0, 0, explain(o.local, err)
	}
	defer rows.Close()
	for rows.Next() {
		var data []byte
		var b batch
		err = rows.Scan(&reached, &number, &data)
		if err == nil && number > arrived {
			err = json.Unmarshal(data, &b)
		}
		if err != nil {
			return merged, 0, 0, explain(o.local, fmt.Errorf("batch %d of its outbox is damaged: %w", reached, err))
		}
		merged.Events, merged.Spent = append(merged.Events, b.Events...), append(merged.Spent, b.Spent...)
		if len(merged.Events)+len(merged.Spent) >= deliveryRows {
			return merged, number, reached, nil
		}
	}
	return merged, number, last, explain(o.local, rows.Err())
}

func (o *outbox) send(ctx context.Context, b batch, guard script) error {
	err := o.chain.write(ctx, b, guard)
	if err == nil {
		o.chain.anchor.advance(o.chain.writer, o.chain.head.seq)
	} else if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.SeverityUnlocalized != "ERROR" {
		o.chain.writer = 0 // the batch may have arrived, so the end of this chain is unknown
	}
	return err
}
