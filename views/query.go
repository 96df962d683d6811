package views

import (
	"context"

	"spine/store"
	"spine/views/widget"
)

// query holds the latest answer of the store to a question. One is asked at a time.
type query[T any] struct {
	value  T
	err    error
	loaded bool
	busy   bool
	next   func() // the question that came meanwhile
}

func (q *query[T]) load(env *Env, question func(context.Context, *store.Store) (T, error)) {
	q.loadThen(env, question, func() {})
}

func (q *query[T]) loadThen(env *Env, question func(context.Context, *store.Store) (T, error), answered func()) {
	q.run(env, func(ctx context.Context) (T, error) { return ask(ctx, env, question) }, answered)
}

// run asks off the loop, and calls answered on it.
func (q *query[T]) run(env *Env, question func(context.Context) (T, error), answered func()) {
	if q.busy {
		q.next = func() { q.run(env, question, answered) }
		return
	}
	q.busy, q.next = true, nil
	env.Go(func(ctx context.Context) func() {
		value, err := question(ctx)
		return func() {
			q.value, q.err, q.loaded, q.busy = value, err, true, false
			if q.next != nil {
				q.next()
			}
			answered()
		}
	})
}

// or returns the notice for an answer that is not there, or else this one.
func (q *query[T]) or(empty widget.Block) widget.Block {
	switch {
	case q.err != nil:
		return unreadable(q.err)
	case !q.loaded:
		return loading()
	}
	return empty
}

func ask[T any](ctx context.Context, env *Env, question func(context.Context, *store.Store) (T, error)) (none T, err error) {
	trail, err := env.Store()
	if err != nil {
		return none, err
	}
	return question(ctx, trail)
}
