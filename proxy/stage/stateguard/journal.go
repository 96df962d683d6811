package stateguard

import (
	"bytes"
	"encoding/binary"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"spine/proxy/call"
	"spine/proxy/localfs"
)

// keepFor is how long a read is remembered after its session has ended.
const keepFor = 30 * 24 * time.Hour

// Store is the machine's key-value table.
type Store interface {
	PutAll(bucket string, values map[string][]byte) error // a nil value deletes
	All(bucket string) (map[string][]byte, error)
}

// journal keeps what each client has read for the proxies that start later.
// It saves in the background.
type journal struct {
	store   Store
	started time.Time
	saving  sync.WaitGroup

	mu      sync.Mutex
	unsaved map[string]map[string][]byte // by bucket, then key
	busy    bool
	closed  bool
}

// A key is a path, keySeparator and the session, so that one session's work does
// not hide what another last saw. A value is the time, and then the sum.
const (
	keySeparator = "\x00"
	timeSize     = 8
)

func newJournal(store Store) *journal {
	return &journal{store: store, started: time.Now(), unsaved: map[string]map[string][]byte{}}
}

func bucketOf(session *call.Session) string { return "read:" + session.User + ":" + session.Client }

func encodeTime(t time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(t.UnixNano())) }

// note remembers a sum, or forgets the file if the sum is zero.
func (j *journal) note(session *call.Session, path string, sum localfs.Sum) {
	if session.Manual { // it makes one call, and no later one builds on that
		return
	}
	var value []byte
	if sum != (localfs.Sum{}) {
		value = append(encodeTime(time.Now()), sum[:]...)
	}
	j.put(bucketOf(session), path+keySeparator+session.ID, value)
}

func (j *journal) put(bucket, key string, value []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.unsaved[bucket] == nil {
		j.unsaved[bucket] = map[string][]byte{}
	}
	j.unsaved[bucket][key] = value
	if !j.busy && !j.closed {
		j.busy = true
		j.saving.Go(j.save)
	}
}

func (j *journal) save() {
	for {
		j.mu.Lock()
		batch := j.unsaved
		j.unsaved, j.busy = map[string]map[string][]byte{}, len(batch) > 0
		j.mu.Unlock()
		if len(batch) == 0 {
			return
		}
		for bucket, values := range batch {
			if err := j.store.PutAll(bucket, values); err != nil {
				slog.Warn("the files that were read will not be remembered after a restart", "error", err)
			}
		}
	}
}

// load returns what a session's client read before this proxy started; later
// reads are those of other sessions. Any of the earlier chats may go on, so a file
// that they saw differently is uncertain. It forgets the old, and all but the latest limit.
func (j *journal) load(session *call.Session, limit int) map[string]localfs.Sum {
	values, err := j.store.All(bucketOf(session))
	if err != nil {
		slog.Warn("the files that were read before the restart are not known", "error", err)
	}
	newestFirst := slices.SortedFunc(maps.Keys(values), func(a, b string) int { return bytes.Compare(values[b], values[a]) })
	oldest, started := encodeTime(time.Now().Add(-keepFor)), encodeTime(j.started)
	sums := map[string]localfs.Sum{}
	for _, key := range newestFirst {
		path, _, _ := strings.Cut(key, keySeparator)
		value := values[key]
		newer, seen := sums[path]
		switch {
		case len(value) != timeSize+len(localfs.Sum{}) || bytes.Compare(value, oldest) < 0 || !seen && len(sums) >= limit:
			j.put(bucketOf(session), key, nil)
		case bytes.Compare(value, started) >= 0:
		case !seen:
			sums[path] = localfs.Sum(value[timeSize:])
		case newer == uncertain || newer == localfs.Sum(value[timeSize:]): // it adds nothing
			j.put(bucketOf(session), key, nil)
		default:
			sums[path] = uncertain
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
