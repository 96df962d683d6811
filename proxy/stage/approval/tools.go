package approval

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"spine/configs"
	"spine/proxy/call"
	"spine/proxy/wire"
	"spine/store/event"
)

// confirming is the context key for the hold that spine_confirm runs.
type confirming struct{}

// Tools returns spine_confirm and spine_deny if the config lets a call be held.
func (s *Stage) Tools() []*call.Tool {
	config := s.config.Load()
	confirms := func(rule configs.Rule) bool { return rule.RequireConfirmation != nil && *rule.RequireConfirmation }
	if config.Approvals.ConfirmDestructive || config.Approvals.AfterInjection || config.Security.ScrubResponses ||
		slices.ContainsFunc(config.Security.Tools, confirms) {
		return s.tools()
	}
	return nil
}

func (s *Stage) metaTools() []*call.Tool {
	const schema = `"inputSchema":{"type":"object","properties":{"confirmation_id":{"type":"string"}},"required":["confirmation_id"]}`
	return []*call.Tool{
		call.MetaTool(`{"name":"spine_confirm","description":"Run a held call after the user has approved it in spine.",`+schema+`}`, s.confirm),
		call.MetaTool(`{"name":"spine_deny","description":"Withdraw a held call.",`+schema+`}`, s.withdraw),
	}
}

// named returns the hold that a meta-tool's call names, or the answer to give
// instead. Another session's hold is as unknown as none. It needs s.mu.
func (s *Stage) named(c *call.Call) (*hold, *call.Result) {
	id := strings.TrimSpace(wire.Text(wire.Get(c.Args, "confirmation_id")))
	if id == "" {
		return nil, c.Fail(event.OutcomeError, "%s needs confirmation_id, the string that came with the held call.", c.Tool.Name)
	}
	if h := s.find(id); h != nil && h.call.Session == c.Session {
		return h, nil
	}
	return nil, c.Fail(event.OutcomeError, "No call with the id %.64q is held in this session. If it is still wanted, make the call again.", id)
}

func (s *Stage) confirm(ctx context.Context, c *call.Call) *call.Result {
	h, again, answer := s.resume(c)
	if answer != nil {
		return answer
	}
	r := s.deps.Dispatch(context.WithValue(ctx, confirming{}, h), again)
	c.Waited += again.Waited
	return r
}

// resume rebuilds an approved call for the caller of spine_confirm, as the
// client first sent it.
func (s *Stage) resume(c *call.Call) (h *hold, again *call.Call, answer *call.Result) {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, answer = s.named(c)
	switch {
	case h == nil:
		return nil, nil, answer
	case h.state != approved:
		return nil, nil, s.explain(c, h)
	case h.call.Phase != call.Whole:
		return nil, nil, call.Text(fmt.Sprintf("The user has approved. Repeat the call of %s.", h.call.Tool.Name))
	case h.call.Kind != call.KindTool:
		return nil, nil, call.Text(fmt.Sprintf("The user has approved. Repeat the %s request.", h.call.Kind))
	}
	params := wire.Delete(wire.Set(c.Params, "name", wire.Quote(h.call.Tool.Listed)), "arguments")
	if h.sent != nil {
		params = wire.Set(params, "arguments", h.sent)
	}
	return h, &call.Call{Kind: call.KindTool, Session: c.Session, Caller: c.Caller, Tool: h.call.Tool, Args: h.sent, Params: params}, nil
}

func (s *Stage) withdraw(_ context.Context, c *call.Call) *call.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	h, answer := s.named(c)
	if h == nil {
		return answer
	}
	s.drop(h, "was withdrawn by the assistant")
	return call.Text(fmt.Sprintf("Call %s %s.", h.id, h.fate))
}
