package call

import (
	"fmt"

	"spine/proxy/wire"
	"spine/store/event"
)

// Result is the answer to a Call. It has either a Body or an Error. A stage
// replaces them, and never writes into them; one that keeps a Result keeps a Clone.
type Result struct {
	Body  []byte // the raw result object
	Error []byte // the raw JSON-RPC error
	Extra []byte // unknown members of the server's envelope

	Server  string // the one that answered, if any
	Outcome string // one of store's outcomes
	Guard   string // the one that refused
	Asked   bool   // the server may have put a question to the client for it
	// Notices are spine's own words for the model. The edge of the proxy adds
	// them to Body where each kind of client shows them.
	Notices []string
	// Lead is a notice that goes before the content.
	Lead string
	// Uncut is Body as it was before it was shortened, and Unread reports whether
	// the model has yet to read some of that. Both are nil for a whole result.
	Uncut  []byte
	Unread func() bool
	// Saved counts the tokens that spine kept from the model, less those that it added.
	Saved int
	// Scanned is the Body or Error as it was last scanned, and Findings what
	// that found, or nil. Stages share them, so that a text is walked once.
	Scanned  []byte
	Findings any
}

// Text answers a tool call with one text block.
func Text(text string) *Result {
	return &Result{Body: wire.Marshal(wire.Object{"content": []wire.Raw{TextBlock(text)}}), Outcome: event.OutcomeOK}
}

// TextBlock encodes a content block.
func TextBlock(text string) []byte {
	return append(wire.AppendQuote([]byte(`{"type":"text","text":`), text), '}')
}

// Fail answers c with a message that the model can read: a result with isError
// for a tool, and a JSON-RPC error for the kinds that have no such result.
func (c *Call) Fail(outcome, format string, args ...any) *Result {
	message := fmt.Sprintf(format, args...)
	if c.Kind != KindTool {
		return &Result{Error: wire.Marshal(wire.Errorf(wire.CodeInternal, "%s", message)), Outcome: outcome}
	}
	return &Result{Body: wire.Set(Text(message).Body, "isError", []byte("true")), Outcome: outcome}
}

// Refuse stops c for a guard, and notes that. The note's message names the
// rule, and says what the model or the person can do next.
func (c *Call) Refuse(note event.Note) *Result {
	c.Note(note)
	r := c.Fail(event.OutcomeRefused, "spine refused this call (%s): %s", note.Guard, note.Message)
	r.Guard = note.Guard
	return r
}

// OK reports whether the call succeeded.
func (r *Result) OK() bool { return r.Outcome == event.OutcomeOK || r.Outcome == event.OutcomeCached }

// Notice adds words for the model.
func (r *Result) Notice(format string, args ...any) {
	r.Notices = append(r.Notices[:len(r.Notices):len(r.Notices)], fmt.Sprintf(format, args...))
}

// Words returns Lead and Notices together.
func (r *Result) Words() []string {
	if r.Lead == "" {
		return r.Notices
	}
	return append([]string{r.Lead}, r.Notices...)
}

// Clone returns a copy that later stages do not affect.
func (r *Result) Clone() *Result {
	clone := *r
	return &clone
}
