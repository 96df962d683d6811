package setup

import (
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
	text := now
	tables := s.Tables
	if s.Added || len(s.Removed) > 0 {
		tables = append([]removal{{Names: s.Removed}}, tables...)
	}
	for _, table := range tables {
		text, err = s.putBack(p, client, table, original, text)
		if err != nil {
			return err
		}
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

// putBack returns text with the entries that left a table, and without spine's.
func (s step) putBack(p wizard.Printer, client Client, table removal, original, text []byte) ([]byte, error) {
	before, err := client.parse(s.Path, original, table.Keys)
	if err != nil {
		return nil, err
	}
	now, err := client.parse(s.Path, text, table.Keys)
	if err != nil {
		return nil, err
	}
	var remove []string
	spine, _ := now.entry(entryName)
	if _, runs := spine.runsSpine(); runs && s.Added && table.Keys == nil {
		remove = append(remove, entryName)
	}
	var add []entry
	for _, name := range table.Names {
		old, _ := before.entry(name)
		if newer, ok := now.entry(name); !ok || slices.Contains(remove, name) {
			add = append(add, old)
		} else if !reflect.DeepEqual(old.fields, newer.fields) {
			p.Line(wizard.Note, name, "keeps its newer entry; the old one is in "+s.Backup)
		}
	}
	return now.edited(remove, add)
}
