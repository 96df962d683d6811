package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"modernc.org/sqlite"
)

// writeConn is the connection that transactions use. It opens on first use.
// It is the driver's own: through database/sql, a small write takes a seventh longer.
type writeConn struct {
	conn     driver.Conn
	prepared map[string]driver.Stmt
	values   []driver.NamedValue
	ids      []int64
}

func (c *writeConn) disconnect() {
	for _, stmt := range c.prepared {
		stmt.Close()
	}
	if c.conn != nil {
		c.conn.Close()
	}
}

func (db *sqliteDB) commit(ctx context.Context, rows int, build func(ids []int64) script) error {
	return explain(db, db.transact(ctx, rows, func() error {
		if err := db.reserve(rows); err != nil {
			return err
		}
		for _, s := range build(db.ids) {
			if err := db.exec(s.sql, s.args...); err != nil {
				return err
			}
		}
		return nil
	}))
}

// transact runs work, which adds about so many rows, with the file locked.
func (db *sqliteDB) transact(ctx context.Context, rows int, work func() error) error {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return errClosed
	}
	if err := db.file.stillAt(db.path); err != nil {
		return err
	}
	if err := db.retryBusy(ctx, func() error { return db.exec("BEGIN IMMEDIATE") }); err != nil {
		return err
	}
	err := work()
	if err == nil {
		err = db.exec("COMMIT")
	}
	if err != nil {
		_ = db.exec("ROLLBACK") // some errors have rolled back already
		return err
	}
	db.log.committed(rows)
	return nil
}

// reserve fills db.ids with the next ids of the trail.
func (db *sqliteDB) reserve(rows int) error {
	db.ids = db.ids[:0]
	if rows == 0 {
		return nil
	}
	value, err := db.value("SELECT max(id) FROM events")
	last, _ := value.(int64)
	for i := range int64(rows) {
		db.ids = append(db.ids, last+1+i)
	}
	return err
}

// value runs a query of one column within a transaction. With no row it gives nil.
func (db *sqliteDB) value(query string, args ...any) (driver.Value, error) {
	stmt, err := db.prepare(query)
	if err != nil {
		return nil, err
	}
	rows, err := stmt.(driver.StmtQueryContext).QueryContext(context.Background(), db.bind(args))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var row [1]driver.Value
	if err := rows.Next(row[:]); !errors.Is(err, io.EOF) {
		return row[0], err
	}
	return nil, nil
}

func (db *sqliteDB) exec(query string, args ...any) error {
	stmt, err := db.prepare(query)
	if err == nil {
		_, err = stmt.(driver.StmtExecContext).ExecContext(context.Background(), db.bind(args))
	}
	return err
}

func (db *sqliteDB) bind(args []any) []driver.NamedValue {
	db.values = db.values[:0]
	for i, arg := range args {
		db.values = append(db.values, driver.NamedValue{Ordinal: i + 1, Value: arg})
	}
	return db.values
}

func (db *sqliteDB) prepare(query string) (stmt driver.Stmt, err error) {
	stmt = db.prepared[query]
	if stmt != nil {
		return stmt, nil
	}
	if db.conn == nil {
		options := "&_pragma=wal_autocheckpoint(0)&_pragma=journal_size_limit(67108864)&_pragma=temp_store(MEMORY)"
		db.conn, err = new(sqlite.Driver).Open(db.dsn(options))
		if err != nil {
			return nil, err
		}
		db.prepared = map[string]driver.Stmt{}
	}
	stmt, err = db.conn.Prepare(query)
	if err == nil {
		db.prepared[query] = stmt
	}
	return stmt, err
}
