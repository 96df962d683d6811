package cli

import (
	"context"
	"os"
	"sync"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/ipc/team"
	"spine/store"
	"spine/store/event"
)

// attach watches this machine's proxies, and with a team's store those of the team and their rows.
func attach(ctx context.Context, sockets ipc.Dir, trail *lazyStore) (client *ipc.Client, detach func(), err error) {
	if trail.config.Store.URL == "" {
		client = ipc.Attach(ipc.Approver, sockets)
		return client, client.Close, nil
	}
	shared, err := trail.open()
	if err != nil {
		return nil, nil, err
	}
	client = ipc.Attach(ipc.Approver, sockets, team.Source{Store: shared})
	ctx, stop := context.WithCancel(ctx)
	var following sync.WaitGroup
	following.Go(func() {
		last, known := int64(0), false
		for ctx.Err() == nil {
			if known {
				last, _ = shared.Follow(ctx, store.Filter{}, last, func(rows []event.Event) error { client.Add(rows); return nil })
			} else if newest, err := shared.LastID(ctx); err == nil {
				last, known = newest, true
				continue
			}
			select { // the database is away, which the screens' own queries report
			case <-ctx.Done():
			case <-time.After(time.Second):
			}
		}
	})
	return client, func() { stop(); following.Wait(); client.Close() }, nil
}

// lazyStore opens the store when it is first needed, and tries again after a failure.
type lazyStore struct {
	config *configs.Config

	mu     sync.Mutex
	store  *store.Store
	closed bool
}

func (l *lazyStore) open() (_ *store.Store, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, os.ErrClosed
	}
	if l.store == nil {
		l.store, err = store.Open(l.config)
	}
	return l.store, err
}

func (l *lazyStore) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.store != nil {
		_ = l.store.Close() // the cockpit has written nothing
	}
}
