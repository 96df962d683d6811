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

// retryOutside checks without its sandbox each new server that has failed inside
// one, and returns the reports with those in their place.
func (r *run) retryOutside(ctx context.Context, cfg configs.Config, servers []ipc.Server) ([]ipc.Server, error) {
	existing, _ := r.base.config() // it is a part of cfg
	failed := map[string]ipc.Server{}
	for _, server := range servers {
		if server.Sandbox != nil && !Works(server) && existing.Server(server.Name) == nil {
			failed[server.Name] = server
		}
	}
	if len(failed) == 0 {
		return servers, nil
	}
	cfg.Servers = slices.DeleteFunc(slices.Clone(cfg.Servers), func(s configs.Server) bool { return failed[s.Name].Name == "" })
	for i := range cfg.Servers {
		cfg.Servers[i].Sandbox = nil
	}
	again, tools, err := r.Proxy.Check(ctx, &cfg)
	r.tools = append(r.tools, tools...)
	for _, server := range again {
		if Works(server) {
			ReportUnfit(r.UI.Printer, failed[server.Name])
		}
		servers[slices.IndexFunc(servers, func(s ipc.Server) bool { return s.Name == server.Name })] = server
	}
	for _, o := range r.chosen() {
		if failed[o.server.Name].Name != "" {
			o.server.Sandbox = nil
		}
	}
	return servers, err
}

// ReportUnfit says why a server that works outside a sandbox gets none.
func ReportUnfit(p wizard.Printer, inside ipc.Server) {
	p.Line(wizard.Warn, inside.Name, "gets no sandbox, since it does not start in one", Cause(inside))
}

// ReportSandbox says what a person should know of a working server's sandbox.
func ReportSandbox(p wizard.Printer, cfg *configs.Config, server ipc.Server) {
	entry := cfg.Server(server.Name)
	if Works(server) && server.Sandbox == nil && entry != nil && cfg.OpensWindow(entry) {
		p.Line(wizard.Note, server.Name, "has no sandbox, in which it could not open its window")
	}
	if server.Sandbox == nil || !Works(server) {
		return
	}
	for _, gap := range server.Sandbox.Gaps {
		p.Line(wizard.Warn, server.Name, "its sandbox holds only in part: "+gap)
	}
	if note := cfg.SandboxNeeds(entry).Note; note != "" {
		p.Line(wizard.Note, server.Name, note)
	}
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
	added.Inside, a.Server.Sandbox = added.Status, nil
	added.Status, err = a.check(ctx, d, cfg)
	return err
}
