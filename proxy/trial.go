package proxy

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/upstream"
	"spine/proxy/wire"
	"spine/store/event"
)

const (
	// maxTrialResult is how much of a trial's result is shown.
	maxTrialResult = 1 << 20
	// attachWait is how long a proxy that runs for one trial waits for the cockpit, which a hold needs.
	attachWait = 3 * time.Second
)

// Try implements ipc.CallBackend.
func (p *Proxy) Try(ctx context.Context, t ipc.Trial) (ipc.CallDetail, error) {
	like := p.hub.Registry.Find(t.Session)
	if like == nil {
		return ipc.CallDetail{}, fmt.Errorf("the session %q has ended", t.Session)
	}
	return p.try(ctx, t, like)
}

// TryAlone is Try on a proxy that serves no client. It starts only the server of t.
func (p *Proxy) TryAlone(ctx context.Context, t ipc.Trial) (ipc.CallDetail, error) {
	bus, err := ipc.Listen(configs.UserDirs().Run, p.id, p)
	if err != nil {
		return ipc.CallDetail{}, err
	}
	p.trail.Publish(bus)
	p.pool.Greet(upstream.PlainHello())
	server := p.pool.Server(t.Server)
	if server == nil {
		return ipc.CallDetail{}, fmt.Errorf("the server %s is switched off or gone, for this client and project", t.Server)
	}
	p.pool.ConnectOne(ctx, server)
	if status := server.Status(); status.Error != "" {
		return ipc.CallDetail{}, fmt.Errorf("%s does not start: %s", t.Server, status.Error)
	}
	for deadline := time.Now().Add(attachWait); !bus.Watched() && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	scope := *p.options.Scope
	return p.try(ctx, t, &call.Session{User: t.User, Project: scope.Project.Root, Scope: scope})
}

func (p *Proxy) try(ctx context.Context, t ipc.Trial, like *call.Session) (ipc.CallDetail, error) {
	c, err := p.trialCall(t)
	if err != nil {
		return ipc.CallDetail{}, err
	}
	ctx, end := context.WithCancel(ctx)
	defer end()
	defer context.AfterFunc(p.ctx, end)()
	c.Session = trialSession(ctx, t, like)
	start := c.Session.Event(event.SessionStart)
	start.Message = t.By + " calls " + t.Tool + " in the cockpit"
	p.trail.Record(start)
	defer p.trail.Record(c.Session.Event(event.SessionEnd))

	result := p.dispatch(ctx, c)
	detail := p.Recall(c.ID, false)
	detail.Row = c.Event(event.ToolCall)
	row := &detail.Row
	row.Time, row.Duration, row.Outcome, row.Guard = c.Started, time.Since(c.Started)-c.Waited, result.Outcome, result.Guard
	row.Tokens, row.Notes, row.Result = c.Tokens, p.trail.MaskNotes(c.Notes), p.trail.ResultExcerpt(result, maxTrialResult)
	return detail, nil
}

// trialSession has the scope and the lasting grants of like, and none of what that has seen.
func trialSession(ctx context.Context, t ipc.Trial, like *call.Session) *call.Session {
	s := &call.Session{
		ID: strings.ToLower(rand.Text()[:12]), Client: ipc.TrialClient, Manual: true, Context: ctx,
		User: like.User, Project: like.Project, Scope: like.Scope, Program: like.Program,
	}
	for _, granted := range like.Grants().All() {
		if !granted.Once {
			s.Grants().Add(granted)
		}
	}
	for _, note := range t.Held {
		s.Inherited = append(s.Inherited, call.Hold{Guard: note.Guard, Reason: "the first call was held: " + note.Message,
			Grant: note.Grant, Rule: note.Rule})
	}
	return s
}

// trialCall reads the arguments as the audit stage wrote them.
func (p *Proxy) trialCall(t ipc.Trial) (*call.Call, error) {
	if err := cmp.Or(t.Check(), wire.Check([]byte(t.Arguments))); err != nil {
		return nil, err
	}
	if limit := p.Config().Security.MaxMessageSize; len(t.Arguments) > limit {
		return nil, &wire.OversizeError{Limit: limit}
	}
	args, table := wire.Marshal(wire.Raw(t.Arguments)), p.catalog.Table() // on one line
	c := &call.Call{Kind: call.Kind(t.Tool), Params: []byte("{}")}
	switch c.Kind {
	case call.KindResource:
		c.Tool, c.Target = table.Reader(t.Server, c.Kind), wire.Text(wire.Get(args, "uri"))
	case call.KindPrompt:
		c.Tool, c.Target = table.Reader(t.Server, c.Kind), wire.Text(wire.Get(args, "name"))
		if with := wire.Get(args, "with"); wire.IsObject(with) {
			c.Args = with
		}
	default:
		c.Kind, c.Args = call.KindTool, args
		if entry := table.Entry(&call.Tool{Server: t.Server, Name: t.Tool}); entry != nil && entry.Run == nil {
			c.Tool = entry.Tool
		}
	}
	if c.Tool == nil {
		return nil, fmt.Errorf("the server %s no longer offers %s", t.Server, t.Tool)
	}
	return c, nil
}
