package stateguard

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// keepFor is how long a read is remembered after its session has ended.
const keepFor = 30 * 24 * time.Hour

// Store is the machine's key-value table.
type Store interface {
	Put(bucket, key string, value []byte) error
	Delete(bucket, key string) error
	All(bucket string) (map[string][]byte, error)
}

// journal keeps what each client has read for the proxies that start later.
// It saves in the background.
type journal struct {
	store   Store
	started time.Time
	saving  sync.WaitGroup

	mu      sync.Mutex
	unsaved map[entry][]byte // nil deletes
	busy    bool
	closed  bool
}

type entry struct{ bucket, path string }

// A value is the time of the read, and then the sum.
const timeSize = 8

func newJournal(store Store) *journal {
	return &journal{store: store, started: time.Now(), unsaved: map[entry][]byte{}}
}

func bucketOf(session *call.Session) string { return "read:" + session.User + ":" + session.Client }

func encodeTime(t time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(t.UnixNano())) }

// note remembers a sum, or forgets the file if the sum is zero.
func (j *journal) note(session *call.Session, path string, sum localfs.Sum) {
	var value []byte
	if sum != (localfs.Sum{}) {
		value = append(encodeTime(time.Now()), sum[:]...)
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unsaved[entry{bucketOf(session), path}] = value
	if !j.busy && !j.closed {
		j.busy = true
		j.saving.Go(j.save)
	}
}

func (j *journal) save() {
	for {
		j.mu.Lock()
		batch := j.unsaved
		j.unsaved, j.busy = map[entry][]byte{}, len(batch) > 0
		j.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		var failure error
		for e, value := range batch {
			if value == nil {
				failure = cmp.Or(failure, j.store.Delete(e.bucket, e.path))
			} else {
				failure = cmp.Or(failure, j.store.Put(e.bucket, e.path, value))
			}
		}
		if failure != nil {
			slog.Warn("the files that were read will not be remembered after a restart", "error", failure)
		}
	}
}

// load returns what a session's client read before this proxy started; later
// reads are those of other sessions. It forgets the old, and all but the latest limit.
func (j *journal) load(session *call.Session, limit int) map[string]localfs.Sum {
	values, err := j.store.All(bucketOf(session))
	if err != nil {
		slog.Warn("the files that were read before the restart are not known", "error", err)
	}
	newestFirst := slices.SortedFunc(maps.Keys(values), func(a, b string) int { return bytes.Compare(values[b], values[a]) })
	oldest, started := encodeTime(time.Now().Add(-keepFor)), encodeTime(j.started)
	sums := map[string]localfs.Sum{}
	for i, path := range newestFirst {
		switch value := values[path]; {
		case i >= limit || len(value) != timeSize+len(localfs.Sum{}) || bytes.Compare(value, oldest) < 0:
			j.note(session, path, localfs.Sum{})
		case bytes.Compare(value, started) < 0:
			sums[path] = localfs.Sum(value[timeSize:])
		}
	}
	return sums
}

func (j *journal) close() {
	j.mu.Lock()
	j.closed = true
	j.mu.Unlock()
	j.saving.Wait()
}
