package call

import "spine/configs"

// BuiltinServer is the Server of a client's own tools.
const BuiltinServer = configs.BuiltinServer

// Phase is the part of a call that the stages see. A client runs its own tools
// itself, and its hook shows each call twice, with the same ID and perhaps in
// two processes.
type Phase uint8

// The phases.
const (
	// Whole is a call that spine forwards.
	Whole Phase = iota
	// Before is a call that the client is about to run. If no stage stops it,
	// its result is empty, with OutcomeForwarded. The client may yet refuse it.
	Before
	// After is a call that the client has run. Only its result can still be withheld.
	After
)
