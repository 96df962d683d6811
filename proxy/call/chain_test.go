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
		c := &Call{Times: &Times{}}
		Chain(func(context.Context, *Call) *Result {
			time.Sleep(100 * time.Nanosecond)
			return nil
		}, slow("outer", 1, 2), slow("inner", 10, 20))(t.Context(), c)
		if got, want := maps.Collect(c.Times.All("end")), map[string]time.Duration{"outer": 3, "inner": 30, "end": 100}; !maps.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}

// BenchmarkChain is what a chain of 30 stages that do nothing costs a call, without and with their times.
func BenchmarkChain(b *testing.B) {
	stages := make([]Stage, 30)
	for i := range stages {
		stages[i] = NewStage("", func(ctx context.Context, c *Call, next Handler) *Result { return next(ctx, c) })
	}
	chain := Chain(func(context.Context, *Call) *Result { return nil }, stages...)
	for name, c := range map[string]*Call{"plain": {}, "timed": {Times: &Times{}}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				chain(b.Context(), c)
			}
		})
	}
}
