package call

import (
	"context"
	"maps"
	"testing"
	"testing/synctest"
	"time"
)

func TestEachStageIsChargedOnlyItsOwnTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := func(name string, there, back time.Duration) Stage {
			return NewStage(name, func(ctx context.Context, c *Call, next Handler) *Result {
				time.Sleep(there)
				defer time.Sleep(back)
				return next(ctx, c)
			})
		}
		c := &Call{Started: time.Now()}
		Chain(func(context.Context, *Call) *Result {
			time.Sleep(100)
			return nil
		}, slow("outer", 1, 2), slow("inner", 10, 20))(t.Context(), c)
		if got, want := maps.Collect(c.Times.All("end")), map[string]time.Duration{"outer": 3, "inner": 30, "end": 100}; !maps.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

// BenchmarkChain is what timing 30 stages adds to a call.
func BenchmarkChain(b *testing.B) {
	stages := make([]Stage, 30)
	for i := range stages {
		stages[i] = NewStage("", func(ctx context.Context, c *Call, next Handler) *Result { return next(ctx, c) })
	}
	chain, c := Chain(func(context.Context, *Call) *Result { return nil }, stages...), &Call{Started: time.Now()}
	for b.Loop() {
		chain(b.Context(), c)
	}
}
