// Package vault keeps secrets and tokens out of the config: in the system's
// keyring where there is one, and otherwise in an owner-only file. With
// $SPINE_HOME set it uses only the file. It is safe for concurrent use, also by
// several processes.
package vault

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"spine/configs/internal/disk"
)

// ErrNotFound says that nothing is stored under a name.
var ErrNotFound = errors.New("no such secret")

// entry holds a value, or says where in the keyring it is. So a name that is
// not set never wakes the keyring, and a keyring that is out of reach is not
// mistaken for an empty one.
type entry struct {
	Value   []byte   `json:"value,omitempty"`
	Keyring []string `json:"keyring,omitempty"` // the items that hold its parts
}

// File returns the path of the vault's file.
func File() string {
	if _, err := os.Stat(standIn()); err == nil {
		return standIn()
	}
	return usualFile()
}

func usualFile() string { return filepath.Join(disk.UserDirs().Data, "vault.json") }

// standIn is the vault while its usual file cannot be replaced, as on Windows
// when a backup program keeps it open. A token that has rotated cannot wait.
func standIn() string { return usualFile() + ".next" }

// Get returns the value of name, or ErrNotFound.
func Get(name string) (string, error) {
	for {
		stored, err := find(name)
		if err != nil || stored.Keyring == nil {
			return string(stored.Value), err
		}
		value, err := readKeyring(stored.Keyring)
		if err == nil {
			return value, nil
		}
		// Readers take no lock, so a writer may have replaced the items meanwhile.
		if now, _ := find(name); slices.Equal(now.Keyring, stored.Keyring) {
			return "", fmt.Errorf("cannot read %s from the keyring: %w", name, err)
		}
	}
}

// Set stores value under name, in place of any earlier one.
func Set(name, value string) error {
	stored := entry{Keyring: writeKeyring(name, value)}
	if stored.Keyring == nil {
		stored.Value = []byte(value)
	}
	err := replace(name, &stored)
	if err != nil {
		eraseKeyring(stored.Keyring)
	}
	return err
}

// Delete removes name. That it was not set is no error.
func Delete(name string) error { return replace(name, nil) }

// Names lists what is stored, in order.
func Names() ([]string, error) {
	entries, err := load()
	return slices.Sorted(maps.Keys(entries)), err
}

// InKeyring reports whether the keyring holds name, and not the file.
func InKeyring(name string) bool {
	stored, _ := find(name)
	return stored.Keyring != nil
}

func find(name string) (entry, error) {
	entries, err := load()
	stored, ok := entries[name]
	if err == nil && !ok {
		err = ErrNotFound
	}
	return stored, err
}

func load() (map[string]entry, error) {
	entries := map[string]entry{}
	data, err := disk.Read(standIn())
	if errors.Is(err, fs.ErrNotExist) {
		data, err = disk.Read(usualFile())
	}
	if err == nil {
		err = json.Unmarshal(data, &entries)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("cannot read the secrets in %s: %w", File(), err)
	}
	return entries, nil
}

func replace(name string, stored *entry) error {
	unlock, err := disk.Lock("vault")
	if err != nil {
		return err
	}
	defer unlock()
	entries, err := load()
	if err != nil {
		return err
	}
	old := entries[name]
	delete(entries, name)
	if stored != nil {
		entries[name] = *stored
	}
	data, err := json.MarshalIndent(entries, "", "  ")
	if err != nil {
		return err
	}
	if err := save(data); err != nil {
		return err
	}
	eraseKeyring(old.Keyring)
	return nil
}

// save never leaves a stand-in that is older than the usual file.
func save(data []byte) error {
	if File() == usualFile() {
		err := disk.Replace(usualFile(), data)
		if err != nil && disk.Replace(standIn(), data) != nil {
			return err
		}
		return nil
	}
	err := disk.Replace(standIn(), data)
	if err == nil && disk.Replace(usualFile(), data) == nil {
		_ = os.Remove(standIn()) // the two are the same, and the next save tries again
	}
	return err
}
