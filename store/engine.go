package store

import (
	"context"
	"database/sql"
)

// engine is a database that can hold the trail. Statements mark their
// parameters with a question mark, and repeat the Nth with ?N.
type engine interface {
	// name tells people which database this is, and holds no password.
	name() string
	// like is the operator that matches a pattern in any letter case.
	like() string
	// isReference is SQL for whether the arguments of a row refer to another row.
	isReference() string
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
