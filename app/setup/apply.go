package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"spine/configs"
	"spine/configs/vault"
	"spine/views/widget"
	"spine/views/wizard"
)

// finish shows what would change and, unless the person says no, changes it.
func (r *run) finish(ctx context.Context) error {
	d := r.draft()
	cached, err := d.config() // as the check knew it
	if err != nil {
		return err
	}
	if r.vaulted {
		d.moveCredentials(r.chosen())
	}
	cfg, err := d.config()
	if err != nil {
		return err
	}
	if len(cfg.Servers) == 0 && !bytes.Contains(d.text, []byte("[[servers]]")) {
		d.text = append(d.text, sampleServer...)
	}
	plans, rewrites, err := r.planAll(cached)
	if err != nil {
		return err
	}
	if bytes.Equal(d.text, r.previous) && len(rewrites) == 0 {
		r.Proxy.PrepareAll(ctx, r.UI.Printer, cfg)
		r.UI.Say("\nNothing to change: %s is in place.", r.Path)
		return nil
	}
	if r.Connect || !r.Quick {
		r.show(d, rewrites)
	}
	desktop := slices.IndexFunc(plans, func(p *plan) bool { return p.ID == ClaudeDesktop })
	if desktop >= 0 {
		r.UI.Say("\nQuit Claude Desktop first: while it runs, it may write its old config back.")
	}
	if !r.Quick {
		if err := r.UI.Apply(); err != nil {
			return err
		}
	}
	if err := r.save(d, cfg, plans); err != nil {
		return err
	}
	watched := time.After(r.Watch)
	if len(d.secrets) > 0 { // catalogs are cached by their entries, which have changed
		_, _, _ = r.Proxy.Check(ctx, cfg)
	}
	r.Proxy.PrepareAll(ctx, r.UI.Printer, cfg)
	if desktop >= 0 {
		<-watched
	}
	if err := r.verify(plans, cfg); err != nil {
		return err
	}
	r.sayNext(cfg, plans)
	return nil
}

// planAll returns the plans that change something, and the changes as they would be now.
func (r *run) planAll(cfg *configs.Config) (plans []*plan, rewrites []rewrite, err error) {
	if !r.Connect {
		return nil, nil, nil
	}
	for _, in := range r.installed {
		p, err := r.plan(in, cfg)
		if err != nil {
			return nil, nil, err
		}
		before := len(rewrites)
		for _, path := range p.paths() {
			change, err := r.rewrite(p, path, cfg)
			if err != nil {
				return nil, nil, err
			}
			if change.changes() {
				rewrites = append(rewrites, change)
			}
		}
		if len(rewrites) > before {
			plans = append(plans, p)
		}
	}
	return plans, rewrites, nil
}

// verify checks that no running client has put its old file back.
func (r *run) verify(plans []*plan, cfg *configs.Config) error {
	for _, c := range Connections() {
		if c.Err == nil && !c.Runs(cfg.Path) && slices.ContainsFunc(plans, func(p *plan) bool { return p.is(c.Client) }) {
			return fmt.Errorf("%s has written its old config back: quit it, and run setup again", c.Title)
		}
	}
	return nil
}

// save writes the clients' files last, so that at every step each server is
// still somewhere.
func (r *run) save(d *draft, cfg *configs.Config, plans []*plan) error {
	r.UI.Say("")
	for name, value := range d.secrets {
		if err := vault.Set(name, value); err != nil {
			return err
		}
	}
	if !bytes.Equal(d.text, r.previous) {
		copied, err := backUp("spine", r.Path, r.previous)
		if err == nil {
			err = configs.Save(r.Path, d.text, r.previous)
		}
		if err == nil && r.Force && !r.Connect { // nothing of the old file is left
			err = configs.TrustOwn(r.Path, d.text)
		}
		if err != nil {
			return err
		}
		r.UI.Line(wizard.Good, "Wrote", r.Path, backupNote(copied)...)
	}
	if err := r.recordCopies(); err != nil {
		return err
	}
	for _, p := range plans {
		for _, path := range p.paths() {
			change, err := r.rewrite(p, path, cfg)
			if err != nil {
				return err
			}
			if !change.changes() {
				continue
			}
			copied, err := change.save()
			if err != nil {
				return err
			}
			r.UI.Line(wizard.Good, p.Title, p.news(change), backupNote(copied)...)
		}
	}
	return nil
}

// news says what a change means to the person.
func (p *plan) news(change rewrite) string {
	switch own := change.Path == p.Path; {
	case own && change.Hooked:
		return "now starts spine, and sends its own tools through spine"
	case own:
		return "now starts spine"
	case change.Hooked:
		return "sends its own tools through spine, by a hook in " + change.Path
	}
	return "changed " + change.Path
}

func backupNote(path string) []string {
	if path == "" {
		return nil
	}
	return []string{"backup: " + path}
}

func (r *run) sayNext(cfg *configs.Config, plans []*plan) {
	if strings.Contains(executable(), "go-build") {
		r.UI.Line(wizard.Warn, "Program", "this spine is a temporary build: run 'make install', then setup again")
	}
	var titles []string
	for _, p := range plans {
		titles = append(titles, p.Title)
		var gained []string
		for _, server := range cfg.Servers {
			own := slices.ContainsFunc(r.chosen(), func(o *offer) bool {
				return o.server.Name == server.Name && (o.from == nil || o.from == p.installation)
			})
			if _, connected := p.user.entry(entryName); !connected && !own && server.Enabled && server.Clients == nil {
				gained = append(gained, server.Name)
			}
		}
		if gained != nil {
			r.UI.Line(wizard.Note, p.Title, "also gets "+strings.Join(gained, ", ")+", which the config gives to every client; 'clients' in an entry limits that")
		}
	}
	if r.Connect && r.Quick {
		for _, c := range Connections() {
			if c.Err == nil && c.Command == "" && (len(c.Direct) > 0 || c.Hooks != nil) {
				r.UI.Line(wizard.Note, c.Title, "does not go through spine: 'spine setup --client "+c.ID+"' connects it")
			}
		}
	}
	if !r.Connect || len(r.installed) == 0 {
		r.UI.Say("\nAdd this to your client's MCP config:\n\n%s", Entry(r.Path))
	}
	if len(titles) > 0 {
		reached := slices.DeleteFunc(slices.Clone(cfg.Servers), func(s configs.Server) bool {
			return !s.Enabled || !slices.ContainsFunc(plans, func(p *plan) bool { return s.UsedBy(p.ID) })
		})
		purpose := " to reach " + widget.Count(len(reached), "server") + " through spine."
		if len(reached) == 0 {
			purpose = ". It has no servers yet; 'spine add' adds one."
		}
		r.UI.Say("\nRestart %s%s", strings.Join(titles, ", "), purpose)
		r.UI.Say("  spine                 shows the calls, and asks for approvals\n  spine setup --undo    puts the servers back")
	}
	if found, _ := configs.Locate(""); !sameFile(found, r.Path) {
		r.UI.Say("\nWithout --config %q, spine's commands use %s.", r.Path, cmp.Or(found, "no config"))
	}
}
