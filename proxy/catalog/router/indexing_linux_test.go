package router

import (
	"syscall"
	"testing"
	"time"

	"spine/testdata/wait"
)

// BenchmarkFirstIndexing embeds the real catalogs into an empty store, and
// reports what the model's process took.
func BenchmarkFirstIndexing(b *testing.B) {
	var usage syscall.Rusage
	spent := func() time.Duration {
		_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage)
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	tools := realTools(b)
	for b.Loop() {
		g, before := newRig(b, tools, withModel(b)), spent()
		if err := g.index.Load().embed(); err != nil {
			b.Fatal(err)
		}
		g.Close()
		wait.Until(b, "the process to end", func() bool { return spent() > before+time.Second })
		b.ReportMetric(float64((spent()-before).Milliseconds())/float64(len(tools)), "cpu-ms/tool")
		b.ReportMetric(float64(usage.Maxrss>>10), "peak-MiB")
	}
}
