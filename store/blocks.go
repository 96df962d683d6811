package store

// The table blocks lists the values that occur in each run of blockSize ids,
// and a query reads only the runs that can match. With ordinary indexes in its
// place, a small write takes half as long again.
const blockSize = 1024

// indexedColumns are the first columns of events. Of time, the hour is listed.
// The project is listed too.
const (
	indexedColumns = colClient + 1
	hourLength     = len("2006-01-02T15")
)

func isIndexed(column int) bool { return column < indexedColumns || column == colProject }

const pruneBlocks = "DELETE FROM blocks WHERE block < (SELECT min(id) FROM events) / ?"

// term is one value of one column.
type term struct {
	column int
	value  string
}

// blockIndex knows the terms that have been listed for the current block. It
// also forgets them at each hour, since Prune may remove a session that idles so long.
type blockIndex struct {
	block  int64
	recent [allColumns]string
	listed map[term]bool

	newSession bool // add has listed one
}

// newTerms calls found for each term of r that is new to its block.
func (x *blockIndex) newTerms(r *record, found func(term)) {
	hour := r.text[colTime][:min(len(r.text[colTime]), hourLength)]
	if block := r.id / blockSize; x.listed == nil || block != x.block || hour != x.recent[colTime] {
		x.block, x.recent, x.listed = block, [allColumns]string{}, map[term]bool{}
	}
	for column, value := range &r.text {
		if column == colTime {
			value = hour
		}
		if !isIndexed(column) || value == "" || value == x.recent[column] {
			continue
		}
		x.recent[column] = value
		if t := (term{column, value}); !x.listed[t] {
			x.listed[t] = true
			found(t)
		}
	}
}

func (x *blockIndex) add(s *script, r *record) {
	x.newTerms(r, func(t term) {
		x.newSession = x.newSession || t.column == colSession
		s.add("INSERT INTO blocks VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING", columnNames[t.column], t.value, x.block, r.writer)
	})
}
