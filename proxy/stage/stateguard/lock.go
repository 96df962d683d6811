package stateguard

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"spine/proxy/localfs"
)

const (
	// lockFiles bounds the files that stand for all paths. Two paths that share one only take turns.
	lockFiles = 4096
	// A call that names more paths than maxLocks could run out of descriptors, and locks only so many.
	maxLocks  = 64
	lockWait  = 10 * time.Second
	lockRetry = time.Millisecond
)

// lockPaths keeps every other session on this machine from writing paths until
// unlock. It fails only if one of them goes on writing for too long.
func lockPaths(ctx context.Context, dir string, paths []string) (unlock func(), err error) {
	var numbers []uint32
	for _, path := range paths[:min(len(paths), maxLocks)] {
		numbers = append(numbers, crc32.ChecksumIEEE([]byte(localfs.Fold(path)))%lockFiles)
	}
	slices.Sort(numbers) // so that two calls never wait for each other
	var held []*flock.Flock
	unlock = func() {
		for _, lock := range held {
			_ = lock.Close()
		}
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	_ = os.MkdirAll(dir, 0o700) // the lock says what is wrong
	for _, number := range slices.Compact(numbers) {
		lock := flock.New(filepath.Join(dir, fmt.Sprint(number)))
		held = append(held, lock)
		_, err := lock.TryLockContext(ctx, lockRetry)
		if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
			unlock()
			return nil, err
		}
		if err != nil {
			slog.Warn("writes of other proxies at the same moment are not kept apart", "error", err)
		}
	}
	return unlock, nil
}
