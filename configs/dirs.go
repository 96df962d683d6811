package configs

import (
	"os"
	"path/filepath"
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
	if home := os.Getenv("SPINE_HOME"); home != "" {
		home, _ = filepath.Abs(home)
		return Dirs{Config: home, Data: home, Cache: filepath.Join(home, "cache"), Run: filepath.Join(home, "run")}
	}
	config, _ := os.UserConfigDir()
	cache, _ := os.UserCacheDir()
	config = filepath.Join(config, "spine")
	return Dirs{Config: config, Data: config, Cache: filepath.Join(cache, "spine"), Run: filepath.Join(config, "run")}
}
