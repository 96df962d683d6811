// Package audit turns each call into rows of the trail, and keeps the list of
// calls in flight. A Stage is safe for concurrent use.
package audit

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// How much of a call the trail keeps, and how much a watcher is shown, in bytes.
const (
	StoredArguments = 2048
	storedResult    = 320
	shownExcerpt    = 8192
)

// Trail takes the rows. Excerpts in them are already masked.
type Trail interface {
	// Store queues a row; Commit returns once it is stored.
	Store(e *event.Event)
	Commit(e *event.Event) error
	// Show passes a row to whoever watches, and Watched says whether anyone does.
	Show(e *event.Event)
	Watched() bool
	// Record masks a row, stores it and shows it.
	Record(e event.Event)
	// Excerpt returns the masked start of raw JSON.
	Excerpt(raw []byte, limit int) string
	ResultExcerpt(r *call.Result, limit int) string
	MaskNotes(notes []event.Note) []event.Note
}

// Stage is the outermost step of the chain.
type Stage struct {
	trail    Trail
	allCalls atomic.Bool

	mu      sync.Mutex
	running map[*call.Call]begun
	drained chan struct{} // if not nil, closed when running is empty
}

// begun is what may be read of a call that another goroutine owns.
type begun struct {
	tool   *call.Tool
	target string
	args   []byte
}

// New returns a Stage that needs Configure before its first call.
func New(trail Trail) *Stage { return &Stage{trail: trail, running: map[*call.Call]begun{}} }

// Name implements call.Stage.
func (*Stage) Name() string { return "audit" }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) { s.allCalls.Store(config.Security.AuditAllCalls) }

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	// Taken now: further in, placeholders turn back into secrets.
	start := begun{c.Tool, c.Target, c.Args}
	s.mu.Lock()
	s.running[c] = start
	s.mu.Unlock()
	if s.trail.Watched() && c.Phase != call.Before { // its end may never be seen
		e := s.runningRow(c, start)
		s.trail.Show(&e)
	}

	result := next(ctx, c)

	if c.Phase == call.After {
		c.Committed = c.Effect() != call.Read || s.allCalls.Load()
	}
	e := s.finishedRow(c, start, result)
	noteworthy := s.recordNotes(c, &e)
	if result.Outcome == event.OutcomeForwarded { // the client runs it
		if !c.Committed && s.allCalls.Load() {
			e.Result, e.Duration = "", 0
			s.trail.Store(&e)
		}
		s.finish(c)
		return result
	}
	if s.allCalls.Load() || noteworthy || c.Effect() != call.Read || !result.OK() {
		s.trail.Store(&e)
	}
	s.finish(c)
	if s.trail.Watched() {
		e.Arguments, e.Result = s.arguments(c.Kind, start, shownExcerpt), s.trail.ResultExcerpt(result, shownExcerpt)
	}
	s.trail.Show(&e)
	return result
}

func (s *Stage) finish(c *call.Call) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.running, c)
	if s.drained != nil && len(s.running) == 0 {
		close(s.drained)
		s.drained = nil
	}
}

func (s *Stage) arguments(kind call.Kind, b begun, limit int) string {
	switch kind {
	case call.KindResource:
		return s.trail.Excerpt(wire.Set(nil, "uri", wire.Quote(b.target)), limit)
	case call.KindPrompt:
		return s.trail.Excerpt(wire.Marshal(wire.Object{"name": b.target, "with": wire.Raw(b.args)}), limit)
	}
	return s.trail.Excerpt(b.args, limit)
}

func (s *Stage) runningRow(c *call.Call, b begun) event.Event {
	e := c.Session.Event(event.ToolCall)
	e.Time, e.Call, e.Outcome = c.Started, c.ID, event.OutcomeRunning
	e.Server, e.Tool, e.Effect = b.tool.Server, b.tool.Name, string(b.tool.Effect)
	e.Arguments = s.arguments(c.Kind, b, shownExcerpt)
	return e
}

func (s *Stage) finishedRow(c *call.Call, b begun, r *call.Result) event.Event {
	e := c.Event(event.ToolCall)
	if c.Committed {
		e.Type = event.ToolResponse
	}
	took := time.Since(c.Started)
	e.Time, e.Duration = c.Started.Add(took), took-c.Waited
	e.Outcome, e.Guard, e.Tokens, e.Saved = r.Outcome, r.Guard, c.Tokens, r.Saved
	e.Arguments, e.Result = s.arguments(c.Kind, b, StoredArguments), s.trail.ResultExcerpt(r, storedResult)
	e.Notes = s.trail.MaskNotes(c.Notes)
	return e
}

// recordNotes gives a row of its own to each note that asks for one.
func (s *Stage) recordNotes(c *call.Call, finished *event.Event) (recorded bool) {
	for _, note := range finished.Notes {
		if note.Event == "" {
			continue
		}
		e := c.Event(note.Event)
		e.Guard, e.Severity, e.Message, e.Arguments = note.Guard, note.Severity, note.Message, finished.Arguments
		e.Notes = []event.Note{note}
		s.trail.Record(e)
		recorded = true
	}
	return recorded
}

// Commit is the step, just before the server, at which a call that is not
// read-only enters the trail. If it cannot, the call is refused.
func (s *Stage) Commit(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	if c.Effect() == call.Read {
		return next(ctx, c)
	}
	e := c.Event(event.ToolCall)
	e.Time, e.Outcome, e.Arguments = time.Now(), event.OutcomeForwarded, s.trail.Excerpt(c.Args, StoredArguments)
	if err := s.trail.Commit(&e); err != nil {
		return c.Refuse(event.Note{Guard: "audit", Message: "a call that may write runs only once the audit trail holds it, and " +
			err.Error() + ". Reads still work. The user can run `spine doctor`."})
	}
	c.Committed = true
	return next(ctx, c)
}

// Running returns the calls in flight, oldest first.
func (s *Stage) Running() []event.Event {
	s.mu.Lock()
	defer s.mu.Unlock()
	rows := make([]event.Event, 0, len(s.running))
	for c, b := range s.running {
		rows = append(rows, s.runningRow(c, b))
	}
	slices.SortFunc(rows, func(a, b event.Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Call, b.Call)) })
	return rows
}

// Drain waits until every call has left its row, or ctx ends.
func (s *Stage) Drain(ctx context.Context) {
	drained := make(chan struct{})
	s.mu.Lock()
	s.drained = drained
	if len(s.running) == 0 {
		close(drained)
		s.drained = nil
	}
	s.mu.Unlock()
	select {
	case <-drained:
	case <-ctx.Done():
	}
}
