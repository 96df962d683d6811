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
