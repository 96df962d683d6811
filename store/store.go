// Package store keeps the audit trail, the budgets and a machine's own notes,
// and holds all of spine's SQL. The trail is in SQLite, or in a team's
// PostgreSQL with the SQLite file as its outbox.
//
// A Store is safe for concurrent use, and any number of processes may share
// one. An idle Store runs no timer.
package store

import (
	"context"
	"crypto/rand"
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
	journal journal
	indexer indexer

	// The indexer, and a team's deliveries and listening, run until Close.
	life       context.Context
	stop       context.CancelFunc
	background sync.WaitGroup
	close      func() error
}

// Open opens the store that cfg names, and creates or migrates it if need be.
// It does not wait for a team's database.
func Open(cfg *configs.Config) (s *Store, err error) {
	s = &Store{key: keySource{given: os.Getenv(KeyVariable)}}
	var team *postgresDB
	if cfg.Store.URL == "" {
		s.key.file = KeyFile()
	} else {
		team, err = openPostgres(cfg.Store.URL)
	}
	if err != nil {
		return nil, err
	}
	s.local, err = openSQLite(cfg.Spine.AuditDB)
	if err != nil {
		return nil, err
	}
	s.anchors = filepath.Join(configs.UserDirs().Data, "audit.anchors")
	s.close = sync.OnceValue(s.shutDown)
	s.life, s.stop = context.WithCancel(context.Background())
	s.indexer.store = s
	s.ledger.process = rand.Text()
	s.trail = s.local
	if team != nil {
		s.trail = team
	}
	s.journal.prefix = journalPrefix(filepath.Join(configs.UserDirs().Data, "budget"), s.trail.name())
	if team == nil {
		s.queue.open(newLocalTrail(s.local, s.newChain()), &s.ledger)
		return s, nil
	}
	s.outbox = newOutbox(s.local, team, s.newChain())
	s.queue.open(s.outbox, &s.ledger)
	s.background.Go(func() { s.outbox.run(s.life) })
	return s, nil
}

func (s *Store) newChain() chain {
	return chain{db: s.trail, key: s.key, anchors: s.anchors, indexer: &s.indexer, spent: map[account]int64{}}
}

// Name says where the trail is, for people.
func (s *Store) Name() string { return s.trail.name() }

// Moved reports whether the SQLite file's path has ceased to lead to it.
func (s *Store) Moved() bool {
	s.local.mu.Lock()
	defer s.local.mu.Unlock()
	return s.local.file.stillAt(s.local.path) != nil
}

// Shared reports whether the trail is a team's, on PostgreSQL.
func (s *Store) Shared() bool { return s.outbox != nil }

// Flush writes all that is queued to the local file.
func (s *Store) Flush() error { return s.queue.drain(batch{}) }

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
	s.journal.close()
	s.local.shortenWaits()
	err := s.queue.drain(batch{last: true})
	if s.Shared() {
		limit := time.AfterFunc(lastDelivery, s.stop)
		s.outbox.finish(s.life)
		limit.Stop()
	}
	s.indexer.mu.Lock() // so that it does not start during the wait
	s.stop()
	s.indexer.mu.Unlock()
	s.background.Wait()
	if s.Shared() {
		s.outbox.team.pool.Close()
	}
	return errors.Join(err, s.local.close())
}
