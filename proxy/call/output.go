package call

import (
	"path/filepath"
	"slices"

	"github.com/bmatcuk/doublestar/v4"
)

// FetchesOutput reports whether c returns what its client has kept of an earlier command's output.
func (c *Call) FetchesOutput() bool {
	hooks := c.Session.Program.Hooks
	byName := hooks != nil && c.Tool.Server == BuiltinServer && slices.Contains(hooks.OutputTools, c.Tool.Name)
	return byName || slices.ContainsFunc(c.Access.Files, c.HoldsOutput)
}

// HoldsOutput reports whether c's client keeps a command's output in a file.
func (c *Call) HoldsOutput(file File) bool {
	hooks := c.Session.Program.Hooks
	return hooks != nil && slices.ContainsFunc(hooks.OutputFiles, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, filepath.ToSlash(file.Path))
	})
}
