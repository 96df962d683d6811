package setup

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"spine/configs"
	"spine/views/wizard"
)

// step records one change to a client's file, for Undo.
type step struct {
	Client  string   `json:"client"`
	Path    string   `json:"path"`
	Backup  string   `json:"backup,omitempty"` // none if there was no file
	Written string   `json:"written_sha256"`
	Removed []string `json:"removed"`
	Added   bool     `json:"added_spine"`
}

func backupPath(name string) string { return filepath.Join(configs.UserDirs().Data, "backups", name) }

// backUp copies a file's content, if it has any, to where only its owner can read it.
func backUp(owner, path string, data []byte) (string, error) {
	if data == nil {
		return "", nil
	}
	copied := backupPath(time.Now().Format("20060102-150405.000") + "-" + owner + filepath.Ext(path))
	return copied, configs.Replace(copied, data, nil)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// journal is the list of steps, oldest first.
type journal struct {
	steps []step
	data  []byte
}

func readJournal() (j journal, err error) {
	if j.data, err = readOptional(backupPath("undo.json")); j.data != nil && err == nil {
		if err := json.Unmarshal(j.data, &j.steps); err != nil {
			return j, fmt.Errorf("%s: %w", backupPath("undo.json"), err)
		}
	}
	return j, err
}

func (j *journal) save(steps []step) error {
	data, _ := json.MarshalIndent(steps, "", "  ")
	err := configs.Replace(backupPath("undo.json"), data, j.data)
	j.steps, j.data = steps, data
	return err
}

// save backs the file up and records the change, and only then makes it.
func (c rewrite) save() (backup string, err error) {
	j, err := readJournal()
	if err != nil {
		return "", err
	}
	if backup, err = backUp(c.ID, c.Path, c.data); err != nil {
		return "", err
	}
	if err := j.save(append(j.steps, step{c.ID, c.Path, backup, digest(c.text), c.removed, c.added})); err != nil {
		return "", err
	}
	return backup, configs.Replace(c.Path, c.text, c.data)
}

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
		if original, err = os.ReadFile(s.Backup); err != nil {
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
