package proxy

import (
	"bytes"
	"context"
	"errors"

	"spine/proxy/call"
	"spine/proxy/scan"
	"spine/proxy/upstream"
	"spine/proxy/wire"
	"spine/store/event"
)

var errRemoved = errors.New("it was removed from the config")

// awaitServer holds a call until its server runs.
func (p *Proxy) awaitServer(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	for server := p.pool.Server(c.Tool.Server); server != nil && !server.Running(); {
		err := server.Ready(ctx)
		successor := p.pool.Server(c.Tool.Server)
		if err != nil && (successor == server || !errors.Is(err, upstream.ErrRetired)) {
			return p.unanswered(ctx, c, err)
		}
		server = successor // a reload may have replaced it meanwhile
	}
	return next(ctx, c)
}

// forward is the end of the chain.
func (p *Proxy) forward(ctx context.Context, c *call.Call) *call.Result {
	server := p.pool.Server(c.Tool.Server)
	if server == nil {
		return p.unanswered(ctx, c, errRemoved)
	}
	request := upstream.Request{Method: string(c.Kind), Params: params(c), Extra: c.Extra, Definition: c.Tool.Definition, Session: c.Session, Caller: c.Caller}
	asks := server.Asks()
	response, err := server.Request(ctx, request)
	p.options.Threads.Answered(len(response.Result))
	if err == nil && response.Error == nil && !wire.IsObject(response.Result) {
		err = errors.New("its result is not a JSON object")
	}
	if err != nil {
		return p.unanswered(ctx, c, err)
	}
	if response.Error != nil {
		return &call.Result{Error: response.Error, Extra: response.Extra, Server: server.Name, Outcome: event.OutcomeError}
	}
	result := &call.Result{Body: response.Result, Extra: response.Extra, Server: server.Name, Outcome: event.OutcomeOK, Asked: server.Asks() != asks}
	if wire.IsTrue(wire.Get(result.Body, "isError")) {
		result.Outcome = event.OutcomeError
	}
	return result
}

// params returns the client's params, changed only where the call has been.
func params(c *call.Call) []byte {
	key, value := "name", c.Target
	switch c.Kind {
	case call.KindTool:
		value = c.Tool.Name
	case call.KindResource:
		key = "uri"
	}
	params := c.Params
	if !wire.TextIs(wire.Get(params, key), value) {
		params = wire.Set(params, key, wire.Quote(value))
	}
	if c.Args == nil {
		return wire.Delete(params, "arguments")
	}
	if !bytes.Equal(wire.Get(params, "arguments"), c.Args) {
		params = wire.Set(params, "arguments", c.Args)
	}
	return params
}

func (p *Proxy) unanswered(ctx context.Context, c *call.Call, err error) *call.Result {
	if ctx.Err() != nil {
		return c.Fail(event.OutcomeCancelled, "The call was cancelled.")
	}
	result := c.Fail(event.OutcomeFailed, "The server %s gave no result: %s", c.Tool.Server, err)
	*scan.Payload(result) = p.scrub(*scan.Payload(result))
	return result
}

// roots returns the folders that a server has been given by its client.
func (p *Proxy) roots(name string) []string {
	if server := p.pool.Server(name); server != nil {
		return server.Roots()
	}
	return nil
}
