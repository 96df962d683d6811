package call

import (
	"context"

	"spine/configs"
	"spine/store/event"
)

// Handler answers a call. It never returns nil.
type Handler func(ctx context.Context, c *Call) *Result

// Stage is one step of the chain. Handle answers the call itself or passes it
// to next, at most once, and is called concurrently. A stage lives as long as
// the proxy, which finds the interfaces below, and Holder, on those that have them.
type Stage interface {
	Name() string
	Handle(ctx context.Context, c *Call, next Handler) *Result
}

// Configurer is given the config before its first call, and at each reload while calls run.
type Configurer interface {
	Configure(config *configs.Config)
}

// Closer is closed as the proxy stops.
type Closer interface {
	Close()
}

// Checker is asked again after an approval, in the order of the chain, because
// the config or the disk may have changed meanwhile. Check returns a refusal or nil.
type Checker interface {
	Check(c *Call) *Result
}

// PromptReader is told each prompt of the user's that a hook shows.
type PromptReader interface {
	ReadPrompt(s *Session, prompt string)
}

// ToolProvider has meta-tools. It is asked whenever the catalog is built.
type ToolProvider interface {
	Tools() []*Tool
}

// Implementing returns the stages that are a T, in their order.
func Implementing[T any](stages []Stage) (found []T) {
	for _, stage := range stages {
		if t, ok := stage.(T); ok {
			found = append(found, t)
		}
	}
	return found
}

// NewStage makes a Stage of one function.
func NewStage(name string, handle func(context.Context, *Call, Handler) *Result) Stage {
	return funcStage{name, handle}
}

type funcStage struct {
	name   string
	handle func(context.Context, *Call, Handler) *Result
}

func (s funcStage) Name() string { return s.name }

func (s funcStage) Handle(ctx context.Context, c *Call, next Handler) *Result {
	return s.handle(ctx, c, next)
}

// Recorder adds an event to the trail, the bus and the webhooks. It masks the
// event's texts, fills in its time, and does not block.
type Recorder func(event.Event)
