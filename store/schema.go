package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
)

// migrations lead from each version of the schema to the next, on both
// engines. A released one is never edited. docs/audit.md describes the tables.
var migrations = [...]string{`
CREATE TABLE trail (
	version BIGINT NOT NULL, id TEXT NOT NULL,
	key_check TEXT NOT NULL DEFAULT '', writers BIGINT NOT NULL DEFAULT 0, seal TEXT NOT NULL DEFAULT ''
);
CREATE TABLE writers (
	writer {serial}, host TEXT NOT NULL, running BIGINT NOT NULL DEFAULT 1,
	seq BIGINT NOT NULL DEFAULT 0, mac TEXT NOT NULL DEFAULT '', seal TEXT NOT NULL,
	pruned_seq BIGINT NOT NULL DEFAULT 0, pruned_mac TEXT NOT NULL DEFAULT '', pruned_seal TEXT NOT NULL DEFAULT ''
);
CREATE TABLE events (
	id {serial},
	time TEXT NOT NULL, event_type TEXT NOT NULL, session_id TEXT NOT NULL,
	server_name TEXT NOT NULL, tool_name TEXT NOT NULL, outcome TEXT NOT NULL, severity TEXT NOT NULL,
	user_name TEXT NOT NULL, client TEXT NOT NULL, client_version TEXT NOT NULL,
	call_id TEXT NOT NULL, effect TEXT NOT NULL, guard TEXT NOT NULL, message TEXT NOT NULL,
	arguments TEXT NOT NULL, result TEXT NOT NULL, notes TEXT NOT NULL,
	duration_us BIGINT NOT NULL, tokens BIGINT NOT NULL, tokens_saved BIGINT NOT NULL,
	writer BIGINT NOT NULL, seq BIGINT NOT NULL, mac TEXT NOT NULL
);
CREATE TABLE blocks (
	field TEXT NOT NULL, value TEXT NOT NULL, block BIGINT NOT NULL, writer BIGINT NOT NULL,
	PRIMARY KEY (field, value, block, writer)
){clustered};
CREATE TABLE totals (
	span BIGINT NOT NULL, kind TEXT NOT NULL, start BIGINT NOT NULL, name TEXT NOT NULL, detail TEXT NOT NULL, writer BIGINT NOT NULL,
	n BIGINT NOT NULL, errors BIGINT NOT NULL, refused BIGINT NOT NULL, cached BIGINT NOT NULL,
	tokens BIGINT NOT NULL, tokens_saved BIGINT NOT NULL,
	timed BIGINT NOT NULL, sum_us BIGINT NOT NULL, min_us BIGINT, max_us BIGINT NOT NULL,
	PRIMARY KEY (span, kind, start, name, detail, writer)
){clustered};
CREATE TABLE sessions (
	session_id TEXT PRIMARY KEY, client TEXT NOT NULL, client_version TEXT NOT NULL, user_name TEXT NOT NULL,
	started TEXT NOT NULL, last_seen TEXT NOT NULL, ended BIGINT NOT NULL,
	n BIGINT NOT NULL, calls BIGINT NOT NULL, errors BIGINT NOT NULL, security BIGINT NOT NULL, tokens BIGINT NOT NULL
){clustered};
CREATE INDEX sessions_by_start ON sessions (started);
CREATE TABLE budget (
	day TEXT NOT NULL, process TEXT NOT NULL, server_name TEXT NOT NULL, user_name TEXT NOT NULL, tokens BIGINT NOT NULL,
	PRIMARY KEY (day, process, server_name, user_name)
){clustered};
{own tables}`,
	// It only adds tables, so a proxy of schema 1 that still runs goes on writing.
	`
CREATE TABLE projects (
	session_id TEXT NOT NULL, writer BIGINT NOT NULL, id BIGINT NOT NULL, project TEXT NOT NULL,
	PRIMARY KEY (session_id, writer, id)
){clustered};
CREATE TABLE text_index (block {integer} PRIMARY KEY, bloom {bytes} NOT NULL);
CREATE TABLE tally (last_id BIGINT NOT NULL, counts TEXT NOT NULL);
INSERT INTO tally VALUES (0, '[]')`,
}

// dialect is all that a migration needs to know of an engine.
type dialect struct {
	words    *strings.Replacer
	lock     string // makes a transaction the only one that migrates
	hasTrail string // counts the tables named trail
}

// migrate brings db to the newest schema. Processes may race to it.
func migrate(ctx context.Context, db *sql.DB, d dialect) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it only matters after another error
	if _, err := tx.ExecContext(ctx, d.lock); err != nil {
		return err
	}
	var tables, version int
	if err := tx.QueryRowContext(ctx, d.hasTrail).Scan(&tables); err != nil {
		return err
	}
	if tables > 0 {
		if err := tx.QueryRowContext(ctx, "SELECT version FROM trail").Scan(&version); err != nil {
			return fmt.Errorf("its table trail is damaged: %w", err)
		}
	}
	if version > len(migrations) || tables > 0 && version < 1 {
		return fmt.Errorf("it has schema version %d, and this spine knows 1 to %d; upgrade spine", version, len(migrations))
	}
	if version == len(migrations) { // another process was first
		return nil
	}
	steps := d.words.Replace(strings.Join(migrations[version:], ";"))
	if tables == 0 {
		steps += fmt.Sprintf("; INSERT INTO trail (version, id) VALUES (0, '%s')", rand.Text())
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("%s; UPDATE trail SET version = %d", steps, len(migrations))); err != nil {
		return err
	}
	return tx.Commit()
}

// current reports whether db has the newest schema.
func current(ctx context.Context, db *sql.DB) bool {
	var version int
	return db.QueryRowContext(ctx, "SELECT version FROM trail").Scan(&version) == nil && version == len(migrations)
}
