package jail

import (
	"strings"

	"spine/configs"
	"spine/proxy/scan"
)

// Protected returns the jail's test of whether a real path is off limits: one
// of spine's own files, or one that a denied pattern covers. Sandboxes hide those.
func Protected(config *configs.Config) func(path string, isDir bool) bool {
	b := newBounds(config, scan.New())
	return func(path string, isDir bool) bool { return b.protected(path, isDir) != "" }
}

// ClientConfigs returns the globs for the files from which a client takes commands to run.
func ClientConfigs() []string { return strings.Fields(clientConfigs) }
