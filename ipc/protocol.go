// Package ipc connects running proxies with the programs that watch and steer
// them. Each proxy has a Bus on a socket of its own, and a Client attaches to
// all of them.
//
// A connection carries lines of JSON. It opens with a request. The answer to a
// command or a look is one Update. A watcher gets a snapshot and then further
// updates, and acknowledges each with a byte before it is sent the next.
//
// Everything here is safe for concurrent use. The methods of Bus never wait
// for a watcher, and never call the Backend; Listen and the Bus's goroutines do.
package ipc

import (
	"fmt"
	"time"
)

// Version changes when two builds can no longer understand each other.
const Version = 1

const (
	// peerTimeout is how long a peer may take to answer before it counts as frozen.
	peerTimeout = 3 * time.Second
	// CommandTime bounds a command, which may have to stop a server.
	CommandTime = 15 * time.Second
	// updateInterval is the least time between two updates to one watcher.
	updateInterval = 8 * time.Millisecond
	// backlog is the most events that wait for one reader.
	backlog = 4096
	// maxRequest bounds a request, whose largest part is the output of a built-in tool.
	maxRequest = 128 << 20
)

// Role says whether a watcher can answer held calls.
type Role string

// Calls wait for a person only while an Approver is attached.
const (
	Observer Role = "observer"
	Approver Role = "approver"
)

// request opens a connection: to watch, to command, to have an event judged, to make a call, or else to look once.
type request struct {
	Version       int        `json:"version"`
	Watch         Role       `json:"watch,omitempty"`
	Command       *Command   `json:"command,omitempty"`
	Hook          *HookEvent `json:"hook,omitempty"`
	Trial         *Trial     `json:"trial,omitempty"`
	Call          string     `json:"call,omitempty"` // the id of one to look at
	WithArguments bool       `json:"with_arguments,omitempty"`
}

// CheckVersion refuses a peer that speaks another Version.
func CheckVersion(version int) error {
	if version != Version {
		return fmt.Errorf("it speaks bus version %d, not %d: restart its client so that both run the same spine", Version, version)
	}
	return nil
}
