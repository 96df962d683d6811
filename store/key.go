package store

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"spine/configs"
)

// KeyVariable names the environment variable that holds a team's audit key.
const KeyVariable = "SPINE_AUDIT_KEY"

// KeyFile is where a machine keeps its own audit key.
func KeyFile() string { return filepath.Join(configs.UserDirs().Data, "audit.key") }

// keySource is where the audit key comes from: the environment, or else a
// file. A team's store has no file.
type keySource struct{ given, file string }

func (k keySource) String() string {
	if k.given != "" {
		return KeyVariable
	}
	return k.file
}

// load returns the key. If create is set and its file is missing, it makes one.
func (k keySource) load(create bool) ([]byte, error) {
	if k == (keySource{}) {
		return nil, fmt.Errorf("[store] url needs the team's audit key in the environment variable %s", KeyVariable)
	}
	key, err := []byte(k.given), error(nil)
	if k.given == "" {
		key, err = os.ReadFile(k.file)
		if create && errors.Is(err, fs.ErrNotExist) {
			key, err = k.create()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot get the audit key: %w", err)
	}
	key = bytes.TrimSpace(key)
	if len(key) == 0 {
		return nil, fmt.Errorf("the audit key in %s is empty", k)
	}
	return key, nil
}

// create makes the key file, unless another process is first. Nobody ever
// sees half of it.
func (k keySource) create() ([]byte, error) {
	path := k.file
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	if key, err := os.ReadFile(path); !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	key := []byte(rand.Text() + rand.Text() + "\n")
	_, err = file.Write(key)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return nil, err
	}
	return key, configs.Rename(file.Name(), path)
}
