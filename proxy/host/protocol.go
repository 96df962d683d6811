// Package host lets several proxies use one copy of a server. The copy runs in a
// host, a process that the first proxy starts and that ends after the last. To each
// proxy, here called a window, the host looks like the server itself: it passes
// messages on under ids of its own, and guards nothing.
package host

import (
	"bytes"
	"encoding/json"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/sandbox"
	"spine/proxy/wire"
)

// CodeOtherEra refuses a way to open a connection because another window has
// opened the server in the other way. It says nothing about the server.
const CodeOtherEra = -32090

// noteMark begins a line that is between a window and the host. Every other
// line is JSON-RPC, so no server can write a note.
const noteMark = '#'

// note has one of its fields set.
type note struct {
	// From a window.
	Join    *join     `json:",omitempty"`
	Hosts   *[]string `json:",omitempty"` // that its gate allows
	Verdict *verdict  `json:",omitempty"`
	Leave   Leaving   `json:",omitempty"`

	// From the host.
	Roster    *Roster            `json:",omitempty"` // the first one says that the server runs
	Stderr    *Stderr            `json:",omitempty"`
	Moved     string             `json:",omitempty"` // the place of a copy that suits the window
	Unsent    int64              `json:",omitempty"` // the id of a request to take there
	Ended     string             `json:",omitempty"` // why the server has
	Started   *sandbox.Status    `json:",omitempty"`
	Ask       *verdict           `json:",omitempty"`
	Violation *sandbox.Violation `json:",omitempty"`
	Traffic   *ipc.Traffic       `json:",omitempty"`
}

// join introduces a window. The first one's server is started; the others' are the same.
type join struct {
	Window   ipc.Window
	Checkout string
	Kind     string
	Env      []string
	Server   configs.Server
	Config   *configs.Config
}

// verdict is a sandbox's question about a host, and then its answer.
type verdict struct {
	ID      int64
	Host    configs.Host
	Allowed bool
}

// Leaving is why a window leaves.
type Leaving string

// The server goes on for the others, unless the reason says otherwise.
const (
	Done    Leaving = "done"
	Hung    Leaving = "hung"    // it ends, unless it may be busy with another window's call
	Restart Leaving = "restart" // it ends
)

// Roster says who uses a server.
type Roster struct {
	PID     int // the server's
	Windows []ipc.Window
}

// Stderr is a line that the server wrote there.
type Stderr struct {
	Line    string
	Foreign bool // it may be about another window's call
}

func sendNote(out *wire.Writer, n note) {
	encoded, _ := json.Marshal(n)
	_ = out.SendLine(append([]byte{noteMark}, encoded...)) // a broken connection shows in its reader
}

func readNote(line []byte) (n note, ok bool) {
	encoded, ok := bytes.CutPrefix(line, []byte{noteMark})
	return n, ok && json.Unmarshal(encoded, &n) == nil
}

// lineLimit leaves room for a note, and for a longer id than the message came with.
func lineLimit(maxMessage int) int { return max(maxMessage+1<<10, 16<<20) }
