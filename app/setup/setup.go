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
	"time"

	"spine/configs"
	"spine/ipc"
	"spine/views/widget"
	"spine/views/wizard"
)

// Options says what Run is to do.
type Options struct {
	Path    string   // of the config to write or extend; absolute
	Connect bool     // false changes no client's file
	Clients []Client // none means ClaudeDesktop if Quick, and otherwise asks
	Quick   bool     // ask nothing
	Force   bool     // start from a new config
	NoHooks bool     // leave the clients' own tools unguarded
	Proxy   Proxy
	UI      *wizard.Wizard
	// Watch is how long Claude Desktop is given to write its old config back.
	Watch time.Duration
}

// run is one pass from what is on disk to what should be.
type run struct {
	Options
	previous  []byte // the config on disk
	base      draft  // what the offers are added to
	installed []*installation
	offers    []*offer
	tools     []ipc.Tool // of the servers that were checked
	answers   []func(*draft)
	vaulted   bool // credentials move out of the config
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
	r.chooseSandboxes()
	trial, err := r.draft().config()
	err = cmp.Or(r.UI.Err(), err)
	if err != nil {
		return err
	}
	if err := r.check(ctx, trial); err != nil {
		return err
	}
	if !r.Quick {
		if err := r.askSettings(); err != nil {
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
	r.pageResults(cfg)
	for _, in := range r.installed {
		if err := r.gather(in, cfg); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) readClients() error {
	if r.Quick && r.Connect && len(r.Clients) == 0 {
		r.Clients, _ = Named(ClaudeDesktop)
	}
	folders := knownFolders()
	for _, client := range r.Clients {
		in, err := client.load(folders)
		if err != nil {
			return err
		}
		r.installed = append(r.installed, in)
	}
	if !r.Quick && len(r.Clients) == 0 {
		r.askClients(folders)
	}
	return r.UI.Err()
}

// keepMovedServers carries the old config's servers into a new one if a client
// runs it, since they are then in no other place.
func (r *run) keepMovedServers() error {
	if !Connected(r.Path) {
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
	d := &draft{path: r.Path, text: r.base.text, named: map[string]bool{}, err: r.base.err}
	for _, o := range r.offers {
		d.named[o.name()] = true
	}
	for _, o := range r.chosen() {
		if o.updates != "" {
			o.server.Name = o.updates
			d.update(o.server)
			continue
		}
		o.server.Name, o.server.Clients = o.name(), r.clientsOf(o)
		o.server.Name, d.err = d.add(o.server, o.origin())
	}
	for _, answer := range r.answers {
		answer(d)
	}
	for _, in := range r.installed {
		r.restrict(d, in)
	}
	return d
}

// clientsOf returns the clients that get a server; nil for all.
func (r *run) clientsOf(o *offer) (ids []string) {
	for _, in := range r.installed {
		if r.Connect && o.from != nil && (o.from == in || o.shared) {
			ids = append(ids, in.ID)
		}
	}
	return ids
}

func (r *run) chosen() []*offer {
	return slices.DeleteFunc(slices.Clone(r.offers), func(o *offer) bool { return !o.chosen })
}

func (r *run) chosenFrom(in *installation) []*offer {
	return slices.DeleteFunc(r.chosen(), func(o *offer) bool { return o.from != in })
}

// check starts each server and says how it went.
func (r *run) check(ctx context.Context, cfg *configs.Config) error {
	if len(cfg.Servers) == 0 {
		return nil
	}
	r.UI.Heading(fmt.Sprintf("Starting %s (a first start can take a minute)", widget.Count(len(cfg.Servers), "server")))
	if err := os.MkdirAll(filepath.Dir(r.Path), 0o700); err != nil { // servers may start there
		return err
	}
	holding := *cfg
	holding.Approvals.ConfirmDestructive = true // to learn which tools that would hold
	servers, err := r.checkInSandboxes(ctx, &holding)
	if err != nil {
		return err
	}
	for _, server := range servers {
		its := slices.DeleteFunc(r.chosen(), func(o *offer) bool { return o.server.Name != server.Name })
		if r.keeps(ctx, server, its) {
			ReportSandbox(r.UI.Printer, cfg, server)
			continue
		}
		for _, o := range its {
			o.chosen = false
		}
	}
	return r.UI.Err()
}

// keeps reports on a server, and says whether its offers still stand.
func (r *run) keeps(ctx context.Context, server ipc.Server, offers []*offer) bool {
	if server.State != ipc.ServerLogin || len(offers) == 0 || offers[0].from == nil {
		return Report(r.UI.Printer, server, r.Path) || r.Quick || len(offers) == 0 || r.UI.Keep(server.Name)
	}
	if err := r.Proxy.CanLogIn(ctx, offers[0].server); err != nil {
		for _, o := range offers {
			r.stays(o.from, o.source, "spine could not log in to it: "+err.Error())
		}
		return false
	}
	Report(r.UI.Printer, server, r.Path)
	return true
}
