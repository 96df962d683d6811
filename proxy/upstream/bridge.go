package upstream

import (
	"context"
	"errors"
	"fmt"

	"spine/proxy/call"
	"spine/proxy/wire"
)

// maxRounds caps how often a modern server may ask for input in one call.
const maxRounds = 32

// modernParams adds what a modern server wants with each request.
func (c *conn) modernParams(r Request) []byte {
	meta, capabilities := wire.Get(r.Params, "_meta"), c.hello.Capabilities
	if r.Caller != nil {
		capabilities = r.Caller.Capabilities()
	}
	if r.asTask {
		capabilities = withTasks(capabilities)
	}
	// A modern client says itself, with each request, whether it wants logs.
	if level := c.server.interests.logLevel(); level != "" && r.Caller != nil && wire.Get(meta, wire.MetaVersion) == nil {
		meta = wire.Set(meta, wire.MetaLogLevel, wire.Quote(level))
	}
	meta = wire.Set(meta, wire.MetaVersion, wire.Quote(wire.RevisionModern))
	meta = wire.Set(meta, wire.MetaCapabilities, capabilities)
	meta = wire.Set(meta, wire.MetaClient, c.server.pool.deps.Identity)
	return wire.Set(r.Params, "_meta", meta)
}

// requestModern puts each of the server's input requests to the caller and
// tries again, until there is a complete result.
func (c *conn) requestModern(ctx context.Context, r Request, token []byte) (wire.Message, error) {
	r.Params = c.modernParams(r)
	for round := range maxRounds {
		response, err := c.send(ctx, r, token)
		if err != nil && round > 0 { // the call has begun, so it must not start over
			err = errors.New(err.Error())
		}
		if err != nil || response.Error != nil {
			return response, err
		}
		if r.Caller == nil || !wire.TextIs(wire.Get(response.Result, "resultType"), "input_required") {
			response.Result = completeResult(response.Result)
			return response, nil
		}
		r.Params, err = c.withInput(ctx, r, response.Result)
		if err != nil {
			return wire.Message{}, err
		}
	}
	return wire.Message{}, fmt.Errorf("it asked for input more than %d times in one call", maxRounds)
}

func completeResult(result []byte) []byte {
	if wire.TextIs(wire.Get(result, "resultType"), "complete") {
		result = wire.Delete(result, "resultType")
	}
	return wire.DeleteMeta(result, wire.MetaServer)
}

// withInput returns the params of the retry that an input_required result asks for.
func (c *conn) withInput(ctx context.Context, r Request, required []byte) ([]byte, error) {
	params := wire.Delete(wire.Delete(r.Params, "inputResponses"), "requestState")
	if state := wire.Get(required, "requestState"); state != nil {
		params = wire.Set(params, "requestState", state)
	}
	responses, err := c.server.gatherInput(ctx, r.Caller, wire.Get(required, "inputRequests"), nil)
	if responses == nil {
		return params, err
	}
	return wire.Set(params, "inputResponses", responses), nil
}

// gatherInput puts a modern server's input requests to a client, but for those
// that are answered. It returns the responses by key, or nil if there are none.
func (s *Server) gatherInput(ctx context.Context, caller call.Caller, requests []byte, answered map[string]bool) (responses []byte, err error) {
	var questions []call.Request
	for key, request := range wire.Members(requests) {
		if !answered[key] {
			questions = append(questions, call.Request{Key: key, Method: wire.Text(wire.Get(request, "method")), Params: wire.Get(request, "params")})
		}
	}
	if len(questions) == 0 {
		return nil, nil
	}
	answers, err := s.ask(ctx, caller, questions...)
	if err != nil {
		return nil, fmt.Errorf("it needs input that the client did not give: %w", err)
	}
	for i, answer := range answers {
		responses = wire.Set(responses, questions[i].Key, answer)
	}
	return responses, nil
}
