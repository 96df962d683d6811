package clients

import (
	"cmp"
	"os"
	"path/filepath"
	"runtime"

	"spine/configs/internal/disk"
)

// Home says where a client keeps its files.
type Home struct {
	base func() string // the folder that path starts at
	path string
	// Variable, if the environment has it, names the whole folder instead.
	Variable string
}

// Path returns a file in the client's folder.
func (h Home) Path(name string) string {
	return filepath.Join(cmp.Or(os.Getenv(h.Variable), filepath.Join(h.base(), h.path)), name)
}

// envOrHome is the folder that a variable names, or else one in the user's.
func envOrHome(variable, fallback string) func() string {
	return func() string { return cmp.Or(os.Getenv(variable), filepath.Join(disk.Home(), fallback)) }
}

// dotConfig is ~/.config on every system.
func dotConfig() string { return envOrHome("XDG_CONFIG_HOME", ".config")() }

// toolSettings is ~/.config, except on Windows.
func toolSettings() string {
	if runtime.GOOS == "windows" {
		return envOrHome("APPDATA", "AppData/Roaming")()
	}
	return dotConfig()
}

// appSettings is the system's folder for the settings of desktop apps.
func appSettings() string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(disk.Home(), "Library/Application Support")
	}
	return toolSettings()
}
