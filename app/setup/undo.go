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
		named, err := Named(s.Client)
		if err != nil {
			return err
		}
		client := named[0]
		if len(clients) > 0 && !slices.Contains(clients, client) {
			continue
		}
		client.Path = s.Path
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
	now, err := client.read()
	if err != nil {
		return err
	}
	var original []byte
	if s.Backup != "" {
		original, err = os.ReadFile(s.Backup)
		if err != nil {
			return err
		}
	}
	if digest(now.data) == s.Written {
		if s.Backup == "" {
			return os.Remove(s.Path)
		}
		return configs.Replace(s.Path, original, now.data)
	}
	before, err := client.parse(original)
	if err != nil {
		return err
	}
	var remove []string
	if spine, _ := now.entry(entryName); s.Added {
		if _, ok := spine.runsSpine(); ok {
			remove = append(remove, entryName)
		}
	}
	var add []entry
	for _, name := range s.Removed {
		old, _ := before.entry(name)
		if newer, ok := now.entry(name); !ok || slices.Contains(remove, name) {
			add = append(add, old)
		} else if !reflect.DeepEqual(old.fields, newer.fields) {
			p.Line(wizard.Note, name, "keeps its newer entry; the old one is in "+s.Backup)
		}
	}
	text, err := now.edited(remove, add)
	if err != nil {
		return err
	}
	if _, err := backUp(client.ID, s.Path, now.data); err != nil {
		return err
	}
	return configs.Replace(s.Path, text, now.data)
}
