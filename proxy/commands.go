package proxy

import (
	"fmt"

	"spine/configs"
	"spine/ipc"
)

// Do implements ipc.Backend.
func (p *Proxy) Do(command ipc.Command) error {
	switch command.Action {
	case ipc.ActionDecide:
		return p.approval.Decide(command)
	case ipc.ActionPause, ipc.ActionResume:
		p.approval.Pause(command.Action == ipc.ActionPause, command.By)
		return nil
	case ipc.ActionAccept:
		defer p.catalogChanged("", 0)
		return p.pins.Accept(command.Server, command.Tool, command.Change, command.By)
	case ipc.ActionGrant, ipc.ActionRevoke:
		return p.changeGrant(command)
	case ipc.ActionRestart:
		server := p.pool.Server(command.Server)
		if server == nil {
			return fmt.Errorf("this proxy has no server %q", command.Server)
		}
		p.cache.Purge()
		server.Restart()
		return nil
	}
	return fmt.Errorf("this proxy does not know the action %q; restart it after an upgrade", command.Action)
}

func (p *Proxy) changeGrant(command ipc.Command) error {
	session := p.hub.Registry.Find(command.Session)
	if session == nil {
		return fmt.Errorf("the session %q has ended", command.Session)
	}
	if command.Grant.NeedsRestart() {
		if p.options.Address != "" {
			return fmt.Errorf("all clients share this server, so %s can be allowed only in the config", command.Grant)
		}
		if command.Decision == ipc.DecisionApprove {
			return fmt.Errorf("%s restarts the server, so it cannot be allowed for one call", command.Grant)
		}
		defer p.regrant(session)
	}
	if command.Action == ipc.ActionRevoke {
		return p.approval.Revoke(session, command.Grant, command.By)
	}
	p.approval.Grant(session, configs.Granted{Grant: command.Grant, By: command.By, Once: command.Decision == ipc.DecisionApprove})
	return nil
}
