package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"

	"spine/configs"
	"spine/configs/vault"
	"spine/views/widget"
	"spine/views/wizard"
)

// rewrite is the change to one client's file.
type rewrite struct {
	*file
	removed []string
	added   bool // the spine entry is new, or replaces one of the removed
	text    []byte
}

// finish shows what would change and, unless the person says no, changes it.
func (r *run) finish(ctx context.Context) error {
	d := r.draft()
	if r.vaulted {
		d.moveTokens(r.chosen())
	}
	cfg, err := d.config()
	if err != nil {
		return err
	}
	if len(cfg.Servers) == 0 && !bytes.Contains(d.text, []byte("[[servers]]")) {
		d.text = append(d.text, sampleServer...)
	}
	var rewrites []rewrite
	for _, f := range r.files {
		change, err := r.connect(f, cfg)
		if err != nil {
			return err
		}
		if change.text != nil {
			rewrites = append(rewrites, change)
		}
	}
	if bytes.Equal(d.text, r.previous) && len(rewrites) == 0 {
		r.prepareClients(ctx, cfg)
		r.UI.Say("\nNothing to change: %s is in place.", r.Path)
		return nil
	}
	if r.Connect || !r.Quick {
		r.show(d, rewrites)
	}
	if !r.Quick {
		if err := r.UI.Apply(); err != nil {
			return err
		}
	}
	if err := r.save(d, cfg, rewrites); err != nil {
		return err
	}
	if len(d.secrets) > 0 { // catalogs are cached by their entries, which have changed
		_, _ = r.Proxy.Inspect(ctx, cfg)
	}
	r.prepareClients(ctx, cfg)
	r.sayNext(cfg, rewrites)
	return nil
}

// prepareClients covers every client that runs cfg, since a new server is new to them all.
func (r *run) prepareClients(ctx context.Context, cfg *configs.Config) {
	for _, c := range Connections() {
		if c.Runs(r.Path) && len(cfg.Servers) > 0 {
			r.Proxy.PrepareFor(ctx, r.UI.Printer, cfg, c.ID)
		}
	}
}

// connect works out a client's new file. Its text is nil if it needs no change.
func (r *run) connect(f *file, cfg *configs.Config) (change rewrite, err error) {
	change.file = f
	if !r.Connect {
		return change, nil
	}
	var variables []string
	for _, o := range r.chosen() {
		if o.from != nil && o.from.Client == f.Client {
			was, _ := o.from.entry(o.entry)
			if now, _ := f.entry(o.entry); !reflect.DeepEqual(was.fields, now.fields) {
				return change, fmt.Errorf("%s: %w; run setup again", f.Path, configs.ErrChanged)
			}
			change.removed, variables = append(change.removed, o.entry), append(variables, o.variables...)
		}
	}
	replaced := slices.DeleteFunc(slices.Clone(f.entries), func(e entry) bool {
		config, runs := e.runsSpine()
		return !runs || r.another(config)
	})
	spine := r.withPath(f.launchFor(r.Path, replaced, variables), f.Client, cfg)
	change.added = !f.has(spine)
	for _, e := range replaced {
		if e.name != entryName || change.added {
			change.removed = append(change.removed, e.name)
		}
	}
	var add []entry
	if change.added {
		if _, taken := f.entry(entryName); taken && !slices.Contains(change.removed, entryName) {
			return change, fmt.Errorf("%s has a server named %s that stays there: rename it in %s", f.Title, entryName, f.Path)
		}
		add = append(add, entry{name: entryName, source: f.format.source(configs.Text(f.data), entryName, spine)})
	}
	if change.added || len(change.removed) > 0 {
		change.text, err = f.edited(change.removed, add)
	}
	return change, err
}

// withPath gives a desktop app's entry this terminal's PATH if a server needs it.
func (r *run) withPath(l launch, client Client, cfg *configs.Config) launch {
	unseen := func(s configs.Server) bool { return r.Proxy.OutOfSight(s, l.Env["PATH"]) != "" }
	if client.ID == DefaultClient && slices.ContainsFunc(cfg.Servers, unseen) {
		l.Env = texts(l.Env, map[string]string{"PATH": os.Getenv("PATH")})
	}
	return l
}

// save writes the clients' files last, so that at every step each server is
// still somewhere.
func (r *run) save(d *draft, cfg *configs.Config, rewrites []rewrite) error {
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
		if err != nil {
			return err
		}
		r.UI.Line(wizard.Good, "Wrote", r.Path, backupNote(copied)...)
	}
	for _, shown := range rewrites {
		f, err := shown.read() // Claude Code saves its file all the time
		if err != nil {
			return err
		}
		change, err := r.connect(f, cfg)
		if err != nil {
			return err
		}
		if change.text == nil {
			continue
		}
		copied, err := change.save()
		if err != nil {
			return err
		}
		r.UI.Line(wizard.Good, f.Title, "now starts spine", backupNote(copied)...)
	}
	return nil
}

func backupNote(path string) []string {
	if path == "" {
		return nil
	}
	return []string{"backup: " + path}
}

func (r *run) sayNext(cfg *configs.Config, rewrites []rewrite) {
	if strings.Contains(executable(), "go-build") {
		r.UI.Line(wizard.Warn, "Program", "this spine is a temporary build: run 'make install', then setup again")
	}
	var titles []string
	for _, change := range rewrites {
		titles = append(titles, change.Title)
		if change.ID != DefaultClient && len(change.removed) > 0 {
			r.UI.Line(wizard.Note, change.Title, "its own permission rules name the old servers: repeat those that deny as [[security.tools]]")
		}
	}
	if !r.Connect || len(r.files) == 0 {
		r.UI.Say("\nAdd this to your client's MCP config:\n\n%s", Entry(r.Path))
	}
	if len(titles) > 0 {
		r.UI.Say("\nRestart %s to reach %s through spine.", strings.Join(titles, ", "), widget.Count(len(cfg.Servers), "server"))
		r.UI.Say("  spine                 shows the calls, and asks for approvals\n  spine setup --undo    puts the servers back")
	}
	if found, _ := configs.Locate(""); !sameFile(found, r.Path) {
		r.UI.Say("\nWithout --config %q, spine's commands use %s.", r.Path, cmp.Or(found, "no config"))
	}
}
