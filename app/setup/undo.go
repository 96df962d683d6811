package setup

import (
	"cmp"
	"fmt"
	"os"
	"reflect"
	"slices"

	"spine/configs"
	"spine/views/wizard"
)

// Undo puts the servers back into these clients, or into all. It keeps whatever
// else has changed in their files since, and leaves the config alone.
func Undo(p wizard.Printer, clients []Client) error {
	j, err := readJournal()
	if err != nil {
		return err
	}
	var undone []string
	for i, s := range slices.Backward(slices.Clone(j.steps)) {
		client, err := clientNamed(s.Client)
		if err != nil {
			return err
		}
		if len(clients) > 0 && !slices.ContainsFunc(clients, client.is) {
			continue
		}
		if err := s.undo(p, client); err != nil {
			return fmt.Errorf("cannot undo: %w", err)
		}
		if err := j.save(slices.Delete(j.steps, i, i+1)); err != nil {
			return err
		}
		if !slices.Contains(undone, client.ID) {
			undone = append(undone, client.ID)
			p.Line(wizard.Good, client.Title, "has its servers back; restart it")
		}
	}
	if undone == nil {
		p.Say("Nothing to undo.")
	}
	return nil
}

func (s step) undo(p wizard.Printer, client Client) error {
	now, err := readOptional(s.Path)
	if err != nil || now == nil && !s.Added && len(s.Removed) == 0 { // a project's file that is gone stays gone
		return err
	}
	var original []byte
	if s.Backup != "" {
		original, err = os.ReadFile(s.Backup)
		if err != nil {
			return err
		}
	}
	if digest(now) == s.Written {
		if s.Backup == "" {
			return os.Remove(s.Path)
		}
		return configs.Replace(s.Path, original, now)
	}
	text, err := s.putBack(p, client, original, now)
	if err != nil {
		return err
	}
	for _, added := range s.Lists {
		text, err = removeFromList(s.Path, text, added.Keys, added.Values)
		if err != nil {
			return err
		}
	}
	text, err = s.undoHooks(client, text)
	if err != nil {
		return err
	}
	if _, err := backUp(client.ID, s.Path, now); err != nil {
		return err
	}
	return configs.Replace(s.Path, text, now)
}

// putBack returns text with the entries that left its tables, and without spine's.
func (s step) putBack(p wizard.Printer, client Client, original, text []byte) ([]byte, error) {
	tables := s.Tables
	if s.Added || len(s.Removed) > 0 {
		tables = append([]removal{{Names: s.Removed}}, tables...)
	}
	if tables == nil {
		return text, nil
	}
	before, errBefore := client.parse(s.Path, original, nil)
	now, errNow := client.parse(s.Path, text, nil)
	if err := cmp.Or(errBefore, errNow); err != nil {
		return nil, err
	}
	var edits []tableEdit
	for _, table := range tables {
		was, errWas := before.tableAt(table.Keys)
		is, errIs := now.tableAt(table.Keys)
		if err := cmp.Or(errWas, errIs); err != nil {
			return nil, err
		}
		edit := tableEdit{keys: is.keys}
		spine, _ := is.entry(entryName)
		if _, runs := spine.runsSpine(); runs && s.Added && table.Keys == nil {
			edit.remove = []string{entryName}
		}
		for _, name := range table.Names {
			old, _ := was.entry(name)
			if newer, ok := is.entry(name); !ok || slices.Contains(edit.remove, name) {
				edit.add = append(edit.add, old)
			} else if !reflect.DeepEqual(old.fields, newer.fields) {
				p.Line(wizard.Note, name, "keeps its newer entry; the old one is in "+s.Backup)
			}
		}
		edits = append(edits, edit)
	}
	return now.edited(edits...)
}
