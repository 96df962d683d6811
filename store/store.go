// Package store keeps the audit trail, the budgets and a machine's own notes,
// and holds all of spine's SQL. The trail is in SQLite, or in a team's
// PostgreSQL with the SQLite file as its outbox.
//
// A Store is safe for concurrent use, and any number of processes may share
// one. An idle Store runs no timer.
package store

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"time"

	"spine/configs"
)

// Store is an open store.
type Store struct {
	local   *sqliteDB
	trail   engine  // where the rows end up
	outbox  *outbox // nil unless that is a team's database
	key     keySource
	anchors string // the folder
	queue   queue
	ledger  ledger

	// A team's deliveries and listening run until Close.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	close      func() error
}

// engine is a database that can hold the trail. Statements mark their
// parameters with a question mark, and repeat the Nth with ?N.
type engine interface {
	// name tells people which database this is, and holds no password.
	name() string
	// like is the operator that matches a pattern in any letter case.
	like() string
	query(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	// commit reserves rising ids for so many rows, and runs the script that
	// build makes of them as one transaction.
	commit(ctx context.Context, rows int, build func(ids []int64) script) error
}

// script is the statements of one transaction.
type script []statement

type statement struct {
	sql  string
	args []any
}

func (s *script) add(sql string, args ...any) { *s = append(*s, statement{sql, args}) }

// run commits a script that adds no rows to the trail.
func run(ctx context.Context, db engine, s script) error {
	return db.commit(ctx, 0, func([]int64) script { return s })
}

// each runs a query, and calls row after scanning each of its rows into dest.
func each(ctx context.Context, db engine, query string, args, dest []any, row func()) error {
	rows, err := db.query(ctx, query, args...)
	if err != nil {
		return explain(db, err)
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return explain(db, err)
		}
		row()
	}
	return explain(db, rows.Err())
}

// one runs a query of at most one row. With none, dest stays as it is.
func one(ctx context.Context, db engine, query string, args []any, dest ...any) error {
	return each(ctx, db, query, args, dest, func() {})
}

// Open opens the store that cfg names, and creates or migrates it if need be.
// It does not wait for a team's database.
func Open(cfg *configs.Config) (s *Store, err error) {
	s = &Store{key: keySource{given: os.Getenv(KeyVariable)}}
	var team *postgresDB
	if cfg.Store.URL == "" {
		s.key.file = KeyFile()
	} else if team, err = openPostgres(cfg.Store.URL); err != nil {
		return nil, err
	}
	if s.local, err = openSQLite(cfg.Spine.AuditDB); err != nil {
		return nil, err
	}
	s.anchors = filepath.Join(configs.UserDirs().Data, "audit.anchors")
	s.close = sync.OnceValue(s.shutDown)
	if team == nil {
		s.trail = s.local
		s.queue.open(newLocalTrail(s.local, s.newChain()), &s.ledger)
		return s, nil
	}
	s.trail = team
	s.outbox = newOutbox(s.local, team, s.newChain())
	s.queue.open(s.outbox, &s.ledger)
	s.life, s.stop = context.WithCancel(context.Background())
	s.background.Go(func() { s.outbox.run(s.life) })
	return s, nil
}

func (s *Store) newChain() chain {
	return chain{db: s.trail, key: s.key, anchors: s.anchors, spent: map[account]int64{}}
}

// Name says where the trail is, for people.
func (s *Store) Name() string { return s.trail.name() }

// Shared reports whether the trail is a team's, on PostgreSQL.
func (s *Store) Shared() bool { return s.outbox != nil }

// Flush writes all that is queued to the local file.
func (s *Store) Flush() error { return s.queue.settle(batch{}) }

// Deliver is Flush, and on a team also waits until the database has all that
// this machine has kept for it.
func (s *Store) Deliver(ctx context.Context) error {
	if err := s.Flush(); err != nil || !s.Shared() {
		return err
	}
	return s.outbox.deliver(ctx, true)
}

// Close writes what is still queued. Its error says if anything was lost.
func (s *Store) Close() error { return s.close() }

func (s *Store) shutDown() error {
	s.local.hurry()
	err := s.queue.settle(batch{last: true})
	if s.Shared() {
		limit := time.AfterFunc(lastDelivery, s.stop)
		s.outbox.finish(s.life)
		limit.Stop()
		s.stop()
		s.background.Wait()
		s.outbox.team.pool.Close()
	}
	return errors.Join(err, s.local.close())
}
