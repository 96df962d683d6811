//go:build !linux

package configs

// beingWritten cannot be told here: a save counts once the content has settled.
func beingWritten(string) bool { return false }
