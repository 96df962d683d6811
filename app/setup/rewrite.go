package setup

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"spine/configs"
)

// plan is what setup changes in one client.
type plan struct {
	*installation
	carried   []renamed
	removals  []*clientServer
	additions []addition
	hooks     *hookFile // nil if it gets none
}

// addition is some values for a list.
type addition struct {
	list
	Values []string `json:"values"`
}

// rewrite is the change to one file, with the step that can undo it.
type rewrite struct {
	step
	data, text []byte
}

func (c rewrite) changes() bool { return !bytes.Equal(c.data, c.text) }

func (r *run) plan(in *installation, cfg *configs.Config) (p *plan, err error) {
	p = &plan{installation: in}
	if r.getsHooks(in) {
		p.hooks = in.hookFile()
	}
	for _, o := range r.chosenFrom(in) {
		s := o.source
		if !s.keep {
			p.removals = append(p.removals, s)
		}
		if s.switchOff != nil && (s.keep || len(s.hides) > 0) {
			p.extend(*s.switchOff, s.name)
		}
	}
	p.carried, err = r.rename(in, cfg)
	for _, c := range p.carried {
		if c.list != nil {
			p.extend(*c.list, in.toolPrefix(entryName)+c.tool+c.suffix)
		}
	}
	return p, err
}

func (p *plan) extend(l list, value string) {
	i := slices.IndexFunc(p.additions, func(a addition) bool { return reflect.DeepEqual(a.list, l) })
	if i < 0 {
		i, p.additions = len(p.additions), append(p.additions, addition{list: l})
	}
	if !slices.Contains(p.additions[i].Values, value) {
		p.additions[i].Values = append(p.additions[i].Values, value)
	}
}

// paths returns the files that p touches. The one that gains spine comes first.
func (p *plan) paths() []string {
	var others []string
	for _, s := range p.removals {
		others = append(others, s.file.Path)
	}
	for _, a := range p.additions {
		others = append(others, a.Path)
	}
	if p.hooks != nil {
		others = append(others, p.hooks.path)
	}
	slices.Sort(others)
	return append([]string{p.Path}, slices.DeleteFunc(slices.Compact(others), func(path string) bool { return path == p.Path })...)
}

// rewrite applies a plan to a file as it is now: Claude Code saves its own all the time.
func (r *run) rewrite(p *plan, path string, cfg *configs.Config) (change rewrite, err error) {
	change.Client, change.Path = p.ID, path
	change.data, err = readOptional(path)
	if err != nil {
		return change, err
	}
	change.text = change.data
	if err := r.rewriteTables(&change, p, cfg); err != nil {
		return change, err
	}
	for _, a := range p.additions {
		if a.Path != path {
			continue
		}
		change.text, a.Values, err = addToList(path, change.text, a.Keys, a.Values)
		if err != nil {
			return change, err
		}
		if len(a.Values) > 0 {
			change.Lists = append(change.Lists, a)
		}
	}
	err = r.rewriteHooks(&change, p)
	return change, err
}

// rewriteTables takes the servers that move out of a file, and gives the client's own its spine entry.
func (r *run) rewriteTables(change *rewrite, p *plan, cfg *configs.Config) error {
	var tables []*file
	for _, s := range p.removals {
		if s.file.Path == change.Path && !slices.Contains(tables, s.file) {
			tables = append(tables, s.file)
		}
	}
	if change.Path == p.Path && !slices.Contains(tables, p.user) {
		tables = append(tables, p.user)
	}
	if tables == nil {
		return nil
	}
	whole, err := p.parse(change.Path, change.text, nil)
	if err != nil {
		return err
	}
	var edits []tableEdit
	for _, table := range tables {
		now, err := whole.tableAt(table.keys)
		if err != nil {
			return err
		}
		edit := tableEdit{keys: table.keys}
		edit.remove, err = p.leaving(table, now)
		if err == nil && table == p.user {
			edit.remove, edit.add, err = r.connect(p, now, cfg, edit.remove)
			change.Removed, change.Added = edit.remove, len(edit.add) > 0
		} else {
			change.Tables = append(change.Tables, removal{edit.keys, edit.remove})
		}
		if err != nil {
			return err
		}
		if len(edit.remove)+len(edit.add) > 0 {
			edits = append(edits, edit)
		}
	}
	if edits != nil {
		change.text, err = whole.edited(edits...)
	}
	return err
}

// leaving names the servers that move out of a table, which must still be as they were read.
func (p *plan) leaving(table, now *file) (names []string, err error) {
	for _, s := range p.removals {
		if s.file != table {
			continue
		}
		if e, _ := now.entry(s.name); !reflect.DeepEqual(s.fields, e.fields) {
			return nil, fmt.Errorf("%s: %w; run setup again", now.Path, configs.ErrChanged)
		}
		names = append(names, s.name)
	}
	return names, nil
}

// connect gives a client's own file its one spine entry, in place of any others.
func (r *run) connect(p *plan, f *file, cfg *configs.Config, moved []string) (removed []string, added []entry, err error) {
	replaced := slices.DeleteFunc(slices.Clone(f.entries), func(e entry) bool {
		config, runs := e.runsSpine()
		return !runs || r.another(config)
	})
	spine := r.launchFor(p.installation, cfg, replaced, p.carried)
	present, taken := f.entry(entryName)
	current := spine.is(present)
	removed = moved
	for _, e := range replaced {
		if e.name != entryName || !current {
			removed = append(removed, e.name)
		}
	}
	if current {
		return removed, nil, nil
	}
	if taken && !slices.Contains(removed, entryName) {
		return nil, nil, fmt.Errorf("%s has a server named %s that stays there: rename it in %s", f.Title, entryName, f.Path)
	}
	return removed, []entry{{name: entryName, source: f.format.source(configs.Text(f.data), f.keys, entryName, spine)}}, nil
}
