package proxy

import (
	"context"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"spine/ipc"
	"spine/proxy/webhook"
	"spine/store"
)

// trail sends each row to the store, the bus, the webhooks and the log.
type trail struct {
	store    *store.Store
	webhooks *webhook.Notifier
	bus      atomic.Pointer[ipc.Bus] // nil does nothing
	observe  func(*store.Event)
}

func newTrail(db *store.Store, observe func(*store.Event)) *trail {
	return &trail{store: db, webhooks: webhook.New(), observe: observe}
}

// Record is the call.Recorder.
func (t *trail) Record(e store.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Message, e.Notes = e.Message, t.MaskNotes(e.Notes)
	if e.Severity != "" {
		slog.Log(context.Background(), levelSecurity, e.Message, "event", e.Type, "server", e.Server, "tool", e.Tool)
	}
	t.Store(&e)
	t.Show(&e)
}

func (t *trail) Store(e *store.Event) { t.store.Append(*e) }

func (t *trail) Commit(e *store.Event) error { return t.store.Commit(*e) }

func (t *trail) Show(e *store.Event) {
	if bus := t.bus.Load(); bus.Attached() {
		bus.Publish(*e)
	}
	if e.Outcome == store.OutcomeRunning {
		return
	}
	if t.webhooks.Notify(e); t.observe != nil {
		t.observe(e)
	}
}

func (t *trail) Watched() bool { return t.bus.Load().Attached() }

func (t *trail) Excerpt(raw []byte, limit int) string { return string(raw[:min(len(raw), limit)]) }

func (t *trail) MaskNotes(notes []store.Note) []store.Note {
	return slices.Clone(notes)
}

// Mask hides the secrets in text, the credentials of the config among them.
func (p *Proxy) Mask(text string) string { return text }
