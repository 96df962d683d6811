package changes

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"strings"

	_ "modernc.org/sqlite" // the driver
)

// transaction is the right to write, which one process has at a time. It covers
// the blobs too. After its first error it does nothing.
type transaction struct {
	*database
	err     error
	growth  int64    // in bytes
	written []string // blobs, which go if it fails
}

// transact runs change, after the changes that are queued.
func (s *Store) transact(change func(*transaction)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	db, err := s.connect()
	if err != nil {
		return err
	}
	t := &transaction{database: db}
	t.exec("BEGIN IMMEDIATE")
	if t.err != nil {
		return t.err
	}
	queued := s.queue.take()
	for _, c := range queued {
		t.insert(c, nil)
	}
	change(t)
	if t.growth != 0 {
		t.exec("UPDATE total SET bytes = bytes + ?", t.growth)
	}
	t.exec("COMMIT")
	if t.err != nil {
		for _, name := range t.written {
			_ = os.Remove(db.blobs.path(name))
		}
		_, _ = db.writer.ExecContext(context.Background(), "ROLLBACK") // SQLite may have done so
		s.queue.putBack(queued)
	}
	return t.err
}

func (t *transaction) prepare(query string) *sql.Stmt {
	if t.err == nil && t.statements[query] == nil {
		statement, err := t.writer.PrepareContext(context.Background(), query) //nolint:sqlclosecheck // with the database
		if err != nil {
			t.err = err
			return nil
		}
		t.statements[query] = statement
	}
	return t.statements[query]
}

// exec returns how many rows the statement changed, and the id of the last one added.
func (t *transaction) exec(query string, args ...any) (rows int64, id ID) {
	statement := t.prepare(query)
	if t.err != nil {
		return 0, 0
	}
	result, err := statement.Exec(args...)
	if err != nil {
		t.err = err
		return 0, 0
	}
	rows, _ = result.RowsAffected() // SQLite always knows both
	last, _ := result.LastInsertId()
	return rows, ID(last)
}

// each scans every row of a query into fields, and then calls use.
func (t *transaction) each(query string, args, fields []any, use func()) {
	statement := t.prepare(query)
	if t.err != nil {
		return
	}
	rows, err := statement.Query(args...)
	if err != nil {
		t.err = err
		return
	}
	defer rows.Close()
	for t.err == nil && rows.Next() {
		t.err = rows.Scan(fields...)
		use()
	}
	t.err = errors.Join(t.err, rows.Err())
}

func encode(value any) []byte {
	text, _ := json.Marshal(value) // the values are of this package's own types
	return text
}

// columns returns what the table changes holds of c.
func columns(c *Change) (search string, summary []byte) {
	texts := []string{c.Project, c.Session, c.Client, c.User, c.Call, c.Server, c.Tool, c.Effect, string(c.Status), c.Arguments}
	return strings.ToLower(strings.Join(append(texts, c.Paths...), "\n")), encode(c)
}

// insert gives c its id. pending is nil, or the key of an unfinished change.
func (t *transaction) insert(c *Change, pending any) {
	search, summary := columns(c)
	_, c.ID = t.exec("INSERT INTO changes (time, search, pending, summary) VALUES (?, ?, ?, ?)", c.Time.UnixMicro(), search, pending, summary)
	t.growth += int64(len(search) + len(summary))
}

const rowSize = "octet_length(search) + length(summary)"

// update replaces the row of c. pending is as for insert. It reports false if the row has gone.
func (t *transaction) update(c *Change, pending any) (found bool) {
	var old int64
	search, summary := columns(c)
	t.each("SELECT "+rowSize+" FROM changes WHERE id = ?", []any{c.ID}, []any{&old}, func() {
		found = true
		t.growth += int64(len(search)+len(summary)) - old
	})
	t.exec("UPDATE changes SET search = ?, pending = ?, summary = ? WHERE id = ?", search, pending, summary, c.ID)
	return found
}

func (t *transaction) isPending(id ID) (pending bool) {
	t.each("SELECT pending IS NOT NULL FROM changes WHERE id = ?", []any{id}, []any{&pending}, func() {})
	return pending
}

func (t *transaction) get(id ID) (c *Change) {
	var summary []byte
	t.each("SELECT summary FROM changes WHERE id = ?", []any{id}, []any{&summary}, func() {
		c, t.err = decodeChange(id, summary)
	})
	return c
}

func decodeChange(id ID, summary []byte) (*Change, error) {
	c := &Change{}
	err := json.Unmarshal(summary, c)
	c.ID = id
	if c.Paths == nil {
		c.Paths = []string{}
	}
	return c, err
}

// manifest is the files of a change. Until it has finished they have no After.
type manifest struct {
	Entries []entry `json:"entries"`
	// These two are kept until it has finished.
	Targets  []target          `json:"targets,omitempty"`
	Problems map[string]string `json:"problems,omitempty"`
}

func (t *transaction) putManifest(id ID, m manifest) {
	text := encode(m)
	t.exec("INSERT INTO manifests VALUES (?, ?)", id, text)
	t.growth += int64(len(text))
}

// remove deletes a change. Its blobs go when those before it have gone.
func (t *transaction) remove(id ID) {
	t.removeManifest(id)
	t.deleteCounting("DELETE FROM changes WHERE id = ? RETURNING "+rowSize, id)
}

func (t *transaction) removeManifest(id ID) {
	t.deleteCounting("DELETE FROM manifests WHERE id = ? RETURNING length(manifest)", id)
}

func (t *transaction) deleteCounting(query string, args ...any) {
	var size int64
	t.each(query, args, []any{&size}, func() { t.growth -= size })
}

// keep stores the contents of a snapshot, for as long as a change lasts.
func (t *transaction) keep(id ID, contents map[string][]byte) {
	for name, content := range contents {
		known, _ := t.exec("UPDATE blobs SET used = max(used, ?) WHERE name = ?", id, name)
		if t.err != nil || known > 0 && t.blobs.has(name, len(content)) {
			continue
		}
		if known == 0 {
			t.exec("INSERT INTO blobs VALUES (?, ?, ?)", name, len(content), id)
			t.growth += int64(len(content))
		}
		t.written = append(t.written, name)
		t.err = errors.Join(t.err, t.blobs.write(name, content))
	}
}
