package setup

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path/filepath"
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
	r.sayNext(cfg, rewrites)
	return nil
}

// connect works out a client's new file. Its text is nil if it needs no change.
func (r *run) connect(f *file, cfg *configs.Config) (change rewrite, err error) {
	if change.file = f; !r.Connect {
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
	spine, present := f.spineEntry(r.Path, variables, func(path string) bool {
		return slices.ContainsFunc(cfg.Servers, func(s configs.Server) bool { return r.Proxy.OutOfSight(s, path) != "" })
	})
	for _, e := range f.entries {
		config, isSpine := e.runsSpine()
		switch {
		case e.name == entryName && present:
		case isSpine && !r.another(config):
			change.removed = append(change.removed, e.name)
		case e.name == entryName && !slices.Contains(change.removed, e.name):
			return change, fmt.Errorf("%s has a server named %s that stays there: rename it in %s", f.Title, entryName, f.Path)
		}
	}
	var add []entry
	if change.added = !present; change.added {
		add = append(add, spine)
	}
	if change.added || len(change.removed) > 0 {
		change.text, err = f.edited(change.removed, add)
	}
	return change, err
}

// show prints the diffs, with credentials hidden.
func (r *run) show(d *draft, rewrites []rewrite) {
	var secrets []string
	for _, text := range [][]byte{r.previous, d.text} {
		if cfg, err := configs.Parse(r.Path, text); err == nil {
			secrets = append(secrets, cfg.Credentials()...)
		}
	}
	for _, f := range r.files {
		secrets = append(secrets, secretsUnder("", f.document)...)
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, secret := range secrets {
		if !strings.Contains(secret, "${") {
			escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(secret)
			pairs = append(pairs, secret, "[hidden]", escaped, "[hidden]")
		}
	}
	hide := strings.NewReplacer(pairs...)
	diff := func(path string, before, after []byte) {
		if before = configs.Text(before); !bytes.Equal(before, after) {
			r.UI.Diff(path, hide.Replace(string(before)), hide.Replace(string(after)))
		}
	}
	diff(r.Path, r.previous, d.text)
	for _, change := range rewrites {
		diff(change.Path, change.data, change.text)
	}
}

// secretsUnder finds the credentials in a part of a client's file.
func secretsUnder(name string, node any) (found []string) {
	switch node := node.(type) {
	case string:
		return configs.SecretsIn(name, node)
	case map[string]any:
		for key, child := range node {
			found = append(found, secretsUnder(key, child)...)
		}
	case []any:
		flag := ""
		for _, child := range node {
			found = append(found, secretsUnder(flag, child)...)
			if flag, _ = child.(string); !strings.HasPrefix(flag, "-") {
				flag = ""
			}
		}
	}
	return found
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
	if exists(backupPath("")) {
		r.UI.Line(wizard.Note, "Backups", backupPath(""))
	}
	return nil
}

func backupNote(path string) []string {
	if path == "" {
		return nil
	}
	return []string{"backup: " + filepath.Base(path)}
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
