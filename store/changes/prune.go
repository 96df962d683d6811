package changes

import (
	"math"
	"os"
	"time"
)

// pruneBatch is the most changes that one transaction removes, so that no call waits long.
const pruneBatch = 256

// Prune removes the oldest changes while they are older than keep_days, or the
// store is larger than max_bytes. The newest stays whatever its size.
func (s *Store) Prune() error {
	for more := !s.isEmpty() || s.queue.waiting(); more; {
		if err := s.transact(func(t *transaction) { more = s.pruneSome(t) }); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) pruneSome(t *transaction) (more bool) {
	settings := s.settings.Load()
	expired := time.Now().UnixMicro() - int64(min(settings.KeepDays, 36_500)*float64(24*time.Hour/time.Microsecond))
	var total, when int64
	var newest, oldest ID
	t.each("SELECT bytes, (SELECT coalesce(max(id), 0) FROM changes) FROM total", nil, []any{&total, &newest}, func() {})
	for range pruneBatch {
		oldest, when = 0, math.MaxInt64
		t.each("SELECT id, time FROM changes ORDER BY id LIMIT 1", nil, []any{&oldest, &when}, func() {})
		if oldest == 0 {
			t.removeBlobs(math.MaxInt64)
			return false
		}
		t.removeBlobs(oldest - 1)
		tooLarge := total+t.growth > settings.MaxBytes && oldest != newest
		if when >= expired && !tooLarge {
			return false
		}
		t.remove(oldest)
	}
	return t.err == nil
}

// removeBlobs deletes those that no change after last needs.
func (t *transaction) removeBlobs(last ID) {
	var name string
	var size int64
	t.each("DELETE FROM blobs WHERE used <= ? RETURNING name, size", []any{last}, []any{&name, &size}, func() {
		_ = os.Remove(t.blobs.path(name)) // if the transaction fails, keep finds that it has gone
		t.growth -= size
	})
}
