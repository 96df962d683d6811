package call

import (
	"context"
	"iter"
	"slices"
	"time"
)

// Chain puts stages in front of last, outermost first. It times the stages only
// for a call that has Times, so other calls pay nothing for the clock.
func Chain(last Handler, stages ...Stage) Handler {
	plain, clocked := last, timed(len(stages), last)
	for i, stage := range slices.Backward(stages) {
		plain, clocked = link(stage, plain), timed(i, link(stage, clocked))
	}
	return func(ctx context.Context, c *Call) *Result {
		if c.Times == nil {
			return plain(ctx, c)
		}
		*c.Times = Times{stages: stages, spent: make([]time.Duration, len(stages)+1), mark: time.Now()}
		return clocked(ctx, c)
	}
}

func link(stage Stage, next Handler) Handler {
	return func(ctx context.Context, c *Call) *Result { return stage.Handle(ctx, c, next) }
}

func timed(step int, handle Handler) Handler {
	return func(ctx context.Context, c *Call) *Result {
		outer := c.Times.enter(step)
		result := handle(ctx, c)
		c.Times.enter(outer)
		return result
	}
}

// Times is how long a call was in each step of its chain, not counting the steps further in.
type Times struct {
	stages []Stage
	spent  []time.Duration
	step   int       // that has the call now
	mark   time.Time // when it got it
}

// enter charges the time so far to the step that had the call, and returns that step.
func (t *Times) enter(step int) (left int) {
	took := time.Since(t.mark)
	left = t.step
	t.spent[left] += took
	t.step, t.mark = step, t.mark.Add(took)
	return left
}

// All gives the time of each stage, and then that of the chain's end under the name last. t may be nil.
func (t *Times) All(last string) iter.Seq2[string, time.Duration] {
	return func(yield func(string, time.Duration) bool) {
		if t == nil {
			return
		}
		for i, stage := range t.stages {
			if !yield(stage.Name(), t.spent[i]) {
				return
			}
		}
		yield(last, t.spent[len(t.stages)])
	}
}
