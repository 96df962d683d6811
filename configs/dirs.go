package configs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"spine/configs/internal/disk"
	"spine/configs/project"
)

// FileName is the config's name, in the user's folder and in the working one.
const FileName = "spine.toml"

// ErrNotFound says that no config was named and that none exists.
var ErrNotFound = errors.New("no spine.toml found: run 'spine setup', or name one with --config")

// Dirs are the folders that spine keeps for one user.
type Dirs = disk.Dirs

// UserDirs returns the platform's per-user folders, or those under $SPINE_HOME.
func UserDirs() Dirs { return disk.UserDirs() }

// UserFile is where the user's config belongs.
func UserFile() string { return filepath.Join(UserDirs().Config, FileName) }

// Open loads the config to use. One that it finds in the working folder or its
// project must be trusted, or the error is ErrUntrusted.
func Open(flag string) (*Config, error) {
	path, err := Locate(flag)
	if err != nil {
		return nil, err
	}
	if IsNamed(flag) || path == UserFile() {
		return Load(path)
	}
	return LoadFound(path)
}

// LoadFound is Load for a file that nobody named.
func LoadFound(path string) (*Config, error) {
	f := ReadProjectFile(path, true)
	if f == nil {
		return Load(path) // for its error
	}
	if err := f.Problem(); err != nil {
		return nil, err
	}
	f.Config.Found = true
	return f.Config, nil
}

// IsNamed reports whether flag or $SPINE_CONFIG names the config.
func IsNamed(flag string) bool { return cmp.Or(flag, os.Getenv("SPINE_CONFIG")) != "" }

// Locate returns the absolute path of the config to use: the first of flag,
// $SPINE_CONFIG, the user's file, ./spine.toml and the project's. A file that is
// named is returned whether or not it exists, so that no other stands in for it.
func Locate(flag string) (string, error) {
	if named := cmp.Or(flag, os.Getenv("SPINE_CONFIG")); named != "" {
		return filepath.Abs(expandHome(named))
	}
	for _, path := range []string{UserFile(), FileName, filepath.Join(project.Current().Checkout, FileName)} {
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
			return filepath.Abs(path)
		}
	}
	return "", ErrNotFound
}

// OwnPaths lists the files and folders that no tool may touch, whether or not
// they exist yet. Everything inside a listed folder counts.
func (c *Config) OwnPaths() []string {
	dirs, db := UserDirs(), c.Spine.AuditDB
	paths := []string{
		c.Path, UserFile(), c.Plugins.Directory, filepath.Join(dirs.Config, "plugins"), c.profileDir(),
		dirs.Data, dirs.Cache, dirs.Run, db, db + "-wal", db + "-shm", db + "-journal",
		c.Spine.LogFile, c.HTTP.TLSKey,
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return !filepath.IsAbs(path) })
}

// Resolve returns the absolute form of a path as a person writes it: ~ is the
// home folder, and a relative path starts at dir.
func Resolve(dir, path string) string {
	path = expandHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func expandHome(path string) string {
	if path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1]) {
		return disk.Home() + path[1:]
	}
	return path
}
