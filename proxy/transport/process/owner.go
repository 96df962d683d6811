package process

import (
	"os"
	"slices"
	"strings"
)

// Owner returns the id of the program that started this one, through whichever shells.
func Owner() int {
	const maxShells = 4
	shells := strings.Fields("sh bash dash zsh fish ksh env cmd powershell pwsh")
	pid := os.Getppid()
	for range maxShells {
		name, parent := describe(pid)
		if parent <= 1 || !slices.Contains(shells, strings.TrimSuffix(strings.ToLower(name), ".exe")) {
			break
		}
		pid = parent
	}
	return pid
}
