package metrics

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"spine/store"
)

// durations is a histogram for each server. Unlike the library's, it can take
// over counts that were made earlier.
type durations struct {
	description *prometheus.Desc
	bounds      []time.Duration
	servers     sync.Map // of *histogram by label
}

type histogram struct {
	bounds  []time.Duration
	buckets []atomic.Int64 // the last is above all bounds
	micros  atomic.Int64
}

func newDurations() *durations {
	return &durations{
		description: prometheus.NewDesc("spine_call_duration_seconds", "Duration of the calls that went to a server.", []string{"server"}, nil),
		bounds:      store.DurationBounds(),
	}
}

func (d *durations) of(server string) *histogram {
	h, _ := d.servers.LoadOrStore(server, &histogram{bounds: d.bounds, buckets: make([]atomic.Int64, len(d.bounds)+1)})
	return h.(*histogram)
}

// add counts g's buckets, or if it has none its one duration.
func (h *histogram) add(g *store.TallyGroup) {
	h.micros.Add(g.Duration.Microseconds())
	if g.Buckets == nil {
		bucket, _ := slices.BinarySearch(h.bounds, g.Duration)
		h.buckets[bucket].Add(1)
	}
	for i := range min(len(g.Buckets), len(h.buckets)) {
		h.buckets[i].Add(g.Buckets[i])
	}
}

func (d *durations) Describe(out chan<- *prometheus.Desc) { out <- d.description }

func (d *durations) Collect(out chan<- prometheus.Metric) {
	for server, value := range d.servers.Range {
		h, count, cumulative := value.(*histogram), uint64(0), map[float64]uint64{}
		for i, bound := range d.bounds {
			count += uint64(h.buckets[i].Load())
			cumulative[bound.Seconds()] = count
		}
		count += uint64(h.buckets[len(d.bounds)].Load())
		out <- prometheus.MustNewConstHistogram(d.description, count, float64(h.micros.Load())/1e6, cumulative, server.(string))
	}
}
