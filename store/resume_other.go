//go:build !linux && !darwin

package store

// resumeLockHolder has nothing to do on Windows, where Ctrl-Z stops no process.
func resumeLockHolder(string) {}
