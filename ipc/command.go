package ipc

import "spine/configs"

// Command is something that a person asks of a proxy.
type Command struct {
	Action   string        `json:"action"`
	Hold     string        `json:"hold,omitempty"`
	Decision string        `json:"decision,omitempty"`
	Reason   string        `json:"reason,omitempty"` // for the model, with DecisionDeny
	Server   string        `json:"server,omitempty"`
	Tool     string        `json:"tool,omitempty"`
	Change   string        `json:"change,omitempty"` // the diff that the person saw
	Session  string        `json:"session,omitempty"`
	Grant    configs.Grant `json:"grant,omitzero"`
	Via      string        `json:"via,omitempty"` // through what it was given: "in the cockpit"
	// By is set by the receiver, never by the sender: "ada in the cockpit".
	By string `json:"-"`
}

// The values of Command.Action, with the fields that each reads.
const (
	ActionDecide  = "decide"  // Hold, Decision, Reason
	ActionRestart = "restart" // Server
	ActionAccept  = "accept"  // Server, Tool, Change
	ActionGrant   = "grant"   // Session, Grant; Decision is DecisionApprove for once
	ActionRevoke  = "revoke"  // Session, Grant
	ActionPause   = "pause"
	ActionResume  = "resume"
)

// The values of Command.Decision.
const (
	DecisionApprove = "approve"
	DecisionDeny    = "deny"
	DecisionSession = "session" // approve, and give the session the hold's grants
	DecisionFolder  = "folder"  // the same, for any write under its folder
	DecisionServer  = "server"  // the same, for every tool of its server
	DecisionClear   = "clear"   // approve, and end the caution that an injection began
)

// PauseCommand returns the command that begins or ends a pause.
func PauseCommand(paused bool) Command {
	if paused {
		return Command{Action: ActionPause}
	}
	return Command{Action: ActionResume}
}
