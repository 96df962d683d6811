package proxy

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"spine/configs"
	"spine/configs/clients"
	"spine/ipc"
	"spine/proxy/call"
	"spine/proxy/stage/flow"
	"spine/proxy/transport/process"
)

// conversationVariable is how Claude Code tells its servers the session_id that its hooks get.
const conversationVariable = "CLAUDE_CODE_SESSION_ID"

const (
	// helloWait is how long a hook waits for its client to introduce itself to the proxy.
	helloWait = 2 * time.Second
	// cockpitWait is how long a cockpit may take to attach to a hook that holds a call.
	cockpitWait = time.Second
)

func sockets() ipc.Dir { return ipc.Dir(configs.UserDirs().Run) }

// claimHooks lets the hooks of the client that started this proxy find it.
func (p *Proxy) claimHooks() {
	client, known := clients.Lookup(p.options.Client)
	if p.options.OneShot || p.options.Address != "" || known && client.Hooks == nil {
		return
	}
	p.claim(ipc.OwnerKey(process.Owner()))
	if id := os.Getenv(conversationVariable); id != "" {
		p.claim(ipc.ConversationKey(id))
	}
}

// chatOf says which earlier sessions may have had the same chat as s.
func (p *Proxy) chatOf(s *call.Session) flow.Chat {
	const recently = 24 * time.Hour
	_, known := clients.Lookup(s.Program.ID)
	switch id := os.Getenv(conversationVariable); {
	case p.options.Address != "" || known && s.Program.Hooks == nil: // its chats outlive it, and have no names
		return flow.Chat{Name: strings.Join([]string{"client", s.User, cmp.Or(s.Program.ID, s.Client), s.Project}, " "), Recalls: recently, Until: p.started}
	case id != "" && !p.options.OneShot:
		return flow.Chat{Name: ipc.ConversationKey(id), Recalls: flow.KeepFor}
	case p.options.OneShot && s.Program.Hooks == nil:
		return flow.Chat{}
	case p.options.OneShot: // a hook names its chat, and leaves word for a proxy that the client has yet to start
		return flow.Chat{Name: ipc.OwnerKey(process.Owner())}
	}
	return flow.Chat{Name: ipc.OwnerKey(process.Owner()), Recalls: recently}
}

func (p *Proxy) claim(key string) {
	if _, claimed := p.claims.LoadOrStore(key, true); claimed {
		return
	}
	if err := sockets().Claim(p.id, key); err != nil {
		slog.Warn("hooks cannot find this proxy", "error", err)
	}
}

// Hook implements ipc.HookBackend.
func (p *Proxy) Hook(ctx context.Context, e ipc.HookEvent) (ipc.Verdict, error) {
	var s *call.Session
	poll(ctx, helloWait, func() bool {
		s = p.hub.Registry.SoleSession()
		return s != nil
	})
	if s == nil || s.Program.ID != e.Client || s.Program.Hooks == nil {
		return ipc.Verdict{}, errors.New("this proxy serves another client")
	}
	p.claim(ipc.ConversationKey(e.Conversation)) // its client may yet start more proxies
	return p.judge(ctx, s, e), nil
}

// poll returns once ready reports true, ctx ends, or limit has passed.
func poll(ctx context.Context, limit time.Duration, ready func() bool) {
	for until := time.Now().Add(limit); !ready() && ctx.Err() == nil && time.Now().Before(until); {
		time.Sleep(5 * time.Millisecond)
	}
}

// HookAlone judges an event for which no proxy runs. Its session has the
// client's own id, and lasts for this event. p must be new, and OneShot.
func (p *Proxy) HookAlone(ctx context.Context, e ipc.HookEvent) ipc.Verdict {
	client, _ := clients.Lookup(e.Client)
	scope := *p.options.Scope
	s := &call.Session{ID: e.Conversation, Client: client.ID, Program: client, Scope: scope, Project: scope.Project.Root, Context: p.ctx}
	if e.Kind == ipc.HookBefore && sockets().Paused() {
		p.approval.Pause(true, "a pause that was already on")
	}
	p.showHolds = sync.OnceFunc(func() {
		bus, _ := ipc.Listen(string(sockets()), p.id, p) // without one, nobody watches
		p.trail.Publish(bus)
		poll(ctx, cockpitWait, bus.Watched)
	})
	v := p.judge(ctx, s, e)
	p.flow.KeepGrants(s)
	for _, held := range p.approval.Holds() { // it ends with this process
		v.Refusal = e.Tool + " has not run. It needs the user's approval: " + strings.Join(held.Reasons, "; ") +
			". Tell them so. Once they have opened `spine` in a terminal, repeat this exact call, and they will be asked there. " + held.Advice
	}
	return v
}

// watched reports whether a person can answer a held call.
func (p *Proxy) watched() bool {
	if p.showHolds != nil {
		p.showHolds()
	}
	return p.trail.Bus().Watched() || p.team.Load().Watched()
}
