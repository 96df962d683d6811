package team

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"spine/app/internal/harness"
	"spine/testdata/pg"
	"spine/testdata/wait"
)

const limited = "[token_budget]\ndaily_limit = 1000000000000"

func replicas(b *testing.B, n int, url string) (all []*harness.Listener) {
	for range n {
		l := machine(b, url, limited).Listen()
		if _, err := call(l, "ada", "list_items", harness.Object{}); err != nil {
			b.Fatal(err)
		}
		all = append(all, l)
	}
	return all
}

// BenchmarkLatency gives the median of one caller on each engine. They take
// turns that are long enough to hold each one's work in the background.
func BenchmarkLatency(b *testing.B) {
	const turn = 500
	engines := slices.Concat(replicas(b, 1, ""), replicas(b, 1, pg.Start(b).Database(b)))
	for _, tool := range []string{"list_items", "create_item"} {
		b.Run(tool, func(b *testing.B) {
			var times [2][]time.Duration
			for b.Loop() {
				for i := range 2 * turn {
					start := time.Now()
					if _, err := call(engines[i/turn], "ada", tool, harness.Object{"n": i}); err != nil {
						b.Fatal(err)
					}
					times[i/turn] = append(times[i/turn], time.Since(start))
				}
			}
			median := func(i int) float64 { return float64(slices.Sorted(slices.Values(times[i]))[len(times[i])/2]) / 1000 }
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(0), "sqlite-µs")
			b.ReportMetric(median(1), "postgres-µs")
			b.ReportMetric(median(1)/median(0), "ratio")
		})
	}
}

// BenchmarkReplicas gives the calls a second of 16 callers, of which every
// fourth writes, and what a call leaves in the database. The time includes the
// last row's delivery.
func BenchmarkReplicas(b *testing.B) {
	const callers = 16
	server := pg.Start(b)
	for _, n := range []int{1, 2} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			url := server.Database(b)
			all, db, each := replicas(b, n, url), connect(b, url), b.N/callers+1
			b.ResetTimer()
			var load sync.WaitGroup
			for caller := range callers {
				load.Go(func() {
					for i := range each {
						tool := [...]string{"create_item", "list_items", "list_items", "list_items"}[i%4]
						if _, err := call(all[caller%n], "ada", tool, harness.Object{"n": i}); err != nil {
							b.Error(err)
							return
						}
					}
				})
			}
			load.Wait()
			wait.Until(b, "the rows", func() bool {
				var calls int
				_ = db.QueryRow("SELECT sum(calls) FROM sessions").Scan(&calls) // the table may not be there yet
				return calls == callers*each+n
			})
			b.StopTimer()
			b.ReportMetric(float64(callers*each)/b.Elapsed().Seconds(), "calls/s")
			b.ReportMetric(float64(number(b, db, "SELECT pg_total_relation_size('events')"))/float64(callers*each), "stored-B/call")
		})
	}
}

// BenchmarkBudgetAgreement gives the time from one replica's answer until
// another refuses a call for it.
func BenchmarkBudgetAgreement(b *testing.B) {
	server := pg.Start(b)
	var worst time.Duration
	for range b.N {
		url, limit := server.Database(b), "daily_limit = 100000"
		first, second := machine(b, url, limit).Listen(), machine(b, url, limit).Listen()
		_, _ = call(second, "bob", "list_items", harness.Object{})
		_, _ = call(first, "bob", "list_items", harness.Object{"numbers": make([]int, 100_000)})
		start := time.Now()
		wait.Until(b, "a refusal", func() bool {
			_, err := call(second, "bob", "list_items", harness.Object{})
			return err != nil
		})
		worst = max(worst, time.Since(start))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(worst.Milliseconds()), "worst-ms")
}
