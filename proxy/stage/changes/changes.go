// Package changes keeps the files that a call is about to change, so that a
// person can undo it, and lists the calls that cannot be undone. A Stage is
// safe for concurrent use.
package changes

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"spine/configs"
	"spine/proxy/call"
	"spine/store/changes"
	"spine/store/event"
)

const (
	guard         = "changes"
	excerptLength = 200
)

// Stage is the step in the chain that keeps changes.
type Stage struct {
	store   *changes.Store
	excerpt func(raw []byte, limit int) string
	config  atomic.Pointer[configs.Config]
}

// New returns a Stage that needs Configure before its first call. excerpt
// returns the masked start of raw JSON.
func New(excerpt func(raw []byte, limit int) string) *Stage {
	return &Stage{store: changes.Open(configs.History{}), excerpt: excerpt}
}

// Name implements call.Stage.
func (*Stage) Name() string { return guard }

// Configure applies config to the calls that follow.
func (s *Stage) Configure(config *configs.Config) {
	s.config.Store(config)
	s.store.Configure(config.Changes)
}

// Close writes what is queued.
func (s *Stage) Close() { warn(s.store.Close()) }

func warn(err error) {
	if err != nil {
		slog.Warn("the list of changes cannot be written", "error", err)
	}
}

// Handle implements call.Stage.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	config := s.config.Load()
	if !config.Changes.Enabled || c.Effect() == call.Read {
		return next(ctx, c)
	}
	e := effectsOf(c, config)
	change := s.describe(c, e.unkept)
	pending, err := s.begin(ctx, c, change, e.paths)
	if err != nil && c.Phase != call.After {
		return c.Refuse(event.Note{Guard: guard, Message: fmt.Sprintf("a call changes files only once spine has a copy of them, and %s. "+
			"The user can make room or mend that, or do without undo: enabled = false under [changes] in spine.toml.", err),
			Rule: configs.Setting{Key: "changes.enabled"}})
	}
	result := next(ctx, c)
	switch {
	case result.Outcome == event.OutcomeForwarded:
	case pending != nil:
		s.finish(c, pending, result, e)
	case change.NotUndoable != "" && mayHaveRun(c, result):
		s.store.Record(change)
	}
	return result
}

// begin returns nil for a call that changes no local file.
func (s *Stage) begin(ctx context.Context, c *call.Call, change changes.Change, paths []string) (*changes.Pending, error) {
	if c.Phase == call.After {
		begun, err := s.store.Unfinished(c.Session.ID, c.ID)
		if len(begun) == 0 {
			return nil, err
		}
		latest := begun[len(begun)-1]
		c.Access.Effect = call.Effect(latest.Effect) // a file that was new is there by now
		return latest, nil
	}
	paths = append(paths, guessedPaths(ctx, c, s.config.Load())...) // last, so that they crowd nothing out
	if len(paths) == 0 {
		return nil, nil
	}
	return s.store.Begin(change, paths)
}

func (s *Stage) describe(c *call.Call, unkept string) changes.Change {
	row := c.Event("")
	change := changes.Change{
		Time: c.Started, Project: row.Project, Session: row.Session, Client: row.Client, User: row.User,
		Call: row.Call, Server: row.Server, Tool: row.Tool, Effect: row.Effect, NotUndoable: unkept,
	}
	if unkept != "" {
		change.Arguments = s.excerpt(c.Args, excerptLength)
	}
	return change
}

// mayHaveRun takes a server at its word that a call failed. A command may fail halfway.
func mayHaveRun(c *call.Call, result *call.Result) bool {
	switch result.Outcome {
	case event.OutcomeRefused:
		return c.Phase == call.After || result.Server != ""
	case event.OutcomeError:
		return c.Access.Opaque
	}
	return true
}

// mayGoOn reports whether a call may change its files yet, so that all their copies must stay.
func mayGoOn(c *call.Call, p *changes.Pending, result *call.Result) bool {
	if result.Outcome == event.OutcomeFailed || result.Outcome == event.OutcomeCancelled {
		return c.Access.Opaque || !p.Changed()
	}
	entry, _ := c.Tool.Profile.Tool(c.Tool.Name)
	saysSo := entry != nil && slices.ContainsFunc(entry.Running, func(text string) bool { return bytes.Contains(result.Body, []byte(text)) })
	return saysSo || (c.Access.SideEffects.Detaches || c.Access.Streams) && mayHaveRun(c, result)
}

func (s *Stage) finish(c *call.Call, p *changes.Pending, result *call.Result, e effects) {
	var err error
	switch {
	case mayGoOn(c, p, result):
		err = p.Detach()
	case !mayHaveRun(c, result) && p.NotUndoable != "" && !p.Changed():
		warn(p.Drop())
		return
	default:
		err = p.Finish()
	}
	switch {
	case err != nil:
		c.Note(event.Note{Guard: guard, Message: fmt.Sprintf("change %s stays unfinished, with the files as they were before: %s", p.ID, err)})
	case p.ID != 0:
		c.Note(event.Note{Guard: guard, Message: changes.NoteOf(&p.Change)})
	case e.guessed && result.OK():
		s.store.Record(s.describe(c, "it changed none of the files that it names, and spine cannot see what else it did"))
	}
}

// NotUndoable says what of c could not be undone, or returns "".
func (s *Stage) NotUndoable(c *call.Call) string {
	config := s.config.Load()
	switch {
	case c.Effect() == call.Read:
		return ""
	case !config.Changes.Enabled:
		return "[changes] is off in spine.toml"
	}
	e := effectsOf(c, config)
	if e.unkept != "" {
		return e.unkept
	}
	return s.store.Unkeepable(e.paths)
}

// ReadPrompt shelves the changes of built-in calls that have done nothing by the
// next prompt. The user has declined them, unless an agent in the background is at them.
func (s *Stage) ReadPrompt(session *call.Session, _ string) {
	begun, err := s.store.Unfinished(session.ID, "")
	warn(err)
	for _, p := range begun {
		if p.Server == call.BuiltinServer && p.Status == changes.Unfinished && p.Tool != session.Program.Hooks.Lingering && !p.Changed() {
			warn(p.Shelve())
		}
	}
}
