package views

import (
	"context"

	"spine/store"
	"spine/views/widget"
)

// report is the latest answer to a query of the store. One query runs at a time.
type report[T any] struct {
	value  T
	err    error
	loaded bool
	busy   bool
	next   func() // the query that was asked for meanwhile
}

func (r *report[T]) load(env *Env, query func(context.Context, *store.Store) (T, error)) {
	if r.busy {
		r.next = func() { r.load(env, query) }
		return
	}
	r.busy, r.next = true, nil
	env.Go(func(ctx context.Context) func() {
		value, err := ask(ctx, env, query)
		return func() {
			if r.value, r.err, r.loaded, r.busy = value, err, true, false; r.next != nil {
				r.next()
			}
		}
	})
}

// or returns the notice for a report that is not there, or else this one.
func (r *report[T]) or(empty widget.Block) widget.Block {
	switch {
	case r.err != nil:
		return unreadable(r.err)
	case !r.loaded:
		return loading()
	}
	return empty
}

func ask[T any](ctx context.Context, env *Env, query func(context.Context, *store.Store) (T, error)) (none T, err error) {
	trail, err := env.Store()
	if err != nil {
		return none, err
	}
	return query(ctx, trail)
}
