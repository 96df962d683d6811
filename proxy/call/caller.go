package call

import (
	"context"

	"spine/proxy/wire"
)

// Caller is the client that waits for a call.
type Caller interface {
	// Capabilities returns the client's raw capabilities object.
	Capabilities() []byte
	// Ask puts requests (elicitation, sampling, roots) to the client, and
	// returns its raw results in the same order. A refusal by the client is
	// a *wire.Error. When Ask returns, a client waits for the call again, or
	// the call is over: some clients must be sent away to fetch an answer.
	Ask(ctx context.Context, requests ...Request) ([][]byte, error)
	// Notify sends a notification about the call, such as progress.
	Notify(m wire.Message)
	// AwaitTurn waits until the client's earlier calls to this server have been sent.
	AwaitTurn(server string)
	// PassTurn lets later calls go: this one has been sent, or will be long.
	PassTurn()
}

// StepAside keeps later calls from waiting behind c.
func (c *Call) StepAside() {
	if c.Caller != nil {
		c.Caller.PassTurn()
	}
}

// Request is a question for the client.
type Request struct {
	Key    string // distinguishes it from others in the same Ask
	Method string
	Params []byte
	// Progress, if set, takes the params of the client's progress notifications.
	Progress func(params []byte)
	// Away, if set, is called when the client is sent away to fetch the answer.
	// From then on the request cannot be withdrawn.
	Away func()
}
