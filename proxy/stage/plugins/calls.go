package plugins

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// Handle runs the call hooks.
func (s *Stage) Handle(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	if s.set.Load() != nil {
		if refusal := s.with(ctx, c, func(set *set) *call.Result { return set.beforeCall(ctx, c) }); refusal != nil {
			return refusal
		}
	}
	return next(ctx, c)
}

// Responses returns the stage that runs the response hooks.
func (s *Stage) Responses() call.Stage { return call.NewStage("plugins.responses", s.handleResponse) }

func (s *Stage) handleResponse(ctx context.Context, c *call.Call, next call.Handler) *call.Result {
	args := c.Args // before an inner stage puts secrets back into them
	r := next(ctx, c)
	if s.set.Load() == nil || r.Outcome != event.OutcomeOK && r.Outcome != event.OutcomeError {
		return r
	}
	if refusal := s.with(ctx, c, func(set *set) *call.Result { return set.afterCall(ctx, c, args, r) }); refusal != nil {
		return refusal
	}
	return r
}

// with lets the current plugins judge c, and returns their refusal, or nil.
func (s *Stage) with(ctx context.Context, c *call.Call, judge func(*set) *call.Result) *call.Result {
	set, err := s.acquire(ctx, whenOpen)
	if err != nil {
		return cancelled(c)
	}
	if set == nil {
		return nil
	}
	defer set.users.RUnlock()
	return judge(set)
}

func (s *set) beforeCall(ctx context.Context, c *call.Call) *call.Result {
	if s.broken != nil {
		return refuse(c, event.SeverityMedium, s.broken.Error()+". "+askUser, "")
	}
	if c.Kind != call.KindTool {
		return nil
	}
	if hidden := s.hidden.Load(); hidden != nil {
		if reason, ok := (*hidden)[keyOf(c.Tool)]; ok {
			return refuse(c, event.SeverityMedium, reason, "")
		}
	}
	for _, p := range s.plugins {
		if !p.has(onCall) {
			continue
		}
		args, err := p.rewrite(ctx, request{onCall, c.Tool.Server, [][]byte{wire.Quote(c.Tool.Name), orEmpty(c.Args)}})
		if err != nil {
			return stopped(c, p, err, false)
		}
		if args != nil {
			c.Args = args
			c.Note(event.Note{Guard: guard, Event: event.Plugin, Message: fmt.Sprintf("%s changed the arguments", p)})
		}
	}
	return nil
}

func (s *set) afterCall(ctx context.Context, c *call.Call, args []byte, r *call.Result) *call.Result {
	if s.broken != nil {
		return refuse(c, event.SeverityMedium, s.broken.Error()+". "+didRun+askUser, "")
	}
	body, changed := r.Body, false
	if r.Error != nil {
		body = errorAsResult(r.Error)
	}
	for _, p := range s.plugins {
		if !p.has(responseHook(c.Kind)) {
			continue
		}
		filtered, err := p.rewrite(ctx, responseRequest(c, args, body))
		if err != nil {
			return stopped(c, p, err, true)
		}
		if filtered != nil {
			body, changed = filtered, true
			c.Note(event.Note{Guard: guard, Event: event.Plugin, Message: fmt.Sprintf("%s changed the result", p)})
		}
	}
	if !changed {
		return nil
	}
	if r.Error != nil {
		r.Error = resultAsError(r.Error, body)
		return nil
	}
	r.Body, r.Outcome = body, event.OutcomeOK
	if wire.IsTrue(wire.Get(body, "isError")) {
		r.Outcome = event.OutcomeError
	}
	return nil
}

func responseHook(kind call.Kind) hook {
	switch kind {
	case call.KindResource:
		return onResource
	case call.KindPrompt:
		return onPrompt
	}
	return onResponse
}

func responseRequest(c *call.Call, args, body []byte) request {
	if c.Kind == call.KindTool {
		return request{onResponse, c.Tool.Server, [][]byte{wire.Quote(c.Tool.Name), orEmpty(args), body}}
	}
	return request{responseHook(c.Kind), c.Tool.Server, [][]byte{wire.Quote(c.Target), body}}
}

// rewrite runs a hook and returns what it made of its last argument, or nil if
// that means the same as before.
func (p *plugin) rewrite(ctx context.Context, r request) ([]byte, error) {
	before := r.args[len(r.args)-1]
	after, err := p.program.run(ctx, p, r)
	if err != nil || after == nil || bytes.Equal(before, after) {
		return nil, err
	}
	err = wire.Check(after)
	if err == nil && after[0] != before[0] {
		err = errors.New("it must be None, or of the same type as the hook's last argument")
	}
	if err != nil {
		return nil, p.badValue(r.hook, err)
	}
	return keepFormatting(before, after), nil
}

func (p *plugin) badValue(h hook, err error) *fault {
	return &fault{p.file, p.lines[h], fmt.Sprintf("%s returned a bad value: %v", h, err)}
}

// errorAsResult shows a JSON-RPC error as a failed tool result, so that a
// filter covers errors without knowing of them.
func errorAsResult(raw []byte) []byte {
	result := wire.Set(call.Text(wire.Text(wire.Get(raw, "message"))).Body, "isError", []byte("true"))
	if data := wire.Get(raw, "data"); data != nil {
		result = wire.Set(result, "structuredContent", wire.Set(nil, "data", data))
	}
	return result
}

func resultAsError(raw, result []byte) []byte {
	var texts []string
	for block := range wire.Elements(wire.Get(result, "content")) {
		texts = append(texts, wire.Text(wire.Get(block, "text")))
	}
	raw = wire.Set(raw, "message", wire.Quote(strings.Join(texts, "\n")))
	if data := wire.Get(result, "structuredContent", "data"); data != nil {
		return wire.Set(raw, "data", data)
	}
	return wire.Delete(raw, "data")
}

func orEmpty(args []byte) []byte {
	if wire.IsAbsent(args) {
		return []byte("{}")
	}
	return args
}

const (
	askUser = "Ask the user to fix or remove that plugin."
	didRun  = "The server did run the call, and its result is withheld. "
)

// stopped answers a call at which p blocked or failed, before or after it ran.
func stopped(c *call.Call, p *plugin, err error, ran bool) *call.Result {
	if words, ok := errors.AsType[blocked](err); ok {
		if ran {
			return refuse(c, event.SeverityMedium, fmt.Sprintf("%s withheld the result of the call, which did run: %s", p, words), "")
		}
		return refuse(c, event.SeverityMedium, fmt.Sprintf("%s blocked it: %s", p, words), "")
	}
	f, ok := errors.AsType[*fault](err)
	if !ok {
		return cancelled(c)
	}
	slog.Error("a plugin failed", "plugin", p.name, "error", f)
	if ran {
		// The cause may quote the very text that the plugin was to keep from the model.
		message := fmt.Sprintf("%s failed at %s; the log and the audit trail say why. %s%s", p.name, f.place(), didRun, askUser)
		return refuse(c, event.SeverityHigh, message, f.cause)
	}
	return refuse(c, event.SeverityHigh, fmt.Sprintf("%s failed at %v. %s", p.name, f, askUser), "")
}

func refuse(c *call.Call, severity, message, context string) *call.Result {
	return c.Refuse(event.Note{Guard: guard, Event: event.ToolBlocked, Severity: severity, Message: message, Context: context,
		Rule: configs.Setting{Key: "plugins.enabled"}})
}

func cancelled(c *call.Call) *call.Result {
	return c.Fail(event.OutcomeCancelled, "the call was cancelled")
}
