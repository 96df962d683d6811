// Package call defines what a stage of the chain sees: a Call on its way to a
// server and a Result on its way back. Neither shows a protocol revision or a
// transport. One goroutine owns a Call at a time.
package call

import (
	"time"

	"spine/store/event"
)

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
	Phase   Phase
	Started time.Time

	// Tool is never nil. For a resource or a prompt it is a read on the
	// owning server, named after the Kind.
	Tool *Tool
	// Target is the URI of a resource, or the server's own name for a prompt.
	Target string
	// Page is set for the page of an App, which goes to a frame and not to the model.
	Page bool
	// Args is the arguments object, or nil. A stage replaces it, and never
	// writes into it.
	Args []byte
	// Params is the client's params, for the fields that no stage reads.
	Params []byte
	// Folder is where the relative paths of a built-in call start.
	Folder string
	// Extra holds the unknown members of the client's envelope.
	Extra []byte

	// Access is what the call does. The access stage fills it in.
	Access Access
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
	Notes []event.Note
	// Times, if it is set, is filled in by Chain.
	Times *Times
}

// Note records what a guard did to c.
func (c *Call) Note(note event.Note) { c.Notes = append(c.Notes, note) }

// Event starts a row about c.
func (c *Call) Event(eventType string) event.Event {
	e := c.Session.Event(eventType)
	e.Call, e.Server, e.Tool, e.Effect = c.ID, c.Tool.Server, c.Tool.Name, string(c.Effect())
	return e
}
