package store

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"spine/store/event"
)

func BenchmarkOpen(b *testing.B) {
	cfg := newConfig(b)
	write(b, cfg, sampleCall(1))
	for b.Loop() {
		s, err := Open(cfg)
		must(b, err)
		b.StopTimer()
		must(b, s.Close())
		b.StartTimer()
	}
}

// BenchmarkClose closes with the log near its largest.
func BenchmarkClose(b *testing.B) {
	cfg := newConfig(b)
	for range b.N {
		b.StopTimer()
		s := open(b, cfg)
		for i := range 14_000 {
			s.Append(sampleCall(i))
		}
		must(b, s.Flush())
		s.Append(sampleCall(0))
		b.StartTimer()
		must(b, s.Close())
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, tools := range []int{1, 50, 3000} {
		b.Run(fmt.Sprint(tools, " tools"), func(b *testing.B) {
			s, events := open(b, newConfig(b)), sampleCalls("3f9a1c07e2b4", tools, time.Now())
			for i := range events {
				events[i].Tool = fmt.Sprint("tool_", i)
			}
			for i := range b.N {
				s.Append(events[i%tools])
			}
			must(b, s.Flush())
		})
	}
}

// BenchmarkCommit is a call that writes: one row committed, and one appended.
func BenchmarkCommit(b *testing.B) {
	for _, callers := range []int{1, 16} {
		b.Run(fmt.Sprint(callers, " callers"), func(b *testing.B) {
			s, response := open(b, newConfig(b)), sampleCall(1)
			forwarded := response
			forwarded.Outcome, forwarded.Result, response.Type = event.OutcomeForwarded, "", event.ToolResponse
			var all sync.WaitGroup
			for range callers {
				all.Go(func() {
					for range b.N / callers {
						if err := s.Commit(forwarded); err != nil {
							b.Error(err)
						}
						s.Append(response)
					}
				})
			}
			all.Wait()
		})
	}
}

// BenchmarkMillionRows reads a month of 60 tools and three users.
func BenchmarkMillionRows(b *testing.B) {
	cfg := newConfig(b)
	write(b, cfg, varied(1_000_000, 30*24*time.Hour)...)
	s, ctx := open(b, cfg), b.Context()
	must(b, s.Index(ctx))
	page := func(f Filter) func() error {
		return func() error { _, err := s.Events(ctx, f, 0, 100); return err }
	}
	summary := func(back time.Duration) func() error {
		return func() error { _, err := s.Summary(ctx, time.Now().Add(-back)); return err }
	}
	for _, query := range []struct {
		name string
		run  func() error
	}{
		{"newest", page(Filter{Calls: true})},
		{"security", page(Filter{Security: true})},
		{"rare tool", page(filterOf("tool:fetch"))},
		{"common tool", page(filterOf("tool:query1 status:error"))},
		{"first session", page(filterOf("session:00000000"))},
		{"absent word", page(filterOf("nowhere"))},
		{"rare word", page(filterOf("3f9a1c07-77777"))},
		{"absent project", page(filterOf("project:none"))},
		{"absent effect", page(filterOf("effect:write"))},
		{"negation of all", page(filterOf("-client:claude"))},
		{"negated word in all", page(filterOf("-claude"))},
		{"tally", func() error { _, err := s.Tally(ctx); return err }},
		{"sessions", func() error { _, err := s.Sessions(ctx, 100); return err }},
		{"summary of a day", summary(24 * time.Hour)},
		{"summary of all", summary(1000 * time.Hour)},
		{"days", func() error { _, err := s.ProjectDays(ctx, "", 30); return err }},
		{"most used", func() error { _, err := s.MostUsed(ctx, time.Now().AddDate(0, 0, -7)); return err }},
		{"verify", func() error { _, err := s.Verify(ctx); return err }},
	} {
		b.Run(query.name, func(b *testing.B) {
			for b.Loop() {
				must(b, query.run())
			}
		})
	}
}

// BenchmarkContention has four proxies write without pause, and gives the worst
// wait of a commit and the size of the log.
func BenchmarkContention(b *testing.B) {
	cfg := newConfig(b)
	var all sync.WaitGroup
	var worst [4]time.Duration
	for proxy := range worst {
		s := open(b, cfg)
		all.Go(func() {
			for i := range b.N / len(worst) {
				e := sampleCall(i)
				if i%4 > 0 {
					s.Append(e)
				} else if err := s.Commit(e); err != nil {
					b.Error(err)
				}
				worst[proxy] = max(worst[proxy], time.Since(e.Time))
			}
		})
	}
	all.Wait()
	log, err := os.Stat(cfg.Spine.AuditDB + "-wal")
	if err == nil {
		b.ReportMetric(float64(log.Size()>>20), "log-MiB")
	}
	b.ReportMetric(float64(slices.Max(worst[:]).Milliseconds()), "worst-ms")
}
