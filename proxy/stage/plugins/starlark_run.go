package plugins

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/metrics"
	"time"

	"go.starlark.net/starlark"

	"spine/proxy/wire"
)

const (
	baseSteps    = 10_000_000 // for one run of a hook
	stepsPerByte = 50         // more, for each byte of its arguments
	checkEvery   = 8          // steps between looks at the clock; about one turn of a loop that doubles a string
	maxCallDepth = 5 * wire.MaxDepth

	baseHeap    = 1 << 30 // of all of spine, since Starlark keeps no account of its own
	heapPerByte = 50      // more, for each byte of a hook's arguments
	weighEvery  = time.Millisecond
)

// starlarkRun is one execution, with its limits.
type starlarkRun struct {
	starlark.Thread
	ctx, life context.Context
	timeout   time.Duration
	started   time.Time
	weighed   time.Duration // after started
	maxSteps  uint64
	maxHeap   uint64
}

func (s *starlarkProgram) newRun(ctx context.Context, size int) *starlarkRun {
	r := &starlarkRun{
		ctx: ctx, life: s.life, timeout: s.timeout, started: time.Now(),
		maxSteps: baseSteps + stepsPerByte*uint64(size), maxHeap: s.maxHeap + heapPerByte*uint64(size),
	}
	r.Print, r.OnMaxSteps, r.Load = r.print, r.check, refuseLoad
	r.SetMaxExecutionSteps(checkEvery)
	return r
}

// check runs on the script's own goroutine, so the script stands still meanwhile.
func (r *starlarkRun) check(*starlark.Thread) {
	r.SetMaxExecutionSteps(r.Steps + checkEvery)
	switch elapsed := time.Since(r.started); {
	case r.Steps >= r.maxSteps:
		r.Cancel(fmt.Sprintf("it overran its limit of %d steps", r.maxSteps))
	case r.CallStackDepth() > maxCallDepth:
		r.Cancel(fmt.Sprintf("its calls nest deeper than %d", maxCallDepth))
	case elapsed > r.timeout:
		r.Cancel(overrun(r.timeout))
	case elapsed < r.weighed+weighEvery:
	case r.ctx.Err() != nil || r.life.Err() != nil:
		r.Cancel("spine no longer waits for it")
	case heapExceeds(r.maxHeap):
		r.Cancel(fmt.Sprintf("spine's memory passed %d MiB while it ran", r.maxHeap>>20))
	default:
		r.weighed = elapsed
	}
}

// heapExceeds does not count garbage.
func heapExceeds(limit uint64) bool {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	if heap[0].Value.Uint64() > limit {
		runtime.GC()
		metrics.Read(heap)
	}
	return heap[0].Value.Uint64() > limit
}

func (r *starlarkRun) print(_ *starlark.Thread, text string) {
	slog.Info("a plugin printed", "file", r.CallFrame(1).Pos.Filename(), "text", text)
}

func refuseLoad(*starlark.Thread, string) (starlark.StringDict, error) {
	return nil, errors.New("a plugin is one file, and json and re are there without loading")
}
