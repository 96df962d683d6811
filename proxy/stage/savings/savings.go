// Package savings works out each call's Result.Saved: what its client would have
// sent to the model without spine, less what it sends now. A Stage is safe for concurrent use.
package savings

import (
	"context"
	"sync"

	"spine/proxy/call"
	"spine/proxy/tokens"
	"spine/proxy/wire"
	"spine/store/event"
)

// The tokens that frame a call and its result in a chat, and a search for a tool.
const (
	callOverhead   = 30
	searchOverhead = 45
)

// Stage is the step that counts.
type Stage struct{}

// definitions is a session's state.
type definitions struct {
	mu     sync.Mutex
	listed [][]byte
	saved  int
	loaded map[string]bool // by a client that defers them
}

// List notes the definitions that a session is shown in place of direct. It returns
// what they cost in each turn, and what that saves beyond the list that they replace.
func List(s *call.Session, direct, listed [][]byte) (cost, saved int) {
	cost = tokens.ListIn(s.Program.Context, listed)
	saved = tokens.ListIn(s.Program.Context, direct) - cost
	d := call.State[definitions](s)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.listed, d.saved, saved = listed, saved, saved-d.saved
	return cost, saved
}

// Name implements call.Stage.
func (Stage) Name() string { return "savings" }

// Handle implements call.Stage.
func (Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	client, args := c.Session.Program.Context, c.Args
	r := next(ctx, c)
	own := c.Tool.Run != nil
	switch {
	case own && r.Server != "": // it ran another call, which has its own row
		r.Saved = 0
	case own:
		r.Saved = -callOverhead - tokens.Text(args) - tokens.ResultIn(client, r.Body) - notices(r)
	case r.Outcome == event.OutcomeRefused || r.Outcome == event.OutcomeHeld:
		r.Saved = -tokens.ResultIn(client, r.Body) - notices(r)
	case r.Uncut != nil:
		r.Saved = tokens.ResultIn(client, r.Uncut) - tokens.ResultIn(client, r.Body) - notices(r)
	default:
		r.Saved = -notices(r)
	}
	if client.Defers && c.Kind == call.KindTool {
		r.Saved += firstUse(c, own)
	}
	return r
}

func notices(r *call.Result) (total int) {
	for _, notice := range r.Words() {
		total += tokens.Text([]byte(notice))
	}
	return total
}

// firstUse returns what is saved on the definition that a client has had to load, once.
func firstUse(c *call.Call, own bool) (saved int) {
	client, d := c.Session.Program.Context, call.State[definitions](c.Session)
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.loaded[c.Tool.Listed] || d.listed == nil {
		return 0
	}
	if d.loaded == nil {
		d.loaded = map[string]bool{}
	}
	d.loaded[c.Tool.Listed] = true
	if !own {
		saved = searchOverhead + tokens.ToolIn(client, c.Tool.Definition)
	}
	for _, definition := range d.listed {
		if wire.TextIs(wire.Get(definition, "name"), c.Tool.Listed) {
			return saved - searchOverhead - tokens.ToolIn(client, definition)
		}
	}
	return saved
}
