package changes

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"spine/store"
)

// Query selects changes. Free text is looked for in their paths too, and status: in their Status.
type Query struct {
	Filter store.Filter
	Before ID  // if set, only older ones
	Limit  int // 0 sets none
}

// List returns the changes that q selects, newest first.
func (s *Store) List(ctx context.Context, q Query) (found []*Change, err error) {
	found = []*Change{}
	if s.isEmpty() {
		return found, nil
	}
	db, err := s.database()
	if err != nil {
		return nil, err
	}
	where, args := conditions(q)
	rows, err := db.pool.QueryContext(ctx, "SELECT id, summary FROM changes WHERE "+where+" ORDER BY id DESC", args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for (q.Limit == 0 || len(found) < q.Limit) && rows.Next() {
		var id ID
		var summary sql.RawBytes
		if err := rows.Scan(&id, &summary); err != nil {
			return nil, err
		}
		c, err := decodeChange(id, summary)
		if err != nil {
			return nil, err
		}
		if c.Status != shelved && q.Filter.Match(new(c.row())) {
			found = append(found, c)
		}
	}
	return found, rows.Err()
}

// conditions returns SQL that holds for every change that q selects, and for few others.
func conditions(q Query) (where string, args []any) {
	f := &q.Filter
	where, args = "id < ?", []any{cmp.Or(q.Before, math.MaxInt64)}
	if !f.Since.IsZero() {
		where, args = where+" AND time >= ?", append(args, f.Since.UnixMicro())
	}
	if !f.Before.IsZero() {
		where, args = where+" AND time <= ?", append(args, f.Before.UnixMicro())
	}
	if f.Security || f.Calls || len(f.Types)+len(f.Guards)+len(f.Severities) > 0 { // no change has these
		where += " AND false"
	}
	anyCharacter := strings.NewReplacer("[", "?") // GLOB is faster than instr
	// One pattern of each list must match, and so its longest text must occur.
	lists := [][]string{f.Projects, f.Sessions, f.Clients, f.Users, f.Servers, f.Tools, f.Effects, f.Statuses}
	for _, patterns := range slices.AppendSeq(lists, slices.Chunk(f.Words, 1)) {
		var either []string
		for _, pattern := range patterns {
			longest := slices.MaxFunc(strings.Split(pattern, "*"), func(a, b string) int { return len(a) - len(b) })
			either, args = append(either, "search GLOB ?"), append(args, "*"+anyCharacter.Replace(strings.ToLower(longest))+"*")
		}
		if either != nil {
			where += " AND (" + strings.Join(either, " OR ") + ")"
		}
	}
	if f.Not != nil {
		for _, word := range f.Not.Words { // the first line is the project, in which no word is looked for
			where, args = where+" AND NOT instr(substr(search, instr(search, char(10))), ?)", append(args, strings.ToLower(word))
		}
	}
	return where, args
}

// ErrNotFound says that no change has an id.
var ErrNotFound = errors.New("there is no such change")

// Get returns one change.
func (s *Store) Get(ctx context.Context, id ID) (*Change, error) {
	c, _, err := s.load(ctx, id)
	return c, err
}

func (s *Store) load(ctx context.Context, id ID) (c *Change, m manifest, err error) {
	db, err := s.database()
	if err != nil {
		return nil, m, err
	}
	var summary, text []byte
	const query = `SELECT summary, coalesce(manifest, '{}') FROM changes LEFT JOIN manifests USING (id)
		WHERE id = ? AND CAST(summary AS TEXT) ->> 'status' != ?`
	err = db.pool.QueryRowContext(ctx, query, id, shelved).Scan(&summary, &text)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("%w as %s. 'spine changes' lists those that are kept", ErrNotFound, id)
	}
	if err != nil {
		return nil, m, err
	}
	c, err = decodeChange(id, summary)
	return c, m, errors.Join(err, json.Unmarshal(text, &m))
}
