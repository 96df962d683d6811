// Package setup puts spine in front of the servers that a person's MCP clients
// already have, and takes it out again. Its types belong to one goroutine.
package setup

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"spine/configs"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

// Options says what Run is to do.
type Options struct {
	Path    string   // of the config to write or extend; absolute
	Connect bool     // false changes no client's file
	Clients []Client // none means DefaultClient if Quick, and otherwise asks
	Quick   bool     // ask nothing
	Force   bool     // start from a new config
	Proxy   Proxy
	UI      *wizard.Wizard
}

// run is one pass from what is on disk to what should be.
type run struct {
	Options
	previous []byte // the config on disk
	base     draft  // what the offers are added to
	files    []*file
	offers   []*offer
	answers  []func(*draft)
	vaulted  bool // credentials move out of the config
}

// Run writes the config and connects the clients. Until its last step it changes
// nothing but the catalog cache.
func Run(ctx context.Context, options Options) error {
	r := &run{Options: options}
	if err := r.start(); err != nil {
		return err
	}
	if !r.Quick {
		r.askServers()
	}
	trial, err := r.draft().config()
	err = cmp.Or(r.UI.Err(), err)
	if err != nil {
		return err
	}
	tools, err := r.check(ctx, trial)
	if err != nil {
		return err
	}
	if !r.Quick {
		if err := r.askSettings(tools); err != nil {
			return err
		}
	}
	return r.finish(ctx)
}

// start reads the config and the clients' files.
func (r *run) start() (err error) {
	r.previous, err = readOptional(r.Path)
	if err != nil {
		return err
	}
	if err := r.readClients(); err != nil {
		return err
	}
	r.base = draft{path: r.Path, text: r.previous}
	if r.Force || len(r.previous) == 0 {
		r.base.text = []byte(newConfig)
	}
	if r.Force && r.Connect {
		if err := r.keepMovedServers(); err != nil {
			return err
		}
	}
	cfg, err := r.base.config()
	if err != nil {
		return fmt.Errorf("%w\nFix that, or start a new config with --force", err)
	}
	if !configs.HasKey(r.base.text, "approvals.confirm_destructive") {
		r.base.set("approvals.confirm_destructive", true)
	}
	for _, f := range r.files {
		if err := r.gather(f, cfg); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) readClients() error {
	if r.Quick && r.Connect && len(r.Clients) == 0 {
		r.Clients, _ = Named(DefaultClient)
	}
	for _, client := range r.Clients {
		f, err := client.read()
		if err != nil {
			return err
		}
		r.files = append(r.files, f)
	}
	if !r.Quick && len(r.Clients) == 0 {
		r.askClients()
	}
	return r.UI.Err()
}

// keepMovedServers carries the old config's servers into a new one if a client
// runs it, since they are then in no other place.
func (r *run) keepMovedServers() error {
	if !slices.ContainsFunc(Connections(), func(c Connection) bool { return c.Runs(r.Path) }) {
		return nil
	}
	old, invalid := configs.Parse(r.Path, r.previous)
	if invalid != nil {
		r.UI.Line(wizard.Warn, "Config", "does not load, so its servers are not kept: copy them from its backup")
		return nil
	}
	for _, server := range old.Servers {
		if _, err := r.base.add(server, "old"); err != nil {
			return err
		}
	}
	return nil
}

// draft returns the config that follows from the answers so far.
func (r *run) draft() *draft {
	d := &draft{path: r.Path, text: r.base.text, err: r.base.err}
	for _, o := range r.chosen() {
		o.server.Name, d.err = d.add(o.server, o.origin())
		for _, tool := range o.denied {
			d.rule(o.server.Name, tool, configs.Rule{Action: "deny"})
		}
	}
	for _, answer := range r.answers {
		answer(d)
	}
	return d
}

func (r *run) chosen() []*offer {
	return slices.DeleteFunc(slices.Clone(r.offers), func(o *offer) bool { return !o.chosen })
}

// check starts each server and says how it went. It returns their tools.
func (r *run) check(ctx context.Context, cfg *configs.Config) ([]ipc.Tool, error) {
	if len(cfg.Servers) == 0 {
		return nil, nil
	}
	r.UI.Heading(fmt.Sprintf("Starting %s (a first start can take a minute)", widget.Count(len(cfg.Servers), "server")))
	if err := os.MkdirAll(filepath.Dir(r.Path), 0o700); err != nil { // servers may start there
		return nil, err
	}
	holding := *cfg
	holding.Approvals.ConfirmDestructive = true // to learn which tools that would hold
	state, err := r.Proxy.Inspect(ctx, &holding)
	err = cmp.Or(ctx.Err(), err)
	if err != nil {
		return nil, err
	}
	for _, server := range *state.Servers {
		if Report(r.UI.Printer, server, r.Path) || r.Quick || server.State == ipc.ServerLogin {
			continue
		}
		its := slices.DeleteFunc(r.chosen(), func(o *offer) bool { return o.server.Name != server.Name })
		if len(its) > 0 && !r.UI.Keep(server.Name) {
			for _, o := range its {
				o.chosen = false
			}
		}
	}
	return *state.Tools, r.UI.Err()
}
