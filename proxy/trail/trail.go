// Package trail sends each row to its outlets: the store, the bus, the webhooks
// and the log. A Trail is safe for concurrent use.
package trail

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
	"spine/proxy/logging"
	"spine/proxy/scan"
	"spine/proxy/webhook"
	"spine/store"
	"spine/store/event"
)

// Trail implements audit.Trail.
type Trail struct {
	store    *store.Store
	scanner  *scan.Scanner
	webhooks *webhook.Notifier
	bus      atomic.Pointer[ipc.Bus] // nil does nothing
	observe  func(*event.Event)
	unmasked atomic.Bool // the user keeps secrets in the trail
}

// New returns a Trail that masks with scanner. observe, if set, sees every row, stored or not.
func New(db *store.Store, scanner *scan.Scanner, observe func(*event.Event)) *Trail {
	t := &Trail{store: db, scanner: scanner, webhooks: webhook.New(), observe: observe}
	if key := os.Getenv("SPINE_AUDIT_KEY"); key != "" {
		t.scanner.Learn(key, "audit key")
	}
	return t
}

// Publish has rows go to bus too.
func (t *Trail) Publish(bus *ipc.Bus) { t.bus.Store(bus) }

// Bus returns what Publish was given, or nil.
func (t *Trail) Bus() *ipc.Bus { return t.bus.Load() }

// CloseWebhooks delivers what it can of the queued events.
func (t *Trail) CloseWebhooks() { t.webhooks.Close() }

// Configure applies cfg to the rows that follow.
func (t *Trail) Configure(cfg *configs.Config) {
	t.webhooks.Configure(cfg)
	t.unmasked.Store(!cfg.Security.ScrubLogs)
}

// Record is the call.Recorder.
func (t *Trail) Record(e event.Event) {
	if e.Time.IsZero() {
		e.Time = time.Now()
	}
	e.Message, e.Notes = t.maskText(e.Message), t.MaskNotes(e.Notes)
	if e.Severity != "" {
		slog.Log(context.Background(), logging.LevelSecurity, e.Message, "event", e.Type, "server", e.Server, "tool", e.Tool)
	}
	t.Add(&e)
}

// Add stores and shows a row that needs no masking.
func (t *Trail) Add(e *event.Event) {
	t.Store(e)
	t.Show(e)
}

// Store queues a row for the store.
func (t *Trail) Store(e *event.Event) { t.store.Append(*e) }

// Commit returns once the store has the row.
func (t *Trail) Commit(e *event.Event) error { return t.store.Commit(*e) }

// Show sends a row to every outlet but the store.
func (t *Trail) Show(e *event.Event) {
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

// Watched reports whether a cockpit is attached.
func (t *Trail) Watched() bool { return t.bus.Load().Attached() }

func (t *Trail) Excerpt(raw []byte, limit int) string { return t.scanner.Excerpt(raw, limit) }

func (t *Trail) ResultExcerpt(r *call.Result, limit int) string {
	return t.scanner.ResultExcerpt(r, limit)
}

func (t *Trail) MaskNotes(notes []event.Note) []event.Note { return maskNotes(notes, t.maskText) }

// maxText bounds each text of a row, since a plugin's error may quote a whole result.
const maxText = 16 << 10

// maskText cuts last, so that no secret is left in part.
func (t *Trail) maskText(text string) string {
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
