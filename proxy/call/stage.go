package call

import (
	"context"

	"spine/store/event"
)

// Handler answers a call. It never returns nil.
type Handler func(ctx context.Context, c *Call) *Result

// Stage is one step of the chain. Handle answers the call itself or passes it
// to next, at most once, and is called concurrently.
type Stage interface {
	Handle(ctx context.Context, c *Call, next Handler) *Result
}

// StageFunc is a Stage that is one function.
type StageFunc func(ctx context.Context, c *Call, next Handler) *Result

// Handle implements Stage.
func (f StageFunc) Handle(ctx context.Context, c *Call, next Handler) *Result { return f(ctx, c, next) }

// Chain puts stages in front of last, outermost first.
func Chain(last Handler, stages ...Stage) Handler {
	if len(stages) == 0 {
		return last
	}
	stage, next := stages[0], Chain(last, stages[1:]...)
	return func(ctx context.Context, c *Call) *Result { return stage.Handle(ctx, c, next) }
}

// Recorder adds an event to the trail, the bus and the webhooks. It masks the
// event's texts, fills in its time, and does not block.
type Recorder func(event.Event)
