package proxy

import (
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"
)

const (
	// Go collects a heap this small every few hundred calls. While calls flow,
	// about this much garbage may gather instead.
	headroom = 16 << 20
	// After a pause of quietTime, garbage above worthFreeing goes back to the system.
	quietTime    = 300 * time.Millisecond
	worthFreeing = 1 << 20
)

// tidier trades memory for speed while there is work, and gives it back afterwards.
type tidier struct {
	work    atomic.Int64
	awake   atomic.Bool
	freedAt uint64 // how much had been allocated by then
}

// note counts one piece of work.
func (t *tidier) note() {
	t.work.Add(1)
	if !t.awake.Load() && !t.awake.Swap(true) {
		time.AfterFunc(quietTime/10, t.follow)
	}
}

func (t *tidier) follow() {
	defer t.awake.Store(false)
	for seen := int64(0); seen != t.work.Load(); time.Sleep(quietTime) {
		seen = t.work.Load()
		const leastGoal = 4 << 20 // which Go scales by the same percentage
		debug.SetGCPercent(int(max(100, 100*headroom/max(leastGoal, heapBytes("live")))))
	}
	if allocated := heapBytes("allocs"); allocated > t.freedAt+worthFreeing {
		t.freedAt = allocated
		debug.FreeOSMemory()
	}
}

func heapBytes(metric string) uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/" + metric + ":bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
