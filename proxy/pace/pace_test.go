package pace

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"testing/synctest"
	"time"

	"spine/testdata/wait"
)

func TestThreadsFollowTheLoad(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	synctest.Test(t, func(t *testing.T) {
		threads := NewThreads()
		want := func(count int, when string) {
			t.Helper()
			if got := runtime.GOMAXPROCS(0); got != count {
				t.Fatalf("%s: %d threads, want %d", when, got, count)
			}
		}
		smallCall := func() {
			threads.Begin(64)
			threads.Answered(64)
			threads.End()
		}
		for name, rush := range map[string]func(){
			"two calls":       func() { threads.Begin(64); smallCall() },
			"large arguments": func() { threads.Begin(largeMessage) },
			"a large result":  func() { threads.Begin(64); threads.Answered(largeMessage) },
		} {
			time.Sleep(2 * busyFor) // in the bubble's own time
			smallCall()
			want(1, "before "+name)
			rush()
			want(3, "during "+name)
			threads.End()
			smallCall()
			want(3, "just after "+name)
		}
	})
}

var kept []byte

func TestMemoryIsReleasedAfterEachBurst(t *testing.T) {
	forced := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/cycles/forced:gc-cycles"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	go ReleaseMemory(t.Context())
	for range 2 {
		before := forced()
		for range 64 {
			kept = make([]byte, 1<<20)
		}
		wait.Until(t, "the memory to be released", func() bool { return forced() > before })
	}
}
