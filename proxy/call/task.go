package call

import (
	"context"
	"time"
)

// Task is a client that takes a task in place of waiting for a call. To the
// chain a task is one long call, so its result passes every stage.
type Task interface {
	// Update tells of the server's task. After the first, the client no longer
	// waits, and is reached through the Task and not the call's Caller.
	Update(status TaskStatus)
	Caller
}

// TaskStatus is what a server says of a task.
type TaskStatus struct {
	Server       string
	Message      string
	PollInterval time.Duration
	Cancelled    bool // by the server
}

type taskKey struct{}

// WithTask offers t to whichever call under ctx reaches a server.
func WithTask(ctx context.Context, t Task) context.Context {
	return context.WithValue(ctx, taskKey{}, t)
}

// TaskOf returns the Task that ctx offers, or nil.
func TaskOf(ctx context.Context) Task {
	t, _ := ctx.Value(taskKey{}).(Task)
	return t
}
