// Package transport carries JSON-RPC messages over stdio, Streamable HTTP and
// SSE, towards servers (Conn) and towards clients (Host). It knows how each
// revision is framed, and nothing of what the messages mean.
package transport

import (
	"context"
	"errors"
	"io"
	"net"

	"spine/proxy/wire"
)

// Conn is one connection to a server. It is safe for concurrent use.
type Conn interface {
	// Send delivers m. Whatever the server says goes to the Receiver, before
	// or after Send returns. For a request, an error means that no response
	// will come, and ending ctx gives up on it. Send never repeats a request
	// that may have run.
	Send(ctx context.Context, m Outgoing) error
	// Close ends the connection within 300 ms.
	Close() error
}

// Sessional is a Conn whose server may answer initialize without opening a session.
type Sessional interface {
	HasSession() bool
}

// Lines frames the messages on a local socket.
func Lines(conn net.Conn, maxMessage func() int) (*wire.Reader, *wire.Writer) {
	return wire.NewReader(quick[io.Reader](conn), maxMessage), wire.NewWriter(quick[io.Writer](conn))
}

// Local is a Conn to a process on this machine.
type Local interface {
	PID() int
}

// Outgoing is a message for a server, with what HTTP puts into headers.
type Outgoing struct {
	wire.Message
	Revision    string // empty until one is agreed
	InputSchema []byte // of the tool that is called, if any
	Alone       bool   // no other request is open, so it need not wait for company
}

// Receiver takes what a server says. Its methods do not block, and may be
// called concurrently.
type Receiver interface {
	// Receive takes one message and keeps its memory. Its JSON holds no line
	// break. Where the transport can tell, cause is the id of the request
	// that brought it; otherwise nil.
	Receive(line, cause []byte)
	// Dropped reports a message that was too large.
	Dropped(*wire.OversizeError)
	// Lost reports, at most once, that the connection is over.
	Lost(error)
}

// Errors of Send that mean the server certainly did not run the request.
var (
	ErrUnreachable    = errors.New("the server cannot be reached")
	ErrSessionExpired = errors.New("the server has ended the session")
	ErrLoginNeeded    = errors.New("the server needs a login")
)

// Host serves clients. The proxy is one.
type Host interface {
	// Open starts a session for the named client ("" if clients have no
	// names). Messages that belong to no request go to standalone.
	Open(client string, standalone Sink) Session
}

// Anonymous is a standalone Sink that may stand for several clients, which the
// transport cannot tell apart.
type Anonymous interface {
	Anonymous() bool
}

// Session is one client's conversation. It is safe for concurrent use.
type Session interface {
	// Accept takes the client's messages in the order they came, and does not
	// block. For a request it returns finish, which the caller runs: it sends
	// what the request causes to out, the response last, and then returns. A
	// request that is cancelled, by the client or through ctx, gets no
	// response. For any other message finish is nil.
	Accept(ctx context.Context, m wire.Message, out Sink) (finish func())
	// InputSchema returns the schema of a tool as this session may call it, or nil.
	InputSchema(ctx context.Context, tool string) []byte
	// Close cancels what is in flight and ends the session.
	Close()
}

// Auditor is a Session that wants to hear of messages which could not be parsed.
type Auditor interface {
	Rejected(err *wire.Error)
}

// Sink takes messages for a client. Send is safe for concurrent use, keeps the
// order of its calls, and does not wait for the client to read.
type Sink interface {
	Send(m wire.Message) error
}
