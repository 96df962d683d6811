package session

import (
	"context"
	"errors"
	"log/slog"
	"runtime/debug"

	"spine/proxy/call"
	"spine/proxy/transport"
	"spine/proxy/upstream"
	"spine/proxy/wire"
)

// request is one request of a client. It is also the call.Caller of a client
// that can be asked directly.
type request struct {
	wire.Message
	session *session
	out     transport.Sink
	ctx     context.Context
	cancel  context.CancelCauseFunc
	refusal *wire.Error // why it is not served, if so
	index   int         // among the session's open requests
	turn    turn

	as               *call.Session
	revision         string
	capabilities     []byte
	followsHandshake bool
}

var emptyResult = wire.Message{Result: []byte("{}")}

func (r *request) modern() bool { return r.revision == wire.RevisionModern }

// isCall reports whether r passes the chain.
func (r *request) isCall() bool {
	kind := call.Kind(r.Method)
	return kind == call.KindTool || kind == call.KindResource || kind == call.KindPrompt
}

// finish answers r, unless it is cancelled.
func (r *request) finish() {
	defer r.cancel(nil)
	s := r.session
	if r.refusal != nil {
		r.reject(r.refusal)
		_ = r.out.Send(r.refusal.Reply(r.ID)) // the transport acts on its own failures
		return
	}
	defer s.untrack(r)
	if r.Method == "initialize" {
		defer s.hub.startSoon() // once it is answered, which starting would delay
		defer s.completeStep(stepAnswered)
	}
	response := r.serve(r.ctx)
	if r.ctx.Err() != nil {
		if !errors.Is(context.Cause(r.ctx), errSessionEnded) {
			return
		}
		response = wire.Errorf(wire.CodeInternal, "the session ended before this request did; it may have run").Reply(nil)
	}
	response.ID = r.ID
	_ = r.out.Send(response)
}

func (r *request) reject(err *wire.Error) {
	r.session.Rejected(wire.Errorf(err.Code, "%s: %s", shorten(r.Method), err.Message))
}

// serve returns the response to r, without its id.
func (r *request) serve(ctx context.Context) wire.Message {
	if s := r.session; r.followsHandshake && !s.isReady() { // sent without waiting for initialize to be answered
		select {
		case <-s.initialized:
		case <-ctx.Done():
		}
	}
	if r.followsHandshake {
		r.session.settleProject(r)
		r.as = r.session.client.Load().Session
	}
	if hub := r.session.hub; r.revision != "" {
		hub.greet(r)
		switch r.Method {
		case "initialize", "server/discover":
		case "tools/list":
			hub.startSoon()
		default:
			hub.Pool.Start()
		}
	}
	response, err := r.answer(ctx)
	if refusal, ok := errors.AsType[*wire.Error](err); ok {
		if refusal.Code == wire.CodeInvalidParams {
			r.reject(refusal)
		}
		response = refusal.Reply(nil)
	} else if err != nil {
		response = r.session.hub.internalError(err)
	}
	if r.modern() {
		return r.modernResponse(response)
	}
	return response
}

func (r *request) answer(ctx context.Context) (_ wire.Message, err error) {
	defer recoverAsError(&err)
	if r.isCall() && r.modern() {
		return r.callResumably(ctx)
	}
	if r.asksForTask(ctx) {
		return r.callAsTask(ctx)
	}
	if r.isCall() {
		return r.call(ctx, r)
	}
	if r.isTaskMethod() {
		return r.answerTask(ctx)
	}
	switch r.Method {
	case upstream.Tools.Info().Method:
		return r.listTools(ctx), nil
	case upstream.Prompts.Info().Method:
		return r.listPrompts(ctx), nil
	case upstream.Resources.Info().Method:
		return r.listResources(ctx, upstream.Resources), nil
	case upstream.Templates.Info().Method:
		return r.listResources(ctx, upstream.Templates), nil
	case "completion/complete":
		return r.complete(ctx)
	}
	switch method, modern := r.Method, r.modern(); {
	case modern && method == "server/discover", !modern && method == "initialize":
		return r.hello(ctx), nil
	case modern && method == "subscriptions/listen":
		return r.listen(ctx)
	case modern:
	case method == "ping":
		return emptyResult, nil
	case method == "logging/setLevel":
		return emptyResult, r.setLogLevel(ctx)
	case method == "resources/subscribe":
		return emptyResult, r.subscribe(ctx)
	case method == "resources/unsubscribe":
		return emptyResult, r.unsubscribe()
	}
	return wire.Message{}, wire.Errorf(wire.CodeMethodNotFound, "Method not found: %s", shorten(r.Method))
}

// internalError words a failure for a client. It may quote a server, so it is masked.
func (h *Hub) internalError(err error) wire.Message {
	response := wire.Errorf(wire.CodeInternal, "%v", err).Reply(nil)
	response.Error = h.Scrub(response.Error)
	return response
}

// recoverAsError, deferred, keeps a fault to the request that met it.
func recoverAsError(err *error) {
	if fault := recover(); fault != nil {
		slog.Error("a request failed", "fault", fault, "stack", string(debug.Stack()))
		*err = errors.New("spine met an internal fault; its log has the details")
	}
}

// text returns a string that the params must have.
func (r *request) text(key string) (string, error) {
	value := wire.Get(r.Params, key)
	if !wire.IsString(value) {
		return "", wire.Errorf(wire.CodeInvalidParams, "%s needs %s, a string", r.Method, key)
	}
	return wire.Text(value), nil
}

func (r *request) setLogLevel(ctx context.Context) error {
	level, err := r.text("level")
	if err != nil {
		return err
	}
	if wire.LogRank(level) < 0 {
		return wire.Errorf(wire.CodeInvalidParams, "%q is not a log level", shorten(level))
	}
	r.session.logRank.Store(int32(wire.LogRank(level)))
	eachInParallel(r.session.hub.servers(r.viewer()), func(server *upstream.Server) {
		if r.session.hub.Registry.Shared() {
			server.LowerLogLevel(ctx, level)
		} else {
			server.SetLogLevel(ctx, level)
		}
	})
	return nil
}
