package proxy

import (
	"strconv"
	"testing"

	"pgregory.net/rapid"

	"spine/proxy/call"
	"spine/proxy/stage/audit"
)

func TestRecentCallsStayWithinTheirBounds(t *testing.T) {
	text := make([]byte, maxRecentBytes+1)
	rapid.Check(t, func(t *rapid.T) {
		var r recentCalls
		sizes := rapid.SliceOfN(rapid.SampledFrom([]int{0, 3000, 50_000, 1 << 20, maxRecentBytes, maxRecentBytes + 1}), 1, 20).Draw(t, "sizes")
		for i := range 3 * maxRecentCalls {
			size, id := sizes[i%len(sizes)], strconv.Itoa(i)
			r.keep(&call.Call{ID: id, Kind: call.KindTool, Times: &call.Times{}}, text[:size])
			if kept := r.ring[i%maxRecentCalls]; kept.id != id || (len(kept.args) > 0) != (size > audit.StoredArguments && size <= maxRecentBytes) {
				t.Fatalf("of %d bytes, call %s has %d", size, kept.id, len(kept.args))
			}
		}
		total := 0
		for _, kept := range r.ring {
			total += len(kept.args)
		}
		if total != r.bytes || total > maxRecentBytes || len(r.ring) > maxRecentCalls {
			t.Fatalf("%d calls have %d bytes, counted as %d", len(r.ring), total, r.bytes)
		}
	})
}
