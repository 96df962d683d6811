package setup

import (
	"context"
	"runtime"
	"slices"
	"strings"

	"spine/configs"
	"spine/ipc"
	"spine/views/wizard"
)

// fitsSandbox reports whether a server's profile knows what it needs in a sandbox.
func fitsSandbox(cfg *configs.Config, server *configs.Server) bool {
	profile := cfg.ProfileOf(server)
	rulesOut := func(word string) bool { return word == runtime.GOOS || slices.Contains(server.Args, word) }
	return profile != nil && profile.Sandbox != nil && !slices.ContainsFunc(profile.Sandbox.Unless, rulesOut) && !cfg.OpensWindow(server)
}

// newSandbox returns the sandbox for a new server. Landlock alone cannot protect
// a file in a writable folder, so a server that may get one must not require
// that: it would pass its check here, and then not start in some repository.
func newSandbox(cfg *configs.Config, server *configs.Server, machine ipc.Sandbox) *configs.Sandbox {
	needs := cfg.SandboxNeeds(server)
	mayWrite := needs.Project || len(needs.Files) > 0 || !fitsSandbox(cfg, server)
	return &configs.Sandbox{Enabled: true, Required: machine.Level != ipc.LevelLandlock || !mayWrite, Hosts: needs.Suggests}
}

// chooseSandboxes gives one to each new server whose profile fits it, and offers it for the others.
func (r *run) chooseSandboxes() {
	cfg, err := r.draft().config()
	local := slices.DeleteFunc(r.chosen(), func(o *offer) bool { return o.server.Transport != configs.TransportStdio })
	if err != nil || len(local) == 0 {
		return // Run reports an error
	}
	machine := r.Proxy.SelfTest()
	if len(machine.Gaps) > 0 {
		r.UI.Line(wizard.Note, "Sandbox", "none here: "+strings.Join(machine.Gaps, "; "))
		return
	}
	existing, _ := r.base.config() // it is a part of the draft
	var others []*offer
	for _, o := range local {
		o.sandboxed = fitsSandbox(cfg, &o.server)
		if !o.sandboxed && existing.Server(o.server.Name) == nil {
			others = append(others, o)
		}
	}
	if r.Quick && len(others) > 0 {
		r.UI.Line(wizard.Note, "Sandbox", "is on for the servers whose needs spine knows. "+sandboxHint)
	} else if !r.Quick {
		tick(group(others), r.UI.Sandboxes, func(o *offer) *bool { return &o.sandboxed })
	}
	for _, o := range local {
		if o.sandboxed {
			o.server.Sandbox = newSandbox(cfg, &o.server, machine)
		}
	}
}

const sandboxHint = "For another, add sandbox = {} to its entry, or use the cockpit's Servers screen."

// checkInSandboxes is Check, but a new server that starts only outside its sandbox
// is reported as it ran there, and gets none. One that starts outside is first
// tried inside again, since a slow first download is no reason to go without.
func (r *run) checkInSandboxes(ctx context.Context, cfg *configs.Config) ([]ipc.Server, error) {
	servers, tools, err := r.Proxy.Check(ctx, cfg)
	if err != nil {
		return nil, err
	}
	existing, _ := r.base.config() // it is a part of cfg
	var failed, working []configs.Server
	for _, status := range servers {
		if status.Sandbox != nil && !Works(status) && existing.Server(status.Name) == nil {
			server := *cfg.Server(status.Name)
			server.Sandbox = nil
			failed = append(failed, server)
		}
	}
	outside, moreTools, err := r.Proxy.CheckOnly(ctx, cfg, failed...)
	if err != nil {
		return nil, err
	}
	r.tools = append(tools, moreTools...)
	latest := map[string]ipc.Server{}
	for _, status := range outside {
		latest[status.Name] = status
		if Works(status) {
			working = append(working, *cfg.Server(status.Name))
		}
	}
	inside, _, err := r.Proxy.CheckOnly(ctx, cfg, working...)
	for _, status := range inside {
		if Works(status) {
			latest[status.Name] = status
		} else {
			ReportUnfit(r.UI.Printer, status)
		}
	}
	for i, status := range servers {
		if again, ok := latest[status.Name]; ok {
			servers[i] = again
		}
	}
	for _, o := range r.chosen() {
		if again, ok := latest[o.server.Name]; ok && Works(again) && again.Sandbox == nil {
			o.server.Sandbox = nil
		}
	}
	return servers, err
}

// checkSandboxed is check, inside a sandbox first if the server is to have one.
// One that passes has then never run outside.
func (a *Addition) checkSandboxed(ctx context.Context, d *draft, cfg *configs.Config, added *Added) (err error) {
	wanted, fits := a.Sandbox != nil && *a.Sandbox, false
	if a.Sandbox == nil && a.Server.Transport == configs.TransportStdio && len(a.Proxy.SelfTest().Gaps) == 0 {
		fits = fitsSandbox(cfg, &a.Server)
		if !fits && a.OfferSandbox != nil {
			wanted, err = a.OfferSandbox()
		}
	}
	if err != nil {
		return err
	}
	if wanted || fits {
		a.Server.Sandbox = newSandbox(cfg, &a.Server, a.Proxy.SelfTest())
	}
	added.Status, err = a.check(ctx, d, cfg)
	if err != nil || Works(added.Status) || !fits {
		return err
	}
	sandbox := a.Server.Sandbox
	a.Server.Sandbox = nil
	added.Status, err = a.check(ctx, d, cfg)
	a.Server.Sandbox = sandbox // neither a fault of its own nor a slow first download is a reason to go without
	if err != nil || !Works(added.Status) {
		return err
	}
	inside, err := a.check(ctx, d, cfg)
	if Works(inside) {
		added.Status = inside
	} else {
		added.Inside, a.Server.Sandbox = inside, nil
	}
	return err
}
