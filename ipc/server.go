package ipc

import "time"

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
