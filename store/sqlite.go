package store

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

const (
	lockWait  = 5 * time.Second        // for another process's transaction
	closeWait = 250 * time.Millisecond // the same, while closing
	stallWait = 50 * time.Millisecond  // after which that process may have been stopped

	// pageSize is that of a new file. A page of 4 KiB holds only one row with
	// the longest arguments, and stays nearly half empty.
	pageSize = 8192
)

const sqliteTables = `
CREATE TABLE kv (bucket TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (bucket, key));
CREATE TABLE outbox (
	id INTEGER PRIMARY KEY, team TEXT NOT NULL, process TEXT NOT NULL, number INTEGER NOT NULL, batch BLOB NOT NULL
)`

// sqliteDB is the local file. Queries use a pool, and transactions a
// connection of their own.
type sqliteDB struct {
	path    string
	pool    *sql.DB
	closeBy atomic.Pointer[time.Time]
	log     checkpointer

	mu   sync.Mutex // guards the rest
	file openedFile
	writeConn
	closed bool
}

func openSQLite(path string) (*sqliteDB, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = createPrivate(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create the store: %w", err)
	}
	db := &sqliteDB{path: path}
	db.log.db = db
	db.pool, err = sql.Open("sqlite", db.dsn("&_txlock=immediate&_busy_timeout=50"))
	if err != nil {
		return nil, explain(db, err)
	}
	err = db.retryBusy(context.Background(), db.upgrade)
	if err == nil {
		db.file.info, err = os.Stat(path)
	}
	if err != nil {
		db.pool.Close()
		return nil, explain(db, err)
	}
	return db, nil
}

// upgrade brings the file to the newest schema. It takes no lock if another process has done so.
func (db *sqliteDB) upgrade() error {
	ctx := context.Background()
	if current(ctx, db.pool) {
		return nil
	}
	if _, err := db.pool.ExecContext(ctx, fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = WAL", pageSize)); err != nil {
		return err
	}
	return migrate(ctx, db.pool, dialect{
		words: strings.NewReplacer("{serial}", "INTEGER PRIMARY KEY", "{integer}", "INTEGER", "{bytes}", "BLOB",
			"{clustered}", " WITHOUT ROWID", "{own tables}", sqliteTables),
		lock:     "SELECT 1", // the transaction is immediate
		hasTrail: "SELECT count(*) FROM sqlite_master WHERE name = 'trail'",
	})
}

// dsn keeps each connection's cache small: it is never given back, and the system has the pages too.
func (db *sqliteDB) dsn(options string) string {
	return "file:" + url.PathEscape(db.path) + "?mode=rw&_synchronous=NORMAL&_pragma=cache_size(-512)" + options
}

func (db *sqliteDB) name() string { return db.path }

func (db *sqliteDB) like() string { return "LIKE" }

func (db *sqliteDB) isReference() string {
	return "events.arguments BETWEEN '" + referencePrefix + "1' AND '" + referencePrefix + ":'"
}

func (db *sqliteDB) query(ctx context.Context, query string, args ...any) (rows *sql.Rows, err error) {
	err = db.retryBusy(ctx, func() error {
		rows, err = db.pool.QueryContext(ctx, query, args...) //nolint:rowserrcheck // the caller does
		return err
	})
	return rows, err
}

// retryBusy repeats try while another process holds the lock. SQLite's own
// waiting sleeps for up to 100 ms at a time, and busy neighbours starve it.
func (db *sqliteDB) retryBusy(ctx context.Context, try func() error) error {
	var deadline, stalled time.Time
	for pause := 20 * time.Microsecond; ; pause = min(2*pause, time.Millisecond) {
		err := try()
		if err == nil || sqliteCode(err) != sqlite3.SQLITE_BUSY {
			return err
		}
		if closeBy := db.closeBy.Load(); closeBy != nil {
			deadline = *closeBy
		} else if deadline.IsZero() {
			deadline = time.Now().Add(lockWait)
		}
		if time.Now().After(deadline) || ctx.Err() != nil {
			return err
		}
		if time.Now().After(stalled) {
			if !stalled.IsZero() {
				resumeLockHolder(db.path)
			}
			stalled = time.Now().Add(stallWait)
		}
		time.Sleep(pause)
	}
}

// shortenWaits shortens every wait for a lock, now and later.
func (db *sqliteDB) shortenWaits() { db.closeBy.Store(new(time.Now().Add(closeWait))) }

func (db *sqliteDB) close() error {
	db.mu.Lock()
	db.closed = true
	db.mu.Unlock()
	db.log.stop()
	switch { // SQLite would leave the last rows of a moved file behind in the log
	case db.file.stillAt(db.path) == nil:
	case db.conn != nil:
		_ = db.exec("PRAGMA wal_checkpoint")
	default: // a reader that kept the last writer from doing so
		_, _ = db.pool.Exec("PRAGMA wal_checkpoint")
	}
	db.disconnect()
	return explain(db, db.pool.Close())
}
