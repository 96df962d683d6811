package proxy

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/webhook"
	"spine/store"
	"spine/store/event"
)

// trail sends each row to the store, the bus, the webhooks and the log.
type trail struct {
	store    *store.Store
	scanner  *scan.Scanner
	webhooks *webhook.Notifier
	bus      atomic.Pointer[ipc.Bus] // nil does nothing
	observe  func(*event.Event)
	unmasked atomic.Bool // the user keeps secrets in the trail
}

func newTrail(db *store.Store, observe func(*event.Event)) *trail {
	t := &trail{store: db, scanner: scan.New(), webhooks: webhook.New(), observe: observe}
	if key := os.Getenv("SPINE_AUDIT_KEY"); key != "" {
		t.scanner.Learn(key, "audit key")
	}
	return t
}

func (t *trail) configure(cfg *configs.Config) {
	t.scanner.Configure(cfg)
	t.webhooks.Configure(cfg)
	t.unmasked.Store(!cfg.Security.ScrubLogs)
}

// Record is the call.Recorder.
func (t *trail) Record(e event.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Message, e.Notes = t.maskText(e.Message), t.MaskNotes(e.Notes)
	if e.Severity != "" {
		slog.Log(context.Background(), levelSecurity, e.Message, "event", e.Type, "server", e.Server, "tool", e.Tool)
	}
	t.add(&e)
}

func (t *trail) add(e *event.Event) {
	t.Store(e)
	t.Show(e)
}

func (t *trail) Store(e *event.Event) { t.store.Append(*e) }

func (t *trail) Commit(e *event.Event) error { return t.store.Commit(*e) }

func (t *trail) Show(e *event.Event) {
	if bus := t.bus.Load(); bus.Attached() {
		bus.Publish(*e)
	}
	if e.Outcome == event.OutcomeRunning {
		return
	}
	if t.observe != nil {
		t.observe(e)
	}
	if t.unmasked.Load() && !e.Finished() { // what leaves the machine is masked all the same
		masked, mask := *e, t.scanner.Rules().MaskText
		masked.Message, masked.Arguments, masked.Notes = mask(e.Message), mask(e.Arguments), maskNotes(e.Notes, mask)
		e = &masked
	}
	t.webhooks.Notify(e)
}

func (t *trail) Watched() bool { return t.bus.Load().Attached() }

func (t *trail) Excerpt(raw []byte, limit int) string { return t.scanner.Excerpt(raw, limit) }

func (t *trail) ResultExcerpt(r *call.Result, limit int) string {
	return t.scanner.ResultExcerpt(r, limit)
}

func (t *trail) MaskNotes(notes []event.Note) []event.Note { return maskNotes(notes, t.maskText) }

// maxText bounds each text of a row, since a plugin's error may quote a whole result.
const maxText = 16 << 10

// maskText cuts last, so that no secret is left in part.
func (t *trail) maskText(text string) string {
	text = t.scanner.MaskText(text)
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return text
}

func maskNotes(notes []event.Note, mask func(string) string) []event.Note {
	notes = slices.Clone(notes)
	for i := range notes {
		for _, text := range []*string{&notes[i].Message, &notes[i].Context, &notes[i].Match} {
			*text = mask(*text)
		}
	}
	return notes
}

// Mask hides the secrets in text, the credentials of the config among them.
func (p *Proxy) Mask(text string) string { return p.trail.scanner.MaskText(text) }

// Learn has a credential masked wherever it appears from now on.
func (p *Proxy) Learn(secret, kind string) { p.trail.scanner.Learn(secret, kind) }

// scrub masks the secrets in JSON on its way to a client, outside the chain.
func (p *Proxy) scrub(value []byte) []byte {
	if !p.Config().Security.ScrubResponses {
		return value
	}
	return p.trail.scanner.Rules().MaskJSON(value)
}
