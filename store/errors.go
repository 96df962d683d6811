package store

import (
	"errors"
	"fmt"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

var errClosed = errors.New("the store is closed")

// sqliteCode returns the primary result code of an error of SQLite's, or 0.
func sqliteCode(err error) int {
	if e, ok := errors.AsType[*sqlite.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}

// explain names the store in an error of its database, and says what to do.
func explain(db engine, err error) error {
	if err == nil {
		return nil
	}
	var advice string
	switch sqliteCode(err) {
	case sqlite3.SQLITE_FULL:
		advice = " is on a full disk; free some space"
	case sqlite3.SQLITE_IOERR:
		advice = " cannot be read or written; check that its disk is sound and not full"
	case sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM:
		advice = " is read-only or out of reach; check the permissions of the file, its -wal and -shm files, and its folder, and restart spine"
	case sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB:
		advice = " is corrupt or is no SQLite file; move it aside with its -wal file, and spine starts a new one when it next runs"
	case sqlite3.SQLITE_BUSY:
		advice = " is locked by another program; end that program's transaction"
	}
	return fmt.Errorf("the store %s%s: %w", db.name(), advice, err)
}
