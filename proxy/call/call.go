// Package call defines what a stage of the chain sees: a Call on its way to a
// server and a Result on its way back. Neither shows a protocol revision or a
// transport. One goroutine owns a Call at a time.
package call

import (
	"context"
	"time"

	"spine/proxy/wire"
	"spine/store"
)

// Handler answers a call. It never returns nil.
type Handler func(ctx context.Context, c *Call) *Result

// Stage is one step of the chain. Handle answers the call itself or passes it
// to next, at most once, and is called concurrently.
type Stage interface {
	Handle(ctx context.Context, c *Call, next Handler) *Result
}

// StageFunc is a Stage that is one function.
type StageFunc func(ctx context.Context, c *Call, next Handler) *Result

// Handle implements Stage.
func (f StageFunc) Handle(ctx context.Context, c *Call, next Handler) *Result { return f(ctx, c, next) }

// Chain puts stages in front of last, outermost first.
func Chain(last Handler, stages ...Stage) Handler {
	if len(stages) == 0 {
		return last
	}
	stage, next := stages[0], Chain(last, stages[1:]...)
	return func(ctx context.Context, c *Call) *Result { return stage.Handle(ctx, c, next) }
}

// Recorder adds an event to the trail, the bus and the webhooks. It masks the
// event's texts, fills in its time, and does not block.
type Recorder func(store.Event)

// Kind is the MCP method of a call.
type Kind string

// The methods that pass the chain.
const (
	KindTool     Kind = "tools/call"
	KindResource Kind = "resources/read"
	KindPrompt   Kind = "prompts/get"
)

// Call is one request on its way to a server.
type Call struct {
	ID      string // unique across proxies
	Kind    Kind
	Session *Session
	Caller  Caller
	Started time.Time

	// Tool is never nil. For a resource or a prompt it is a read on the
	// owning server, named after the Kind.
	Tool *Tool
	// Target is the URI of a resource, or the server's own name for a prompt.
	Target string
	// Args is the arguments object, or nil. A stage replaces it, and never
	// writes into it.
	Args []byte
	// Params is the client's params, for the fields that no stage reads.
	Params []byte
	// Extra holds the unknown members of the client's envelope.
	Extra []byte

	// Paths holds the local files that the call names: absolute, with
	// symlinks resolved. The jail fills it in.
	Paths []string
	// NeedsApproval is set by the approval stage where a person's word
	// stands behind this call, given now or for the session.
	NeedsApproval bool
	// Waited is how long a person took to decide. It is no part of the latency.
	Waited time.Duration
	// Committed is set once the trail holds the call, ahead of the server.
	Committed bool
	// Tokens is what the call and its result cost. The budget fills it in.
	Tokens int
	// Notes says what the guards did. The audit stage records them.
	Notes []store.Note
}

// Note records what a guard did to c.
func (c *Call) Note(note store.Note) { c.Notes = append(c.Notes, note) }

// Event starts a row about c.
func (c *Call) Event(eventType string) store.Event {
	e := c.Session.Event(eventType)
	e.Call, e.Server, e.Tool, e.Effect = c.ID, c.Tool.Server, c.Tool.Name, string(c.Tool.Effect)
	return e
}

// Caller is the client that waits for a call.
type Caller interface {
	// Capabilities returns the client's raw capabilities object.
	Capabilities() []byte
	// Ask puts requests (elicitation, sampling, roots) to the client, and
	// returns its raw results in the same order. A refusal by the client is
	// a *wire.Error. When Ask returns, a client waits for the call again, or
	// the call is over: some clients must be sent away to fetch an answer.
	Ask(ctx context.Context, requests ...Request) ([][]byte, error)
	// Notify sends a notification about the call, such as progress.
	Notify(m wire.Message)
}

// Ordered is a Caller whose calls reach each server in the order they came.
type Ordered interface {
	// AwaitTurn waits until the earlier calls to this server have been sent.
	AwaitTurn(server string)
	// PassTurn lets later calls go: this one has been sent, or will be long.
	PassTurn()
}

// StepAside keeps later calls from waiting behind c.
func (c *Call) StepAside() {
	if ordered, ok := c.Caller.(Ordered); ok {
		ordered.PassTurn()
	}
}

// Request is a question for the client.
type Request struct {
	Key    string // distinguishes it from others in the same Ask
	Method string
	Params []byte
	// Progress, if set, takes the params of the client's progress notifications.
	Progress func(params []byte)
}

// Hold is one guard's reason to wait for a person.
type Hold struct {
	Guard  string
	Reason string // for the person and the model
	// Standing marks a reason that concerns the tool as such, which "allow
	// for this session" waives. Any other reason concerns this one call.
	Standing bool
}

// Holder is a guard that can ask for a person's approval. The approval stage
// asks each Holder before a call goes on.
type Holder interface {
	Holds(c *Call) []Hold
}
