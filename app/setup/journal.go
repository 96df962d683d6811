package setup

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"path/filepath"
	"time"

	"spine/configs"
)

// step records one change to a client's file, for Undo.
type step struct {
	Client  string   `json:"client"`
	Path    string   `json:"path"`
	Backup  string   `json:"backup,omitempty"` // none if there was no file
	Written string   `json:"written_sha256"`
	Removed []string `json:"removed"`
	Added   bool     `json:"added_spine"`

	Tables []removal  `json:"tables,omitempty"` // beside the client's own, which Removed is about
	Lists  []addition `json:"lists,omitempty"`

	Hooked  bool     `json:"hooked,omitempty"`
	Trusted []string `json:"trusted,omitempty"` // the keys of those hooks in Codex's config
}

// removal is the entries that left one table of a file.
type removal struct {
	Keys  []string `json:"keys"`
	Names []string `json:"names"`
}

func backupPath(name string) string { return filepath.Join(configs.UserDirs().Data, "backups", name) }

// backUp copies a file's content, if it has any, to where only its owner can read it.
func backUp(owner, path string, data []byte) (string, error) {
	if data == nil {
		return "", nil
	}
	copied := backupPath(time.Now().Format("20060102-150405.000000") + "-" + owner + filepath.Ext(path))
	return copied, configs.Replace(copied, data, nil)
}

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// journal is the list of steps, oldest first.
type journal struct {
	steps []step
	data  []byte
}

func readJournal() (j journal, err error) {
	j.data, err = readOptional(backupPath("undo.json"))
	if j.data != nil && err == nil {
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
	backup, err = backUp(c.Client, c.Path, c.data)
	if err != nil {
		return "", err
	}
	c.Backup, c.Written = backup, digest(c.text)
	if err := j.save(append(j.steps, c.step)); err != nil {
		return "", err
	}
	return backup, configs.Replace(c.Path, c.text, c.data)
}
