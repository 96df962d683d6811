package store

import (
	"strconv"
	"strings"
)

const rowsAtOnce = 32

// columnSet has a bit for each text column.
type columnSet uint32

// sharedColumns are groups of columns that the rows of a burst often have in common.
// A group is shared whole or not at all, so the statement has only eight forms.
var sharedColumns = [...]columnSet{
	1<<colSession | 1<<colUser | 1<<colClient | 1<<colClientVersion,
	1<<colType | 1<<colServer | 1<<colTool | 1<<colEffect | 1<<colOutcome,
	1<<colSeverity | 1<<colGuard | 1<<colMessage | 1<<colNotes,
}

// inserter turns records into few statements with few parameters, since
// binding a text costs about as much as storing it.
type inserter struct {
	waiting    []record
	args       []any // of all statements since reset
	statements map[form]string
}

// form is a statement for so many rows, which take the shared columns from the first.
type form struct {
	rows   int
	shared columnSet
}

func (in *inserter) add(s *script, r *record) {
	in.waiting = append(in.waiting, *r)
	if len(in.waiting) == rowsAtOnce {
		in.insert(s, in.waiting)
		in.waiting = in.waiting[:0]
	}
}

// flush adds the rows that are too few for a full statement.
func (in *inserter) flush(s *script) {
	for i := range in.waiting {
		in.insert(s, in.waiting[i:i+1])
	}
	in.waiting = in.waiting[:0]
}

// reset lets go of the texts, once the script has run.
func (in *inserter) reset() {
	clear(in.args)
	in.args = in.args[:0]
}

func (in *inserter) insert(s *script, rows []record) {
	f, start := formOf(rows), len(in.args)
	for i := range rows {
		r := &rows[i]
		in.args = append(in.args, r.id)
		for column, text := range r.text[:textColumns] {
			if f.binds(i, column) {
				in.args = append(in.args, text)
			}
		}
		in.args = append(in.args, r.micros, r.tokens, r.saved, r.writer, r.seq, r.mac)
	}
	if in.statements[f] == "" {
		if in.statements == nil {
			in.statements = map[form]string{}
		}
		in.statements[f] = f.sql()
	}
	s.add(in.statements[f], in.args[start:]...)
}

func formOf(rows []record) form {
	var differing columnSet
	for i := 1; i < len(rows); i++ {
		for column, text := range rows[i].text[:textColumns] {
			if differing&(1<<column) == 0 && text != rows[0].text[column] {
				differing |= 1 << column
			}
		}
	}
	f := form{rows: len(rows)}
	for _, group := range sharedColumns {
		if group&differing == 0 {
			f.shared |= group
		}
	}
	return f
}

func (f form) binds(row, column int) bool { return row == 0 || f.shared&(1<<column) == 0 }

func (f form) sql() string {
	rows := make([]string, f.rows)
	for row := range rows {
		rows[row] = "(?"
		for column := range textColumns {
			rows[row] += ",?"
			if !f.binds(row, column) {
				rows[row] += strconv.Itoa(column + 2) // as bound for the first row, after its id
			}
		}
		rows[row] += ",?,?,?,?,?,?)"
	}
	return "INSERT INTO events VALUES " + strings.Join(rows, ",")
}
