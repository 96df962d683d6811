package call

import (
	"context"
	"iter"
	"slices"
	"time"
)

// maxSteps bounds the stages of a chain, with the handler at its end.
const maxSteps = 40

// Chain puts stages in front of last, outermost first, and times each in Call.Times.
func Chain(last Handler, stages ...Stage) Handler {
	if len(stages) >= maxSteps {
		panic("a chain has more stages than Times has room for")
	}
	next := timed(len(stages), last)
	for i, stage := range slices.Backward(stages) {
		inner := next
		next = timed(i, func(ctx context.Context, c *Call) *Result { return stage.Handle(ctx, c, inner) })
	}
	return func(ctx context.Context, c *Call) *Result {
		c.Times = Times{stages: stages, mark: time.Since(c.Started)}
		return next(ctx, c)
	}
}

func timed(step int, handle Handler) Handler {
	return func(ctx context.Context, c *Call) *Result {
		outer := c.enter(step)
		result := handle(ctx, c)
		c.enter(outer)
		return result
	}
}

// Times is how long a call was in each step of its chain, not counting the steps further in.
type Times struct {
	stages []Stage
	step   int               // that has the call now
	mark   time.Duration     // when it got it
	spent  [maxSteps]float32 // nanoseconds; exact enough, at half the size
}

// enter charges the time so far to the step that had c, and returns that step.
// Counting from Started reads only the monotonic clock.
func (c *Call) enter(step int) (left int) {
	t, now := &c.Times, time.Since(c.Started)
	left = t.step
	t.spent[left] += float32(now - t.mark)
	t.step, t.mark = step, now
	return left
}

// All gives the time of each stage, and then that of the chain's end under the name last.
func (t *Times) All(last string) iter.Seq2[string, time.Duration] {
	return func(yield func(string, time.Duration) bool) {
		for i, stage := range t.stages {
			if !yield(stage.Name(), time.Duration(t.spent[i])) {
				return
			}
		}
		yield(last, time.Duration(t.spent[len(t.stages)]))
	}
}
