// Package disk knows where spine keeps a user's files, and replaces a file in
// one step. It holds no state.
package disk

import (
	"cmp"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
)

// Dirs are the folders that spine keeps for one user. Whoever writes into one
// creates it, owner-only.
type Dirs struct {
	Config string // the user's spine.toml
	Data   string // store, audit key, tokens, backups, logs
	Cache  string // the embedding model
	Run    string // sockets
}

// UserDirs returns the platform's per-user folders, or those under $SPINE_HOME.
func UserDirs() Dirs {
	if root := os.Getenv("SPINE_HOME"); root != "" {
		root, _ = filepath.Abs(root)
		return Dirs{root, filepath.Join(root, "state"), filepath.Join(root, "cache"), filepath.Join(root, "run")}
	}
	return platformDirs(runtime.GOOS, Home(), os.Getenv)
}

// Home returns the user's home folder, also where the environment names none.
func Home() string {
	home, err := os.UserHomeDir()
	if err != nil {
		if account, err := user.Current(); err == nil {
			return account.HomeDir
		}
	}
	return home
}

func platformDirs(goos, home string, getenv func(string) string) Dirs {
	under := func(variable, standard string) string {
		return filepath.Join(cmp.Or(getenv(variable), filepath.Join(home, standard)), "spine")
	}
	switch goos {
	case "windows":
		local := under("LOCALAPPDATA", "AppData/Local")
		return Dirs{under("APPDATA", "AppData/Roaming"), local, filepath.Join(local, "cache"), filepath.Join(local, "run")}
	case "darwin":
		support := filepath.Join(home, "Library/Application Support/spine")
		return Dirs{support, filepath.Join(support, "state"), filepath.Join(home, "Library/Caches/spine"), filepath.Join(support, "run")}
	}
	// Clients strip the environment, and the cockpit must still find their
	// proxies: the sockets' place depends on no variable.
	return Dirs{
		under("XDG_CONFIG_HOME", ".config"), under("XDG_DATA_HOME", ".local/share"),
		under("XDG_CACHE_HOME", ".cache"), filepath.Join(home, ".local/state/spine"),
	}
}
