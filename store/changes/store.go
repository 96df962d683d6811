package changes

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"spine/configs"
)

const schemaVersion = 1

// A blob's used is the newest change that needs it, so it goes with that one.
// A change's pending is set until its end is seen. Its search has all its texts, in lower case.
const schema = `
CREATE TABLE changes (
	id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, search TEXT NOT NULL, pending TEXT, summary BLOB NOT NULL
);
CREATE INDEX pending ON changes (pending) WHERE pending IS NOT NULL;
CREATE TABLE manifests (id INTEGER PRIMARY KEY, manifest BLOB NOT NULL);
CREATE TABLE blobs (name TEXT PRIMARY KEY, size INTEGER NOT NULL, used INTEGER NOT NULL) WITHOUT ROWID;
CREATE INDEX used ON blobs (used);
CREATE TABLE total (bytes INTEGER NOT NULL);
INSERT INTO total VALUES (0);
PRAGMA user_version = 1`

// Store is the changes of one user.
type Store struct {
	dir      string
	settings atomic.Pointer[configs.History]
	queue    queue

	mu sync.Mutex // guards db, and is held through a transaction
	db *database
}

// database is the open store.
type database struct {
	pool  *sql.DB
	file  fs.FileInfo
	blobs *blobs

	writer     *sql.Conn
	statements map[string]*sql.Stmt
}

// Open returns the store in the user's data folder. It touches the disk only when it is used.
func Open(settings configs.History) *Store {
	s := &Store{dir: filepath.Join(configs.UserDirs().Data, "changes")}
	s.Configure(settings)
	return s
}

// Configure applies new limits.
func (s *Store) Configure(settings configs.History) { s.settings.Store(&settings) }

// Close writes what is queued.
func (s *Store) Close() error {
	s.closeQueue()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.disconnect()
}

func (s *Store) path() string { return filepath.Join(s.dir, "changes.db") }

func (s *Store) isEmpty() bool {
	_, err := os.Stat(s.path())
	return errors.Is(err, fs.ErrNotExist)
}

func (s *Store) database() (*database, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connect()
}

// connect needs s.mu. It starts anew if the user has deleted the folder.
func (s *Store) connect() (*database, error) {
	if s.db != nil {
		if info, err := os.Stat(s.path()); err == nil && os.SameFile(info, s.db.file) {
			return s.db, nil
		}
		_ = s.disconnect()
	}
	db := &database{statements: map[string]*sql.Stmt{}}
	if err := db.open(s.path()); err != nil {
		_ = db.close()
		return nil, fmt.Errorf("cannot open %s: %w", s.path(), err)
	}
	s.db = db
	return db, nil
}

func (s *Store) disconnect() error {
	db := s.db
	s.db = nil
	return db.close()
}

func (db *database) open(path string) (err error) {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(dir, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	db.blobs, err = openBlobs(filepath.Join(dir, "content"), dir+".key")
	if err != nil {
		return err
	}
	// Only if it is missing: to close a file drops the process's locks on it.
	if created, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600); err == nil {
		created.Close()
	}
	db.file, err = os.Stat(path)
	if err != nil {
		return err
	}
	db.pool, err = sql.Open("sqlite", "file:"+url.PathEscape(path)+"?mode=rw&_synchronous=NORMAL&_busy_timeout=5000")
	if err != nil {
		return err
	}
	db.writer, err = db.pool.Conn(context.Background())
	if err != nil {
		return err
	}
	return db.migrate()
}

func (db *database) migrate() error {
	var version int
	err := db.writer.QueryRowContext(context.Background(), "PRAGMA user_version").Scan(&version)
	switch {
	case err != nil:
	case version > schemaVersion:
		err = errors.New("a later spine wrote it")
	case version == 0:
		_, err = db.writer.ExecContext(context.Background(), "PRAGMA journal_mode = WAL; BEGIN;"+schema+"; COMMIT")
	}
	return err
}

func (db *database) close() error {
	if db == nil || db.pool == nil {
		return nil
	}
	for _, statement := range db.statements {
		statement.Close()
	}
	if db.writer != nil {
		db.writer.Close()
	}
	return db.pool.Close()
}
