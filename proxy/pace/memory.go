package pace

import (
	"context"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// restTime without a collection means that a burst of work is over.
	restTime = 700 * time.Millisecond
	// worthReleasing is the least garbage that pays for a collection.
	worthReleasing = 1 << 20
)

// ReleaseMemory gives the garbage of the start, and of each later burst of
// work, back to the system, until ctx ends. Go would keep it for minutes.
func ReleaseMemory(ctx context.Context) {
	collected := make(chan struct{}, 1)
	notifyCollection(collected)
	rest := time.NewTimer(restTime)
	var released uint64
	for {
		select {
		case <-ctx.Done():
			return
		case <-collected:
			notifyCollection(collected)
			rest.Reset(restTime)
		case <-rest.C:
			if allocated()-released >= worthReleasing {
				debug.FreeOSMemory()
				released = allocated()
			}
		}
	}
}

// notifyCollection sends once, after the next collection.
func notifyCollection(collected chan<- struct{}) {
	garbage := new(*int) // with a pointer, it shares its memory with nothing else
	runtime.AddCleanup(garbage, func(to chan<- struct{}) { to <- struct{}{} }, collected)
}

// allocated counts every byte that the heap has ever given out.
func allocated() uint64 {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
