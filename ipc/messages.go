package ipc

import (
	"encoding/json"
	"time"

	"spine/configs"
	"spine/store/event"
)

// Backend is the proxy as the bus sees it. It is safe for concurrent use.
type Backend interface {
	// State returns the parts of the current state that topics name.
	State(topics Topic) Update
	// Do carries out a person's command.
	Do(Command) error
}

// Topic is a set of parts of a proxy's state.
type Topic uint

// Each topic names the field of Update that carries it.
const (
	TopicProxy Topic = 1 << iota
	TopicServers
	TopicTools
	TopicHolds
	TopicRunning
	TopicAll = 1<<iota - 1
)

// Update is what a proxy tells a watcher. Each part that is not nil replaces
// the watcher's copy. The first update has them all.
type Update struct {
	Proxy   *Proxy         `json:"proxy,omitempty"`
	Servers *[]Server      `json:"servers,omitempty"`
	Tools   *[]Tool        `json:"tools,omitempty"`
	Holds   *[]Hold        `json:"holds,omitempty"`
	Running *[]event.Event `json:"running,omitempty"` // calls in flight
	Events  []event.Event  `json:"events,omitempty"`  // new rows, and calls as they begin
	Missed  bool           `json:"missed,omitempty"`  // events before these were skipped; the store has them
	Verdict *Verdict       `json:"verdict,omitempty"` // for a hook
	Call    *CallDetail    `json:"call,omitempty"`    // for a Trial, or a look at one call
	Error   string         `json:"error,omitempty"`   // the proxy refuses the request
}

// Proxy describes one running spine serve.
type Proxy struct {
	ID        string    `json:"id"`
	PID       int       `json:"pid"`
	Host      string    `json:"host"`
	Version   string    `json:"version"`
	Config    string    `json:"config"`            // the path of its spine.toml
	Store     string    `json:"store"`             // the name of the store that it writes to
	Address   string    `json:"address,omitempty"` // where it serves HTTP
	Started   time.Time `json:"started"`
	OneShot   bool      `json:"one_shot,omitempty"` // it ends with its one call
	Paused    bool      `json:"paused"`
	Sessions  []Session `json:"sessions"`
	Reload    Reload    `json:"reload"`
	Untrusted string    `json:"untrusted,omitempty"` // why its project's own spine.toml does not run
}

// Session is one connected client.
type Session struct {
	ID            string            `json:"id"`
	Client        string            `json:"client"`
	ClientVersion string            `json:"client_version"`
	User          string            `json:"user,omitempty"`
	Project       string            `json:"project,omitempty"`
	Started       time.Time         `json:"started"`
	NeedsRestart  bool              `json:"needs_restart"` // its tools changed, and this client ignores being told
	Grants        []configs.Granted `json:"grants,omitempty"`
}

// Reload is a proxy's answer to the last change of its config.
type Reload struct {
	Time    time.Time `json:"time,omitzero"`
	Changes []string  `json:"changes,omitempty"`
	Error   string    `json:"error,omitempty"` // the old config still holds
}

// Server is the health of one MCP server.
type Server struct {
	Name        string        `json:"name"`
	Transport   string        `json:"transport"`
	State       string        `json:"state"`
	Revision    string        `json:"revision,omitempty"`
	Error       string        `json:"error,omitempty"`
	Restarts    int           `json:"restarts"`
	BreakerOpen bool          `json:"breaker_open"`
	Tools       int           `json:"tools"`
	Calls       int           `json:"calls"` // in the rolling window, like the three below
	P50         time.Duration `json:"p50"`
	P95         time.Duration `json:"p95"`
	Max         time.Duration `json:"max"`
	Slow        bool          `json:"slow"`
	Stderr      []string      `json:"stderr,omitempty"`  // its last lines
	Faults      []string      `json:"faults,omitempty"`  // what of its lists cannot be offered as it was sent
	Sandbox     *Sandbox      `json:"sandbox,omitempty"` // nil if it has none

	// These are set while a local server runs. Proxies that share it report the same PID.
	PID     int      `json:"pid,omitempty"`
	Memory  int64    `json:"memory,omitempty"`  // in bytes, of all its processes
	Share   string   `json:"share,omitempty"`   // all or project, if a host runs it
	Windows []Window `json:"windows,omitempty"` // that use a shared one, this proxy among them
}

// Window is a proxy that uses a shared server.
type Window struct {
	Proxy   string `json:"proxy"` // its ID
	Client  string `json:"client,omitempty"`
	Project string `json:"project,omitempty"`
}

// Sandbox is what holds for a sandboxed server, and where it has connected.
type Sandbox struct {
	Level   string    `json:"level"`             // namespaces, landlock, seatbelt or none
	Why     string    `json:"why,omitempty"`     // no better level works
	Gaps    []string  `json:"gaps,omitempty"`    // what it asks for that does not hold
	Hosts   []string  `json:"hosts,omitempty"`   // those of its config and its profile
	Traffic []Traffic `json:"traffic,omitempty"` // since the proxy started, by host
}

// LevelLandlock is the Sandbox.Level that cannot protect a file inside a writable folder.
const LevelLandlock = "landlock"

// Traffic sums a server's connections to one host and port.
type Traffic struct {
	Host        string `json:"host"`
	Connections int    `json:"connections"`
	Refused     int    `json:"refused"`
	Sent        int64  `json:"sent"` // bytes
	Received    int64  `json:"received"`
}

// The values of Server.State.
const (
	ServerStarting = "starting"
	ServerReady    = "ready"
	ServerIdle     = "idle" // not running until it is used
	ServerDown     = "down"
	ServerLogin    = "needs login"
)

// Tool is one entry of the catalog.
type Tool struct {
	Server       string          `json:"server"`
	Name         string          `json:"name"`      // the server's own
	Listed       string          `json:"listed_as"` // what clients call it
	Description  string          `json:"description"`
	Schema       json.RawMessage `json:"input_schema,omitempty"`
	Effect       string          `json:"effect"`
	Reason       string          `json:"effect_reason"`
	Source       string          `json:"effect_source"`     // rule, profile, annotations or name
	Profile      string          `json:"profile,omitempty"` // of its server
	Approval     bool            `json:"needs_approval"`
	Hidden       string          `json:"hidden,omitempty"`   // why it is neither listed nor callable
	AppOnly      bool            `json:"app_only,omitempty"` // the model never sees it
	Tokens       int             `json:"tokens"`             // as the server sent it
	ListedTokens int             `json:"listed_tokens"`      // after minifying
	Change       string          `json:"change,omitempty"`   // a unified diff that nobody has accepted yet
}

// Hold is a call that waits for a person.
type Hold struct {
	ID          string          `json:"id"`
	Call        string          `json:"call_id"`
	Session     string          `json:"session_id"`
	Client      string          `json:"client"`
	User        string          `json:"user,omitempty"`
	Project     string          `json:"project,omitempty"`
	Server      string          `json:"server"`
	Tool        string          `json:"tool"`
	Arguments   string          `json:"arguments"`       // whole, as JSON, with secrets masked
	Paths       []string        `json:"paths,omitempty"` // the local files that it names
	Reasons     []string        `json:"reasons"`
	Notes       []event.Note    `json:"notes,omitempty"`        // the same, each with its guard and its rule
	Advice      string          `json:"advice,omitempty"`       // the model's other ways forward
	NotUndoable string          `json:"not_undoable,omitempty"` // why, if it is not
	Tainted     bool            `json:"after_injection"`        // DecisionClear applies
	Grants      []configs.Grant `json:"grants,omitempty"`       // the narrowest that waive every reason, if any do
	Question    string          `json:"question,omitempty"`     // set if it asks only for a grant, and holds no call
	Created     time.Time       `json:"created"`
	WaitUntil   time.Time       `json:"wait_until,omitzero"` // zero while no caller waits
	FormIn      string          `json:"form_in,omitempty"`   // the client whose open form must close before the call can go on
	Expires     time.Time       `json:"expires"`
	Approved    bool            `json:"approved"` // it runs when the assistant goes on
}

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
