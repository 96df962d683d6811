package app

import (
	"cmp"
	"context"
	"sync"

	"spine/configs"
	"spine/configs/project"
	"spine/ipc"
	"spine/store/event"
	"spine/views"
)

// backend plays what app/cli gives a cockpit. The tests in e2e/cockpit use the real one.
type backend struct {
	mu     sync.Mutex
	trials []ipc.Trial // with the proxy's id, or "alone", in By
	known  ipc.CallDetail
	cached []ipc.Tool
}

func (b *backend) Try(_ context.Context, proxy string, t ipc.Trial) (ipc.CallDetail, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t.By = cmp.Or(proxy, "alone")
	b.trials = append(b.trials, t)
	return ipc.CallDetail{Row: event.Event{Outcome: event.OutcomeOK, Result: `{"content":[{"type":"text","text":"# Plan\n\nShip on Monday.\n"}]}`}}, nil
}

func (b *backend) TryAlone(ctx context.Context, t ipc.Trial) (ipc.CallDetail, error) {
	return b.Try(ctx, "", t)
}

func (b *backend) Recall(_ context.Context, _, call string, _ bool) (ipc.CallDetail, error) {
	if call != b.known.ID {
		return ipc.CallDetail{}, nil
	}
	return b.known, nil
}

func (b *backend) CachedTools(*configs.Config) ([]ipc.Tool, error) { return b.cached, nil }

func (*backend) Check(context.Context, *configs.Config, string) (ipc.Server, error) {
	return ipc.Server{}, nil
}

func (*backend) Add(context.Context, *configs.Config, views.NewServer, func(string, bool) (string, error)) (ipc.Server, error) {
	return ipc.Server{}, nil
}

func (*backend) Login(ctx context.Context, _ project.Project, _ string, show func(address, code string), pasted <-chan string) (string, error) {
	show("https://login.example.com/authorize", "")
	select {
	case address := <-pasted:
		return "it ended at " + address, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// tried returns the trials since it was last called.
func (r *rig) tried() []ipc.Trial {
	r.backend.mu.Lock()
	defer r.backend.mu.Unlock()
	trials := r.backend.trials
	r.backend.trials = nil
	return trials
}
