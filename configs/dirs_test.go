package configs

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"spine/configs/vault"
)

func TestLocateTakesTheFirstThatApplies(t *testing.T) {
	isolate(t)
	dir := t.TempDir()
	t.Chdir(dir)
	if _, err := Locate(""); !errors.Is(err, ErrNotFound) {
		t.Errorf("with no config: %v", err)
	}
	expect := func(flag, want string) {
		t.Helper()
		if got, err := Locate(flag); got != want {
			t.Errorf("got %q (%v), want %q", got, err, want)
		}
	}
	for _, path := range []string{filepath.Join(dir, FileName), UserFile()} {
		if err := os.WriteFile(path, nil, 0o600); err != nil {
			t.Fatal(err)
		}
		expect("", path)
	}
	t.Setenv("SPINE_CONFIG", "missing.toml")
	expect("", filepath.Join(dir, "missing.toml"))
	expect("flag.toml", filepath.Join(dir, "flag.toml"))
}

func TestOwnPaths(t *testing.T) {
	home := isolate(t)
	c := parse(t, "[spine]\naudit_db = 'a.db'\nlog_file = 'a.log'\n[http]\ntls_cert = 'cert'\ntls_key = 'tls'")
	owned := func(path string) bool {
		path, _ = filepath.Abs(path)
		return slices.ContainsFunc(c.OwnPaths(), func(own string) bool {
			return path == own || strings.HasPrefix(path, own+string(filepath.Separator))
		})
	}
	dirs := UserDirs()
	for _, path := range []string{
		FileName, UserFile(), "plugins/a.py", "a.db", "a.db-wal", "a.db-shm", "a.log", "tls", vault.File(),
		filepath.Join(dirs.Data, "backups/a"), filepath.Join(dirs.Run, "a.sock"), filepath.Join(home, "plugins/a.py"),
	} {
		if !owned(path) {
			t.Errorf("%s is within reach", path)
		}
	}
	if owned("notes.md") || owned(filepath.Join(home, "project")) {
		t.Errorf("too much is refused: %q", c.OwnPaths())
	}
}
