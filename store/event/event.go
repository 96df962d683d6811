// Package event defines the rows of the audit trail. It stands apart from
// the store, so that whatever raises an event need not know the database.
package event

import (
	"strings"
	"time"

	"spine/configs"
)

// Event is one row of the audit trail. The bus and the webhooks carry the same
// value. Its texts are masked before it is made, but they still come from
// outside: show them as text only.
//
// Every call leaves one ToolCall. A call that is not read-only has that
// row committed before it is forwarded, with OutcomeForwarded, and an
// ToolResponse with the same Call follows. So each call has exactly one
// row for which Finished is true.
type Event struct {
	ID   int64     `json:"id,omitempty"` // given by the store
	Time time.Time `json:"time"`
	Type string    `json:"event_type"`

	Session       string `json:"session_id,omitempty"`
	Client        string `json:"client,omitempty"` // the program, as it names itself
	ClientVersion string `json:"client_version,omitempty"`
	User          string `json:"user,omitempty"`    // the name from [[clients]]
	Project       string `json:"project,omitempty"` // the path of its folder; show it with ProjectName

	Call      string        `json:"call_id,omitempty"` // shared by the rows of one call
	Server    string        `json:"server_name,omitempty"`
	Tool      string        `json:"tool_name,omitempty"` // the server's own name, or resources/read or prompts/get
	Effect    string        `json:"effect,omitempty"`
	Outcome   string        `json:"outcome,omitempty"`
	Duration  time.Duration `json:"duration_ns,omitempty"`
	Tokens    int           `json:"tokens,omitempty"`
	Saved     int           `json:"tokens_saved,omitempty"`
	Arguments string        `json:"arguments,omitempty"` // a bounded excerpt
	Result    string        `json:"result,omitempty"`    // a bounded excerpt

	Guard    string `json:"guard,omitempty"`    // the one that refused the call or raised the event
	Severity string `json:"severity,omitempty"` // set on security events, and on no others
	Message  string `json:"message,omitempty"`
	Notes    []Note `json:"notes,omitempty"` // what each guard did

	Used  int64 `json:"-"` // for budget events on their way to webhooks: tokens so far
	Limit int64 `json:"-"` // and the limit that they count against
}

// Note is one thing that a guard did or found.
type Note struct {
	Guard    string `json:"guard"`
	Message  string `json:"message"`
	Event    string `json:"event,omitempty"`    // if set, the note also gets a row of this type
	Severity string `json:"severity,omitempty"` // makes that row a security event
	Context  string `json:"context,omitempty"`  // text around a finding, or a unified diff
	Match    string `json:"match,omitempty"`    // the part of Context that was found
	// Grant, on a refusal, is the narrowest that would lift it.
	Grant configs.Grant `json:"grant,omitzero"`
	// Rule is the setting behind a refusal or a hold, unless that is built in.
	Rule configs.Setting `json:"rule,omitzero"`
	// Held is set if Message is a reason for which the call had to wait for a person.
	Held bool `json:"held,omitempty"`
}

// Redacted begins what stands for a secret in the texts of a row.
const Redacted = "[REDACTED "

// Finished reports whether e is the row that says how a call ended.
func (e *Event) Finished() bool {
	return e.Type == ToolResponse || e.Type == ToolCall && e.Outcome != OutcomeForwarded && e.Outcome != OutcomeRunning
}

// ProjectName returns the base name of a project's folder, which may be on
// another kind of system.
func ProjectName(path string) string {
	if trimmed := strings.TrimRight(path, `/\`); trimmed != "" {
		return trimmed[strings.LastIndexAny(trimmed, `/\`)+1:]
	}
	return path
}

// The values of Event.Type.
const (
	Startup          = "startup"
	Shutdown         = "shutdown"
	SessionStart     = "session_start"
	SessionEnd       = "session_end"
	ServerConnect    = "server_connect"
	ServerDisconnect = "server_disconnect"
	ServerTraffic    = "server_traffic" // a sandboxed server's connections, summed
	ToolList         = "tool_list"      // Tokens listed, and Saved by minifying and routing
	ToolCall         = "tool_call"
	ToolResponse     = "tool_response"
	ToolRouted       = "tool_routed"
	ToolChanged      = "tool_changed"
	ToolAccepted     = "tool_accepted"
	ToolAudited      = "tool_audited" // a rule with action = "audit" matched
	ToolBlocked      = "tool_blocked" // by a plugin or the injection guard
	RateLimited      = "rate_limited"
	PathViolation    = "path_violation"
	SandboxViolation = "sandbox_violation"
	SecretDetected   = "secret_detected"
	Injection        = "injection_detected"
	ValidationError  = "validation_error"
	PolicyDeny       = "policy_deny"
	FlowDestination  = "flow_destination" // a call to one that is not trusted
	StaleWrite       = "stale_write"
	ApprovalPending  = "approval_pending"
	ApprovalGranted  = "approval_granted"
	ApprovalDenied   = "approval_denied"
	ApprovalDropped  = "approval_dropped" // expired, withdrawn or ended by a shutdown
	GrantGiven       = "grant_given"
	GrantRevoked     = "grant_revoked"
	BudgetWarn       = "budget_warn"
	BudgetExceeded   = "budget_exceeded"
	Latency          = "latency"
	Plugin           = "plugin"
	Pause            = "pause"
	Undo             = "undo"
	ConfigReload     = "config_reload"
	ConfigError      = "config_error"
	Pruned           = "trail_pruned"
	RowsLost         = "rows_lost" // while the store could not be written
)

// The values of Event.Outcome.
const (
	OutcomeRunning   = "running"   // on the bus only: the call has begun
	OutcomeForwarded = "forwarded" // about to reach the server
	OutcomeOK        = "ok"
	OutcomeCached    = "cached"
	OutcomeError     = "error"  // the server answered with an error
	OutcomeFailed    = "failed" // the server gave no answer
	OutcomeRefused   = "refused"
	OutcomeHeld      = "held" // answered with a confirmation id
	OutcomeCancelled = "cancelled"
)

// The values of Event.Severity.
const (
	SeverityLow    = "low"
	SeverityMedium = "medium"
	SeverityHigh   = "high"
)
