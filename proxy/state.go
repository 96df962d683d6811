package proxy

import (
	"os"

	"spine/ipc"
	"spine/proxy/stage/policy"
	"spine/proxy/tokens"
	"spine/proxy/wire"
)

// State implements ipc.Backend.
func (p *Proxy) State(topics ipc.Topic) ipc.Update {
	var update ipc.Update
	if topics&ipc.TopicProxy != 0 {
		host, _ := os.Hostname()
		update.Proxy = &ipc.Proxy{
			ID: p.id, PID: os.Getpid(), Host: host, Version: p.options.Version, Config: p.Config().Path, Address: p.options.Address,
			Started: p.started, Paused: p.approval.Paused(), Sessions: p.hub.Sessions(), Reload: *p.reload.Load(),
			Untrusted: p.projectProblem(), OneShot: p.options.OneShot, Store: p.store.Name(),
		}
	}
	if topics&ipc.TopicServers != 0 {
		update.Servers = new(p.Servers())
	}
	if topics&ipc.TopicTools != 0 {
		update.Tools = new(p.tools())
	}
	if topics&ipc.TopicHolds != 0 {
		update.Holds = new(append([]ipc.Hold{}, p.approval.Holds()...))
	}
	if topics&ipc.TopicRunning != 0 {
		update.Running = new(p.audit.Running())
	}
	return update
}

// Servers returns the health of each server.
func (p *Proxy) Servers() []ipc.Server {
	servers, faults := []ipc.Server{}, p.catalog.Peek().Faults
	for _, server := range p.pool.Servers() {
		status := server.Status()
		status.Faults, status.Sandbox = faults[server.Name], p.gates.Status(server.Name)
		servers = append(servers, status)
	}
	return servers
}

func (p *Proxy) tools() []ipc.Tool {
	t := p.catalog.Peek()
	tools := make([]ipc.Tool, 0, len(t.Entries))
	for _, e := range t.Entries {
		var profile string
		if e.Profile != nil {
			profile = e.Profile.Name
		}
		tools = append(tools, ipc.Tool{
			Server: e.Server, Name: e.Name, Listed: e.Listed, Description: p.Mask(wire.Text(wire.Get(e.Definition, "description"))),
			Schema: p.scrub(wire.Get(e.Definition, "inputSchema")),
			Effect: string(e.Effect), Reason: e.Reason, Source: string(e.Source), Profile: profile,
			Approval: policy.Judge(t.Config, e.Tool).Held != "", Hidden: e.Hidden, AppOnly: e.AppOnly,
			Tokens: tokens.Tool(e.Definition), ListedTokens: tokens.Tool(e.Shown), Change: e.Change,
		})
	}
	return tools
}
